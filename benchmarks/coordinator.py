"""The coordinator's CPU for each page that a worker renders, which sets its ceiling. Needs redis-server."""

import socket
import subprocess
import time

import psutil
from measure import OURS
from shop import serve_shop

WARM_UP, PAGES = 40, 240


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    """The CPU that a process has used so far."""
    times = psutil.Process(process.pid).cpu_times()
    return times.user + times.system


def main(origin: str, port: int) -> None:
    """Audit the shop through a Redis on this port, and one worker."""
    broker = f"--broker=redis://127.0.0.1:{port}/0"
    redis = subprocess.Popen(
        ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""], stdout=subprocess.DEVNULL
    )
    time.sleep(1)
    worker = subprocess.Popen([*OURS, "worker", broker])
    sitemap = f"--sitemap={origin}/index/{WARM_UP + PAGES + 20}"
    audit = subprocess.Popen([*OURS, sitemap, broker, "--format=jsonl"], stdout=subprocess.PIPE)
    try:
        marks = [
            (cpu_seconds(audit), time.monotonic())
            for done, _ in enumerate(audit.stdout or (), 1)
            if done in (WARM_UP, WARM_UP + PAGES)
        ]
    finally:
        for process in (audit, worker, redis):
            process.terminate()
            process.wait()
    cpu, seconds = (after - before for before, after in zip(*marks, strict=True))
    print(f"One worker: {PAGES / seconds:.2f} pages a second.")
    print(f"The coordinator: {1000 * cpu / PAGES:.1f} ms of CPU a page, a ceiling of {PAGES / cpu:.0f} pages a second.")


if __name__ == "__main__":
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        free_port = free.getsockname()[1]
    with serve_shop() as shop:
        main(shop.origin, free_port)
