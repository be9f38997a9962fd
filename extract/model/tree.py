"""The part of a document that can hold markup. The raw HTML and the live DOM both take this form."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from render_extract.extract.model.text import resolve

# The parser and the page scripts select with these, so both views hold the same elements.
# Each part of a list is tried on every element, so those that begin alike are joined with `:is`.
MARKUP_SELECTOR = (
    'head, base, title:not(svg *), meta, link:is([rel*="canonical" i], [hreflang]), script[type*="ld+json" i],'
    "[itemscope], [itemprop], [typeof], [property], [vocab], [prefix], [about], [resource],"
    '[rel]:is([rel*=":"], [vocab] *)'
)
# The elements whose text is kept, because it may be a value.
TEXT_HOLDER_SELECTOR = (
    "script, title, [itemprop]:not([itemscope], [content]),"
    "[property]:is(:not([typeof]), [about], [datatype], [rel]):not([content])"
)
# What these contain does not count as the text of an element around them.
NOT_TEXT_SELECTOR = "script, style, noscript, template, iframe"
# The attributes that are kept.
ATTRIBUTES = frozenset(
    """id name type content href src data value datetime rel hreflang lang media itemscope itemprop itemtype itemid
    itemref typeof property vocab prefix about resource datatype""".split()  # noqa: SIM905
)


def holds_text(tag: str, attributes: dict[str, str]) -> bool:
    """Return whether an element matches TEXT_HOLDER_SELECTOR. Asking the parser would cost a pass over the page."""
    if tag in ("script", "title"):
        return True
    if "content" in attributes:
        return False
    if "itemprop" in attributes and "itemscope" not in attributes:
        return True
    takes_a_literal = "typeof" not in attributes or any(name in attributes for name in ("about", "datatype", "rel"))
    return "property" in attributes and takes_a_literal


@dataclass
class Element:
    """One element, with only the attributes and the text that markup can use.

    Attributes:
        id: A number that we give the element. Its HTML id, if any, is among its `attributes`.
        parent: The number of its nearest ancestor that is markup too.
        line: Its line in the raw HTML.
    """

    id: int
    parent: int | None
    tag: str
    attributes: dict[str, str]
    text: str = ""
    line: int | None = None


@dataclass(frozen=True)
class Visible:
    """What a person sees, as `html` that holds only what is drawn.

    A capture of the first release has the other fields instead. `lead` is the text that follows the first heading.
    """

    text: str = ""
    lead: str = ""
    struck: str = ""
    headings: list[str] = field(default_factory=list)
    html: str = ""


@dataclass(frozen=True)
class StateProduct:
    """A product found in the data of a page's scripts. `is_viewed` means that the data calls it this page's product."""

    name: str
    price: str
    currency: str | None = None
    sku: str | None = None
    brand: str | None = None
    availability: str | None = None
    is_viewed: bool = False
    may_be_cents: bool = False


class Tree:
    """Elements in page order. A parent is the nearest ancestor that was kept."""

    def __init__(self, elements: Iterable[Element], url: str) -> None:
        self.elements = list(elements)
        self.by_id = {element.id: element for element in self.elements}

        self._children: dict[int | None, list[Element]] = defaultdict(list)
        for element in self.elements:
            parent = element.parent if element.parent in self.by_id else None
            self._children[parent].append(element)

        self.base = resolve(url, self._base_href(default=url))

    def _base_href(self, default: str) -> str:
        """Return the `href` of the first base element that has one."""
        for element in self.elements:
            if element.tag == "base" and "href" in element.attributes:
                return element.attributes["href"]
        return default

    def children(self, element: Element | None) -> list[Element]:
        """Return the elements directly under this one, or the top-level elements if it is None."""
        parent = element.id if element else None
        return self._children.get(parent, [])

    def in_head(self, element: Element) -> bool:
        """Return whether the element is in the document's head."""
        return element.parent in self.by_id and self.by_id[element.parent].tag == "head"
