"""A feed's entries against their landing page: its server's markup, which Merchant Center reads, and what it shows.

An entry is matched to the markup's offers by its id, else its GTIN, else its link. Where none of these tells the
variants apart, it is held against them all, and only a value that none of them has is a mismatch.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import accumulate, islice
from typing import NamedTuple

from render_extract.extract.model.feed import FeedCheck, FeedEntry, FeedField
from render_extract.extract.model.pages import page_key
from render_extract.extract.model.text import path_of, resolve
from render_extract.extract.records.offers import NOT_FOR_SALE, Offer, decimal_text, read_availability
from render_extract.extract.records.prices import read_amount, read_currency
from render_extract.extract.records.statements import Product
from render_extract.extract.shown.check import AT_HAND, Check, check_offer, check_stock
from render_extract.extract.shown.reading import Shown
from render_extract.extract.view import View

_FEEDS_STOCK = ("InStock", "OutOfStock", "PreOrder", "BackOrder")
_STOCK_CLASSES = (AT_HAND, NOT_FOR_SALE, ("PreOrder", "PreSale", "BackOrder"))
_PLAIN_PRICE = re.compile(r"\d+(?:\.\d+)?")
_MOST_ENTRIES_SHOWN = 200  # More on one link are held to the markup alone.
_GTIN = re.compile(r"\d{8,14}")
_WITH_ITS_ZEROS_LOST = re.compile(r"\d{6,14}")


class _Variant(NamedTuple):
    """One offer in the markup, with its product's identifiers."""

    offer: Offer
    sku: str | None
    gtin: str | None
    url: str | None


class _Stated:
    """The distinct values of some variants. Thousands of entries may be held to the same thousands of them."""

    def __init__(self, variants: list[_Variant]) -> None:
        offers = [variant.offer for variant in variants]
        self.prices = list(dict.fromkeys(map(_as_range, offers)))
        self.currencies = list(dict.fromkeys(offer.currency for offer in offers))
        self.stocks = list(dict.fromkeys(offer.availability for offer in offers))
        self.gtins = list(dict.fromkeys(each.gtin if _GTIN.search(each.gtin or "") else None for each in variants))
        bounds = {(Decimal(each.price), Decimal(each.high_price or each.price)) for each in offers if each.price}
        self._exact = {low for low, high in bounds if low == high}
        ranges = sorted((low, high) for low, high in bounds if low != high)
        self._lows = [low for low, _ in ranges]
        self._highest_so_far = list(accumulate((high for _, high in ranges), max))
        self._has_no_price = None in self.prices

    def price_verdicts(self, amounts: set[Decimal]) -> set[bool | None]:
        """As `_verdicts`. An amount within a range may or may not be a variant's price."""
        is_in_a_range = any(map(self._is_in_a_range, amounts))
        applies = {
            True: not self._exact.isdisjoint(amounts),
            False: not self._exact <= amounts or (bool(self._lows) and not is_in_a_range),
            None: self._has_no_price or is_in_a_range,
        }
        return {verdict for verdict in applies if applies[verdict]}

    def _is_in_a_range(self, amount: Decimal) -> bool:
        ranges_below = bisect_right(self._lows, amount)
        return ranges_below > 0 and self._highest_so_far[ranges_below - 1] >= amount


def check_feed(
    entries: Sequence[FeedEntry], raw: View, shown: Shown, now: datetime, is_rendered: bool
) -> list[FeedCheck]:
    """The checks for all the entries that link to one page."""
    variants = _variants(raw)
    by_identifier: dict[str, list[_Variant]] = defaultdict(list)
    for variant in variants:
        for identifier in _identifiers(variant.sku, variant.gtin, variant.url):
            by_identifier[identifier].append(variant)

    checks = []
    stated_by = {identifier: _Stated(named) for identifier, named in by_identifier.items()}
    stated_by_all = _Stated(variants)
    is_readable = _is_readable(raw)
    offers = [variant.offer for variant in variants]
    prices = (price for each in entries for price in _prices_in_force(each, now))
    in_feed = (Offer(decimal_text(read_amount(price, None))) for price in prices)
    may_be_shown = list({each.price: each for each in [*offers, *in_feed]}.values())
    for entry in entries:
        named = (stated_by.get(each) for each in _identifiers(entry.id, entry.gtin, entry.link))
        own = next(filter(None, named), None)
        is_the_only_one = len(entries) == 1 and len(variants) == 1
        found = _check_entry(_Match(entry, own or stated_by_all, bool(own) or is_the_only_one), is_readable, now)
        # The page shows one variant. A link with a query picks it, though it may take a script to do so.
        is_picked = is_rendered and "?" in page_key(entry.link)
        is_shown = len(entries) == 1 and (is_picked or len({offer.price for offer in offers}) <= 1)
        others = [] if is_shown else may_be_shown
        on_page = _held_to_the_page(entry, others, offers, shown, now) if len(entries) <= _MOST_ENTRIES_SHOWN else []
        checks += [_with_what_is_shown(check, on_page) for check in found]
    return checks


