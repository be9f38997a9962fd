"""Where a CI system should point for a page."""

from pathlib import Path

from render_extract.extract.result import PageResult
from render_extract.rules.catalog import PageName


def file_of(page: PageResult | PageName) -> str | None:
    """Relative to the working folder where it can be, since CI systems match paths to the repository."""
    if page.file is None:
        return None
    path = Path(page.file).absolute()
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else Path(page.file)).as_posix()
