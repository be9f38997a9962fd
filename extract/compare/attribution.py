"""Which script made which change: undo the page's writes, newest first, until the change is gone."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Set
from dataclasses import replace
from itertools import groupby

from render_extract.extract.compare.diff import diff
from render_extract.extract.compare.vendors import vendor
from render_extract.extract.model.capture import Step
from render_extract.extract.model.change import Change, Source
from render_extract.extract.model.exact_json import dumps
from render_extract.extract.model.items import members
from render_extract.extract.model.tree import Element, Tree
from render_extract.extract.syntaxes.markup import Markup, read_markup

_WORK = 3_000_000  # Characters read again for one page. Past it, steps are taken in larger groups.
_MIN_GROUPS = 4
_Key = tuple[Hashable, Hashable]


def attribute(changes: list[Change], raw: Markup, tree: Tree, steps: list[Step], url: str) -> list[Change]:
    if not changes or not steps:
        return changes
    size = sum(100 + len(element.text) for element in tree.elements)
    allowed = max(_MIN_GROUPS, _WORK // (size + 1))
    groups = _grouped(steps, allowed)[-allowed:]
    elements = dict(tree.by_id)
    tracked = dict(enumerate(map(_key, changes)))
    sources: dict[int, Source | None] = {}
    for _, run in groupby(reversed(groups), key=lambda group: (group[0].run, _url(group[0]))):
        for group in run:
            _undo(elements, group)
            earlier = Counter(map(_key, diff(raw, read_markup(Tree(elements.values(), url)))))
            is_edit = not any(step.made for step in group)
            gone = _gone(tracked, earlier, tracked.keys() - sources.keys() if is_edit else set())
            # A script that takes a block out and puts it back in one go is not the author of what it already said.
            sources = {index: each for index, each in sources.items() if index in gone or index not in tracked}
            sources |= dict.fromkeys(gone - sources.keys(), _source(group))
        tracked = {index: key for index, key in tracked.items() if index not in sources}
        if not tracked:
            break
    return [replace(change, source=sources.get(index)) for index, change in enumerate(changes)]


def _key(change: Change) -> _Key:
    """What the change is, and then what a later edit may alter without making it another change."""
    is_node = any(isinstance(each, dict) for each in members(change.rendered))
    plain = dumps([change.raw, None if is_node else change.rendered])
    return (change.kind, change.syntax, change.type, change.path, plain), (
        change.item,
        change.member,
        is_node and dumps(change.rendered),
    )


def _gone(tracked: dict[int, _Key], earlier: Counter[_Key], editable: Set[int]) -> set[int]:
    """The changes that were not there earlier. One that was only edited is tracked on under its earlier key."""
    unmatched = []
    for index, key in tracked.items():
        earlier[key] -= 1
        if earlier[key] < 0:
            unmatched.append(index)
    spare: dict[Hashable, list[_Key]] = defaultdict(list)
    for key in earlier.elements():
        spare[key[0]].append(key)
    gone = set()
    for index in reversed(unmatched):
        if index in editable and spare[tracked[index][0]]:
            tracked[index] = spare[tracked[index][0]].pop()
        else:
            gone.add(index)
    return gone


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