def _is_readable(view: View) -> bool:
    """We repair blocks, and read prices in any format. Merchant Center cannot be counted on for either."""
    rejected = {block.index for block in view.blocks if block.may_be_rejected}
    prices = [node.text("price") for node in view.find("Offer") if node.item.block not in rejected]
    return not view.find("Offer") or any(price is None or _PLAIN_PRICE.fullmatch(price) for price in prices)


def _variants(view: View) -> list[_Variant]:
    own = [each for each in view.products if not each.listed and set(each.sources.values()) != {"meta"}]
    variants = []
    for product in [each for each in own if each.role != "group"] or own:
        has_one = len(product.offers) <= 1
        for offer in product.offers or [Offer()]:
            url = resolve(view.base, offer.url) if offer.url else product.url
            variants.append(_Variant(offer, offer.sku or product.sku, product.gtin if has_one else None, url))
    return variants


def _identifiers(sku: str | None, gtin: str | None, url: str | None) -> Iterator[str]:
    if sku:
        yield f"id {sku.casefold()}"
    yield from (f"gtin {each}" for each in _gtins(gtin))
    if url and "?" in page_key(url):  # Without a query it is every variant's address.
        yield f"link {path_of('http://' + page_key(url))}"


def _gtins(written: str | None) -> list[str]:
    """Without leading zeros, which spreadsheets drop and which pad the shorter kinds."""
    codes = (re.sub(r"[\s'-]|\.0$", "", each) for each in (written or "").split(","))
    return [code.lstrip("0") for code in codes if _WITH_ITS_ZEROS_LOST.fullmatch(code)]


def _check_entry(match: "_Match", is_readable: bool, now: datetime) -> list[FeedCheck]:
    checks = [*match.check_price(now), match.check_stock(), *match.check_gtin()]
    if not is_readable:
        checks = [replace(check, result="unknown") if check.result == "match" else check for check in checks]
    price = checks[0]
    if price.result == "unknown":
        checks.insert(0, FeedCheck(match.entry.id, "product", "unknown", markup=price.markup))
    return checks


class _Match(NamedTuple):
    """An entry, and what the variants that it may be have `stated`. It `is_sure` where they are known to be its own."""

    entry: FeedEntry
    stated: _Stated
    is_sure: bool

    def check_price(self, now: datetime) -> list[FeedCheck]:
        """The price, and then the currency if the price can be read."""
        entry, stated = self.entry, self.stated
        written = _prices_in_force(entry, now)
        amounts = [read_amount(each, read_currency(None, each)) for each in written]
        if not amounts or None in amounts:
            return [FeedCheck(entry.id, "price", "invalid", written[0] if amounts else _sale_dates(entry))]
        verdicts = stated.price_verdicts({each for each in amounts if each is not None})
        price = self._check("price", written[0], stated.prices, verdicts)
        currency = read_currency(None, written[0].upper())
        if currency is None:
            return [price, FeedCheck(entry.id, "currency", "invalid", written[0])]
        verdicts = _verdicts(stated.currencies, currency.__eq__)
        return [price, self._check("currency", currency, stated.currencies, verdicts)]

    def check_stock(self) -> FeedCheck:
        """The availability."""
        stock, written = _stock(self.entry), self.entry.availability
        if stock is None:
            return FeedCheck(self.entry.id, "availability", "invalid", written)
        verdicts = _verdicts(self.stated.stocks, lambda each: _is_same_stock(stock, each))
        return self._check("availability", written, self.stated.stocks, verdicts)

    def check_gtin(self) -> list[FeedCheck]:
        """The GTIN, where the entry has one and its variant is known."""
        written, codes = self.entry.gtin, set(_gtins(self.entry.gtin))
        if written and not codes:
            return [FeedCheck(self.entry.id, "gtin", "invalid", written)]
        if not (codes and self.is_sure):
            return []
        verdicts = _verdicts(self.stated.gtins, lambda each: not codes.isdisjoint(_gtins(each)))
        return [self._check("gtin", written, self.stated.gtins, verdicts)]

    def _check(self, field: FeedField, written: str, values: list[str | None], verdicts: set[bool | None]) -> FeedCheck:
        in_markup = ", ".join(islice(filter(None, values), 5)) or None
        if verdicts == {False}:
            return FeedCheck(self.entry.id, field, "mismatch", written, in_markup)
        is_match = verdicts == {True} or (self.is_sure and True in verdicts)
        return FeedCheck(self.entry.id, field, "match" if is_match else "unknown", written, in_markup)


