"""Scripts and styles, fetched once for a run. It keeps only what RFC 9111 lets a shared cache keep."""

import asyncio
import re
import time
from collections import OrderedDict
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass

from render_extract.renderer.net.responses import http_date

MOST_BYTES = 128 * 2**20
_MOST_BYTES_EACH = 32 * 2**20
_MOST_REFUSED = 10_000
_WAIT_FOR_ANOTHER_SECONDS = 3
# A key covers these, or they are the same for all of one visitor's requests.
_HARMLESS_VARY = {"accept", "accept-encoding", "accept-language", "origin", "user-agent", "sec-fetch-dest"}
_HARMLESS_VARY |= {"access-control-request-headers", "access-control-request-method"}
_DIRECTIVE = re.compile(r'([\w-]+)(?:\s*=\s*"?(\d{1,10}))?')


@dataclass
class Stored:
    """A kept reply. `body` is in base64, as the browser takes it."""

    lines: list[tuple[str, str]]
    body: str
    fresh_until: float

    @property
    def is_fresh(self) -> bool:
        """Whether it may be used without asking the server."""
        return time.monotonic() < self.fresh_until

    @property
    def conditions(self) -> dict[str, str]:
        """The request headers that ask the server whether it is still current."""
        names = {"etag": "if-none-match", "last-modified": "if-modified-since"}
        return {names[name]: value for name, value in self.lines if name in names}


def shared_lifetime(headers: dict[str, str], has_secrets: bool) -> float | None:
    """For how many seconds a shared cache may use this reply unasked. None where it may not keep it at all."""
    directives = dict(_DIRECTIVE.findall(headers.get("cache-control", "").lower()))
    varies_by = set(re.findall(r"[\w*-]+", headers.get("vary", "").lower()))
    if "no-store" in directives or "private" in directives or not varies_by <= _HARMLESS_VARY:
        return None
    if has_secrets and directives.keys().isdisjoint(("public", "s-maxage", "must-revalidate")):
        return None
    age = int(headers["age"][:10]) if headers.get("age", "").isdecimal() else 0
    lifetime = _stated_lifetime(directives, headers) - age
    can_be_checked = "etag" in headers or "last-modified" in headers
    return max(lifetime, 0) if lifetime > 0 or can_be_checked else None


def _stated_lifetime(directives: dict[str, str], headers: dict[str, str]) -> float:
    if "no-cache" in directives:
        return 0
    for name in ("s-maxage", "max-age"):
        if name in directives:
            return int(directives[name] or 0)
    sent = http_date(headers.get("date", "")) or time.time()
    if "expires" in headers:
        return (http_date(headers["expires"]) or 0) - sent
    # With nothing stated, the standard suggests a tenth of the time since the last change.
    return (sent - (http_date(headers.get("last-modified", "")) or sent)) / 10


class ScriptCache:
    """Replies by key, with the least lately used dropped first. Pages that want the same one share its fetch."""

    def __init__(self, most_bytes: int = MOST_BYTES) -> None:
        self._room = most_bytes
        self._stored: OrderedDict[Hashable, Stored] = OrderedDict()
        self._under_way: dict[Hashable, asyncio.Event] = {}
        self._refused: set[Hashable] = set()  # Not worth waiting for, since the last reply could not be kept.

    async def get(self, key: Hashable) -> Stored | None:
        """What is kept under this key, fresh or not, after a short wait if another page is fetching it."""
        if key in self._under_way:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._under_way[key].wait(), _WAIT_FOR_ANOTHER_SECONDS)
        if key in self._stored:
            self._stored.move_to_end(key)
        return self._stored.get(key)

    def begin_fetch(self, key: Hashable) -> None:
        """Have others wait for this key until `end_fetch`."""
        if key not in self._refused and key not in self._stored:
            self._under_way.setdefault(key, asyncio.Event())

    def end_fetch(self, key: Hashable, stored: Stored | None = None) -> None:
        """Keep the reply, if there is one to keep, and let the others go on."""
        if key in self._stored:
            self._room += len(self._stored.pop(key).body)
        if stored and len(stored.body) <= _MOST_BYTES_EACH:
            self._stored[key] = stored
            self._room -= len(stored.body)
            while self._room < 0:
                self._room += len(self._stored.popitem(last=False)[1].body)
        else:
            if len(self._refused) > _MOST_REFUSED:
                self._refused.clear()
            self._refused.add(key)
        if key in self._under_way:
            self._under_way.pop(key).set()
