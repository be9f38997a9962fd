"""What must be on a page: a type, a property of one, or a tag."""

from render_extract.errors import UsageError, closest, unknown
from render_extract.extract.model.nodes import Graph, Node
from render_extract.extract.model.vocabulary import DOMAINS, TYPES, lineage
from render_extract.extract.syntaxes.meta import NAMESPACES
from render_extract.extract.view import View

from .features.conditions import has

_HEAD = ("title", "description", "canonical", "robots", "hreflang")
_TAGS = [
    *(f"og:{name}" for name in ("title", "type", "image", "url", "description", "site_name", "locale", "ttl")),
    *(f"twitter:{name}" for name in ("card", "title", "image", "description", "site")),
]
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


def checked_contract(contract: str) -> str:
    """Refuses a contract that no page could meet."""
    return checked_path(contract)


def _is_another_product(node: Node) -> bool:
    in_list = "itemListElement" in node.path and node.is_a("Product", "Offer")
    return in_list or not _OTHER_PRODUCTS.isdisjoint(node.path)


class Contents:
    """Answers `path in contents` for one view."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._nodes = [node for node in Graph(view.items) if not _is_another_product(node)]

    def __contains__(self, path: str) -> bool:
        if path in _HEAD:
            return bool(getattr(self._view.head, path))
        if path.startswith(NAMESPACES):
            return path in self._view.meta
        kind, _, rest = (path, "", "") if "://" in path else path.partition(".")
        return any(node.is_a(kind) and (not rest or has(node, rest)) for node in self._nodes)
