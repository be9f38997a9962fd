"""The options that several commands share, and the reading of secrets."""

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from render_extract.errors import UsageError
from render_extract.renderer.secrets import Secrets
from render_extract.reports import FORMATS

Format = Annotated[str | None, Option("--format", metavar="FORMAT", help=f"For standard output: {', '.join(FORMATS)}.")]
Output = Annotated[
    list[Path] | None,
    Option(
        "--output", "-o", metavar="FILE", help="Also write a report here. The extension picks the format. May repeat."
    ),
]
CsvTable = Annotated[
    str | None,
    Option(
        "--table",
        metavar="NAME",
        help="What CSV holds: pages, changes, findings or products. A file's name can say it too.",
    ),
]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Print every page, with the data itself.")]
Browser = Annotated[
    str | None, Option("--browser", metavar="PATH", help="The Chromium to run. Or RENDER_EXTRACT_BROWSER.")
]
NoSandbox = Annotated[bool, Option("--no-sandbox", help="Turn Chromium's sandbox off, where it cannot start.")]
Concurrency = Annotated[
    int | None,
    Option("--concurrency", min=1, metavar="N", help="Pages at once. By default it follows the cores and memory."),
]
BaseUrl = Annotated[
    str | None,
    Option(
        "--base-url",
        metavar="URL",
        help="What a saved file's relative URLs resolve against. Nothing is fetched from it.",
    ),
]

_TOKEN = r"[\w!#$%&'*+.^`|~-]+"


def _from_environment(name: str) -> str | None:
    return os.environ.get(f"RENDER_EXTRACT_{name}", "").strip() or None


def read_secrets(
    headers: list[str] | None = None,
    cookies: list[str] | None = None,
    auth: str | None = None,
    storage_state: Path | None = None,
    proxy: str | None = None,
) -> Secrets:
    """Options add to the environment's. No message repeats a value."""
    header_lines = [*(_from_environment("HEADERS") or "").splitlines(), *(headers or ())]
    cookie_pairs = [
        pair for each in (_from_environment("COOKIES") or "", *(cookies or ())) for pair in re.split("[;\n]", each)
    ]
    given = _pairs(header_lines, ":", "A header is written as 'Name: value', in ASCII.")
    for name in [name for name in given if name.lower() == "cookie"]:
        cookie_pairs += given.pop(name).split(";")
    auth, proxy = auth or _from_environment("AUTH"), proxy or _from_environment("PROXY")
    if auth and ":" not in auth:
        raise UsageError("A login is written as user:password.")
    if proxy and not re.fullmatch(
        r"(?:(?:https?|socks5)://)?(?:[^\s/#?]+@)?(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?/?", proxy
    ):
        raise UsageError(
            "A proxy is written as http://host:port, with user:password@ before the host if it needs a login."
        )
    state = storage_state or _from_environment("STORAGE_STATE")
    return Secrets(
        headers=given,
        cookies=_pairs(cookie_pairs, "=", "A cookie is written as name=value, in ASCII."),
        auth=auth,
        storage_state=_storage_state(Path(state)) if state else None,
        proxy=proxy and (proxy if "://" in proxy else f"http://{proxy}"),
    )


def _pairs(written: list[str], separator: str, problem: str) -> dict[str, str]:
    pairs = [
        re.fullmatch(rf"({_TOKEN}) *{separator} *([ -~]*)", each.strip(), re.ASCII) for each in written if each.strip()
    ]
    if not all(pairs):
        raise UsageError(problem)
    return {pair[1]: pair[2] for pair in pairs if pair}


def _storage_state(path: Path) -> dict[str, Any]:
    try:
        state = json.loads(path.read_bytes())
        values = [each[key] for each in state["cookies"] for key in ("name", "value", "domain")]
        values += [each["value"] for site in state.get("origins", ()) for each in site["localStorage"]]
        if all(isinstance(value, str) for value in values):
            return dict(state)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError):
        pass
    raise UsageError(f"{path} is not a Playwright storage-state file.")
