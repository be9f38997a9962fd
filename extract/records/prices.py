"""Exact amounts from markup. One that could be read two ways is unknown."""

import re
from decimal import Decimal
from typing import Any

from render_extract.extract.model.text import unescape

# ISO 4217, with codes withdrawn since 2020, which shops still use.
CURRENCIES = frozenset(
    """AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BOV BRL BSD BTN BWP BYN BZD CAD CDF
    CHE CHF CHW CLF CLP CNY COP COU CRC CUC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GNF
    GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD
    LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MXV MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR
    PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY
    TTD TWD TZS UAH UGX USD USN UYI UYU UYW UZS VED VES VND VUV WST XAF XAG XAU XCD XCG XDR XOF XPD XPF XPT YER ZAR ZMW
    ZWG ZWL""".split()  # noqa: SIM905
)
SIGNS = {"€": "EUR", "£": "GBP", "₹": "INR", "₽": "RUB", "₩": "KRW", "₺": "TRY", "₴": "UAH", "₫": "VND", "₪": "ILS"}
_WHOLE_UNITS = ("JPY", "KRW", "VND", "CLP", "ISK", "HUF", "IDR", "PYG", "UGX")

SCALE = (
    r" ?(?:[¢万億千]|(?:[kKMpc]|bn|(?i:mi[lo]\w*|billion|lakhs?|lacs?|crores?|cr|cents?|pence))\b)"  # Not whole units.
)
_PLAIN = re.compile(r"\d+(?:\.\d+)?|\.\d+", re.ASCII)
_NUMBER = re.compile(r"\d+(?:(?:[.,'’]|\s(?=\d{3}(?!\d)))\d+)*", re.ASCII)
_GROUPED = re.compile(r"([1-9]\d{0,2}([.,'’ ])(?:\d{2,3}\2)*\d{3})(?:(?!\2)[.,](\d+))?")
_LONGEST = 60


def readings(number: str) -> list[Decimal]:
    """What digits and separators can mean: `1.299` is either of two amounts, `1.299,00` only one."""
    found = []
    if simple := re.fullmatch(r"(\d+)(?:[.,](\d+))?", number):
        found.append(Decimal(".".join(filter(None, simple.groups()))))
    if grouped := _GROUPED.fullmatch(number):
        found.append(Decimal(grouped[1].replace(grouped[2], "") + (f".{grouped[3]}" if grouped[3] else "")))
    return found


def read_amount(value: Any, currency: str | None = None) -> Decimal | None:
    if isinstance(value, int | Decimal) and not isinstance(value, bool):
        return Decimal(value) if value >= 0 and abs(Decimal(value).adjusted()) < _LONGEST else None
    text = " ".join(unescape(value).split()) if isinstance(value, str) else ""
    if len(text) > _LONGEST:
        return None
    if _PLAIN.fullmatch(text):  # schema.org makes the dot the decimal point, but a peso has no thousandths.
        return None if currency in _WHOLE_UNITS and len(readings(text)) == 2 else Decimal(text)
    numbers = set(_NUMBER.findall(text))
    if len(numbers) != 1 or re.search(rf"^\W*[-−]|[%{{}}]|\d{SCALE}|(?:^|\W)[.,]\d", text):
        return None
    number = numbers.pop()
    options = readings(number)
    if len(options) == 2 and (currency in _WHOLE_UNITS or ("," in number and re.match(r"(?:US ?)?[$£¥₹]", text))):
        return options[1]
    return options[0] if len(options) == 1 else None


def read_count(value: Any) -> int | None:
    """A count has no fraction, so `1,234` and `1.234` are the same."""
    numbers = _NUMBER.findall(text) if len(text := " ".join(str(value).split())) < _LONGEST else []
    if len(numbers) != 1 or re.search(r"-\d|\d ?[kKM]\b", text):
        return None
    return next((int(amount) for amount in reversed(readings(numbers[0])) if amount == int(amount)), None)


def read_rating(text: str | None) -> Decimal | None:
    """A rating has no thousands, so a comma is a decimal point. Its scale may follow."""
    found = re.fullmatch(
        r"(\d{1,3}(?:[.,]\d{1,20})?)(?: ?(?:/|out of|of) ?\d[\d.,]*)?(?: stars?)?", text or "", re.ASCII
    )
    return Decimal(found[1].replace(",", ".")) if found else None


def read_currency(code: str | None, price: Any = None) -> str | None:
    """From the stated code, else from a code or an unambiguous sign in the price. `$` is many currencies."""
    for text in (code or "", price if isinstance(price, str) else ""):
        words = re.findall(r"(?<![A-Za-z])[A-Z]{3}(?![A-Za-z])", text.upper() if text == code else text)
        known = [word for word in words if word in CURRENCIES] + [
            SIGNS[sign] for sign in SIGNS if re.search(f"(?<![A-Z]){sign}", text)
        ]
        if known:
            return str(known[0])
    return None
