"""What changed between two audits of a site. Pages are matched by path."""

from collections.abc import Callable, Iterator

from render_extract.extract.result import PageResult
from render_extract.rules.baseline import key_of

from .summary import Comparison, Shift, summarise, types_in

_Types = tuple[frozenset[str], frozenset[str] | None]


def _types(page: PageResult) -> _Types:
    return frozenset(types_in(page.raw)), frozenset(types_in(page.rendered)) if page.rendered else None


def compare(pages: Iterator[PageResult], earlier: Callable[[], Iterator[PageResult]]) -> Comparison:
    shared: dict[_Types, _Types] = {}  # Most pages have the same types, so one copy serves them.
    before = {
        key_of(page.path): shared.setdefault(types := _types(page), types) for page in earlier() if page.outcome == "ok"
    }
    shifts: dict[tuple[str, str], Shift] = {}
    both = new = 0
    for page in pages:
        if page.outcome != "ok":
            continue
        if (old := before.pop(key_of(page.path), None)) is None:
            new += 1
            continue
        both += 1
        for key in _shifts(old, _types(page)):
            shift = shifts.setdefault(key, Shift(*key))
            shift.pages += 1
            shift.examples = [*shift.examples, page.url][:3]
    ranked = sorted(shifts.values(), key=lambda shift: (-shift.pages, shift.type, shift.what))
    return Comparison(both, new, len(before), ranked, summarise(earlier(), None).rates)


def _shifts(old: _Types, new: _Types) -> Iterator[tuple[str, str]]:
    """Where only one audit was rendered, the raw views are compared."""
    had, has = (old[0], new[0]) if old[1] is None or new[1] is None else (old[1], new[1])
    yield from ((kind, "appeared") for kind in has - had)
    yield from ((kind, "vanished") for kind in had - has)
    yield from ((kind, "moved into JavaScript") for kind in had & has & old[0] - new[0])
    yield from ((kind, "moved to the server") for kind in had & has & new[0] - old[0])
