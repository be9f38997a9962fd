"""Politeness: a pace for each host, a pause when it asks for one, and a few more tries after a passing fault."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime

from render_extract.extract.load.walls import CHALLENGE_HEADERS
from render_extract.extract.model.capture import Capture
from render_extract.extract.model.urls import is_loopback
from render_extract.renderer.net.faults import is_passing_status

from .addresses import site_of

DEFAULT_PACE = 2.0
_TRIES = 3
_LONGEST_PAUSE = 120


class Pacer:
    """`pace` is in pages a second. With none given, loopback has no limit."""

    def __init__(self, pace: float | None = None) -> None:
        self._pace = pace
        self._free_at: dict[str, float] = defaultdict(float)

    async def visit(self, url: str, load: Callable[[], Awaitable[Capture]]) -> Capture:
        site = site_of(url)
        gap = 0 if self._pace is None and is_loopback(url) else 1 / (self._pace or DEFAULT_PACE)
        for attempt in range(1, _TRIES + 1):
            while (wait := self._free_at[site] - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            self._free_at[site] = time.monotonic() + gap
            capture = await load()
            status, headers = (capture.response.status, capture.response.headers) if capture.response else (0, {})
            if not (capture.passing or is_passing_status(status)) or not CHALLENGE_HEADERS.isdisjoint(headers):
                break
            pause = 0.25 * 2**attempt
            if status in (429, 503):
                pause = max(pause, _retry_after(headers.get("retry-after", "")))
                self._free_at[site] = max(self._free_at[site], time.monotonic() + min(pause, _LONGEST_PAUSE))
            if attempt == _TRIES or pause > _LONGEST_PAUSE:
                break
            await asyncio.sleep(pause)
        return capture


def _retry_after(header: str) -> float:
    if header.strip().isdecimal():
        return float(header)
    with suppress(ValueError):
        return parsedate_to_datetime(header).timestamp() - time.time()
    return 0
