"""Read broken JSON where it has one plain reading, and name each repair. Nothing is invented."""

import re
from contextlib import suppress
from decimal import Decimal
from string import ascii_letters, digits
from typing import Any, NoReturn

from render_extract.extract.model.exact_json import integer
from render_extract.extract.model.limits import MAX_NESTING
from render_extract.extract.model.text import unescape

TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"
_CUT_OFF = "the block is cut off, or a quote or bracket is never closed"
_CUT_BY_END_TAG = r"a </script> inside a string ends the block early. Write it as <\/script>"
_CUT_IN_A_STRING = "the block ends inside a string: a quote is never closed, or a </script> in the string cut it off"

_SPACE = re.compile(r"[ \t\n\r]+")
_NEVER_NOISE = frozenset(["", *"\"'{}[,:", *ascii_letters, *digits])
_NOISE = {
    "CDATA wrapper": re.compile(r"<!\[CDATA\[|\]\](?:>|&gt;)"),
    "HTML comment": re.compile(r"<!--(?!\s*[\[{])(?s:.*?)-->"),
    "HTML comment wrapper": re.compile(r"<!--(?=\s*[\[{])|-->"),
    "JavaScript comment": re.compile(r"//[ \t]*(?:<!\[CDATA\[)|//[^\n]*|/\*(?s:.*?)\*/"),
    "invisible character": re.compile(r"[\s\x00-\x1f\u200b-\u200d\u2060\ufeff]+|(?:\\[nrt])+"),
}
_NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,9})?(?![\w.])", re.ASCII)
_VALID_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?")
_WORD = re.compile(r"-?[A-Za-z_$@][\w$@]*")
_LITERALS = {"true": True, "false": False, "null": None}
_NO_VALUES = ("NaN", "Infinity", "-Infinity", "undefined", "None")

_QUOTES = {'"': '"', "'": "'", "“": "”“", "”": "”"}
_SPECIAL = {opening: re.compile(rf"[\\\x00-\x1f{closing}]") for opening, closing in _QUOTES.items()}
_ESCAPES = dict(zip('"\\/bfnrt', '"\\/\b\f\n\r\t', strict=True))
_CODE_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|u\{([0-9a-fA-F]{1,5})\})")

# What may follow a quote that really ends its string.
# Every part is bounded or ends at the next quote, which keeps the time linear.
_GAP = r"(?:[\s\u200b\ufeff]++|//[^\n]{0,500}+|/\*(?s:.){0,500}?\*/|<!--(?s:.){0,500}?-->){0,40}+"
_ESCAPED_KEY = r"""\\"[^"\\]*+\\"|&[\w#]{3,5};[\w@:-]{1,99}&[\w#]{3,5};"""
_KEY = rf"""(?:"(?:[^"\\]|\\.)*+"|{_ESCAPED_KEY}|'[^'\n]{{0,200}}'|“[^”\n]{{0,200}}”)\s*+:"""
_BARE_KEY = r"""[A-Za-z_$@][\w$@]{0,60}+\s*+:\s*+(?:["'\[{\d-]|true|false|null)"""
_AFTER_BRACKET = rf"{_GAP}(?:[,;)}}\]{{\[]|-->|\Z|{_KEY})"
_ENDS_MEMBER = re.compile(rf"{_GAP}(?:(?:,{_GAP})*+\}}{_AFTER_BRACKET}|(?:,{_GAP})++(?:{_KEY}|{_BARE_KEY}))|\s*+{_KEY}")
_ENDS_ELEMENT = re.compile(
    rf"""{_GAP}(?:(?:,{_GAP})*+\]{_AFTER_BRACKET}|(?:,{_GAP})++(?:["'“{{\[]|&quot;|(?:-?[\d.]++|true|false|null)\s*+[,\]]))"""
    r"""|[ \t\r]*+\n\s*+["{]"""
)
_ESCAPED_START = re.compile(r"""[\s\[]*+\{(?:\s|\\[nrt])*+(&quot;|&#0*34;|&#x22;|\\")""")
_ENTITY_QUOTE = re.compile(r"&(?:quot|#0*3[49]|#x2[27]);")
_IN_ENTITY_QUOTES = re.compile(rf'({_ENTITY_QUOTE.pattern})([^"]*?)\1(?=\s*+[,:}}\]])')
_ENDS_KEY = re.compile("")
_SWALLOWED_STRUCTURE = re.compile(r'"\s*+(?::\s*+["\[{\d]|:\s*+$|\+|[,;]\s*+(?:"|$)|[}\]]\s*+[,}\]])|\+\s*+"|"\s++"')


