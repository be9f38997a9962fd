"""robots.txt as RFC 9309 reads it, fetched once for each origin."""

import asyncio
from dataclasses import dataclass

from protego import Protego

from render_extract.extract.model.urls import origin_of
from render_extract.renderer.net.faults import is_passing_status
from render_extract.renderer.net.http import Http

_MAX_BYTES = 500 * 1024
_TRIES = 3


@dataclass(frozen=True)
class RobotsFile:
    """Where the file could not be read, `problem` says why, and a crawler must take everything as disallowed."""

    rules: Protego
    problem: str | None = None


class Robots:
    def __init__(self, http: Http) -> None:
        self._http = http
        self._files: dict[str, asyncio.Task[RobotsFile]] = {}

    async def of(self, url: str) -> RobotsFile:
        origin = origin_of(url)
        if origin not in self._files:
            self._files[origin] = asyncio.create_task(self._fetch(origin))
        return await asyncio.shield(self._files[origin])

    async def _fetch(self, origin: str) -> RobotsFile:
        for attempt in range(_TRIES):
            await asyncio.sleep(attempt / 2)
            capture = await self._http.get(f"{origin}/robots.txt")
            response = capture.response
            if response and capture.outcome == "ok" and not is_passing_status(response.status):
                text = response.body[:_MAX_BYTES].decode("utf-8-sig", "replace") if response.status < 300 else ""
                return RobotsFile(Protego.parse(text))
            if not (capture.passing or capture.outcome == "ok"):
                break
        return RobotsFile(Protego.parse(""), capture.reason or f"The server answered {response and response.status}.")
