"""Run a command and count the time of every process that it starts. Linux only."""

import ctypes
import os
import resource
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass

OURS = [sys.executable, "-m", "render_extract"]
_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Cost:
    """What a command took, and what it printed. `peak_mb` is of its largest process."""

    seconds: float
    cpu: float
    peak_mb: float
    output: str


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(*command: object) -> Cost:
    """Run a command, which has to succeed."""
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1)  # A browser's orphans come to us, and their time with them.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or a checkout is compiled on each run, and a peer is not.
    cpu, start = _children_cpu(), time.monotonic()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    output = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - start
    with suppress(ChildProcessError):
        while True:
            os.wait()
    if status:
        sys.exit(f"{command[:5]} failed: {output[-500:]}")
    return Cost(seconds, _children_cpu() - cpu, usage.ru_maxrss / 1024, output)
