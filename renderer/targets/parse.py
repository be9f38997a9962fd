"""What the user named: a URL, a saved file, standard input, a build folder or a saved capture."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

from render_extract.extract.model.limits import MAX_BYTES
from render_extract.extract.model.text import well_formed
from render_extract.extract.model.urls import origin_of, without_password

CAPTURE_SUFFIX = ".capture.json"
_PAGE_SUFFIXES = (".html", ".htm")
_FILE_NAME = re.compile(
    r"(?i)[./~\\].*|[a-z]:[\\/].*|[^/]*\.(?:x?html?|json|txt|csv|xml|gz)|(?!localhost\b)[^.:/]*(?:/.*)?"
)
# Error pages, and the files that prove a site's ownership.
_NOT_A_PAGE = re.compile(
    r"(?:(?:404|500|_not-found)(?:/index)?|google[0-9a-f]{6,}|(?:yandex_|pinterest-|baidu_verify_)[\w-]+)\.html?"
)


@dataclass(frozen=True)
class Target:
    """`name` is safe to show. A file is served at `route`, with the rest of `folder` beside it."""

    name: str
    url: str | None = None
    file: str | None = None
    folder: str | None = None
    route: str = "/"
    in_build: bool = False
    body: bytes | None = None
    problem: str | None = None


def parse_target(text: str) -> list[Target]:
    """A folder gives a target for each page in it. What cannot be a target has a `problem`."""
    if text == "-":
        return [Target("-", body=sys.stdin.buffer.read(MAX_BYTES + 1))]
    if text.lower().startswith("file://"):
        text = url2pathname(urlsplit(text).path)
    name, path = well_formed(text), Path(text)
    try:
        if text and path.is_dir():
            return _folder(path)
        if text and path.exists():
            return [Target(name, file=text, folder=str(path.parent), route=f"/{quote(well_formed(path.name))}")]
    except (OSError, ValueError):
        pass  # Too long or too odd for a path, as a URL may be.
    if _FILE_NAME.fullmatch(text) and not re.match(r"(?i)h?tt?ps?\W", text):
        return [Target(name, problem="There is no such file or folder.")]
    return [url_target(name)]


def url_target(text: str) -> Target:
    text = text.strip()
    has_scheme = re.match(r"(?i)[a-z][a-z+-]*:/|https?\W+/|(?:data|javascript|mailto|about):", text)
    url = text if has_scheme else f"https://{text}"
    name = without_password(url)
    if not origin_of(url) and "@" in url:
        name = re.sub(r"(?s)(?<=/)[^/].*@", "", url, count=1)
        return Target(
            name, problem="This is not a web address. Percent-encode a # or / in its password, or use --auth."
        )
    if not origin_of(url):
        return Target(name, problem="This is not a web address. One looks like https://shop.example.com/page.")
    return Target(name, url=url)


def _folder(folder: Path) -> list[Target]:
    files = {
        relative: path
        for path in sorted(folder.rglob("*"))
        if not re.search(r"(?:^|/)(?:\.|node_modules/)", relative := well_formed(path.relative_to(folder).as_posix()))
    }
    pages = []
    for relative, path in files.items():
        name, is_page = (
            well_formed(str(path)),
            path.suffix.lower() in _PAGE_SUFFIXES and not _NOT_A_PAGE.fullmatch(relative),
        )
        leads_out = path.is_symlink() and not path.resolve().is_relative_to(folder.resolve())
        if leads_out and (is_page or (path.is_dir() and any(path.rglob("*.html")))):
            pages.append(
                Target(
                    name,
                    route=_clean_route(relative),
                    in_build=True,
                    problem="It links to something outside the folder, which is not served.",
                )
            )
        elif is_page and is_inside(path, folder):
            pages.append(Target(name, None, str(path), str(folder), _clean_route(relative), in_build=True))
    captures = [Target(str(path), file=str(path)) for name, path in files.items() if name.endswith(CAPTURE_SUFFIX)]
    return pages or captures or [Target(str(folder), problem="This folder holds no HTML pages and no captures.")]


def _clean_route(relative: str) -> str:
    return quote(re.sub(r"(?i)(?:(?<=/)index)?\.html?$", "", f"/{relative}"))


def is_inside(path: Path, folder: Path) -> bool:
    """A file in the folder, with links followed, and no dotfile."""
    real, root = path.resolve(), folder.resolve()
    return (
        real.is_relative_to(root)
        and real.is_file()
        and not any(part[0] == "." for part in real.relative_to(root).parts)
    )
