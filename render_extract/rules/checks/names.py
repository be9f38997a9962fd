"""Rules on schema.org's names. Other vocabularies are left alone."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from render_extract.errors import closest
from render_extract.extract.model.items import members, one_or_all
from render_extract.extract.model.nodes import Node
from render_extract.extract.model.vocabulary import DOMAINS, MEMBERS, SUPERSEDED, TYPES, lineage
from render_extract.rules.catalog import Issue
from render_extract.rules.scopes import Reading, view_rule
from render_extract.rules.wording import listing, place, quoted

_TYPES_BY_CASE = {name.lower(): name for name in TYPES}
_PROPERTIES_BY_CASE = {name.lower(): name for name in DOMAINS}
_GOOGLES_SPELLINGS = ("xPath",)
_MOST_SUGGESTIONS = 30


@view_rule("superseded-term", "wrong-case", "unknown-type", "property-on-wrong-type", "unknown-property")
def names(reading: Reading) -> Iterator[Issue]:
    """Types and properties that schema.org does not have, or not there."""
    checker = _NameChecker(reading)
    for node in reading.schema_nodes:
        found = [checker.check_type(node, kind) for kind in node.types]
        found += [checker.check_property(node, name) for name in node.data]
        yield from filter(None, found)


class _NameChecker:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._strangers: set[str] = set()

    def check_type(self, node: Node, kind: str) -> Issue | None:
        line = node.item.line
        if kind in SUPERSEDED:
            return Issue("superseded-term", kind, f"{kind} is superseded by {SUPERSEDED[kind]}.", line)
        if kind in TYPES or kind in MEMBERS or ":" in kind or node.item.vocabulary == "mixed":
            return None
        if kind.lower() in _TYPES_BY_CASE:
            return self._wrong_case(node, kind, f"The type {kind} should be {_TYPES_BY_CASE[kind.lower()]}.")
        hint = self._hint(kind, is_type=True)
        is_surely_a_slip = bool(hint) and not node.path and len(node.types) == 1
        message = f"{quoted(kind)} is not a schema.org type.{hint}"
        return Issue("unknown-type", kind, message, line, soft=not is_surely_a_slip)

    def check_property(self, node: Node, name: str) -> Issue | None:
        line = node.item.line
        if name in DOMAINS:
            if name in SUPERSEDED:
                return Issue("superseded-term", name, f"{place(node, name)} is superseded by {SUPERSEDED[name]}.", line)
            if _may_have(name, *node.types) or (node, name) in self._reading.assessment.explained:
                return None
            kind = node.types[0]
            return Issue("property-on-wrong-type", f"{kind}.{name}", f"{name} is not a property of {kind}.", line)
        is_no_term = name.startswith("@") or ":" in name or name.endswith(("-input", "-output"))
        if is_no_term or name in _GOOGLES_SPELLINGS or node.item.vocabulary == "mixed":
            return None
        if name.lower() in _PROPERTIES_BY_CASE:
            sentence = f"In {place(node)}, {name} should be {_PROPERTIES_BY_CASE[name.lower()]}."
            return self._wrong_case(node, place(node, name), sentence)
        message = f"{quoted(name)} in {place(node)} is not a schema.org property.{self._hint(name, is_type=False)}"
        return Issue("unknown-property", place(node, name), message, line)

    def _wrong_case(self, node: Node, subject: str, sentence: str) -> Issue:
        costs = self._lost_to_case.get(id(node.item), [])
        if costs:
            sentence += f" As it is spelled, the item may not be eligible for: {listing(costs)}."
        return Issue("wrong-case", subject, sentence, node.item.line, costs=costs)

    @cached_property
    def _lost_to_case(self) -> dict[int, list[str]]:
        """For each item, the rich results that it would win for the page with its names in the right case."""
        reading, lost = self._reading, {}
        for item in reading.view.items[:_MOST_SUGGESTIONS]:
            recased = replace(item, data=_in_right_case(item.data))
            if recased != item:
                eligible = Reading(replace(reading.view, items=[recased]), reading.now).assessment.eligible
                lost[id(item)] = [
                    name for name in eligible if eligible[name] and not reading.assessment.eligible.get(name)
                ]
        return lost

    def _hint(self, name: str, is_type: bool) -> str:
        self._strangers.add(name)
        suggestion = _suggestion(name, is_type) if len(self._strangers) <= _MOST_SUGGESTIONS else None
        return f" Did you mean {suggestion}?" if suggestion else ""


@lru_cache(maxsize=4096)
def _may_have(name: str, *types: str) -> bool:
    """A Role repeats the property that it stands in, and an unknown type could have any."""
    ancestors = frozenset().union(*map(lineage, types))
    if not types or "Role" in ancestors or not all(kind in TYPES for kind in types):
        return True
    return not DOMAINS[name] or not ancestors.isdisjoint(DOMAINS[name])


def _in_right_case(value: Any) -> Any:
    if isinstance(value, list):
        return [_in_right_case(member) for member in value]
    if not isinstance(value, dict):
        return value
    data = {_PROPERTIES_BY_CASE.get(name.lower(), name): _in_right_case(each) for name, each in value.items()}
    if "@type" in data:
        data["@type"] = one_or_all([_TYPES_BY_CASE.get(kind.lower(), kind) for kind in members(data["@type"])])
    return data


@lru_cache(maxsize=4096)
def _suggestion(name: str, is_type: bool) -> str | None:
    known = TYPES if is_type else DOMAINS
    return closest(name, (each for each in known if abs(len(each) - len(name)) < 4), 0.75)
