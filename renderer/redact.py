"""Keeps secrets out of what is written. A page may echo one, in any of the spellings that HTML, JSON and URLs allow.

This is the last step. Links are followed and rules are run on what the page really said.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import is_dataclass, replace
from decimal import Decimal
from html.entities import codepoint2name
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from render_extract.renderer.secrets import Keyring, Secrets, encoded_login, login_in

REDACTED = "[redacted]"
_PLAIN_HEADER = re.compile(r"(?i)accept.*|cache-control|pragma|referer|origin|user-agent|host|x-forwarded-.*")
_TOKEN = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[a-z0-9]{16,}")
_LONGEST = 2000  # Of a longer value, only the tokens inside it are looked for.
_SHORTEST_PREFIX = 4
_LABEL = re.compile(r"_redacted_([0-9a-f]+)_(e?)_")
# These hold our own words, which a password such as "error" must not blank.
_OWN_WORDS = frozenset(
    """outcome verdict code kind syntax rule severity view status by ended result field vocabulary device role file
    effect feature sources tag google_search merchant_center plain_crawlers link_previews""".split()  # noqa: SIM905
)
_PAGE_DATA = ("data", "raw", "rendered", "before", "after", "extras")  # Where a number is the page's, and not ours.

Data = TypeVar("Data")


def tokens_in(value: str) -> list[str]:
    """The parts of a value that read like a session id or a key, and like nothing that a person would write."""
    runs = _TOKEN.findall(unquote(value))
    return [run for run in runs if not run.isdigit() and not run.isalpha()]


class Redactor:
    """Replaces one set of secrets. `server_tokens` are cookie values that a page's server set."""

    def __init__(self, keyring: Keyring, server_tokens: Iterable[str] = ()) -> None:
        self._values = _secret_values(keyring)
        labelled = {value: label for label, value in self._values.items()}
        for value in server_tokens:
            labelled.update({secret: "" for secret in (value, *tokens_in(value)) if secret not in labelled})
        self._secrets = sorted(labelled, key=len, reverse=True)
        self._labels = [labelled[secret] for secret in self._secrets]
        self._telling = [secret for secret in self._secrets if _is_telling(secret)]
        # The targets' own origins stay readable, or the password "staging" would blank staging.example.com.
        origins = [re.escape(origin) for origin in {*keyring.origins, *keyring.logins}] if labelled else []
        self._pattern = re.compile("|".join([*origins, *(f"({_spellings(secret)})" for secret in self._secrets)]))

    def redact(self, data: Data) -> Data:
        """A result, a capture or a text, with `[redacted]` for each secret."""
        return map_text(data, self._redact_text, self._redact_key) if self._secrets else data

    def mask(self, data: Data) -> Data:
        """Like `redact`, but whoever holds the same secrets can `unmask` it. For what has yet to be worked on."""
        return map_text(data, lambda text: self._replace(text, self._label)) if self._secrets else data

    def unmask(self, data: Data) -> Data:
        """Put back the secrets that we hold. Any other stays redacted."""

        def value_of(found: re.Match[str]) -> str:
            value = self._values.get(bytes.fromhex(found[1]).decode("latin-1"))
            if value is None:
                return REDACTED
            return quote(value, safe="") if found[2] else value

        return map_text(data, lambda text: _LABEL.sub(value_of, text) if "_redacted_" in text else text)

    def _replace(self, text: str, replacement: Callable[[int, str], str]) -> str:
        def replace_one(found: re.Match[str]) -> str:
            return found[0] if found.lastindex is None else replacement(found.lastindex - 1, found[0])

        return self._pattern.sub(replace_one, text)

    def _label(self, index: int, spelling: str) -> str:
        if not self._labels[index]:
            return REDACTED
        is_encoded = "%" in spelling and spelling != self._secrets[index]
        return f"_redacted_{self._labels[index].encode().hex()}_{'e' if is_encoded else ''}_"

    def _redact_text(self, text: str) -> str:
        text = self._replace(text, lambda *_: REDACTED)
        if "…" not in text:
            return text
        *shortened, last = text.split("…")
        return "…".join([*map(self._without_cut_off_secret, shortened), last])

    def _redact_key(self, key: str) -> str:
        return self._redact_text(key) if any(secret in key for secret in self._telling) else key

    def _without_cut_off_secret(self, text: str) -> str:
        """A message shortens long values, and may do so in the middle of a secret."""
        for secret in self._telling:
            start = text.find(secret[:_SHORTEST_PREFIX], max(len(text) - len(secret), 0))
            if start >= 0 and secret.startswith(text[start:]):
                return text[:start] + REDACTED
        return text


