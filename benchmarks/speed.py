"""Each figure is a ratio against a peer in the same run.

Usage: speed.py shop | api | recordings FOLDER [NAME...] | sample FOLDER NAME | saved FOLDER of .html or .html.gz pages
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from timeit import timeit

import httpx2
from measure import OURS, Cost, measure
from recordings import recordings_in, replaying
from shop import serve_shop

from render_extract import Session
from render_extract.renderer.browser.installed import installed_browsers

PEER = [sys.executable, Path(__file__).with_name("peers.py")]
SHOP_PAGES = 160
COPIES_OF_A_RECORDING = 16
COPIES_OF_A_SAVED_PAGE = 4
PAGES_TO_SAMPLE = 1000
CALLS = 41


def blocks_in(ours: Cost) -> int:
    """How many JSON-LD blocks our run found."""
    return sum(len(page["rendered"]["blocks"]) for page in json.loads(ours.output)["pages"])


def check_same_blocks(ours: Cost, peer: Cost) -> None:
    """A faster run counts only if it saw as much."""
    if blocks_in(ours) != int(peer.output):
        sys.exit(f"We found {blocks_in(ours)} blocks and the peer {peer.output}.")


def shop() -> None:
    """The loopback shop, and one page with a long timer."""
    with serve_shop() as server:
        urls = [f"{server.origin}/p/{number}" for number in range(SHOP_PAGES)]
        ours = measure(*OURS, *urls, "--format=json")
        waiting, loading = measure(*PEER, "--wait=5", *urls), measure(*PEER, *urls)
        late = f"{server.origin}/late"
        ours_late, peers_late = measure(*OURS, late, "--format=json"), measure(*PEER, "--wait=10", late)
    check_same_blocks(ours, waiting)
    check_same_blocks(ours_late, peers_late)

    rates = f"{SHOP_PAGES / ours.seconds:.2f} against {SHOP_PAGES / waiting.seconds:.2f}"
    print(f"Pages a second against a 5 s wait: {waiting.seconds / ours.seconds:.2f}x ({rates})")
    costs = f"{ours.cpu / SHOP_PAGES:.3f} s against {loading.cpu / SHOP_PAGES:.3f} s"
    print(f"CPU a page against a bare load: {ours.cpu / loading.cpu:.2f}x ({costs})")
    times = f"{ours_late.seconds:.2f} s against {peers_late.seconds:.2f} s"
    print(f"An 8 s timer from cold: {peers_late.seconds / ours_late.seconds:.2f}x sooner ({times})")


def api() -> None:
    """One page at a time through the app's API, against a warm Session. The two take turns."""
    with serve_shop() as server, tempfile.TemporaryDirectory() as folder, Session() as session:
        app = subprocess.Popen([*OURS, "app", "--no-open", "--folder", folder], stdout=subprocess.PIPE, text=True)
        assert app.stdout is not None
        endpoint, client = app.stdout.readline().strip().replace("/?", "/api/audit?"), httpx2.Client(timeout=60)
        calls = [lambda url: client.post(endpoint, json={"url": url}).raise_for_status(), session.audit]
        paths = {"A light page": "/late?{}", "A page of the shop": "/p/{}", "One page of the shop again": "/p/0"}
        for kind, path in paths.items():
            urls = (server.origin + path.format(number) for number in range(CALLS))
            times = [[timeit(partial(call, url), number=1) for call in calls] for url in urls]
            ours, theirs = (1000 * median(each) for each in zip(*times, strict=True))
            print(f"{kind}: {ours / theirs:.2f}x the library's time ({ours:.0f} ms against {theirs:.0f} ms)")
        app.terminate()


def recordings(folder: str, names: list[str]) -> None:
    """Each recorded page as a small site, against the 5 s wait. A row for each, and then all of them together."""
    rows = []
    print("site | times as fast | our seconds | peer's | our CPU | peer's | our MB | peer's | our blocks | peer's")
    for recording in (each for each in recordings_in(Path(folder)) if each.name in names or not names):
        urls = [f"{recording.url.partition('?')[0]}?copy={number}" for number in range(COPIES_OF_A_RECORDING)]
        with replaying(recording) as server:
            proxy = f"--proxy={server.origin}"
            ours = measure(*OURS, *urls, proxy, "--insecure", "--device=desktop", "--pace=100", "--format=json")
            our_bytes = server.sent
            peer = measure(*PEER, "--wait=5", proxy, *urls)
        megabytes = our_bytes / 1e6, (server.sent - our_bytes) / 1e6
        rows.append([ours.seconds, peer.seconds, ours.cpu, peer.cpu, *megabytes, blocks_in(ours), int(peer.output)])
        print_row(recording.name, rows[-1])
    print_row("all", [sum(column) for column in zip(*rows, strict=True)])


def print_row(name: str, figures: list[float]) -> None:
    """The first two figures are our time and the peer's."""
    ours, peers = figures[:2]
    print(name, f"{peers / ours:.2f}", *(f"{figure:.0f}" for figure in figures), sep=" | ", flush=True)


def sample(folder: str, name: str) -> None:
    """One recorded page as a large site, with --render-sample against rendering all of it."""
    [recording] = [each for each in recordings_in(Path(folder)) if each.name == name]
    urls = [f"{recording.url.partition('?')[0]}?copy={number}" for number in range(PAGES_TO_SAMPLE)]
    with replaying(recording) as server:
        command = [*OURS, *urls, f"--proxy={server.origin}", "--insecure", "--pace=1000", "--format=json"]
        sampled, whole = measure(*command, "--render-sample=5"), measure(*command)
    verdicts = json.loads(sampled.output)["summary"]["verdicts"]
    times = f"{sampled.seconds:.0f} s against {whole.seconds:.0f} s"
    print(f"{whole.seconds / sampled.seconds:.1f}x as fast ({times}), with the verdicts {verdicts}")


def saved(folder: str) -> None:
    """Saved pages with no browser, against extruct: once, and several times over, where starting up counts less."""
    with tempfile.TemporaryDirectory() as plain:
        for number, path in enumerate(sorted(Path(folder).glob("*.html*"))):
            content = path.read_bytes()
            page = gzip.decompress(content) if path.suffix == ".gz" else content
            for copy in range(COPIES_OF_A_SAVED_PAGE):
                Path(plain, f"{copy}-{number}.html").write_bytes(page)
        for pattern in ("0-*", "*"):
            against_extruct(sorted(Path(plain).glob(pattern)))


def against_extruct(files: list[Path]) -> None:
    """Both the time and the CPU, since we use every core and extruct one."""
    ours = measure(*OURS, *files, "--no-render", "--format=json")
    peer = measure(*PEER, "--extruct", *files)
    times = f"{peer.seconds / ours.seconds:.1f}x as fast ({ours.seconds:.2f} s against {peer.seconds:.2f} s)"
    costs = f"{peer.cpu / ours.cpu:.1f}x less CPU ({ours.cpu:.2f} s against {peer.cpu:.2f} s)"
    print(f"{len(files):,} saved pages against extruct: {times}, {costs}", flush=True)


if __name__ == "__main__":
    if "RENDER_EXTRACT_BROWSER" not in os.environ:
        os.environ["RENDER_EXTRACT_BROWSER"] = installed_browsers()[0]
    match sys.argv[1:]:
        case ["shop"]:
            shop()
        case ["api"]:
            api()
        case ["recordings", folder, *names]:
            recordings(folder, names)
        case ["sample", folder, name]:
            sample(folder, name)
        case ["saved", name]:
            saved(name)
        case _:
            sys.exit(__doc__)
