"""Names the original file and line behind each write, where the site's own bundles have source maps."""

import asyncio
import logging
import re
from dataclasses import replace
from typing import Any

from w3lib.url import parse_data_uri

from render_extract.extract.model.capture import Capture, Step
from render_extract.extract.model.text import resolve
from render_extract.extract.model.urls import origin_of, site_of, without_query
from render_extract.renderer.net.cdp import Message
from render_extract.renderer.net.source_map import SourceMap
from render_extract.renderer.transport import Transport

Stack = list[Message]
_SECONDS = 5
_MOST_MAPS = 100
_MOST_SCRIPTS = 5000
_COMMENT = re.compile(rb"""/[/*][#@][ \t]*sourceMappingURL=((?:[^\s'"`*]|\*(?!/))++)[ \t]*(?:\*/)?""")
_ONLY_COMMENTS = re.compile(rb"(?s)(?:\s|//[^\n]*+|/\*.*?\*/)*+")
_LONGEST_OPENING = 20  # From a comment's start to its name.
_log = logging.getLogger(__name__)


class SourceMaps:
    """One audit's source maps, each fetched and read once. One that is missing or slow is done without.

    A script is searched for its map's address as it passes. A debugger would tell, but empties the tab's code cache.
    """

    def __init__(self) -> None:
        self._addresses: dict[str, str] = {}  # By the script's address.
        self._maps: dict[tuple[str, str], asyncio.Task[SourceMap | None]] = {}  # By the transport's name too.

    def close(self) -> None:
        """Stop the fetches that are under way."""
        for task in self._maps.values():
            task.cancel()

    def knows(self, script: str) -> bool:
        """Whether a script has been searched."""
        return script in self._addresses

    def note_script(self, script: str, headers: dict[str, str], body: bytes) -> None:
        """Keep what a script names as its map, in a header or a comment."""
        self._addresses[script] = headers.get("sourcemap") or headers.get("x-sourcemap") or _named_map(body)
        _keep_latest(self._addresses, _MOST_SCRIPTS)

    async def add_to(self, capture: Capture, stacks: list[Stack], transport: Transport) -> Capture:
        """The capture with `original` in its sources. `stacks` holds each step's call stack."""
        assert capture.response is not None
        callers = {frame["url"] for stack in stacks for frame in stack}
        tasks = {url: self._map_of(url, transport) for url in callers if site_of(url) == site_of(capture.response.url)}
        maps = {url: await asyncio.shield(task) for url, task in tasks.items() if task}
        steps = [_with_original(step, stack, maps) for step, stack in zip(capture.steps, stacks, strict=True)]
        return replace(capture, steps=steps)

    def _map_of(self, script: str, transport: Transport) -> asyncio.Task[SourceMap | None] | None:
        key = (transport.name, script)
        address = self._address_of_map(script, transport) if key not in self._maps else None
        if address:
            self._maps[key] = asyncio.create_task(_read(script, address, transport))
            _keep_latest(self._maps, _MOST_MAPS)
        return self._maps.get(key)

    def _address_of_map(self, script: str, transport: Transport) -> str | None:
        reply = transport.reply(script, "Script")
        if reply is None:
            return self._addresses.get(script)
        # A build often has maps that its scripts do not name, so that visitors do not find them.
        return _named_map(reply.body) or f"{without_query(script)}.map"


async def _read(script: str, address: str, transport: Transport) -> SourceMap | None:
    try:
        text = await asyncio.wait_for(_text_of(script, address, transport), _SECONDS)
        return await asyncio.to_thread(SourceMap, text) if text else None
    except (ValueError, OSError) as error:
        _log.debug("The source map of %s cannot be read: %r", script, error)
        return None


async def _text_of(script: str, address: str, transport: Transport) -> bytes:
    if address.startswith("data:"):
        return parse_data_uri(address).data
    url = resolve(script, address)
    return await transport.get(url) if origin_of(url) == origin_of(script) else b""


def _named_map(script: bytes) -> str:
    """Only a comment that no code follows counts. Any other may be text in a string."""
    last = script.rfind(b"sourceMappingURL=")
    found = _COMMENT.search(script, max(last - _LONGEST_OPENING, 0)) if last >= 0 else None
    return found[1].decode("latin-1") if found and _ONLY_COMMENTS.fullmatch(script, found.end()) else ""


def _keep_latest(entries: dict[Any, Any], most: int) -> None:
    if len(entries) > most:
        del entries[next(iter(entries))]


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
