"""What must be on a page: a type, a property of one or a tag, and perhaps its value."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from render_extract.errors import UsageError, closest, unknown
from render_extract.extract.compare.diff import tag_term
from render_extract.extract.model.nodes import Graph, Node
from render_extract.extract.model.normalise import Normaliser
from render_extract.extract.model.text import collapse, resolve
from render_extract.extract.model.vocabulary import DOMAINS, TYPES, lineage, short
from render_extract.extract.result import PageResult
from render_extract.extract.syntaxes.meta import NAMESPACES
from render_extract.extract.view import View
from render_extract.patterns import fits_glob

from .catalog import Issue
from .features.conditions import has
from .wording import quoted

_HEAD = ("title", "description", "canonical", "robots", "hreflang")
_TAGS = [
    *(f"og:{name}" for name in ("title", "type", "image", "url", "description", "site_name", "locale", "ttl")),
    *(f"twitter:{name}" for name in ("card", "title", "image", "description", "site")),
]
_NUMBER = re.compile(r"-?[0-9]{1,30}(?:\.[0-9]{1,30})?")
_OTHER_PRODUCTS = {"isRelatedTo", "isSimilarTo", "isAccessoryOrSparePartFor", "isConsumableFor"}


def checked_path(path: str) -> str:
    """Refuses a path that no page could have."""
    path = path.strip()
    meant = closest(path, _TAGS, 0.85)
    if meant and path.lower() not in _TAGS and path.count(":") == 1:
        raise unknown("tag", path, [meant])
    if path in _HEAD or path.lower().startswith(NAMESPACES):
        return path.lower()
    if ":" in path:
        raise UsageError(f'Unknown tag "{path}". A tag starts with one of {", ".join(NAMESPACES)}')
    kind, *names = path.split(".")
    if kind not in TYPES:
        raise unknown("type", kind, [*TYPES, *_HEAD])
    for name in names:
        if name not in DOMAINS and name not in ("@id", "@type"):
            raise unknown("property", name, DOMAINS)
    related = lineage(kind).union(*(lineage(other) for other in TYPES if kind in lineage(other)))
    if names and names[0] in DOMAINS and related.isdisjoint(DOMAINS[names[0]]):
        hint = f' Did you mean "{kind}.offers.{names[0]}"?' if "Offer" in DOMAINS[names[0]] else ""
        raise UsageError(f"{names[0]} is not a property of {kind}.{hint}")
    return path


@dataclass(frozen=True)
class Contract:
    """A path that a page must have. With a `sign`, every value there must also be `=`, `>` or `<` the `value`."""

    path: str
    sign: str = ""
    value: str = ""

    def __str__(self) -> str:
        return self.path + self.sign + self.value

    @staticmethod
    @lru_cache(maxsize=1024)
    def parse(written: str) -> "Contract":
        """From `Product.sku`, `Product.offers.price>0` or `canonical=https://example.com/*`.

        Raises UsageError for one that no page could meet.
        """
        path, sign, value = (re.split(r"([=<>!]+)", written, maxsplit=1) + ["", ""])[:3]  # noqa: RUF005
        contract = Contract(checked_path(path), sign, re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip()))
        if sign and (sign not in ("=", "<", ">") or not contract.value):
            raise UsageError(f'"{written}" is no contract. Write PATH, PATH=VALUE, PATH>N or PATH<N.')
        if sign in ("<", ">") and not _NUMBER.fullmatch(contract.value):
            raise UsageError(f'"{written}" needs a number after {sign}, such as 0 or 9.99.')
        if sign and contract.path in TYPES:
            raise UsageError(
                f'"{written}" names a type, which has no value. Name a property, such as {contract.path}.name.'
            )
        return contract

    def breach_in(self, contents: "Contents") -> str | None:
        """How a view breaks this contract, if it does."""
        if self.path not in contents:
            return "the page lacks it"
        unfit = (
            [value for value in contents.values(self.path) if not self._fits(value, contents.base)] if self.sign else []
        )
        return f"the page has {quoted(unfit[0])}" if unfit else None

    def _fits(self, value: Any, base: str) -> bool:
        name = self.path.rpartition(".")[2]
        if self.sign != "=":
            number = Decimal(str(value).strip()) if _NUMBER.fullmatch(str(value).strip()) else None
            return number is not None and (
                number > Decimal(self.value) if self.sign == ">" else number < Decimal(self.value)
            )
        if "*" in self.value:
            text = collapse(str(value))
            spellings = {text, short(text), resolve(base, text) if text.startswith("/") else text}
            return any(fits_glob(self.value, spelling) for spelling in spellings)
        if is_tag(self.path):
            return tag_term(self.path, value).key == tag_term(self.path, self.value).key
        normaliser = Normaliser(base)
        return normaliser.key(name, value) == normaliser.key(name, self.value)


def broken_contracts(page: PageResult, require: Sequence[str], require_raw: Sequence[str]) -> Iterator[Issue]:
    """Those that do not hold after rendering, and then those that do not hold in the raw HTML."""
    if not (page.raw and page.final and (require or require_raw)):
        return
    raw, final = Contents(page.raw), Contents(page.final)
    for written in require:
        contract = Contract.parse(written)
        breach = contract.breach_in(final)
        if breach:
            is_removed = contract.path in raw and contract.path not in final
            yield Issue(
                "required", written, f"{written} is required, and {'a script removes it' if is_removed else breach}."
            )
    for written in require_raw:
        contract = Contract.parse(written)
        breach = contract.breach_in(raw)
        if breach:
            state = "only a script adds it" if contract.path in final and contract.path not in raw else breach
            yield Issue("required-raw", written, f"{written} is required in the server's HTML, and {state}.")


def is_tag(path: str) -> bool:
    """Whether a path names a head or meta tag, as against a type or a property."""
    return path in _HEAD or path.startswith(NAMESPACES)


def _is_another_product(node: Node) -> bool:
    in_list = "itemListElement" in node.path and node.is_a("Product", "Offer")
    return in_list or not _OTHER_PRODUCTS.isdisjoint(node.path)


class Contents:
    """Answers `path in contents` for one view."""

    def __init__(self, view: View) -> None:
        self._view, self.base = view, view.base
        self._nodes = [node for node in Graph(view.items) if not _is_another_product(node)]
        self._by_type: dict[str, list[Node]] = {}

    def __contains__(self, path: str) -> bool:
        if is_tag(path):
            return bool(self.values(path))
        kind, _, rest = (path, "", "") if "://" in path else path.partition(".")
        return any(not rest or has(node, rest) for node in self._of_type(kind))

    def values(self, path: str) -> list[Any]:
        """Every value of a tag or a property. A node stands for its name, or else its address."""
        head = self._view.head
        if path in _HEAD:
            written = list(head.hreflang.values()) if path == "hreflang" else [getattr(head, path)]
            return list(filter(None, [*written, *head.repeats.get(path, [])]))
        if is_tag(path):
            return self._view.meta.get(path, [])
        kind, *names = path.split(".")
        found: list[Any] = self._of_type(kind)
        for name in names:
            texts = [each for each in found if name == "name" and not isinstance(each, Node)]
            found = texts + [value for each in found if isinstance(each, Node) for value in each[name]]
        return [each.text("name", "url", "@id") or "" if isinstance(each, Node) else each for each in found]

    def _of_type(self, kind: str) -> list[Node]:
        if kind not in self._by_type:
            self._by_type[kind] = [node for node in self._nodes if node.is_a(kind)]
        return self._by_type[kind]
