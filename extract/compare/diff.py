"""What differs between two views, down to the property."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, get_args

from render_extract.extract.compare.pairing import Originals, pair, without_equals
from render_extract.extract.model.change import Change, Kind
from render_extract.extract.model.items import Data, Item, Syntax, label_of, type_of, walk
from render_extract.extract.model.normalise import Normaliser, Term, identity
from render_extract.extract.model.text import collapse
from render_extract.extract.syntaxes.markup import Markup
from render_extract.extract.syntaxes.merge import without_blank_labels
from render_extract.extract.syntaxes.meta import Head

_NUMERIC_TAGS = (":amount", ":width", ":height", ":duration", ":latitude", ":longitude")


def diff(raw: Markup, rendered: Markup) -> list[Change]:
    changes: list[Change] = []
    for syntax in get_args(Syntax):
        before, after = ([item for item in view.items if item.syntax == syntax] for view in (raw, rendered))
        changes += _diff_items(syntax, before, after, raw.base, rendered.base)
    for key in raw.meta | rendered.meta:
        changes += _diff_tags(
            Change("changed", "meta", None, key, None, None), raw.meta.get(key), rendered.meta.get(key)
        )
    old, new = _head_tags(raw.head), _head_tags(rendered.head)
    for key, member in old | new:
        template = Change("changed", "head", None, key, None, None, member=member)
        changes += _diff_tags(template, old.get((key, member)), new.get((key, member)))
    return changes


@dataclass(frozen=True)
class _Place:
    syntax: Syntax
    top: Data | None = None
    path: tuple[str, ...] = ()
    member: str | None = None
    holder: Data | None = None

    def change(self, kind: Kind, raw: Any, rendered: Any, spare: bool = False) -> Change:
        top = self.top if self.top is not None else raw if rendered is None else rendered
        path, within = ".".join(self.path) or None, self.holder and type_of(self.holder)
        return Change(
            kind, self.syntax, type_of(top), path, raw, rendered, label_of(top), self.member, within or None, spare
        )


def _diff_items(syntax: Syntax, raw: list[Item], rendered: list[Item], raw_base: str, base: str) -> Iterator[Change]:
    yield from _diff_contexts(raw, rendered) if syntax == "json-ld" else ()
    raw, rendered = without_blank_labels(raw, raw_base), without_blank_labels(rendered, base)
    old, new = _identified(raw, raw_base), _identified(rendered, base)
    linked = old.keys() & new.keys()
    normalisers = Normaliser(raw_base, linked, syntax != "json-ld"), Normaliser(base, linked, syntax != "json-ld")
    for key, (item, path, data) in new.items():
        if key in linked:
            old_item, old_path, old_data = old[key]
            place = _Place(syntax, item.data, path, label_of(data) if path else None)
            yield from _diff_node(place, normalisers[0].node(old_data), normalisers[1].node(data))
            extra = (1 if path else item.copies) - (1 if old_path else old_item.copies)
            yield from [_Place(syntax).change("duplicated", None, data)] * extra
            yield from [_Place(syntax).change("removed", old_data, None, spare=True)] * -extra
    before, after = (
        [normaliser.node(item.data) for item in items if _id(item.data, normaliser.base) not in linked]
        for items, normaliser in zip((raw, rendered), normalisers, strict=True)
    )
    yield from _diff_nodes(_Place(syntax), before, after)


def _diff_contexts(raw: list[Item], rendered: list[Item]) -> Iterator[Change]:
    """Names read the same with or without schema.org's context, and mean nothing without it."""
    names = {"schema.org": "schema.org", "mixed": "schema.org", "other": "another vocabulary", "none": None}
    before, after = ({(item.type, names[item.vocabulary]) for item in items} for items in (raw, rendered))
    lost = dict(sorted(before - after, key=str))
    for kind, name in sorted(after - before, key=str):
        if kind in lost:
            yield Change(
                "changed" if name and lost[kind] else "added" if name else "removed",
                "json-ld",
                kind,
                "@context",
                lost[kind],
                name,
            )


