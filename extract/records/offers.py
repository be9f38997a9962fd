"""Offers in all their shapes, as plain records."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal

from render_extract.extract.model.nodes import Node
from render_extract.extract.model.vocabulary import MEMBERS
from render_extract.extract.records.prices import read_amount, read_currency

_AVAILABILITY = {name.lower(): name for name, kinds in MEMBERS.items() if "ItemAvailability" in kinds} | {
    "available": "InStock",
    "availablefororder": "BackOrder",
    "pending": "PreOrder",
    "oos": "OutOfStock",
    "notinstock": "OutOfStock",
    "unavailable": "OutOfStock",
    "notavailable": "OutOfStock",
}
_IN_STOCK = ("InStock", "LimitedAvailability", "OnlineOnly", "InStoreOnly")
NOT_FOR_SALE = ("OutOfStock", "SoldOut", "Discontinued")
_NOT_THE_PRICE = re.compile(
    r"strike|list|msrp|srp|invoice|minimumadvertised|regular|rrp|instal+ment|downpayment|fee", re.IGNORECASE
)


@dataclass(frozen=True)
class Offer:
    """For a range, `price` is its low end. Amounts are exact decimal strings."""

    price: str | None = None
    currency: str | None = None
    availability: str | None = None
    high_price: str | None = None
    sku: str | None = None
    url: str | None = None


def decimal_text(amount: Decimal | None) -> str | None:
    return None if amount is None else format(amount, "f")


def read_availability(text: str | None) -> str | None:
    word = re.split(r"[/:#]", (text or "").rstrip("/"))[-1]
    return _AVAILABILITY.get(re.sub(r"[^a-z]", "", word.lower()))


def read_offers(node: Node) -> list[Offer]:
    """One offer, or those inside an AggregateOffer."""
    outer = _read_offer(node)
    inner = [
        replace(offer, currency=offer.currency or outer.currency, availability=offer.availability or outer.availability)
        for offer in map(_read_offer, node.nodes("offers"))
    ]
    return inner if any(offer.price for offer in inner) else [outer]


def _read_offer(node: Node) -> Offer:
    active = sorted(filter(is_active_price, node.nodes("priceSpecification")), key=_is_not_a_sale)
    # A price for each kilogram or by the hundred is no price of the thing, where there is another.
    of_one = [(each, "price") for each in active if not _is_by_quantity(each)]
    by_quantity = [(each, "price") for each in active if _is_by_quantity(each)]
    stated = node.text("priceCurrency", "currency")
    price, currency = None, read_currency(stated)
    for holder, name in [(node, "price"), *of_one, (node, "lowPrice"), *by_quantity]:
        written = holder[name]
        its_currency = read_currency(holder.text("priceCurrency") or stated, next(iter(written), None))
        amounts = [amount for value in written if (amount := read_amount(value, its_currency)) is not None]
        if amounts and not price:
            price, currency = (
                min(amounts, key=lambda each: (not each, each)),
                its_currency,
            )  # Of two, one is struck out.
    high = read_amount(next(iter(node["highPrice"]), None), currency)
    availability = next(filter(None, map(read_availability, node.texts("availability"))), None)
    currency = currency or read_currency(node.text("priceSpecification.priceCurrency"))
    return Offer(decimal_text(price), currency, availability, decimal_text(high), node.text("sku"), node.text("url"))


def _is_not_a_sale(specification: Node) -> bool:
    return "SalePrice" not in (specification.text("priceType") or "")


def _is_by_quantity(specification: Node) -> bool:
    return (
        "referenceQuantity" in specification.data
        or (read_amount(specification.text("eligibleQuantity.minValue")) or 0) > 1
    )


def is_active_price(specification: Node) -> bool:
    return not (
        _NOT_THE_PRICE.search(" ".join(specification.texts("priceType") + specification.texts("priceComponentType")))
        or "validForMemberTier" in specification.data
        or specification.is_a("DeliveryChargeSpecification", "PaymentChargeSpecification")
    )


def best_offer(offers: list[Offer]) -> Offer:
    """The one that a buyer would get: priced, in stock, and otherwise the first."""

    def rank(offer: Offer) -> tuple[bool, bool, bool]:
        unpriced = not (offer.price and Decimal(offer.price))
        return unpriced, offer.availability in NOT_FOR_SALE, offer.availability not in _IN_STOCK

    return min(offers, key=rank, default=Offer())
