"""Between an audit's arguments and what one would type."""

import shlex
from pathlib import Path

from render_extract.extract.model.urls import origin_of
from render_extract.store.format import Arguments

from .forms import Site


def command_line(*arguments: str) -> str:
    """As a shell takes it."""
    return shlex.join(["render-extract", *arguments])


def site_in(arguments: Arguments) -> Site | None:
    """The form that gives these arguments. None where it could not, as for a file or a server's command."""
    words = iter([*arguments.pages, *arguments.loading])
    url = next(words, "")
    fields: dict[str, object] = {"url": url}
    globs: dict[str, list[str]] = {"include": [], "exclude": []}
    for flag in words:
        name = flag.removeprefix("--").replace("-", "_")
        if name in globs:
            globs[name].append(next(words, ""))
        elif name in ("max_pages", "sample", "device"):
            fields[name] = next(words, "")
        elif name == "no_render":
            fields["render"] = False
        elif name == "insecure":
            fields[name] = True
        elif name != "crawl":
            return None
    if not origin_of(url) or "--crawl" not in arguments.pages:
        return None
    try:
        return Site.model_validate(fields | globs, strict=False)
    except ValueError:
        return None


def feed_in(arguments: Arguments, folder: Path) -> Path | None:
    """The feed that was uploaded for an audit, which is in its own `folder`."""
    is_uploaded = len(arguments.pages) == 2 and arguments.pages[0] == "--feed"
    return Path(arguments.pages[1]) if is_uploaded and Path(arguments.pages[1]).parent == folder / "feed" else None
