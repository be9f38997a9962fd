"""The conditions in features.toml. `|` parts alternatives, `&` parts tests that must all hold, and `not` negates one.

a.b             has a valid value            ^a.b          the same, of the node that this one is in
a.b = X         has that value               a.b > 0       has a number above 0
a.b >= 2        has that many values         a.b < 100     has text of fewer characters
[a.b|^] is X/Y  is of a type or a subtype    exactly X/Y   is of the very type
last, root-page, data-vocabulary and only-list-prices are facts worked out below.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from render_extract.extract.model.nodes import Node
from render_extract.extract.model.vocabulary import short
from render_extract.extract.records.offers import is_active_price
from render_extract.extract.records.prices import read_amount
from render_extract.rules.checks.values import fault_in


@dataclass(frozen=True)
class Subject:
    node: Node
    parent: Node | None = None
    last: bool = False
    root_page: bool = False


def has(node: Node, path: str, valid: bool = False) -> bool:
    """Text stands for a thing's name. With `valid`, a date that cannot be read does not count."""
    name, _, rest = path.partition(".")
    for value in node[name]:
        if isinstance(value, Node):
            if has(value, rest, valid) if rest else any(key != "@type" for key in value.data):
                return True
        elif rest in ("", "name") and str(value).strip():
            fault = fault_in(name, value) if valid else None
            if not (fault and fault[0] == "invalid-date"):
                return True
    return False


def _plain(value: Any) -> str:
    return short(str(value).strip()).lower()


_OPERATORS: dict[str, Callable[[list[Any], str], bool]] = {
    "is": lambda values, kinds: any(isinstance(each, Node) and each.is_a(*kinds.split("/")) for each in values),
    "exactly": lambda values, kinds: any(kind in each.types for each in values for kind in kinds.split("/")),
    "=": lambda values, wanted: wanted.lower() in map(_plain, values),
    ">": lambda values, least: any((read_amount(each) or 0) > int(least) for each in values),
    ">=": lambda values, count: len(values) >= int(count),
    "<": lambda values, length: all(len(str(each)) < int(length) for each in values if not isinstance(each, Node)),
}
_FACTS: dict[str, Callable[[Subject], bool]] = {
    "only-list-prices": lambda subject: not any(map(is_active_price, subject.node.nodes("priceSpecification"))),
    "last": lambda subject: subject.last,
    "root-page": lambda subject: subject.root_page,
    "data-vocabulary": lambda subject: any("data-vocabulary.org" in kind for kind in subject.node.types),
}


@dataclass(frozen=True)
class _Test:
    negated: bool
    of_parent: bool
    path: str
    operator: str | None
    operand: str

    def holds(self, subject: Subject) -> bool:
        node = subject.parent if self.of_parent else subject.node
        if self.path in _FACTS:
            found = _FACTS[self.path](subject)
        elif node is None:
            found = False
        elif self.operator:
            found = _OPERATORS[self.operator](node[self.path] if self.path else [node], self.operand)
        else:
            found = has(node, self.path, valid=True)
        return found != self.negated


def _test(text: str) -> _Test:
    words = text.split()
    negated = words[0] == "not"
    words = words[negated:]
    operator, operand = words[-2:] if len(words) > 1 else (None, "")
    path = words[0] if len(words) != 2 else ""
    return _Test(negated, path.startswith("^"), path.removeprefix("^"), operator, operand)


@cache
def _parse(condition: str) -> list[list[_Test]]:
    return [[_test(test) for test in alternative.split(" & ")] for alternative in condition.split(" | ")]


def holds(condition: str, subject: Subject) -> bool:
    return any(all(test.holds(subject) for test in tests) for tests in _parse(condition))


def own_paths(condition: str) -> list[list[str]]:
    """For each alternative, the node's own properties that it asks for."""
    paths = (
        [test.path for test in tests if test.path and not (test.of_parent or test.negated)]
        for tests in _parse(condition)
    )
    return [each for each in paths if each]
