"""JSON-LD that stands in a script of another type, as optimisers and consent tools leave it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from render_extract.extract.model.items import Item
from render_extract.extract.model.tree import Element, Tree
from render_extract.extract.syntaxes.jsonld import read_jsonld
from render_extract.extract.syntaxes.parse import Script

_JSON_LD = "application/ld+json"
_STARTS_AS_JSON_LD = re.compile(r'[\s\[]*\{\s*"@(?:context|type)')


@dataclass(frozen=True)
class Parked:
    """An item that no search engine reads, for the type of its script."""

    script_type: str
    item: Item


def read_parked(scripts: Iterable[Script], served: list[Item], url: str) -> list[Parked]:
    """The schema.org items in other scripts, unless the page also sends their like as it should."""
    served_types = {item.type for item in served}
    found = []
    for script in scripts:
        if not script.type.startswith(_JSON_LD) and _STARTS_AS_JSON_LD.match(script.text):
            block = Tree([Element(0, None, "script", {"type": _JSON_LD}, script.text)], url)
            items = (item for item in read_jsonld(block)[0] if item.vocabulary == "schema.org")
            found += [Parked(script.type, item) for item in items if item.type and item.type not in served_types]
    return found
