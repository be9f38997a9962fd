"""Decode bytes to text as a browser does."""

from codecs import BOM_UTF8
from email.message import Message

from frostwork import encoding as whatwg


def encoding_of(body: bytes, content_type: str | None = None) -> str:
    """Return the name that browsers know the body's encoding by, such as `windows-1252`."""
    charset = None
    if content_type:
        headers = Message()
        headers["Content-Type"] = content_type
        charset = headers.get_content_charset()
    return whatwg.detect_encoding(body, charset)


def codec_of(body: bytes, content_type: str | None = None) -> str:
    """Return the name of Python's codec for the body, for text that is read as a stream."""
    return whatwg.codec_name(encoding_of(body, content_type)) or "utf-8"


def decode(body: bytes, content_type: str | None = None) -> str:
    """Return the body as text, without any byte order mark."""
    return whatwg.decode(body, encoding_of(body, content_type)).removeprefix("\ufeff")


def as_utf8(body: bytes, content_type: str | None = None) -> bytes:
    """Return the text that `decode` gives, in UTF-8. Most bodies are that already, and are not decoded."""
    if encoding_of(body, content_type) == "UTF-8" and _is_valid_utf8(body):
        return body.removeprefix(BOM_UTF8)
    return decode(body, content_type).encode()


def _is_valid_utf8(body: bytes) -> bool:
    # The detector allows the last character to be cut off.
    return body[-1:].isascii() and whatwg.autodetect_encoding(body) == "UTF-8"
