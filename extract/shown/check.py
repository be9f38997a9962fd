"""Markup is a claim. Does the page show the same price and name? A mismatch needs evidence."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from render_extract.extract.model.text import shorten, words
from render_extract.extract.model.tree import Visible
from render_extract.extract.records.statements import Product
from render_extract.extract.shown.amounts import NEAR, asking_price, shown_numbers
from render_extract.extract.view import View

Result = Literal["match", "mismatch", "unknown"]

_SPLIT = re.compile(r"(?<=\d)(?: [.,] ?|[.,] )(?=\d)")


@dataclass(frozen=True)
class Check:
    field: Literal["price", "name", "headline"]
    result: Result
    markup: str
    shown: str | None = None


def check_visible(view: View, seen: Callable[[], Visible]) -> list[Check]:
    """Check the page's main item. `seen` is called only where there is one."""
    if view.products and not (product := view.products[0]).listed and (product.price or not view.records):
        checks = [_check_price(product, seen())] if product.price else []
        # A title from the meta tags is the page's, and makes no claim about the product's name.
        named = product.name and product.sources["name"] != "meta"
        return checks + ([_check_name("name", product.name or "", seen())] if named else [])
    main = [record for record in view.records if record.kind != "business"]
    titles = {str(title): record for record in main if (title := next(iter(record.fields.values())))}
    if not 0 < len(titles) <= 2:  # More are a listing.
        return []
    checks = [
        _check_name("headline" if each.kind == "article" else "name", title, seen()) for title, each in titles.items()
    ]
    return [min(checks, key=lambda check: check.result != "match")]


def _check_name(field: Literal["name", "headline"], name: str, visible: Visible) -> Check:
    wanted = words(name)
    for heading in visible.headings:
        shown = words(heading)
        if wanted and shown and (wanted in shown or (shown in wanted and 3 * len(shown) > len(wanted))):
            return Check(field, "match", name, heading)
    if wanted and wanted in words(visible.text):
        return Check(field, "match", name, name)
    # Names are often reworded, so only one that shares nothing with the page's one heading is wrong.
    own = [words(word)[:5] for word in re.findall(r"\w{3,}", name)]
    page = words(" ".join([*visible.headings, visible.lead]))
    comparable = len(visible.headings) == 1 and len(visible.headings[0].split()) > 1 and own
    if comparable and not any(word in page for word in own):
        return Check(field, "mismatch", name, shorten(visible.headings[0], 200))
    return Check(field, "unknown", name)


def _check_price(product: Product, visible: Visible) -> Check:
    claim = product.price or ""
    price = Decimal(claim)
    asked = asking_price(visible.lead, product.currency)
    others = {Decimal(each) for offer in product.offers for each in (offer.price, offer.high_price) if each}
    doubtful = not price or any(offer.high_price for offer in product.offers)
    # Where the heading has its own price, one further down may be another product's.
    for text, can_match in ((visible.lead[:NEAR], True), (visible.text, asked is None)):
        for shown in shown_numbers(text):
            if not shown.is_aside:
                if can_match and shown.unit and price in shown.amounts:
                    return Check("price", "match", claim, shown.text)
                close = any(abs(amount - price) < Decimal("0.01") for amount in (*shown.amounts, *shown.doubtful))
                doubtful |= close or bool(shown.unit and others.intersection(shown.amounts))
    # Templates split a number over several elements, and spaces then part its digits.
    in_pieces = re.sub(r"\D", "", claim.rstrip("0") if "." in claim else claim) in _SPLIT.sub("", visible.lead[:NEAR])
    if doubtful or asked is None or (in_pieces and _SPLIT.search(visible.lead[:NEAR])):
        return Check("price", "unknown", claim)
    return Check("price", "mismatch", claim, asked)
