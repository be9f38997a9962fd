"""A product feed's entries, and how each agrees with its page."""

from dataclasses import dataclass
from typing import Literal

FeedField = Literal["product", "price", "currency", "availability", "gtin"]


@dataclass(frozen=True)
class FeedEntry:
    """One product of a Merchant Center feed, under the feed's own names and as it is written there."""

    id: str = ""
    link: str = ""
    price: str = ""
    sale_price: str = ""
    sale_price_effective_date: str = ""
    availability: str = ""
    gtin: str = ""


@dataclass(frozen=True)
class FeedCheck:
    """One value of the feed's entry `id`, beside that of the server's markup and what the page shows.

    It is `invalid` where the feed's own value cannot be read. The field `product` is given only as `unknown`, for an
    entry that could not be found in the markup.
    """

    id: str
    field: FeedField
    result: Literal["match", "mismatch", "unknown", "invalid"]
    feed: str | None = None
    markup: str | None = None
    shown: str | None = None
