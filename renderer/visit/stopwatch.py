"""The window is the page's own time. This measures the time that was not.

Chromium tells how long the page's tasks took by the wall clock, and how much CPU they got. The difference went to our
other pages or to other programs. A slow server's time is given back too, since we may be why it is slow.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import psutil
from playwright.async_api import Error

from render_extract.renderer.net.cdp import Line

_SAMPLE_SECONDS = 0.5
_SMALLEST_LOSS_SECONDS = 0.02
_MOST_SLOWDOWN = 30  # A thread that gets less CPU than this is blocked, as by a dialog, and not crowded out.
_LEAST_IDLE_SHARE = 0.1
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loss:
    """`ms` were lost between `since` and `until`, which are in milliseconds since 1970, as the page counts."""

    ms: float
    since: float
    until: float


class _Sample(NamedTuple):
    wall: float
    in_tasks: float
    cpu: float
    machine_idle: float


class Stopwatch:
    """One page's lost time. `crowded_out` went to the machine and `excused` to slow servers, both in seconds."""

    def __init__(self, session: Line, most_excused: float) -> None:
        self.crowded_out = 0.0
        self.excused = 0.0
        self.cpu = 0.0
        # Whether the page is waiting for something that a busy machine would slow down, beside its own tasks.
        self.is_loading: Callable[[], bool] = lambda: False
        self._session, self._most_excused = session, most_excused
        self._losses: list[Loss] = []
        self._last: _Sample | None = None
        self._in_tasks = 0.0
        self._excused_until = 0.0
        self._sampling = asyncio.Lock()

    @property
    def owed_ms(self) -> float:
        """The time that the page has not been given back yet."""
        return sum(loss.ms for loss in self._losses)

    def take_losses(self) -> list[Loss]:
        """The losses that the page has not been given back yet."""
        losses, self._losses = self._losses, []
        return losses

    def excuse_wait(self, since: float) -> None:
        """The page has been waiting for a server from that moment until now. Waits that overlap count once."""
        now = time.monotonic()
        seconds = min(now - max(since, self._excused_until), self._most_excused - self.excused)
        if seconds > _SMALLEST_LOSS_SECONDS:
            self.excused += seconds
            self._excused_until = now
            self._lose(seconds, within=seconds)

    async def run(self) -> None:
        """Take samples until cancelled."""
        while True:
            await self.sample()
            await asyncio.sleep(_SAMPLE_SECONDS)

    async def sample(self) -> None:
        """Count what was lost since the last sample. The page answers this even in the middle of a script."""
        async with self._sampling:
            try:
                reply = await self._session.send("Performance.getMetrics")
            except Error as error:
                _log.debug("No sample of the page's time: %s", error.message.splitlines()[0])
                return
            metrics = {metric["name"]: metric["value"] for metric in reply["metrics"]}
            idle = psutil.cpu_times().idle
            sample = _Sample(time.monotonic(), metrics.get("TaskDuration", 0), metrics.get("ThreadTime", 0), idle)
            last, self._last = self._last, sample
            if last:
                self._count(last, sample)

    def _count(self, last: _Sample, sample: _Sample) -> None:
        wall, in_tasks, cpu, idle = (after - before for before, after in zip(last, sample, strict=True))
        if in_tasks < 0 or cpu < 0:  # The page has moved to another process, whose counts start anew.
            return
        self.cpu += cpu
        self._in_tasks += in_tasks
        lost = min(in_tasks - cpu, _MOST_SLOWDOWN * cpu)
        is_machine_busy = idle < _LEAST_IDLE_SHARE * wall
        if is_machine_busy and self.is_loading() and self._in_tasks > self.cpu:
            # The browser and our router are slowed down as much as the page's own tasks have been.
            lost += max(wall - in_tasks, 0) * (1 - self.cpu / self._in_tasks)
        lost = min(lost, wall)
        if lost > _SMALLEST_LOSS_SECONDS:
            self.crowded_out += lost
            self._lose(lost, within=wall)

    def _lose(self, seconds: float, within: float) -> None:
        now_ms = time.time() * 1000
        self._losses.append(Loss(seconds * 1000, now_ms - within * 1000, now_ms))
