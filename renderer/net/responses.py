"""What is kept of a reply, and whether it is a page. The browser and the plain client share this."""

import re
from collections.abc import Iterable

from render_extract.extract.load.walls import CHALLENGE_HEADERS
from render_extract.extract.model.limits import MAX_BYTES, TOO_LARGE
from render_extract.renderer.net.faults import NOT_HTML, PageFault, network_fault

REDIRECTS = (301, 302, 303, 307, 308)
# A list of what is harmless, so that no cookie or token is ever kept.
_KEPT = {
    "content-type",
    "content-encoding",
    "content-disposition",
    "content-length",
    "location",
    "refresh",
    "retry-after",
    "x-robots-tag",
}


def kept_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    kept: dict[str, str] = {}
    for written, value in headers:
        if (name := written.lower()) in _KEPT or name in CHALLENGE_HEADERS:
            kept[name] = f"{kept[name]}, {value}" if name == "x-robots-tag" and name in kept else value
    return kept


def media_type(headers: dict[str, str]) -> str:
    return re.split("[;,]", headers.get("content-type", ""))[0].strip().lower()


def check_headers(status: int, headers: dict[str, str]) -> None:
    """Refuse what is no page before its body is read."""
    if status in (204, 205):
        raise PageFault(f"{NOT_HTML}: the server answered {status}, with no content.")
    if status < 300 and headers.get("content-disposition", "").lower().startswith("attachment"):
        raise PageFault(f"{NOT_HTML}: it is a download.")
    if status < 300 and media_type(headers) not in ("text/html", "application/xhtml+xml", ""):
        raise PageFault(f"{NOT_HTML}: it is {media_type(headers)}.")
    if (length := headers.get("content-length", "")).isdecimal():
        check_size(int(length[:20]))


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise PageFault(TOO_LARGE)


def check_body(body: bytes, headers: dict[str, str]) -> None:
    """It must be whole. With no stated type, its content has to show that it is HTML."""
    length = headers.get("content-length", "")
    if length.isdecimal() and "content-encoding" not in headers and len(body) < int(length[:20]):
        raise network_fault("INCOMPLETE")
    if not body.strip():
        raise PageFault(f"{NOT_HTML}: it is empty.")
    start = body[:4096].replace(b"\0", b"") if body[:2] in (b"\xff\xfe", b"\xfe\xff") else body[:4096]
    is_binary = start.startswith((b"%PDF", b"\x89PNG", b"\xff\xd8", b"GIF8", b"PK\x03", b"\x1f\x8b"))
    if is_binary or not (media_type(headers) or any(re.search(rb"<[a-zA-Z!]", part) for part in (start, body))):
        raise PageFault(f"{NOT_HTML}.")
