"""Images, fonts and media are answered with tiny stand-ins, unless a script could tell."""

import asyncio
import struct
from collections.abc import Awaitable, Callable
from pathlib import Path

from playwright.async_api import CDPSession

from render_extract.renderer.net.cdp import Message, fulfil

PIXEL = (
    "image/gif",
    bytes.fromhex("474946383961010001008000000000 00ffffff21f90401000000002c00000000010001000002024401003b"),
)
_SILENCE = (
    struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", 836, b"WAVEfmt ", 16, 1, 1, 8000, 8000, 1, 8, b"data", 800) + b"\x80" * 800
)
_STANDINS = {
    "Image": PIXEL,
    "Font": ("font/woff", Path(__file__).with_name("blank.woff").read_bytes()),
    "Media": ("audio/wav", _SILENCE),
}
PATTERNS = [{"resourceType": kind} for kind in _STANDINS]


class Standins:
    def __init__(self, session: CDPSession, watched_sources: Callable[[], Awaitable[list[str]]]) -> None:
        self.answered: set[str] = set()
        self._session = session
        self._watched_sources = watched_sources
        self._question: asyncio.Future[list[str]] | None = None

    async def handle(self, paused: Message) -> None:
        kind, url = paused["resourceType"], paused["request"]["url"]
        request = {"requestId": paused["requestId"]}
        if "responseStatusCode" in paused or "responseErrorReason" in paused:
            types = (
                each["value"] for each in paused.get("responseHeaders", ()) if each["name"].lower() == "content-type"
            )
            if paused.get("responseStatusCode") != 200 or not next(types, "").startswith("image/"):
                await self._session.send("Fetch.continueRequest", request)
                return
        elif kind != "Font" and url in await self._watched():
            # The script waits to hear of a failure, so ask the server. A sound image's bytes are still skipped.
            await self._session.send("Fetch.continueRequest", {**request, "interceptResponse": kind == "Image"})
            return
        self.answered.add(url)
        await fulfil(self._session, paused, *_STANDINS[kind])

    async def _watched(self) -> list[str]:
        """One question to the page serves all the requests that come while it is open."""
        if self._question is None or self._question.done():
            self._question = asyncio.ensure_future(self._watched_sources())
        return await self._question