def map_text(data: Data, change: Callable[[str], str], change_key: Callable[[str], str] = str) -> Data:
    """A copy of a capture or a result, with every text that came from a page changed."""

    def visit(value: Any, is_page_data: bool) -> Any:
        if isinstance(value, str):
            return change(value)
        if isinstance(value, bytes):
            return change(value.decode("latin-1")).encode("latin-1", "replace")
        if isinstance(value, list | tuple):
            return type(value)(visit(each, is_page_data) for each in value)
        if isinstance(value, dict):
            return {change_key(key): visit(each, is_page_data) for key, each in value.items()}
        if is_dataclass(value) and not isinstance(value, type):
            parts = {name: each for name, each in vars(value).items() if name not in _OWN_WORDS}
            return replace(value, **{name: visit(each, name in _PAGE_DATA) for name, each in parts.items()})
        if is_page_data and isinstance(value, int | Decimal) and change(str(value)) != str(value):
            return change(str(value))
        return value

    changed: Data = visit(data, False)
    return changed


def _secret_values(keyring: Keyring) -> dict[str, str]:
    """Each secret under a name that says nothing of its value."""
    values = _sent_values(keyring.secrets) | _stored_values(keyring.secrets)
    values |= {f"decoded {name}": unquote(value) for name, value in values.items() if unquote(value) != value}
    # Short and plain values are left, or ordinary words would be blanked. A password never is.
    return {name: value for name, value in values.items() if _is_telling(value)} | _login_values(keyring)


def _sent_values(secrets: Secrets) -> dict[str, str]:
    values = {f"cookie {name}": value for name, value in secrets.cookies.items()}
    for name, value in secrets.headers.items():
        if value.strip() and not _PLAIN_HEADER.fullmatch(name):
            values[f"header {name.lower()}"] = value.split()[-1]  # Without a scheme such as Bearer.
            values[f"whole header {name.lower()}"] = value
    return values


def _stored_values(secrets: Secrets) -> dict[str, str]:
    values = {}
    stored = [entry for site in (secrets.storage_state or {}).get("origins", ()) for entry in site["localStorage"]]
    for number, entry in enumerate([*secrets.stored_cookies, *stored]):
        value = entry["value"]
        if 12 <= len(value) <= _LONGEST and "://" not in value:
            values[f"stored {number}"] = value
        if len(value) <= 5 * _LONGEST:
            values |= {f"stored {number} {part}": token for part, token in enumerate(tokens_in(value))}
    return values


def _login_values(keyring: Keyring) -> dict[str, str]:
    values = {}
    logins = {"auth": keyring.secrets.auth, "proxy": login_in(keyring.secrets.proxy or ""), **keyring.logins}
    for name, login in logins.items():
        if login:
            user, _, password = login.partition(":")
            values[f"login {name}"] = encoded_login(login)
            if password or _is_telling(user):  # Some services take their key as the user's name.
                values[f"password {name}"] = password or user
    return values


def _is_telling(value: str) -> bool:
    """Whether text that holds this value can be taken to hold the secret."""
    return len(value) >= 12 or (len(value) >= 6 and not value.isalpha())


def _spellings(secret: str) -> str:
    """A pattern for the secret however it is escaped. A short one counts only as a word of its own."""
    pattern = "".join(map(_character, secret))
    return pattern if _is_telling(secret) else rf"(?<![^\W_]){pattern}(?![^\W_])"


def _character(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    code, encoded = ord(character), character.encode("utf-8", "replace")
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in encoded),
        rf"\\+(?:u{code:04x}|x{code:02x})",
        rf"&(?:amp;)?(?:#0*{code}|#x0*{code:x}|{codepoint2name.get(code, 'apos' if code == 39 else '#')});",
    ]
    plain = [rf"\\{{0,3}}{re.escape(character)}"]
    if not character.isascii():
        plain.append(re.escape(encoded.decode("latin-1")))  # As it is in a response's bytes.
    if character == " ":
        plain.append(r"\+")
    return f"(?:(?i:{'|'.join(escapes)})|{'|'.join(plain)})"
