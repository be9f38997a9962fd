"""Secrets as the command line and the environment give them, and which origins they go to."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from render_extract.errors import UsageError
from render_extract.extract.model.urls import origin_of
from render_extract.renderer.secrets import Secrets
from render_extract.site.lists import home_origin

from .console import say


def from_environment(name: str) -> str | None:
    """The variable RENDER_EXTRACT_ and this name, unless it is blank."""
    return os.environ.get(f"RENDER_EXTRACT_{name}", "").strip() or None


def read_secrets(
    headers: Iterable[str] = (),
    cookies: Iterable[str] = (),
    auth: str | None = None,
    storage_state: Path | None = None,
    proxy: str | None = None,
) -> Secrets:
    """Options add to the environment's. No message repeats a value."""
    header_lines = [*(from_environment("HEADERS") or "").splitlines(), *headers]
    given = _pairs(header_lines, ":", "A header is written as 'Name: value', in ASCII.")
    cookie_lines = [from_environment("COOKIES") or "", *cookies]
    cookie_lines += [given.pop(name) for name in list(given) if name.lower() == "cookie"]
    cookie_pairs = [pair for line in cookie_lines for pair in re.split("[;\n]", line)]
    state = storage_state or from_environment("STORAGE_STATE")
    return Secrets(
        headers=given,
        cookies=_pairs(cookie_pairs, "=", "A cookie is written as name=value, in ASCII."),
        auth=auth or from_environment("AUTH"),
        storage_state=_storage_state(Path(state)) if state else None,
        proxy=proxy or from_environment("PROXY"),
    )


def trusted_origins(secrets: Secrets, named: list[str], others: list[str]) -> list[str]:
    """Where secrets go: to the origins that the user `named`, else to the one that the `others` are about.

    The others are the addresses of a list or of sitemaps, which may be anybody's.
    """
    origins = list(dict.fromkeys(filter(None, map(origin_of, named))))
    spanned = set(filter(None, map(origin_of, others)))
    if not origins and spanned:
        home = home_origin(others)
        if home is None and secrets.are_for_sites:
            raise UsageError(f"These pages are on {len(spanned)} origins. Say which may get the secrets with --origin.")
        origins = [home] if home else []
    if secrets.are_for_sites and spanned - set(origins):
        say(f"Secrets go only to {', '.join(origins)}. --origin names more.")
    return origins


def _pairs(lines: list[str], separator: str, problem: str) -> dict[str, str]:
    pairs = {}
    for line in filter(str.strip, lines):
        name, found, value = line.partition(separator)
        if not found:
            raise UsageError(problem)
        pairs[name.strip()] = value.strip()
    return pairs


def _storage_state(path: Path) -> dict[str, Any]:
    try:
        state: dict[str, Any] = json.loads(path.read_bytes())
        Secrets(storage_state=state or {})
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise UsageError(f"{path} is not a Playwright storage-state file.") from None
    return state
