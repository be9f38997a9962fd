"""Text from a page stays text: it cannot drive a terminal, or pass for a command in a CI log."""

import re

from render_extract.extract.model.exact_json import dumps
from render_extract.extract.model.text import shorten

_UNPRINTABLE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff"
_IN_TEXT = re.compile(f"[{_UNPRINTABLE}]")
_IN_JSON = re.compile(r"[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_AZURE_COMMAND = re.compile(r"##(?=(?:vso)?\[)")
_LONGEST_CELL = 32_000  # Excel's limit is a little higher.
_COMMAND = re.compile(r"(?<![\w\[:]):(?=:\w)|#(?=#(?:vso)?\[)")


def one_line(text: str) -> str:
    """The text on one line, with control characters spelled out and CI commands broken up."""
    visible = _IN_TEXT.sub(lambda found: found[0].encode("unicode_escape").decode(), re.sub(r"[\t\r\n]+", " ", text))
    return _COMMAND.sub(r"\g<0> ", visible)


def safe_json(text: str) -> str:
    """The same data. These characters can only be inside strings, where an escape means the same."""
    text = _AZURE_COMMAND.sub(r"\\u0023#", text)
    return _IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def cell_text(value: object) -> str:
    """Any value as a spreadsheet's cell can hold it."""
    if value is None:
        return ""
    return shorten(one_line(value if isinstance(value, str) else dumps(value)), _LONGEST_CELL)
