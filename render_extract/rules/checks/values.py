"""Rules on values: each property's check gives what is wrong with one, or nothing."""

import re
from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal
from functools import cache

from render_extract.errors import closest
from render_extract.extract.model.items import members
from render_extract.extract.model.nodes import Node
from render_extract.extract.model.text import unescape
from render_extract.extract.model.vocabulary import MEMBERS, RANGES, lineage, short
from render_extract.extract.records.prices import CURRENCIES
from render_extract.rules.catalog import Issue
from render_extract.rules.scopes import Reading, view_rule
from render_extract.rules.wording import place, quoted

from .names import schema_nodes

Check = Callable[[str, str], str | None]

_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,2})?"
_TIME = r"(?:[01]?\d|2[0-4])(?::?[0-5]\d(?::?[0-6]\d(?:[.,]\d+)?)?)? ?(?:Z|[+-]\d\d(?::?\d\d)?)?"
_DATE = re.compile(rf"(\d{{4}})(?:-?(\d\d)(?:-?(\d\d)(?:[T ]{_TIME}|Z|[+-]\d\d:\d\d)?)?)?", re.ASCII)
_AMOUNT = r"\d+(?:[.,]\d+)?"
_DURATION = re.compile(
    rf"P(?=.)(?:{_AMOUNT}Y)?(?:{_AMOUNT}M)?(?:{_AMOUNT}W)?(?:{_AMOUNT}D)?(?:T(?=.)(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:{_AMOUNT}S)?)?"
)
_RATING = re.compile(rf"(-?{_NUMBER}) ?(?:(%)|/ ?({_NUMBER}))?", re.ASCII)
_SOLD = ("Product", "Event", "SoftwareApplication", "Offer")
_GTIN_LENGTHS = {"gtin": (8, 12, 13, 14), "gtin8": (8,), "gtin12": (12,), "gtin13": (13,), "gtin14": (14,)}
# These take values from other lists too, or free text in practice.
_OPEN_ENUMERATIONS = {
    "Enumeration",
    "QualitativeValue",
    "BusinessFunction",
    "DeliveryMethod",
    "BusinessEntityType",
    "Specialty",
}


def _price(_: str, text: str) -> str | None:
    return (
        None
        if re.fullmatch(f"-?{_NUMBER}", text, re.ASCII)
        else "is not a plain number with a dot for the decimal point"
    )


def _count(_: str, text: str) -> str | None:
    return None if re.fullmatch(r"\d+(?:\.0*)?", text) else "is not a whole number"


def _currency(_: str, text: str) -> str | None:
    # schema.org allows a cryptocurrency's ticker too.
    return None if text.upper() in CURRENCIES or text in ("BTC", "ETH") else "is not an ISO 4217 currency code"


def _date(name: str, text: str) -> str | None:
    if "Time" in RANGES[name] and re.fullmatch(_TIME, text):
        return None
    if not (found := _DATE.fullmatch(text)):
        return "is not an ISO 8601 date or time"
    try:
        date(*(int(part or 1) for part in found.groups()))
    except ValueError:
        return "is not a day in the calendar"
    return None


def _duration(_: str, text: str) -> str | None:
    return None if _DURATION.fullmatch(text) else "is not an ISO 8601 duration"


def _url(_: str, text: str) -> str | None:
    broken = re.match(r"(?i)https?:(?!//[^/\s:])|https?//|https?://[^/?]*(?:https?:|\s)|www\.", text)
    is_words = " " in text and "/" not in text and not re.search(r"\.\w{3,4}$", text)
    return "is not a URL" if broken or is_words else None


def _gtin(name: str, text: str) -> str | None:
    if not (text.isascii() and text.isdigit()):
        return "holds more than digits"
    if len(text) not in _GTIN_LENGTHS[name]:
        return f"has {len(text)} digits, which no {name} has"
    total = sum(int(digit) * (3 if index % 2 else 1) for index, digit in enumerate(reversed(text)))
    return "has the wrong check digit" if total % 10 else None


@cache
def _choices(name: str) -> frozenset[str]:
    kinds = RANGES[name]
    if not kinds or not all("Enumeration" in lineage(kind) for kind in kinds) or kinds & _OPEN_ENUMERATIONS:
        return frozenset()
    return frozenset(member for member, own in MEMBERS.items() if any(lineage(kind) & kinds for kind in own))


def _enumeration(name: str, text: str) -> str | None:
    term = short(text).removeprefix("schema:")
    if term in _choices(name) or re.match(r"https?://(?!.*schema)", term):
        return None
    meant = closest(re.sub(r"[\W_]", "", term), _choices(name), 0.75)
    return "is not one of its listed values" + (f", as {meant} is" if meant else "")


