"""A refresh tag or header, read as the HTML standard reads it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

_REFRESH = re.compile(r"(?is)\s*(?=[\d.])(\d{0,9})[\d.]*(?:$|(?=[\s;,])\s*[;,]?\s*(?:url\s*=\s*)?(.*))")


class Refresh(NamedTuple):
    """`url` is as it was written, and empty where the page reloads itself."""

    delay_ms: int
    url: str


def first_refresh(contents: Iterable[str]) -> Refresh | None:
    """Of a page's refreshes, the one that comes soonest."""
    return min(filter(None, map(_read, contents)), default=None)


def _read(content: str) -> Refresh | None:
    found = _REFRESH.match(content)
    if found is None:
        return None
    url = found[2] or ""
    if url.startswith(("'", '"')):
        url = url[1:].partition(url[0])[0]
    return Refresh(int(found[1] or 0) * 1000, url.strip())
