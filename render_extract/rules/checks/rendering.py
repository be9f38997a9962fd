"""Rules on what scripts did, and on what keeps a crawler from seeing it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from render_extract.extract.compare.diff import diff
from render_extract.extract.model.change import Change
from render_extract.extract.model.items import label_of, members, type_of, types_of, walk
from render_extract.extract.model.normalise import Normaliser
from render_extract.extract.model.vocabulary import TYPES
from render_extract.extract.page import html_of
from render_extract.extract.result import PageResult
from render_extract.extract.syntaxes.markup import read_markup
from render_extract.extract.syntaxes.parse import Document
from render_extract.extract.view import View
from render_extract.rules.catalog import Issue
from render_extract.rules.scopes import Visit, page_rule
from render_extract.rules.wording import brief, listing

OFFER_PROPERTIES = ("price", "lowPrice", "highPrice", "priceCurrency", "availability")
GOOGLEBOT_BYTES = 2 * 1024 * 1024


def _identities(view: View | None) -> set[tuple[str, str | None]]:
    nodes = (
        data for item in (view.items if view else ()) for path, data in walk(item.data) if path in ((), ("mainEntity",))
    )
    return {(kind, label_of(data)) for data in nodes for kind in types_of(data)}


@page_rule("javascript-only", "removed-by-script")
def whole_items(visit: Visit) -> Iterator[Issue]:
    """Items that a script adds or removes."""
    page = visit.page
    changes = [change for change in page.changes if not change.is_tag and change.path in (None, "mainEntity")]
    served, kept = (_identities(view if changes else None) for view in (page.raw, page.rendered))
    for change in changes:
        for data in members(change.raw if change.kind == "removed" else change.rendered):
            if not isinstance(data, dict) or change.spare:
                continue
            kind, label = type_of(data) or "An item with no type", label_of(data)
            # Where the same thing is also there in another form, readers lose less.
            soft = kind not in TYPES or (kind, label) in (kept if change.kind == "removed" else served)
            if change.kind == "added":
                what = f"A further {kind}" if (kind, label) in served else kind
                message = f"{what} is not in the HTML that the server sends, so readers that run no JavaScript miss it."
                yield Issue("javascript-only", kind, message, None, soft, change.source)
            elif change.kind == "removed":
                message = f"{kind} is in the HTML that the server sends, and a script removes it."
                yield Issue("removed-by-script", kind, message, _line(page, change), soft, change.source)


def _line(page: PageResult, change: Change) -> int | None:
    items = page.raw.items[:50] if page.raw else []
    same = (
        item
        for item in items
        if (item.syntax, item.type, label_of(item.data)) == (change.syntax, change.type, change.item)
    )
    return next((item.line for item in same), None)


@page_rule("duplicated-by-script")
def duplicates(visit: Visit) -> Iterator[Issue]:
    """Items that a script adds again."""
    page = visit.page
    for change in page.changes:
        if change.kind == "duplicated" and not change.is_tag:
            message = f"A script adds another copy of {change.subject}."
            yield Issue("duplicated-by-script", change.subject, message, _line(page, change), source=change.source)


def _offer_values(value: Any) -> Iterator[tuple[str, Any]]:
    for data in members(value):
        for _, node in walk(data) if isinstance(data, dict) else ():
            yield from ((name, each) for name in OFFER_PROPERTIES for each in members(node.get(name)))


@page_rule("offer-changed-by-script")
def offers(visit: Visit) -> Iterator[Issue]:
    """Prices, currencies and availabilities that differ between the views."""
    page = visit.page
    normaliser = Normaliser("")
    items = [item.data for item in page.raw.items] if page.raw and page.changes else []
    served = {(name, normaliser.key(name, value)) for name, value in _offer_values(items)}
    for change in page.changes:
        name = (change.path or "").rpartition(".")[2]
        if name in OFFER_PROPERTIES:
            message = {
                "added": f"A script adds {change.subject} ({brief(change.rendered)}), which the server does not send.",
                "removed": f"A script removes {change.subject} ({brief(change.raw)}).",
            }.get(
                change.kind, f"A script changes {change.subject} from {brief(change.raw)} to {brief(change.rendered)}."
            )
        elif change.kind == "duplicated" or (change.path not in (None, "mainEntity") and change.kind != "removed"):
            values = list(_offer_values(change.rendered))
            if change.kind == "duplicated":
                values = [(key, value) for key, value in values if (key, normaliser.key(key, value)) not in served]
            if not values:
                continue
            facts = listing([f"{key} {brief(value)}" for key, value in values], most=3)
            message = f"A script gives {change.subject} values that the server does not send: {facts}."
        else:
            continue
        yield Issue("offer-changed-by-script", change.subject, message, _line(page, change), source=change.source)


@page_rule("preview-tags-by-script", "canonical-changed-by-script", "robots-changed-by-script")
def tags(visit: Visit) -> Iterator[Issue]:
    """Meta and head tags that a script sets."""
    page = visit.page
    previews = [change for change in page.changes if change.syntax == "meta" and change.kind in ("added", "changed")]
    if previews:
        keys = listing(list(dict.fromkeys(change.subject for change in previews)), most=6)
        message = f"A script sets {keys}. Link previews get what the server sends."
        yield Issue("preview-tags-by-script", "meta", message, source=previews[0].source)
    for change in (each for each in page.changes if each.syntax == "head"):
        before, after = (brief(value) if value else "none" for value in (change.raw, change.rendered))
        if change.path == "canonical" and page.raw and page.raw.head.canonical:
            verb = (
                f"adds a second canonical link, {after}"
                if change.raw is None
                else f"changes the canonical link from {before} to {after}"
            )
            yield Issue("canonical-changed-by-script", "canonical", f"A script {verb}.", source=change.source)
        elif change.path in ("robots", "googlebot"):
            message = f"A script changes the {change.path} meta tag from {before} to {after}."
            yield Issue("robots-changed-by-script", change.subject, message, source=change.source)


def says_noindex(*values: str | None) -> bool:
    """A header may address one crawler, as in `otherbot: noindex`."""
    for line in "\n".join(filter(None, values)).splitlines():
        agent = "googlebot"
        for directive in line.lower().split(","):
            name, colon, rest = directive.partition(":")
            if colon and not re.match(r"\s*(?:max-|unavailable_after)|.*\d", name):
                agent, directive = name.strip(), rest
            elif colon:
                continue
            if agent == "googlebot" and not {"noindex", "none"}.isdisjoint(directive.split()):
                return True
    return False


@page_rule("noindex")
def noindex(visit: Visit) -> Iterator[Issue]:
    """A page that the server tells Google not to index."""
    page, capture = visit.page, visit.capture
    if capture.response and says_noindex(capture.response.headers.get("x-robots-tag")):
        yield Issue("noindex", "header", "The X-Robots-Tag header says noindex, so Google may not render the page.")
    if page.raw and says_noindex(page.raw.head.robots, page.raw.head.googlebot):
        yield Issue("noindex", "robots", "The raw HTML says noindex, so Google may not render the page.")


@page_rule("past-googlebot-limit")
def past_limit(visit: Visit) -> Iterator[Issue]:
    """Markup that Googlebot never reads that far for."""
    page, capture = visit.page, visit.capture
    if page.raw and (response := capture.response) and len(response.body) > GOOGLEBOT_BYTES:
        start = html_of(replace(response, body=response.body[:GOOGLEBOT_BYTES]))
        for change in diff(read_markup(Document(start, capture.base_url or response.url).tree), page.raw):
            if change.kind == "added":
                yield Issue(
                    "past-googlebot-limit", change.subject, f"{change.subject} lies past the first 2 MB of the HTML."
                )


@page_rule("script-denied-to-googlebot")
def denied_scripts(visit: Visit) -> Iterator[Issue]:
    """Changes by a script that Googlebot may not fetch."""
    page, capture = visit.page, visit.capture
    for change in page.changes:
        chain = change.source.chain if change.source else []
        if script := next((url for url in chain if url in capture.denied_scripts), None):
            message = f"robots.txt denies {script} to Googlebot, so Google misses what it does to {change.subject}."
            yield Issue("script-denied-to-googlebot", change.subject, message, source=change.source)


@page_rule("needs-interaction")
def interaction(visit: Visit) -> Iterator[Issue]:
    """Markup that came only after --click or --scroll."""
    page = visit.page
    for change in page.after_interaction:
        if change.kind == "added" and change.syntax != "head":
            message = f"{change.subject} appears only after consent or interaction, which no crawler gives."
            yield Issue("needs-interaction", change.subject, message)
