"""Rules on what the markup says: placeholders, conflicts, and the visible page."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

from render_extract.extract.model.items import Item, members
from render_extract.extract.model.text import words
from render_extract.extract.records.offers import NOT_FOR_SALE
from render_extract.rules.catalog import Issue
from render_extract.rules.scopes import Reading, Visit, page_rule, view_rule
from render_extract.rules.wording import listing, place, quoted

_TEMPLATE_TAG = re.compile(
    r"\{\{.*\}\}|\{%.*%\}|\$\{.*\}|<%.*%>|<\?(?:php|=)|%%\w+%%|\[\[[\w. ]+\]\]|\[object Object\]|Liquid error"
    r"|^(?:undefined|null|NaN|\{[\w.]+\}|%\w+%)$"
)
_LONGEST_PLACEHOLDER = 200  # Longer text may well be about templates.


def _is_template(value: object) -> bool:
    return isinstance(value, str) and len(value) < _LONGEST_PLACEHOLDER and bool(_TEMPLATE_TAG.search(value))


@view_rule("placeholder-value", "empty-value")
def placeholders(reading: Reading) -> Iterator[Issue]:
    """Template tags that were never filled in, and empty values."""
    view, explained = reading.view, reading.assessment.explained
    empty: dict[str, dict[str, Item]] = defaultdict(dict)
    for node in reading.schema_nodes:
        for name, written in node.data.items():
            for value in members(written):
                if _is_template(value) and name not in ("target", "urlTemplate"):
                    message = f"{place(node, name)} is {quoted(value)}, which a template did not fill in."
                    yield Issue("placeholder-value", place(node, name), message, node.item.line)
            if (
                isinstance(written, str)
                and not written.strip()
                and not name.endswith("-input")
                and (node, name) not in explained
            ):
                empty[node.item.type or "An item"].setdefault(".".join((*node.path, name)), node.item)
    for kind, paths in empty.items():
        line = next(iter(paths.values())).line
        yield Issue("empty-value", kind, f"{kind} has an empty {listing(list(paths), most=6)}.", line)
    for key, tags in view.meta.items():
        for value in filter(_is_template, tags):
            yield Issue("placeholder-value", key, f"{key} is {quoted(value)}, which a template did not fill in.")


@view_rule("placeholder-value")
def main_product(reading: Reading) -> Iterator[Issue]:
    """A main product that is for sale at 0, or that has the site's name."""
    view, graph = reading.view, reading.graph
    if not view.products or (product := view.products[0]).listed:
        return
    is_free_app = bool(graph.find("SoftwareApplication"))
    if product.price and not Decimal(product.price) and product.availability not in NOT_FOR_SALE and not is_free_app:
        yield Issue("placeholder-value", "Product.offers.price", "The product is for sale at a price of 0.")
    site_names = [
        *view.meta.get("og:site_name", []),
        *(name for site in graph.find("WebSite") for name in site.texts("name")),
    ]
    if product.name and product.sources["name"] != "meta" and words(product.name) in map(words, site_names):
        yield Issue(
            "placeholder-value", "Product.name", f"The product's name, {quoted(product.name)}, is the site's name."
        )


@page_rule("visible-mismatch")
def visible(visit: Visit) -> Iterator[Issue]:
    """Claims of the markup that the page itself contradicts."""
    page = visit.page
    for check in page.visible:
        if check.result == "mismatch":
            message = f"The markup's {check.field} is {quoted(check.markup)}, and the page shows {quoted(check.shown)}."
            yield Issue("visible-mismatch", check.field, message)


@page_rule("no-structured-data")
def presence(visit: Visit) -> Iterator[Issue]:
    """A page with no item in either view."""
    page = visit.page
    if not page.has_items:
        where = "before or after its scripts run" if page.rendered else "in its raw HTML"
        yield Issue("no-structured-data", "page", f"The page has no readable JSON-LD, microdata or RDFa item {where}.")
