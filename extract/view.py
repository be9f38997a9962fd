"""One document as its readers get it: the markup, and the records made from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from render_extract.common.errors import unknown_name_error
from render_extract.extract.model.exact_json import as_plain_dict
from render_extract.extract.model.nodes import Graph, Node
from render_extract.extract.model.tree import Tree
from render_extract.extract.model.vocabulary import TYPES, misspelling_of, short_name
from render_extract.extract.records.breadcrumbs import Crumb, read_breadcrumbs
from render_extract.extract.records.others import read_records
from render_extract.extract.records.products import read_products
from render_extract.extract.records.record import Record
from render_extract.extract.records.statements import Product
from render_extract.extract.syntaxes.extras import Extra, read_extras
from render_extract.extract.syntaxes.markup import Markup, read_markup
from render_extract.extract.syntaxes.microdata import read_stray_properties
from render_extract.extract.syntaxes.parked import Parked, read_parked
from render_extract.extract.syntaxes.parse import Document
from render_extract.extract.syntaxes.writers import Writers

PREVIEWS = {"Open Graph": "og:", "X card": "twitter:"}
_RECORD_FIELDS = ("products", "breadcrumbs", "records")
_refuses_misspelled_types = ContextVar("refuses_misspelled_types", default=False)


@dataclass(frozen=True)
class View(Markup):
    """The markup of one document, raw or rendered.

    Attributes:
        items: The top-level JSON-LD, microdata and RDFa items.
        meta: Every value of each Open Graph and X card tag. `media` has their images, videos and audio with details.
        head: The title, description, canonical link and other head tags.
        blocks: Each JSON-LD script, with its errors and repairs.
        base: The URL that relative URLs resolve against.
        products: A flat record of each product in the markup, the main one first.
        records: A flat record of each article, recipe, event, job and business in the markup.
        extras: What else was asked for with `extras`, by its name.
        parked: JSON-LD in scripts of another type, which no search engine reads.
    """

    products: list[Product]
    breadcrumbs: list[Crumb]
    records: list[Record]
    extras: dict[str, Any] = field(default_factory=dict)
    parked: list[Parked] = field(default_factory=list)  # Looked for only in the raw HTML.
    tags_written_by: str | None = None  # Who wrote the server's link-preview tags.
    stray_properties: list[str] = field(default_factory=list)  # The names in an `itemprop` outside any item.

    if not TYPE_CHECKING:  # A type checker would let any misspelled name pass.

        def __getattr__(self, name: str) -> Any:
            """Make the records that `read_document` has deferred. Python calls this only for a missing attribute."""
            if name not in _RECORD_FIELDS:
                raise AttributeError(f"'View' object has no attribute {name!r}", name=name, obj=self)
            vars(self).update(_records_of(self))
            return vars(self)[name]

    @property
    def main_product(self) -> Product | None:
        """The product that the page is about, rather than one that it only lists."""
        if not self.products or self.products[0].listed:
            return None
        return self.products[0]

    @property
    def kinds_of_markup(self) -> list[str]:
        """The types of its items, and the kinds of preview tag that it has."""
        kinds = list(dict.fromkeys(item.type for item in self.items if item.type))
        for name, prefix in PREVIEWS.items():
            if any(key.startswith(prefix) for key in self.meta):
                kinds.append(name)
        return kinds

    def to_dict(self) -> dict[str, Any]:
        """Return the view as the JSON report has it, in types that `json.dumps` takes."""
        return as_plain_dict(replace(self))  # The copy has any deferred records.

    def find(self, *types: str) -> list[Node]:
        """Return every node of these types or their subtypes, nested ones too, with references resolved."""
        names = [short_name(name) for name in types]
        if _refuses_misspelled_types.get():
            for name in names:
                _check_spelling(name)
        return Graph(self.items).find(*names)


@contextmanager
def refusing_misspelled_types() -> Iterator[None]:
    """Make `View.find` raise UsageError for a near miss of a schema.org type, such as `Prodcut`, within the block."""
    was_refusing = _refuses_misspelled_types.get()
    _refuses_misspelled_types.set(True)
    try:
        yield
    finally:
        _refuses_misspelled_types.set(was_refusing)


def _check_spelling(name: str) -> None:
    """Raise UsageError if a name is a near miss of one of schema.org's."""
    if name in TYPES:
        return

    # A name that is like none of schema.org's may be a type of the site's own.
    intended = misspelling_of(name)
    if intended:
        raise unknown_name_error("type", name, [intended])


def read_view(tree: Tree, writers: Writers | None = None) -> View:
    """Read all of a tree's markup, and make the records."""
    markup = read_markup(tree, writers)
    return View(**vars(markup), **_records_of(markup), **_other_fields(tree, writers))


def read_document(document: Document, extras: tuple[Extra, ...], defers_records: bool = False) -> View:
    """Return the raw view of a document: its markup before any script has run.

    With `defers_records`, its products, breadcrumbs and records are only made when one of them is first used.
    """
    markup = read_markup(document.tree, document.writers)
    values = vars(markup) | _other_fields(document.tree, document.writers)
    values["parked"] = read_parked(document.scripts, markup.items, document.url)
    values["extras"] = {}
    if extras:  # Asking for `document.html` decodes the page.
        values["extras"] = read_extras(document.html, document.url, extras, lambda: _state_of(document))
    if not defers_records:
        return View(**values, **_records_of(markup))

    view = object.__new__(View)
    vars(view).update(values)
    return view


def _records_of(markup: Markup) -> dict[str, Any]:
    """Return the values of the _RECORD_FIELDS."""
    graph = Graph(markup.items)
    return {
        "products": read_products(markup, graph),
        "breadcrumbs": read_breadcrumbs(graph),
        "records": read_records(graph, markup.base),
    }


def _other_fields(tree: Tree, writers: Writers | None) -> dict[str, Any]:
    return {"tags_written_by": writers.of_tags if writers else None, "stray_properties": read_stray_properties(tree)}


def _state_of(document: Document) -> Any:
    from render_extract.extract.visible.state import literal_state, state_as_json

    return state_as_json(literal_state(document.scripts, only_priced=False))


def types_in(view: View | None) -> set[str]:
    """Return the types of a view's top-level items."""
    if view is None:
        return set()
    return {item.type for item in view.items if item.type}
