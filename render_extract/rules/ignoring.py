"""Drops the changes and differences at the paths that the settings ignore."""

from collections.abc import Collection
from dataclasses import replace

from render_extract.extract.model.change import Change, Difference
from render_extract.extract.page import verdict
from render_extract.extract.result import PageResult


def without_ignored_changes(page: PageResult, paths: Collection[str]) -> PageResult:
    """The page as if nothing had changed at these paths, with the verdict that follows."""

    def is_ignored(change: Change) -> bool:
        # `Offer.price` fits wherever the Offer is nested.
        innermost = f"{change.within}.{(change.path or '').rpartition('.')[2]}"
        return is_under(change.subject, paths) or is_under(innermost, paths)

    if paths and page.visitors:
        visitors = [replace(each, differences=unignored(each.differences, paths)) for each in page.visitors]
        page = replace(page, visitors=visitors)
    if not (paths and page.raw and page.rendered):
        return page
    changes = [change for change in page.changes if not is_ignored(change)]
    return replace(page, changes=changes, verdict=verdict(page.raw, page.rendered, changes))


def unignored(found: list[Difference], paths: Collection[str]) -> list[Difference]:
    """The differences that are at none of the paths that the settings ignore."""
    return [each for each in found if not is_under(each.subject, paths)]


def is_under(subject: str, paths: Collection[str]) -> bool:
    """Whether a subject is one of these paths, or lies within one."""
    return any(f"{subject}.".startswith(f"{path}.") for path in paths)
