"""What may be written over. A mistake is refused before the audit, so that neither a file nor the work is lost."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from render_extract.errors import UsageError

_HEAD_BYTES = 2000
_OUR_HTML = b'<meta name="generator" content="render-extract">'
_OUR_JSON = re.compile(
    rb'\s*\{\s*(?:"capture_version"|"schema_version": ?\d+,\s*"pages"|"url": ?"[^\n]*?", "final_url"'
    rb'|"\$schema": ?"[^"]*sarif[^"]*",.{0,200}?"name": ?"render-extract")',
    re.DOTALL,
)
_A_PAGE = re.compile(rb"(?i)\s*<(?:!doctype html|html)")
_SOME_JSON = re.compile(rb'\s*[\[{]\s*["{]')


def check_writable(path: Path) -> None:
    """Make a file's folder, and make sure that the file can be written."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"The folder of {path} cannot be made: {error.strerror}.") from None
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UsageError(f"{path} cannot be written: it is a folder, or you have no right to.")


def check_replaceable(path: Path) -> None:
    """A report or a capture may replace an earlier one, and never a store, or a page or JSON that is not ours."""
    check_writable(path)
    head = _head(path)
    suffix = path.suffix.lower()
    if head.startswith(b"SQLite format 3"):
        kind = "a store or another database"
    elif head.startswith(b"PK") and not _is_own_workbook(path):
        kind = "a workbook or an archive that is no report of ours"
    elif not head.strip() or _OUR_HTML in head or _OUR_JSON.match(head):
        return
    elif suffix in (".html", ".htm") or _A_PAGE.match(head):
        kind = "a page that is no report of ours"
    elif suffix in (".json", ".jsonl", ".ndjson", ".sarif") or _SOME_JSON.match(head):
        kind = "JSON that is no report or capture of ours"
    else:
        return
    raise UsageError(f"{path} is {kind}, and is not written over. Name another file.")


def is_own_report(path: Path) -> bool:
    """Whether a file in a build folder is an HTML report from an earlier run."""
    return _OUR_HTML in _head(path)


def must_spare(written: Iterable[Path], read: Iterable[Path | str | None]) -> None:
    """Refuse a command that would write one file twice, or write over one that it reads."""
    taken: set[object] = set()
    for path in written:
        if path.is_char_device() or path.is_fifo():
            continue
        if _identity(path) in taken:
            raise UsageError(f"{path} is named for two things that this command writes.")
        taken.add(_identity(path))
    for name in filter(None, read) if taken else ():
        if "://" not in str(name) and _identity(Path(name)) in taken:
            raise UsageError(f"{name} would be written over, and this command also reads it.")


def _is_own_workbook(path: Path) -> bool:
    from zipfile import BadZipFile, ZipFile

    try:
        with ZipFile(path) as book:
            return b"<cp:lastModifiedBy>render-extract<" in book.read("docProps/core.xml")
    except (BadZipFile, KeyError, OSError):
        return False


def _identity(path: Path) -> object:
    """The same for all the names and links of one file."""
    try:
        status = path.stat()
    except OSError:
        return path.resolve()
    return status.st_dev, status.st_ino


def _head(path: Path) -> bytes:
    if not path.is_file():
        return b""
    try:
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    except OSError:
        return b"?"  # Whoever reads it for its content will say what is wrong.
