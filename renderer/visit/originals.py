"""Names the original file and line behind each write, where the site's own bundles have source maps."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace

from playwright.async_api import Error
from w3lib.url import parse_data_uri

from render_extract.extract.model.capture import Capture, Step
from render_extract.extract.model.text import resolve
from render_extract.extract.model.urls import origin_of, site_of, without_query
from render_extract.renderer.net.cdp import Line, Message
from render_extract.renderer.net.source_map import SourceMap
from render_extract.renderer.targets.files import Mount

Fetch = Callable[[str], Awaitable[Capture]]
Stack = list[Message]
_SECONDS = 5
_MOST_MAPS = 100
_log = logging.getLogger(__name__)


class Originals:
    """One audit's source maps, each fetched and read once. A map that is missing or slow costs a page nothing else."""

    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch
        self._maps: dict[str, asyncio.Task[SourceMap | None]] = {}  # By the script's address.

    def close(self) -> None:
        """Stop the fetches that are under way."""
        for task in self._maps.values():
            task.cancel()

    async def add_to(self, capture: Capture, stacks: list[Stack], session: Line, mount: Mount | None) -> Capture:
        """The capture with `original` in its sources. `stacks` holds each step's call stack, and the page is open."""
        assert capture.response is not None
        page = capture.response.url
        callers = {frame["url"] for stack in stacks for frame in stack}
        scripts = {url for url in callers if site_of(url) == site_of(page) and url != page}
        try:
            async with asyncio.timeout(_SECONDS):
                await self._start_reading(scripts, session, mount)
                tasks = {url: self._maps[url] for url in scripts if url in self._maps}
                maps = {url: await asyncio.shield(task) for url, task in tasks.items()}
        except (TimeoutError, Error) as error:
            _log.debug("%s gets no original files: %r", page, error)
            return capture
        steps = [_with_original(step, stack, maps) for step, stack in zip(capture.steps, stacks, strict=True)]
        return replace(capture, steps=steps)

    async def _start_reading(self, scripts: set[str], session: Line, mount: Mount | None) -> None:
        if scripts <= self._maps.keys():
            return
        for script, address in (await _map_addresses(session)).items():
            if script in scripts and script not in self._maps:
                self._maps[script] = asyncio.create_task(self._read(script, address, mount))
        for oldest in list(self._maps)[:-_MOST_MAPS]:
            del self._maps[oldest]

    async def _read(self, script: str, address: str, mount: Mount | None) -> SourceMap | None:
        try:
            text = await self._text_of(script, address, mount)
            return await asyncio.to_thread(SourceMap, text) if text else None
        except ValueError as error:
            _log.debug("The source map of %s cannot be read: %s", script, error)
            return None

    async def _text_of(self, script: str, address: str, mount: Mount | None) -> bytes:
        if address.startswith("data:"):
            return parse_data_uri(address).data
        # A build often has maps that its scripts do not name, so that visitors do not find them.
        url = resolve(script, address) if address else f"{without_query(script)}.map"
        if mount and mount.serves(url):
            file = mount.get(url, "Other")
            return file.body if file.status == 200 else b""
        if not address or origin_of(url) != origin_of(script):
            return b""
        response = (await self._fetch(url)).response
        return response.body if response and response.status == 200 else b""


async def _map_addresses(session: Line) -> dict[str, str]:
    """What each of the page's scripts names as its map, in a comment or a header. A debugger is told as it starts."""
    addresses: dict[str, str] = {}
    session.on("Debugger.scriptParsed", lambda event: addresses.update({event["url"]: event.get("sourceMapURL", "")}))
    await asyncio.gather(session.send("Debugger.enable"), session.send("Debugger.disable"))
    return addresses


def _with_original(step: Step, stack: Stack, maps: dict[str, SourceMap | None]) -> Step:
    """The innermost caller that is the app's own code, or else the library's line that wrote."""
    source = step.source
    if source is None or source.inline or not maps.get(source.url):
        return step
    originals = []
    for frame in stack:
        source_map = maps.get(frame["url"])
        original = source_map.original_of(frame["line"], frame["column"]) if source_map else None
        if original:
            originals.append(original)
    if not originals:
        return step
    best = min(originals, key=lambda each: each.is_library)
    return replace(step, source=replace(source, original=f"{best.file}:{best.line}"))
