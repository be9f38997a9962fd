"""Which script made which change: undo the page's writes, newest first, until the change is gone."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from itertools import groupby

from render_extract.extract.capture import Step
from render_extract.extract.change import Change, Source
from render_extract.extract.diff import diff
from render_extract.extract.exact_json import dumps
from render_extract.extract.markup import Markup, read_markup
from render_extract.extract.tree import Element, Tree
from render_extract.extract.vendors import vendor

_WORK = 3_000_000  # Characters read again for one page. Past it, steps are taken in larger groups.
_MIN_GROUPS = 4


def attribute(changes: list[Change], raw: Markup, tree: Tree, steps: list[Step], url: str) -> list[Change]:
    if not changes or not steps:
        return changes
    size = sum(100 + len(element.text) for element in tree.elements)
    allowed = max(_MIN_GROUPS, _WORK // (size + 1))
    groups = _grouped(steps, allowed)[-allowed:]
    keys = _keys(changes)
    elements = dict(tree.by_id)
    open_keys, present = set(keys), set(keys)
    sources: dict[Hashable, Source | None] = {}
    for _, run in groupby(reversed(groups), key=lambda group: (group[0].run, _url(group[0]))):
        for group in run:
            _undo(elements, group)
            earlier = set(_keys(diff(raw, read_markup(Tree(elements.values(), url)))))
            for key in (present - earlier) & open_keys:
                sources.setdefault(key, _source(group))
            present = earlier
        # A script that takes a block out and puts it back in one go is not the author of what it already said.
        for key in present & open_keys:
            sources.pop(key, None)
        open_keys &= present
        if not open_keys:
            break
    return [replace(change, source=sources.get(key)) for change, key in zip(changes, keys, strict=True)]


def _keys(changes: list[Change]) -> list[Hashable]:
    """A new item or subtree stays its maker's when another script edits inside it."""
    seen: Counter[Hashable] = Counter()
    keys: list[Hashable] = []
    for change in changes:
        value = None if isinstance(change.rendered, dict) else dumps(change.rendered)
        subject = change.item if change.path is None else dumps(change.raw)
        key = (change.kind, change.syntax, change.type, change.path, subject, value)
        seen[key] += 1
        keys.append((key, seen[key]))
    return keys


def _url(step: Step) -> str | None:
    return step.source.url if step.source else None


def _line(step: Step) -> Hashable:
    return step.source and (step.source.url, step.source.line)


def _grouped(steps: list[Step], allowed: int) -> list[list[Step]]:
    groups = [[step] for step in steps]
    for key in (lambda step: (step.run, _line(step)), _line, _url):
        if len(groups) > allowed:
            groups = [list(group) for _, group in groupby(steps, key)]
    return groups


def _undo(elements: dict[int, Element], group: list[Step]) -> None:
    for step in reversed(group):
        for made in step.made:
            elements.pop(made, None)
        elements.update((element.id, element) for element in step.were)


def _source(group: list[Step]) -> Source | None:
    source = group[0].source
    if source is None:
        return None
    if len({step.source and step.source.column for step in group}) > 1:
        source = replace(source, column=None)
    if len({_line(step) for step in group}) > 1:
        source = replace(source, line=None, column=None)
    return replace(source, name=vendor(source.chain))
