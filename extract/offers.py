"""Offers in all their shapes, as plain records."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal

from render_extract.extract.nodes import Node
from render_extract.extract.prices import read_amount, read_currency
from render_extract.extract.vocabulary import MEMBERS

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
_NOT_THE_PRICE = re.compile(r"strike|list|msrp|srp|invoice|minimumadvertised|regular|rrp", re.IGNORECASE)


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
    active = [each for each in node.nodes("priceSpecification") if is_active_price(each)]
    # A price for each kilogram is no price of the thing, where there is another.
    active.sort(key=lambda each: "referenceQuantity" in each.data)
    stated = node.text("priceCurrency", "currency")
    price, currency = None, read_currency(stated)
    for holder, name in [(node, "price"), *((each, "price") for each in active), (node, "lowPrice")]:
        written = holder[name]
        its_currency = read_currency(holder.text("priceCurrency") or stated, next(iter(written), None))
        amounts = [amount for value in written if (amount := read_amount(value, its_currency)) is not None]
        if amounts and not price:
            price, currency = amounts[0], its_currency
    high = read_amount(next(iter(node["highPrice"]), None), currency)
    availability = next(filter(None, map(read_availability, node.texts("availability"))), None)
    currency = currency or read_currency(node.text("priceSpecification.priceCurrency"))
    return Offer(decimal_text(price), currency, availability, decimal_text(high), node.text("sku"), node.text("url"))


def is_active_price(specification: Node) -> bool:
    return not (
        _NOT_THE_PRICE.search(specification.text("priceType") or "")
        or "validForMemberTier" in specification.data
        or specification.is_a("DeliveryChargeSpecification", "PaymentChargeSpecification")
    )


def best_offer(offers: list[Offer]) -> Offer:
    """The one that a buyer would get: priced, in stock, and otherwise the first."""

    def rank(offer: Offer) -> tuple[bool, bool, bool]:
        unpriced = not (offer.price and Decimal(offer.price))
        return unpriced, offer.availability in NOT_FOR_SALE, offer.availability not in _IN_STOCK

    return min(offers, key=rank, default=Offer())