def _prices_in_force(entry: FeedEntry, now: datetime) -> list[str]:
    """The sale price while its sale is on, else the price. Within a day of a date with no zone, either may be."""
    if not entry.sale_price:
        return [entry.price]
    if not entry.sale_price_effective_date:
        return [entry.sale_price]
    try:
        start, end = (datetime.fromisoformat(each.strip()) for each in entry.sale_price_effective_date.split("/"))
    except ValueError:
        return []
    slack = timedelta(days=0 if start.tzinfo and end.tzinfo else 1)
    if ":" not in entry.sale_price_effective_date:
        end = end.replace(hour=23, minute=59)
    since_start = now - start.replace(tzinfo=start.tzinfo or UTC)
    until_end = end.replace(tzinfo=end.tzinfo or UTC) - now
    margin = min(since_start, until_end)
    if abs(margin) < slack:
        return [entry.sale_price, entry.price]
    return [entry.sale_price] if margin >= slack else [entry.price]


def _sale_dates(entry: FeedEntry) -> str:
    return f"{entry.sale_price} on {entry.sale_price_effective_date}"


def _as_range(offer: Offer) -> str | None:
    return f"{offer.price} to {offer.high_price}" if offer.price and offer.high_price else offer.price


def _verdicts(values: Iterable[str | None], fits: Callable[[str], bool | None]) -> set[bool | None]:
    """Whether the markup's values are the feed's. None stands for one of which that cannot be told."""
    return {fits(value) if value else None for value in values}


def _stock(entry: FeedEntry) -> str | None:
    stock = read_availability(entry.availability)
    return stock if stock in _FEEDS_STOCK else None


def _is_same_stock(one: str, other: str) -> bool | None:
    """None for a value such as InStoreOnly, which may stand for either."""
    theirs = next((each for each in _STOCK_CLASSES if other in each), None)
    return None if theirs is None else one in theirs


def _held_to_the_page(
    entry: FeedEntry, others: list[Offer], in_markup: list[Offer], shown: Shown, now: datetime
) -> list[Check]:
    """The entry is held to the page just as markup is. The page may as well be showing one of the `others`."""
    written = _prices_in_force(entry, now)
    currency = read_currency(None, written[0].upper()) if written else None
    offers = [Offer(decimal_text(read_amount(each, currency))) for each in written]
    claim = Product(price=offers[0].price if offers else None, currency=currency, availability=_stock(entry))
    stocks = [Offer(availability=each) for each in {offer.availability for offer in in_markup}]
    if others:
        stocks.append(Offer(availability=claim.availability))
    stock = check_stock(replace(claim, offers=stocks), shown)
    return [*check_offer(replace(claim, offers=offers + others), shown), *filter(None, [stock])]


def _with_what_is_shown(check: FeedCheck, on_page: list[Check]) -> FeedCheck:
    seen = next((each for each in on_page if each.field == check.field), None)
    if seen is None or check.result == "invalid":
        return check
    return replace(check, result="mismatch" if seen.result == "mismatch" else check.result, shown=seen.shown)
