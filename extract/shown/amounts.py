"""Amounts in the text that a page shows, in any number format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice

from render_extract.extract.records.prices import CURRENCIES, SCALE, SIGNS, readings

NEAR = 300  # Characters after the heading.
_MOST_NUMBERS = 20_000
# What each way of writing a currency can mean.
_UNITS = {code: code for code in CURRENCIES - {"ALL", "CUP", "GEL", "PEN", "TOP"}} | SIGNS
_UNITS |= {"$": "USD CAD AUD NZD SGD HKD MXN ARS CLP COP TWD", "US$": "USD", "US $": "USD", "CA$": "CAD", "C$": "CAD"}
_UNITS |= {"A$": "AUD", "AU$": "AUD", "NZ$": "NZD", "S$": "SGD", "HK$": "HKD", "NT$": "TWD", "MX$": "MXN", "R$": "BRL"}
_UNITS |= {
    "¥": "JPY CNY",
    "￥": "JPY CNY",
    "円": "JPY",
    "元": "CNY TWD",
    "원": "KRW",
    "฿": "THB",
    "zł": "PLN",
    "Kč": "CZK",
}
_UNITS |= {"kr": "SEK NOK DKK ISK", "Kr": "SEK NOK DKK ISK", "Ft": "HUF", "lei": "RON", "Lei": "RON", "руб": "RUB BYN"}
_UNITS |= {
    "грн": "UAH",
    "лв": "BGN",
    "TL": "TRY",
    "Rs": "INR PKR LKR",
    "Rp": "IDR",
    "RM": "MYR",
    "Fr": "CHF",
    "Euro": "EUR",
}
_UNIT = "|".join(map(re.escape, sorted(_UNITS, key=len, reverse=True)))
_UNIT_BEFORE = re.compile(rf"(?<![A-Za-z])({_UNIT})\.? ?$")
_UNIT_AFTER = re.compile(rf"(?: ?[.,] ?[-–]+)? ?({_UNIT})(?![A-Za-z])")
_NUMBER = re.compile(r"(?<![\d.,])\d{1,12}(?:(?:[.,'’]| (?=\d{3}(?!\d)))\d{1,6}){0,4}(?!\d)", re.ASCII)
_CENTS = re.compile(r" ?[.,€]? ?(\d\d)(?![.,]?\d)", re.ASCII)  # Set in an element of their own.
_SCALED = re.compile(SCALE)
_ASIDE = re.compile(r"(?i)\b(?:was|rrp|msrp|list price|over|above|save|statt|uvp)\W{0,3}$")
_MAYBE_ASIDE = re.compile(
    r"(?i)\b(?:ship|deliver|postage|orders?|saving|off\b|discount|coupon|month|mo\b|payments?|instal+ments?|spend|"
    r"versand|lieferung|livraison|env[ií]o|spedizione|verzend|cart|total)|/"
)


@dataclass(frozen=True)
class Shown:
    """`doubtful` holds the less likely readings. An aside is an old price, a saving or a threshold."""

    text: str
    amounts: list[Decimal]
    doubtful: list[Decimal]
    unit: str | None
    is_aside: bool
    start: int


def shown_numbers(text: str) -> Iterator[Shown]:
    for found in islice(_NUMBER.finditer(text), _MOST_NUMBERS):
        start, end = found.span()
        amounts = readings(found[0])
        # A space may group thousands or part two numbers.
        doubtful = [amount for part in found[0].split() for amount in readings(part)] if " " in found[0] else []
        whole = [int(each) for each in amounts if each == int(each) and not re.search(r"[.,]\d\d$", found[0])]
        after = _UNIT_AFTER.match(text, end)
        if whole and (cents := _CENTS.match(text, end)):
            amounts, doubtful = [Decimal(f"{each}.{cents[1]}") for each in whole], doubtful + amounts
            end, after = cents.end(), after or _UNIT_AFTER.match(text, cents.end())
        before = _UNIT_BEFORE.search(text, max(0, start - 6), start)
        # In `$67.00 CAD` the code says more than the sign.
        unit = after if after and (not before or after[1] in CURRENCIES) else before
        start, end = before.start() if before else start, max(end, after.end()) if after and unit is after else end
        is_aside = bool(_ASIDE.search(text, max(0, start - 14), start))
        yield Shown(text[start:end], amounts, doubtful, unit[1] if unit else None, is_aside, start)


def asking_price(lead: str, currency: str | None) -> str | None:
    """The first amount under the heading that is no saving or fee, if it is plainly in this currency."""
    lead = lead[:NEAR]
    for shown in shown_numbers(lead):
        end = shown.start + len(shown.text)
        if _SCALED.match(lead, end):
            return None
        if shown.unit and any(shown.amounts):
            if currency and currency not in _UNITS[shown.unit].split():
                return None
            if not (shown.is_aside or _MAYBE_ASIDE.search(lead, max(0, shown.start - 25), end + 10)):
                return shown.text
    return None
