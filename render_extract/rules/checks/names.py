"""Rules on schema.org's names. Other vocabularies are left alone."""

from collections.abc import Iterator
from functools import lru_cache

from render_extract.errors import closest
from render_extract.extract.model.nodes import Graph, Node
from render_extract.extract.model.vocabulary import DOMAINS, MEMBERS, SUPERSEDED, TYPES, lineage
from render_extract.rules.catalog import Issue
from render_extract.rules.scopes import Reading, view_rule
from render_extract.rules.wording import place, quoted

_TYPES_BY_CASE = {name.lower(): name for name in TYPES}
_PROPERTIES_BY_CASE = {name.lower(): name for name in DOMAINS}
_MOST_SUGGESTIONS = 30


def schema_nodes(graph: Graph) -> Iterator[Node]:
    for node in graph:
        if node.item.vocabulary in ("schema.org", "mixed") and not (
            node.types and all(":" in kind for kind in node.types)
        ):
            yield node


@lru_cache(maxsize=4096)
def _suggestion(name: str, is_type: bool) -> str | None:
    known = TYPES if is_type else DOMAINS
    return closest(name, (each for each in known if abs(len(each) - len(name)) < 4), 0.75)


@view_rule("superseded-term", "wrong-case", "unknown-type", "property-on-wrong-type", "unknown-property")
def names(reading: Reading) -> Iterator[Issue]:
    """Types and properties that schema.org does not have, or not there."""
    graph = reading.graph
    strangers: set[str] = set()

    def hint(name: str, is_type: bool) -> str:
        strangers.add(name)
        suggestion = _suggestion(name, is_type) if len(strangers) <= _MOST_SUGGESTIONS else None
        return f" Did you mean {suggestion}?" if suggestion else ""

    for node in schema_nodes(graph):
        line, may_be_foreign = node.item.line, node.item.vocabulary == "mixed"
        for kind in node.types:
            if kind in SUPERSEDED:
                yield Issue("superseded-term", kind, f"{kind} is superseded by {SUPERSEDED[kind]}.", line)
            elif kind in TYPES or kind in MEMBERS or ":" in kind or may_be_foreign:
                continue
            elif right := _TYPES_BY_CASE.get(kind.lower()):
                yield Issue("wrong-case", kind, f"The type {kind} should be {right}.", line)
            else:
                meant = hint(kind, True)
                soft = not meant or bool(node.path) or len(node.types) > 1
                yield Issue("unknown-type", kind, f"{quoted(kind)} is not a schema.org type.{meant}", line, soft)
        # A Role repeats the property that it stands in, and an unknown type could have any.
        known = node.types and all(kind in TYPES for kind in node.types) and not node.is_a("Role")
        ancestors = frozenset().union(*map(lineage, node.types)) if known else None
        for name in node.data:
            if name in DOMAINS:
                if name in SUPERSEDED:
                    yield Issue(
                        "superseded-term", name, f"{place(node, name)} is superseded by {SUPERSEDED[name]}.", line
                    )
                elif ancestors and DOMAINS[name] and ancestors.isdisjoint(DOMAINS[name]):
                    yield Issue(
                        "property-on-wrong-type",
                        f"{node.types[0]}.{name}",
                        f"{name} is not a property of {node.types[0]}.",
                        line,
                    )
            elif name.startswith("@") or ":" in name or name.endswith(("-input", "-output")) or may_be_foreign:
                continue
            elif right := _PROPERTIES_BY_CASE.get(name.lower()):
                yield Issue("wrong-case", place(node, name), f"In {place(node)}, {name} should be {right}.", line)
            else:
                message = f"{quoted(name)} in {place(node)} is not a schema.org property.{hint(name, False)}"
                yield Issue("unknown-property", place(node, name), message, line)
