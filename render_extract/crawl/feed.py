"""Reads a Merchant Center feed a row at a time: RSS or Atom with the `g:` names, or TSV or CSV, gzipped or not."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import fields
from itertools import chain, islice
from typing import BinaryIO

from lxml import etree

from render_extract.extract.model.feed import FeedEntry
from render_extract.extract.syntaxes.parse import decode

MAX_ENTRIES = 1_000_000
MAX_BYTES = 4 * 2**30
_GOOGLES = "base.google.com/"
_NAMES = {each.name for each in fields(FeedEntry)}
_DELIMITERS = "\t,;|~"
_ROWS_BEFORE_THE_HEADINGS = 20
_LONGEST_LINE = 2**20
_LONGEST_VALUE = 2048


class FeedError(Exception):
    """A feed cannot be read. The message is one sentence for the user."""


def read_feed(file: BinaryIO) -> Iterator[FeedEntry]:
    """Each entry, in the feed's order. Raises FeedError."""
    number = 0
    try:
        for number, values in enumerate(_rows(file), 1):
            if number > MAX_ENTRIES:
                raise FeedError(f"It has more than {MAX_ENTRIES:,} entries.")
            yield FeedEntry(**{name: value.strip()[:_LONGEST_VALUE] for name, value in values.items()})
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise FeedError("Its gzip compression is damaged.") from None
    if not number:
        raise FeedError("It has no products.")


def _rows(file: BinaryIO) -> Iterator[dict[str, str]]:
    source: BinaryIO = gzip.GzipFile(fileobj=file) if _start_of(file).startswith(b"\x1f\x8b") else file  # type: ignore[assignment]
    start = _start_of(source)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise FeedError("It is a workbook or a zip archive. Save it as TSV or CSV, or unpack it.")
    encoding, text = decode(start)
    if text.lstrip().startswith("<"):
        source.seek(len(start) - len(start.removeprefix(b"\xef\xbb\xbf").lstrip()))
        rows = _from_xml(source)
    else:
        rows = _from_table(source, encoding)
    for row in rows:
        if source.tell() > MAX_BYTES:
            raise FeedError(f"It is larger than {MAX_BYTES // 2**30} GB.")
        yield row


def _start_of(file: BinaryIO) -> bytes:
    start = file.read(2**16)
    file.seek(0)
    return start


def _from_xml(source: BinaryIO) -> Iterator[dict[str, str]]:
    try:
        for _, entry in etree.iterparse(source, tag=("{*}item", "{*}entry"), resolve_entities=False):
            yield _values_of(entry)
            entry.clear()
            while entry.getprevious() is not None:
                del entry.getparent()[0]
    except etree.XMLSyntaxError as error:
        raise FeedError(f"It is not well-formed XML, at line {error.lineno}. A bare & is the usual cause.") from None


def _values_of(entry: etree._Element) -> dict[str, str]:
    """Google's own elements go before RSS's and Atom's. The price inside `g:shipping` is no child, and is not read."""
    plain: dict[str, str] = {}
    googles: dict[str, str] = {}
    for child in entry.iterchildren("{*}*"):
        namespace, _, name = child.tag.lower().rpartition("}")
        if name in _NAMES and child.get("rel", "alternate") == "alternate":
            values = googles if _GOOGLES in namespace else plain
            value = child.get("href") or child.text or ""
            values[name] = f"{values[name]},{value}" if name == "gtin" and name in values else value
    return plain | googles


def _from_table(source: BinaryIO, encoding: str) -> Iterator[dict[str, str]]:
    text = io.TextIOWrapper(source, encoding, errors="replace", newline="")
    lines = iter(lambda: text.readline(_LONGEST_LINE), "")
    try:
        for before, line in enumerate(islice(lines, _ROWS_BEFORE_THE_HEADINGS)):
            delimiter = next((each for each in _DELIMITERS if "link" in map(_attribute, line.split(each))), None)
            if delimiter:
                yield from _under_headings(chain([line], lines), delimiter, before)
                return
    finally:
        if not source.closed:
            text.detach()  # It would close the file, which is read twice.
    raise FeedError('It has no column "link". A feed is RSS, Atom, or a table with columns such as id, link and price.')


def _under_headings(lines: Iterator[str], delimiter: str, lines_before: int) -> Iterator[dict[str, str]]:
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        headings = list(map(_attribute, next(rows)))
        columns = {name: headings.index(name) for name in _NAMES if name in headings}
        for row in rows:
            line = lines_before + rows.line_num
            if any("\n" in cell and cell.count(delimiter) >= len(headings) - 1 and "://" in cell for cell in row):
                raise FeedError(f"A quotation mark is not closed, in the rows up to line {line}.")
            if any(map(str.strip, row[len(headings) :])):
                advice = "A value may need quotation marks."
                raise FeedError(f"Line {line} has more cells than there are headings. {advice}")
            if any(map(str.strip, row)):
                yield {name: row[column] for name, column in columns.items() if column < len(row)}
    except csv.Error as error:
        raise FeedError(f"Line {lines_before + rows.line_num} cannot be read: {error}.") from None


def _attribute(heading: str) -> str:
    """`sale_price` for `Sale price`, `g:sale_price` or `Sale price [sale_price]`."""
    name = heading.lower().rpartition("[")[2].strip("\ufeff\"'] \t\r\n").removeprefix("g:")
    return re.sub(r"[\s-]+", "_", name)
