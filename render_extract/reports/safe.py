"""Text from a page stays text: it cannot drive a terminal, or pass for a command in a CI log."""

import re

_UNPRINTABLE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff"
_IN_TEXT = re.compile(f"[{_UNPRINTABLE}]")
_IN_JSON = re.compile(r"[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]|#(?=#(?:vso)?\[)")
_COMMAND = re.compile(r"(?<![\w\[:]):(?=:\w)|#(?=#(?:vso)?\[)")


def one_line(text: str) -> str:
    """The text on one line, with control characters spelled out and CI commands broken up."""
    visible = _IN_TEXT.sub(lambda found: found[0].encode("unicode_escape").decode(), re.sub(r"[\t\r\n]+", " ", text))
    return _COMMAND.sub(r"\g<0> ", visible)


def safe_json(text: str) -> str:
    """The same data. These characters can only be inside strings, where an escape means the same."""
    if text.isascii() and "##" not in text and "\x7f" not in text:
        return text
    return _IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