class UnreadableError(ValueError):
    """A block has no one plain reading. `position` is the offset in its text."""

    def __init__(self, problem: str, position: int) -> None:
        super().__init__(problem)
        self.position = position


def repair(text: str) -> tuple[Any, list[tuple[str, int]]]:
    """The value, and each repair with its offset in `text`."""
    escaped = _ESCAPED_START.match(text)
    if escaped:
        is_entity = escaped[1].startswith("&")
        if is_entity and '"' in text:  # Only a part is escaped, and the rest may hold a `&quot;` as text.
            with suppress(UnreadableError):
                return _Parser(text).document()
        plain = unescape(text) if is_entity else _without_backslashes(text)
        name = "HTML-escaped block" if is_entity else "escaped quotes"
        value, repairs = _Parser(plain).document()
        return value, [(name, escaped.start(1)), *repairs]
    return _Parser(text).document()


def _without_backslashes(text: str) -> str:
    return re.sub(r'\\(["\\/nrt])', lambda found: _ESCAPES[found[1]], text)


def _with_pairs_joined(text: str) -> str:
    """Escapes spell a character such as an emoji in two halves, which become one here."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def leading_value(code: str) -> tuple[Any, int]:
    """The literal that some JavaScript starts with, and its length. Raises UnreadableError where there is none."""
    return _Parser(code).first_value()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._repairs: list[tuple[str, int]] = []

    def first_value(self) -> tuple[Any, int]:
        return self._value(0, _ENDS_KEY), self._at

    def document(self) -> tuple[Any, list[tuple[str, int]]]:
        values: list[Any] = []
        while self._peek():
            char = self._peek()
            if char in "{[":
                if values:
                    self._note("joined values")
                values.append(self._value(0, _ENDS_KEY))
            elif values and char in ",;}]":
                self._note({",": "comma after the value", ";": "trailing semicolon"}.get(char, "stray bracket"))
                self._at += 1
            else:
                self._fail("text that is not JSON")
        return (values[0] if len(values) == 1 else values), self._repairs

    def _note(self, name: str) -> None:
        self._repairs.append((name, self._at))

    def _fail(self, problem: str) -> NoReturn:
        raise UnreadableError(problem if self._at < len(self._text) else _CUT_OFF, self._at)

    def _peek(self) -> str:
        """The next character that carries meaning."""
        while True:
            char = self._text[self._at : self._at + 1]
            if char in _NEVER_NOISE:
                return char
            space = _SPACE.match(self._text, self._at)
            if space:
                self._at = space.end()
                continue
            for name, pattern in _NOISE.items():
                # Inside a list, `]]>` could only be a cut-off block, which then fails as one.
                found = pattern.match(self._text, self._at)
                if found:
                    self._note(name)
                    self._at = found.end()
                    break
            else:
                return char

    def _value(self, depth: int, ends: re.Pattern[str]) -> Any:
        char = self._peek()
        if char in ("{", "["):
            if depth >= MAX_NESTING:
                self._fail(TOO_DEEP)
            self._at += 1
            return self._object(depth + 1) if char == "{" else self._array(depth + 1)
        text = self._any_string(ends)
        if text is not None:
            return text
        number = _NUMBER.match(self._text, self._at)
        return self._number(number[0]) if number else self._word()

    def _word(self) -> bool | None:
        found = _WORD.match(self._text, self._at)
        word = found[0] if found else ""
        if word not in _LITERALS:
            if word not in _NO_VALUES and word.lower() not in _LITERALS:
                self._fail("a value is missing or is not in quotes")
            self._note(f"bare {word}")
        self._at += len(word)
        return _LITERALS.get(word.lower())

    def _number(self, written: str) -> Any:
        value: Any = integer(written) if written.lstrip("+-").isdigit() else Decimal(written)
        if re.match(r"0\d", written):  # A barcode or a postcode, whose zeros matter.
            self._note("number with leading zeros")
            value = written
        elif not _VALID_NUMBER.fullmatch(written):
            self._note("number that ends in a point" if re.fullmatch(r"-?\d+\.", written) else "malformed number")
        self._at += len(written)
        return value

    def _more(self, closing: str, first: bool) -> bool:
        """Step over the commas before the next member, or over the closing bracket."""
        commas = []
        while self._peek() == ",":
            commas.append(self._at)
            self._at += 1
        char = self._peek()
        if char == closing:
            self._repairs += [("trailing comma", at) for at in commas]
            self._at += 1
            return False
        self._repairs += [("stray comma", at) for at in commas[0 if first else 1 :]]
        if not first and not commas:
            if char not in ('"', "{"):
                self._fail(f"a comma or {closing} is missing")
            self._note("missing comma")
        return True

    def _array(self, depth: int) -> list[Any]:
        values: list[Any] = []
        while self._more("]", first=not values):
            values.append(self._value(depth, _ENDS_ELEMENT))
        return values

    def _object(self, depth: int) -> dict[str, Any]:
        data: dict[str, Any] = {}
        while self._more("}", first=not data):
            key = self._key()
            if self._peek() != ":":
                self._fail("a colon is missing")
            self._at += 1
            if self._peek() in (",", "}"):
                self._note("missing value")
                data[key] = None
            else:
                data[key] = self._value(depth, _ENDS_MEMBER)
        return data

    def _key(self) -> str:
        text = self._any_string(_ENDS_KEY)
        if text is not None:
            return text
        found = _WORD.match(self._text, self._at) or self._fail("a property name is missing")
        self._note("name without quotes")
        self._at = found.end()
        return found[0]

    def _any_string(self, ends: re.Pattern[str]) -> str | None:
        """The string that starts here, in whatever quotes. None if none does."""
        if self._peek() in _QUOTES:
            return self._string(ends)
        if self._text.startswith('\\"', self._at):
            return self._string_in_escaped_quotes()
        if not _ENTITY_QUOTE.match(self._text, self._at):
            return None
        found = _IN_ENTITY_QUOTES.match(self._text, self._at) or self._fail("it is not clear where a string ends")
        self._note("HTML-escaped quotes")
        self._at = found.end()
        return _without_backslashes(unescape(found[2]))

    def _string_in_escaped_quotes(self) -> str:
        found = re.compile(r'\\"([^"\\]*)\\"').match(self._text, self._at) or self._fail("a stray backslash")
        self._note("escaped quotes")
        self._at = found.end()
        return found[1]

    def _string(self, ends: re.Pattern[str]) -> str:
        text, start = self._text, self._at
        opening = text[start]
        if opening != '"':
            self._note("single quotes" if opening == "'" else "typographic quotes")
        self._at += 1
        parts: list[str] = []
        inner_quotes: list[int] = []
        has_control = False
        while True:
            found = _SPECIAL[opening].search(text, self._at)
            if found is None:
                has_a_script = "<script" in text[start:].lower()
                raise UnreadableError(_CUT_BY_END_TAG if has_a_script else _CUT_IN_A_STRING, len(text))
            parts.append(text[self._at : found.start()])
            self._at, char = found.start(), found[0]
            if char == "\\":
                parts.append(self._escape())
                continue
            if char < " ":
                if not has_control:
                    self._note("control character in a string")
                has_control = True
            elif ends.match(text, found.end()) and not text.startswith('="//', self._at - 1):
                self._check_quotes(start, inner_quotes, in_list=ends is _ENDS_ELEMENT)
                self._at += 1
                return _with_pairs_joined("".join(parts))
            else:
                self._note("unescaped quote")
                inner_quotes.append(self._at)
            parts.append(char)
            self._at += 1

    def _check_quotes(self, start: int, quotes: list[int], in_list: bool) -> None:
        """Quotes inside a string might instead mean that a quote or a comma is missing elsewhere."""
        if not quotes:
            return
        content = self._text[start + 1 : self._at].replace(self._text[start], '"')
        unpaired = sum(not self._text[at - 1].isdigit() for at in quotes) % 2 and len(quotes) % 2
        if _SWALLOWED_STRUCTURE.search(content) or (in_list and unpaired):
            self._at = quotes[0]
            self._fail("it is not clear where a string ends")

    def _escape(self) -> str:
        char = self._text[self._at + 1 : self._at + 2]
        if char in _ESCAPES:
            self._at += 2
            return _ESCAPES[char]
        code = _CODE_ESCAPE.match(self._text, self._at)
        if not (code and code[1]):
            self._note("invalid escape")
        if code:
            self._at = code.end()
            return chr(int(code[1] or code[2] or code[3], 16))
        # Before punctuation the backslash was meant as an escape. Before a letter, as in a path, it is text.
        self._at += 1 if char.isalnum() or char < "!" else 2
        return "\\" if char.isalnum() or char < "!" else char
