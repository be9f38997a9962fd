"""Markup is a claim. Does the page show the same price and name? A mismatch needs evidence."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from render_extract.extract.prices import CURRENCIES, SIGNS, readings
from render_extract.extract.products import Product
from render_extract.extract.text import shorten, words
from render_extract.extract.tree import Visible
from render_extract.extract.view import View

Result = Literal["match", "mismatch", "unknown"]

_CODES = "|".join(sorted(CURRENCIES - {"ALL", "CUP", "GEL", "PEN", "TOP"}))  # Those are words too.
_UNIT = (
    rf"(?:[$¥￥円元원฿{''.join(SIGNS)}]|(?<![^\W\d])(?:{_CODES}"
    r"|[Kk]r|zł|Kč|Ft|[Ll]ei|руб|грн|лв|TL|Rs|Rp|RM|Fr|[Ee]uros?)(?![^\W\d])\.?)"
)
_NUMBER = re.compile(r"(?<![\d.,])\d{1,12}(?:(?:[.,'’]| (?=\d{3}(?!\d)))\d{1,6}){0,4}(?!\d)", re.ASCII)
_CENTS = re.compile(r" ?[.,€]? ?(\d\d)(?![.,]?\d)", re.ASCII)  # Set in an element of their own.
_UNIT_BEFORE = re.compile(rf"({_UNIT}) ?$")
_UNIT_AFTER = re.compile(rf"(?: ?[.,] ?[-–]+)? ?({_UNIT})")
_NOT_THE_PRICE = re.compile(
    r"(?i)\b(?:ship|deliver|postage|over|above|orders?|save|saving|off|discount|coupon|was|rrp|msrp|month|mo|"
    r"payments?|instal+ments?|spend|versand|lieferung|livraison|env[ií]o|spedizione|verzend|cart|total)|/"
)
_NEAR = 300
_MOST_NUMBERS = 20_000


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


@dataclass(frozen=True)
class _Shown:
    amounts: list[Decimal]
    unit: str | None
    start: int
    end: int


def _numbers(text: str) -> Iterator[_Shown]:
    """Every number in any format, with the currency beside it, if there is one."""
    for _, found in zip(range(_MOST_NUMBERS), _NUMBER.finditer(text), strict=False):
        start, end = found.span()
        # A space may group thousands or part two numbers.
        amounts = [amount for part in {found[0], *found[0].split()} for amount in readings(part)]
        if (cents := _CENTS.match(text, end)) and (whole := [each for each in amounts if each == int(each)]):
            amounts += [Decimal(f"{int(each)}.{cents[1]}") for each in whole]
            end = cents.end()
        before = _UNIT_BEFORE.search(text, max(0, start - 7), start)
        after = _UNIT_AFTER.match(text, end) or _UNIT_AFTER.match(text, found.end())
        if before:
            yield _Shown(amounts, before[1], before.start(), end)
        else:
            yield _Shown(amounts, after and after[1], start, max(end, after.end()) if after else end)


def _check_price(product: Product, visible: Visible) -> Check:
    claim = product.price or ""
    price = Decimal(claim)
    others = {Decimal(each) for offer in product.offers for each in (offer.price, offer.high_price) if each}
    doubtful = False
    for text in (visible.lead, visible.text):
        for shown in _numbers(text):
            if price in shown.amounts and (shown.unit or price != int(price)):
                return Check("price", "match", claim, text[shown.start : shown.end])
            rounded = any(abs(amount - price) < Decimal("0.01") for amount in shown.amounts)
            doubtful |= rounded or bool(shown.unit and others.intersection(shown.amounts))
    asked = _asking_price(visible.lead, product.currency)
    if doubtful or asked is None or not price or any(offer.high_price for offer in product.offers):
        return Check("price", "unknown", claim)
    return Check("price", "mismatch", claim, asked)


def _asking_price(lead: str, currency: str | None) -> str | None:
    """The first amount under the heading that is not a saving, a fee or in another currency."""
    for shown in _numbers(lead[:_NEAR]):
        if shown.unit and any(shown.amounts):
            code = SIGNS.get(shown.unit, shown.unit)
            dollars = shown.unit == "$" and currency not in (None, "USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN")
            if dollars or (code in CURRENCIES and currency not in (None, code)):
                return None
            if not _NOT_THE_PRICE.search(lead, max(0, shown.start - 25), shown.end + 10):
                return lead[shown.start : shown.end]
    return None
