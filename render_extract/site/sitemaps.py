"""The URLs in a sitemap or an index of them."""

import gzip
import io
import re
import zlib
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from lxml import etree

from render_extract.extract.model.capture import Capture
from render_extract.extract.model.limits import MAX_BYTES
from render_extract.extract.model.text import path_of, resolve
from render_extract.extract.model.urls import origin_of
from render_extract.extract.page import status_sentence
from render_extract.extract.syntaxes.parse import decode

MAX_ENTRIES = 50_000
_MAX_SITEMAPS = 50_000
_MAX_INDEX_DEPTH = 5
# Escaping every other `&` mends a bare one, and leaves no entity to expand.
_STRAY_AMPERSAND = re.compile(
    rb"(<!\[CDATA\[.{0,4096}?\]\]>)|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)", re.DOTALL
)


class SitemapError(Exception):
    pass


@dataclass(frozen=True)
class Sitemap:
    """One file's pages. Where there is a `problem`, they are those that came before it."""

    url: str
    pages: list[str]
    problem: str | None = None


async def read_sitemaps(
    starts: list[str], fetch: Callable[[str], Awaitable[Capture]], onto: str | None = None
) -> AsyncIterator[Sitemap]:
    """Only a sitemap that the user named may be a file. With `onto`, pages are moved to that origin."""
    waiting, seen = deque((url, 0) for url in starts), set(starts)
    while waiting:
        url, depth = waiting.popleft()
        pages, problem = [], None
        try:
            body = _read_file(url) if depth == 0 and "://" not in url else _body(await fetch(url))
            for kind, entry in entries(body):
                entry = resolve(url, entry)
                if kind == "url":
                    pages.append(onto + path_of(entry) if onto and origin_of(entry) else entry)
                    continue
                # Staging's copy of an index still names production's files.
                entry = onto + path_of(entry) if onto and origin_of(url) == onto else entry
                if entry not in seen and origin_of(entry):
                    if depth >= _MAX_INDEX_DEPTH or len(seen) >= _MAX_SITEMAPS:
                        raise SitemapError("It is one of an endless chain of indexes.")
                    seen.add(entry)
                    waiting.append((entry, depth + 1))
        except SitemapError as error:
            problem = str(error)
        yield Sitemap(url, pages, problem)


def _read_file(name: str) -> bytes:
    try:
        with Path(name).open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SitemapError(f"{error.strerror}.") from None


def _body(capture: Capture) -> bytes:
    if capture.outcome != "ok" or capture.response is None:
        raise SitemapError(capture.reason)
    if capture.response.status >= 300:
        raise SitemapError(status_sentence(capture.response.status))
    return capture.response.body


def entries(body: bytes) -> Iterator[tuple[str, str]]:
    """Each entry's kind, `url` or `sitemap`, and its address."""
    if body.startswith(b"\x1f\x8b"):
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BYTES + 1)
        except (OSError, EOFError, zlib.error):
            raise SitemapError("Its gzip compression is damaged.") from None
    if len(body) > MAX_BYTES:
        raise SitemapError("It is larger than the protocol's limit of 50 MB.")
    body = decode(body)[1].lstrip().encode()
    for count, entry in enumerate(_from_xml(body) if body.startswith(b"<") else _from_text(body)):
        if count == MAX_ENTRIES:
            raise SitemapError(f"It has more than the protocol's limit of {MAX_ENTRIES:,} entries.")
        yield entry


def _from_text(body: bytes) -> Iterator[tuple[str, str]]:
    urls = [line.strip() for line in body.decode().splitlines() if re.match(r"(?i)\s*https?://", line)]
    if not urls:
        raise SitemapError("It is not a sitemap.")
    return (("url", url) for url in urls)


def _from_xml(body: bytes) -> Iterator[tuple[str, str]]:
    if not re.search(rb"<(?:\w+:)?(?:urlset|sitemapindex)\b", body):
        raise SitemapError("It is not a sitemap.")
    source = io.BytesIO(_STRAY_AMPERSAND.sub(lambda found: found[1] or b"&amp;", body))
    parser = etree.iterparse(source, tag=("{*}url", "{*}sitemap"), encoding="utf-8", resolve_entities=False)
    try:
        for _, element in parser:
            if address := (element.findtext("{*}loc") or "").strip():
                yield etree.QName(element).localname, address
            element.clear()
    except etree.XMLSyntaxError as error:
        raise SitemapError(f"Its XML is broken at line {error.lineno}.") from None