def _id(data: Data, base: str) -> str | None:
    return identity(base, data["@id"]) if "@id" in data and not data["@id"].startswith("_:") else None


def _identified(items: list[Item], base: str) -> dict[str, tuple[Item, tuple[str, ...], Data]]:
    return {key: (item, path, data) for item in items for path, data in walk(item.data) if (key := _id(data, base))}


def _diff_nodes(place: _Place, before: list[Term], after: list[Term]) -> Iterator[Change]:
    pairs, lost, gained = pair(*without_equals(before, after))
    if place.path and len(before) == len(after) == len(lost) == len(gained) == 1:
        yield place.change("changed", lost[0].written, gained[0].written)
        return

    def at(term: Term) -> _Place:
        if not place.path:
            return replace(place, top=term.written)
        return replace(place, member=label_of(term.written) or f"#{positions[term]}") if several else place

    several = max(len(before), len(after)) > 1
    positions = {term: index for terms in (before, after) for index, term in enumerate(terms, 1)}
    for old, new in pairs:
        yield from _diff_node(at(new), old, new)
    remaining = {term.key for term in after} if lost else set()
    for term in lost:
        yield at(term).change("removed", term.written, None, spare=term.key in remaining)
    originals = Originals(before if gained else [])
    for term in gained:
        yield at(term).change("duplicated" if originals.has_copy(term) else "added", None, term.written)


def _diff_node(place: _Place, old: Term, new: Term) -> Iterator[Change]:
    if old.key == new.key:
        return
    before, after = old.properties or {}, new.properties or {}
    for name in before | after:
        here = replace(place, path=(*place.path, name), holder=new.written)
        if name not in after:
            yield here.change("removed", old.written[name], None)
        elif name not in before:
            yield here.change("added", None, new.written[name])
        else:
            yield from _diff_values(here, before[name], after[name])


def _diff_values(place: _Place, before: list[Term], after: list[Term]) -> Iterator[Change]:
    if len(before) == len(after) == 1 and None in (before[0].properties, after[0].properties):
        if before[0].key != after[0].key:
            yield place.change("changed", before[0].written, after[0].written)
        return
    nodes = [[term for term in terms if term.properties is not None] for terms in (before, after)]
    yield from _diff_nodes(place, *nodes)
    plain = [list({term.key: term for term in terms if term.properties is None}.values()) for terms in (before, after)]
    for kind, raw, rendered in _in_order(*without_equals(*plain)):
        yield place.change(kind, raw, rendered)


def _in_order(lost: list[Term], gained: list[Term]) -> Iterator[tuple[Kind, Any, Any]]:
    for old, new in zip_longest(lost, gained):
        yield "changed" if old and new else "removed" if old else "added", old and old.written, new and new.written


def _head_tags(head: Head) -> dict[tuple[str, str | None], list[str]]:
    tags: dict[tuple[str, str | None], list[str]] = {
        (key, None): [value, *head.repeats.get(key, [])]
        for key in ("title", "description", "canonical", "robots", "googlebot")
        if (value := getattr(head, key))
    }
    return tags | {("hreflang", language): [url] for language, url in head.hreflang.items()}


def _diff_tags(template: Change, raw: list[str] | None, rendered: list[str] | None) -> Iterator[Change]:
    before, after = ([_tag(template.path or "", value) for value in values or ()] for values in (raw, rendered))
    lost, gained = without_equals(before, after)
    had, has = {term.key for term in before}, {term.key for term in after}
    for kind, old, new in _in_order(lost, gained):
        is_copy = kind == "added" and _tag(template.path or "", new).key in had
        spare = kind == "removed" and _tag(template.path or "", old).key in has
        yield replace(template, kind="duplicated" if is_copy else kind, raw=old, rendered=new, spare=spare)


def _tag(key: str, value: str) -> Term:
    if key in ("robots", "googlebot"):
        return Term(value, frozenset("".join(value.lower().split()).split(",")) - {""})
    if key.endswith(_NUMERIC_TAGS):
        return Term(value, Normaliser("").key("price", value))
    return Term(value, identity("", value) if value.startswith("http") else collapse(value))
