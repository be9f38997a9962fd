"""Where a CI system should point for a page."""

from pathlib import Path
from typing import NamedTuple

from render_extract.extract.result import PageResult


class Place(NamedTuple):
    """The page that a finding is about, or the site."""

    url: str
    path: str
    file: str | None


def file_of(page: PageResult | Place) -> str | None:
    """Relative to the working folder where it can be, since CI systems match paths to the repository."""
    if page.file is None:
        return None
    path = Path(page.file).absolute()
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else Path(page.file)).as_posix()
