"""Headers, cookies and passwords: sent to the targets' own origins, and kept out of everything that is written."""

import base64
import html
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from render_extract.extract.model.urls import origin_of

REDACTED = "[redacted]"
_PLAIN_HEADER = re.compile(
    r"accept.*|cache-control|pragma|referer|origin|user-agent|host|x-forwarded-.*", re.IGNORECASE
)


@dataclass(frozen=True, repr=False)
class Secrets:
    """`auth` is `user:password`, and `storage_state` is the content of Playwright's file of that name."""

    headers: dict[str, str] = field(default_factory=dict)
    cookies: dict[str, str] = field(default_factory=dict)
    auth: str | None = None
    storage_state: dict[str, Any] | None = None
    proxy: str | None = None
    origins: dict[str, str | None] = field(default_factory=dict)  # Each with the login that its URL held.

    def bound_to(self, urls: Iterable[str]) -> "Secrets":
        origins = dict(self.origins)
        for url in urls:
            if origin := origin_of(url):
                origins[origin] = _login(url) or origins.get(origin)
        return replace(self, origins=origins)

    @property
    def are_sent(self) -> bool:
        return bool(self.headers or self.cookies or self.auth or self.storage_state or any(self.origins.values()))

    def has_any_for(self, url: str) -> bool:
        return self.are_sent and origin_of(url) in self.origins

    def needed_for(self, url: str) -> list[str]:
        """The kinds that a request for this URL uses, without their values."""
        return [f"secrets for {origin_of(url)}"] * self.has_any_for(url) + ["proxy"] * bool(self.proxy)

    def headers_for(self, url: str) -> dict[str, str]:
        if (origin := origin_of(url)) not in self.origins:
            return {}
        login = self.origins[origin] or self.auth
        return ({"authorization": f"Basic {_base64(login)}"} if login else {}) | {
            name.lower(): value for name, value in self.headers.items()
        }

    def cookies_for(self, url: str) -> dict[str, str]:
        return self.cookies if origin_of(url) in self.origins else {}

    def allowed_cookies(self, url: str, header: str) -> list[str]:
        """A cookie jar ignores ports and schemes, so ours are taken out again for any other origin."""
        sent = [each.strip() for each in header.split(";") if each.strip()]
        if origin_of(url) in self.origins:
            return sent
        stored = ((each["name"], each["value"]) for each in (self.storage_state or {}).get("cookies", ()))
        ours = {f"{name}={value}" for name, value in (*self.cookies.items(), *stored)}
        return [each for each in sent if each not in ours]

    def redactions(self) -> dict[str, str]:
        """A page may echo a secret. Short and plain values are left, or ordinary words would be blanked."""
        logins = [login for login in (self.auth, _login(self.proxy or ""), *self.origins.values()) if login]
        headers = [value for name, value in self.headers.items() if not _PLAIN_HEADER.fullmatch(name)]
        state = self.storage_state or {}
        stored = [
            *state.get("cookies", ()),
            *(each for site in state.get("origins", ()) for each in site["localStorage"]),
        ]
        values = {
            *headers,
            *(value.split()[-1] for value in headers if value.strip()),
            *self.cookies.values(),
            *(login.partition(":")[2] for login in logins),
            *map(_base64, logins),
            *(each["value"] for each in stored if len(each["value"]) >= 12 and "://" not in each["value"]),
        }
        telling = (each for each in values if len(each) >= 12 or (len(each) >= 6 and not each.isalpha()))
        spellings = {
            form for each in telling for form in (each, quote(each, ""), html.escape(each), json.dumps(each)[1:-1])
        }
        return dict.fromkeys(spellings, REDACTED)


def _login(url: str) -> str | None:
    parts = urlsplit(url)
    return f"{unquote(parts.username)}:{unquote(parts.password or '')}" if parts.username else None


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
