"""Whether Google may index a page: robots.txt, and every way of saying noindex."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from render_extract.extract.model.capture import Capture
from render_extract.extract.result import PageResult
from render_extract.extract.syntaxes.meta import Head

from .forms import moment

_AGENT = re.compile(r"\s*(?!max-|unavailable_after)([a-z][a-z_-]*)\s*:(.*)")
# A date may itself hold a comma, after the day of the week.
_UNAVAILABLE = re.compile(r"unavailable_after\s*:\s*((?:[a-z]+,\s*)?[^,]+)")


def is_indexable(page: PageResult, capture: Capture, now: datetime) -> bool:
    """A noindex in the raw HTML counts even where a script takes it out, since Google may never run the script."""
    heads = [page.headers, *(view.head for view in (page.raw, page.rendered) if view)]
    return not (capture.is_denied or any(noindex_in(head, now) for head in heads))


def noindex_in(head: Head | None, now: datetime) -> str | None:
    """The rule that keeps Google from showing the page, such as `noindex`, if these tags or headers have one."""
    lines = "\n".join(filter(None, (head.robots, head.googlebot))).lower().splitlines() if head else []
    for rules in map(_for_googlebot, lines):
        if any(word in ("noindex", "none") for word in _plain_words(rules)):
            return "noindex"
        for written in _UNAVAILABLE.findall(rules):
            end = _date(written.strip())
            if end and end < now:
                return f"unavailable_after {end.date()}"
    return None


def _for_googlebot(line: str) -> str:
    """A header may address one crawler, as in `otherbot: noindex`. That holds until another is named."""
    agent, kept = "googlebot", []
    for rule in line.split(","):
        addressed = _AGENT.fullmatch(rule)
        if addressed:
            agent, rule = addressed.groups()
        if agent == "googlebot":
            kept.append(rule)
    return ",".join(kept)


def _plain_words(rules: str) -> Iterator[str]:
    """The rules that take no value. `max-image-preview: none` is not `none`."""
    for rule in rules.split(","):
        yield from re.split(r"[\s;]+", re.sub(r"[\w-]+\s*:.*", "", rule))


def _date(text: str) -> datetime | None:
    with suppress(ValueError):
        found = parsedate_to_datetime(text)
        return found if found.tzinfo else found.replace(tzinfo=UTC)
    return moment(text.upper())
