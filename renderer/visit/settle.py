"""Wait until the page holds what it would hold at the end of the window, and no longer."""

import asyncio
import re
from dataclasses import dataclass
from typing import Literal

from playwright.async_api import Error, Page

from render_extract.extract.model.capture import Hop, Settling
from render_extract.extract.model.text import resolve
from render_extract.extract.model.urls import origin_of, without_password
from render_extract.renderer.options import Options
from render_extract.renderer.visit.documents import Documents
from render_extract.renderer.visit.traffic import Traffic
from render_extract.renderer.visit.world import World, late_ms

_GRACE_MS = 600  # Real time for the work that a page starts with and that nothing shows.
_PAUSE_SECONDS = 0.1
_BUSY_SECONDS = 0.25
_Step = Literal["look", "frame", "skip"]
_REFRESH = re.compile(r"""\s*(\d{1,9})[\d.]*(?:[\s;,]+(?:url\s*=\s*)?["']?([^"']*)|$)""", re.IGNORECASE)


class MeasuredStandin(Exception):
    """A script read the size of an image that was not loaded, so the page needs its real ones."""


@dataclass(frozen=True)
class _State:
    """From visitor.js. Times are milliseconds on the page's clock since its HTML was parsed; `real` is not skipped."""

    age: float
    real: float
    skipped: float
    due: float | None
    busy: bool
    activity: int
    inert: bool
    found: bool
    hears_frames: bool
    refreshes: list[str]
    measured: list[str]


@dataclass
class Settler:
    page: Page
    world: World
    documents: Documents
    traffic: Traffic
    standins: set[str]
    options: Options
    state: _State | None = None
    late_refresh: Hop | None = None

    async def settle(self) -> None:
        """Done at the window's end, or when two looks with a real frame between them find nothing left to run."""
        window = self.options.window * 1000
        step: _Step = "look"
        last_quiet = None
        while True:
            state, looked_after_frame, step = await self._poll(step), step == "frame", "look"
            if state is None:
                continue
            if state.found and state.age >= window:
                return
            idle = self.traffic.idle and not (state.busy or self._frames_matter(state))
            idle = not self._refresh_is_coming(state) and idle
            nothing_due = state.found and (state.due is None or state.due > window)
            quiet = (self.documents.commits, state.activity, self.traffic.count) if idle and nothing_due else None
            if quiet and (state.inert or (looked_after_frame and quiet == last_quiet)):
                return
            last_quiet = quiet
            if not self.traffic.idle:
                await self.traffic.wait(_BUSY_SECONDS)
            elif not idle:
                await asyncio.sleep(0.02 if state.real < 100 or state.skipped else _PAUSE_SECONDS)
            elif state.real < _GRACE_MS or quiet:
                await asyncio.sleep(max((_GRACE_MS - state.real) / 1000, _PAUSE_SECONDS))
                step = "frame"
            elif state.due is None or not self.options.skip_time:
                await asyncio.sleep(_PAUSE_SECONDS)
            else:
                step = "skip"

    async def _poll(self, step: _Step) -> _State | None:
        await self.documents.ready.wait()
        try:
            if self.documents.stayed:
                self.documents.stayed = False
                await self.world.call("stay")
            commits = self.documents.commits
            reported = await self.world.call("poll", step, self.options.wait_for)
        except Error:  # The document went away.
            await asyncio.sleep(0.02)
            return None
        if reported is None or commits != self.documents.commits or not self.documents.ready.is_set():
            return None
        self.state = _State(**reported)
        if self.standins.intersection(self.state.measured):
            raise MeasuredStandin
        return self.state

    def _frames_matter(self, state: _State) -> bool:
        """A frame has a clock of its own, so one that can reach the page makes us wait in real time."""
        urls = [frame.url for frame in self.page.frames if frame.parent_frame]
        own = origin_of(self.page.url)
        return any(state.hears_frames or url.startswith(("about:", "blob:")) or origin_of(url) == own for url in urls)

    def _refresh_is_coming(self, state: _State) -> bool:
        response = self.documents.response
        written = [*state.refreshes, response.headers.get("refresh", "") if response else ""]
        found = min(filter(None, map(_REFRESH.match, written)), key=lambda each: int(each[1]), default=None)
        self.late_refresh = None
        if not (response and found):
            return False
        delay = int(found[1]) * 1000
        if late_ms(self.options) < delay <= self.options.window * 1000:
            self.late_refresh = Hop(
                response.url, without_password(resolve(response.url, found[2] or "")), "refresh", False, delay
            )
        return delay <= late_ms(self.options) and state.real < delay + 2000

    def settling(self, real_seconds: float, hit_deadline: bool, parsed: bool) -> Settling:
        busy = self.state is None or self.state.busy or not self.traffic.idle or self._frames_matter(self.state)
        ended: Literal["idle", "window", "deadline"] = "deadline" if hit_deadline else "window" if busy else "idle"
        return Settling(ended, round(real_seconds * 1000), round(self.state.skipped) if self.state else 0, parsed)
