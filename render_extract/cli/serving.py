"""`--serve`: starts the targets' server, waits until it answers, and stops it with all that it started."""

import http.client
import os
import re
import signal
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote, urlsplit

from render_extract.errors import SetupError
from render_extract.extract.model.urls import origin_of

from .console import say

_START_SECONDS = 120
_NOT_READY = (502, 503, 504)  # From a proxy whose app has not started yet.
_LAST_LINES = 40
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


@contextmanager
def serving(command: str, url: str, folder: Path | None, seconds: float | None) -> Iterator[None]:
    """Have a server answer at `url`. Raises SetupError where none comes, or where another is there already."""
    if _answers(url):
        advice = "Stop it, or audit it by naming its address without --serve."
        raise SetupError(f"Another server already answers at {origin_of(url)}, perhaps with an old build. {advice}")
    with tempfile.TemporaryFile() as output, _interrupted_by_signals():
        # The guard ends the server once its input closes, which it does even if this process is killed.
        # -P keeps our own modules beside it from hiding the standard library's.
        guard = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("server_guard.py")), command],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            cwd=folder,
            env={name: value for name, value in os.environ.items() if not name.startswith("RENDER_EXTRACT_")},
            start_new_session=True,
        )
        try:
            _wait_for(guard, url, output, seconds or _START_SECONDS)
            yield
            if guard.poll() is not None:
                _show(output)
                say(f"The server ended during the audit, with status {guard.returncode}.")
        finally:
            guard.communicate()


def _wait_for(guard: "subprocess.Popen[bytes]", url: str, output: IO[bytes], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not _answers(url):
        if guard.poll() is not None:
            problem = f"ended with status {guard.returncode} before {origin_of(url)} answered"
        elif time.monotonic() > deadline:
            advice = "Write http:// if it has no TLS" if url.startswith("https:") else "--timeout allows it more"
            problem = f"gave no answer at {origin_of(url)} within {seconds:g} s. {advice}"
        else:
            time.sleep(0.1)
            continue
        _show(output)
        raise SetupError(f"The server {problem}.")


def _answers(url: str) -> bool:
    """Nothing secret is sent and nothing is read, so any certificate will do."""
    parts = urlsplit(url)
    host, port = parts.hostname or "", parts.port
    if parts.scheme == "https":
        connection: http.client.HTTPConnection = http.client.HTTPSConnection(
            host, port, timeout=10, context=ssl._create_unverified_context()
        )
    else:
        connection = http.client.HTTPConnection(host, port, timeout=10)
    with suppress(OSError, http.client.HTTPException), closing(connection):
        connection.request("GET", quote(parts.path or "/", "/%"))
        return connection.getresponse().status not in _NOT_READY
    return False


def _show(output: IO[bytes]) -> None:
    output.seek(max(output.seek(0, os.SEEK_END) - 16_000, 0))
    for line in output.read().decode(errors="replace").splitlines()[-_LAST_LINES:]:
        say(f"server: {_COLOUR.sub('', line)}")


@contextmanager
def _interrupted_by_signals() -> Iterator[None]:
    """A CI system that cancels a job sends SIGTERM."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