@cache
def _check_for(name: str) -> tuple[str, Check] | None:
    kinds = RANGES[name]
    choices: list[tuple[bool, str, Check]] = [
        (name in ("price", "lowPrice", "highPrice", "minPrice", "maxPrice"), "invalid-price", _price),
        (name in ("priceCurrency", "currency", "salaryCurrency"), "invalid-currency", _currency),
        (name in ("ratingCount", "reviewCount"), "invalid-rating", _count),
        (name in _GTIN_LENGTHS, "invalid-gtin", _gtin),
        (bool(kinds) and kinds <= {"Date", "DateTime", "Time"}, "invalid-date", _date),
        ("Duration" in kinds and kinds <= {"Duration", "QuantitativeValue"}, "invalid-duration", _duration),
        ("URL" in kinds and kinds <= {"URL", "ImageObject"}, "invalid-url", _url),
        (bool(_choices(name)), "invalid-enumeration", _enumeration),
    ]
    return next(((rule, check) for applies, rule, check in choices if applies), None)


def fault_in(name: str, value: object) -> tuple[str, str] | None:
    """The rule that a plain value breaks, and how."""
    if name not in RANGES or (found := _check_for(name)) is None or not (text := unescape(str(value)).strip()):
        return None
    problem = found[1](name, text[:2000])
    return (found[0], problem) if problem else None


@view_rule(
    "invalid-price",
    "invalid-currency",
    "invalid-rating",
    "invalid-gtin",
    "invalid-date",
    "invalid-duration",
    "invalid-url",
    "invalid-enumeration",
)
def values(reading: Reading) -> Iterator[Issue]:
    """Values that are not of the form that their property takes."""
    graph = reading.graph
    for node in schema_nodes(graph):
        for name, written in node.data.items():
            for value in members(written):
                if not isinstance(value, dict) and (fault := fault_in(name, value)):
                    soft = not (node.types and _does_harm(fault[0], node, name, value))
                    message = f"{place(node, name)} {quoted(value)} {fault[1]}."
                    yield Issue(fault[0], place(node, name), message, node.item.line, soft)
        if "ratingValue" in node.data:
            yield from _rating(node)


def _does_harm(rule: str, node: Node, name: str, value: object) -> bool:
    """Whether a rich result is sure to suffer. Nobody knows if Google forgives the wrong letter case."""
    if rule == "invalid-enumeration":
        return name == "availability" and short(str(value).strip()).lower() not in map(str.lower, _choices(name))
    is_sold = "mainEntity" in node.path or not lineage(node.item.type or "").isdisjoint(_SOLD)
    return rule != "invalid-rating" and is_sold


def is_usable(node: Node, path: str) -> bool:
    """False where the property at this path has a value that is sure to be rejected."""
    outer, _, name = path.rpartition(".")
    holders = node.nodes(outer) if outer else [node]
    if name == "ratingValue":
        return all(issue.soft for holder in holders for issue in _rating(holder))
    faults = (fault_in(name, value) for holder in holders for value in holder[name] if not isinstance(value, Node))
    return not any(fault and fault[0] in ("invalid-price", "invalid-currency") for fault in faults)


def _rating(node: Node) -> Iterator[Issue]:
    if not (text := node.text("ratingValue")):
        return
    subject, line = place(node, "ratingValue"), node.item.line
    if not (found := _RATING.fullmatch(text)):
        is_comma = bool(_RATING.fullmatch(text.replace(",", ".")))
        problem = "has a comma for its decimal point" if is_comma else "is not a number"
        yield Issue(
            "invalid-rating", subject, f"{subject} {quoted(text)} {problem}.", line, is_comma or not _counts(node)
        )
        return
    stated = [_RATING.fullmatch((node.text(name) or "").replace(",", ".")) for name in ("worstRating", "bestRating")]
    worst = Decimal(stated[0][1]) if stated[0] else Decimal(0 if found[2] or found[3] else 1)
    best = Decimal(100 if found[2] else found[3] or (stated[1][1] if stated[1] else 5))
    if not worst <= (rating := Decimal(found[1])) <= best:
        message = f"{subject} {text} lies outside its scale of {worst} to {best}."
        yield Issue("invalid-rating", subject, message, line, 0 <= rating < worst or not _counts(node))


def _counts(rating: Node) -> bool:
    """Stars come from these. A rating of anything else, such as a hotel's class, may use its own terms."""
    return rating.is_a("AggregateRating") or (
        rating.path[-1:] == ("reviewRating",) and rating.item.type != "ClaimReview"
    )
