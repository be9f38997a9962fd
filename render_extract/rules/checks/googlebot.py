"""Rules on what keeps Googlebot from a page, or from its markup."""

from collections.abc import Iterator
from dataclasses import replace

from render_extract.extract.compare.diff import diff
from render_extract.extract.model.urls import without_query
from render_extract.extract.page import html_of
from render_extract.extract.syntaxes.markup import read_markup
from render_extract.extract.syntaxes.parse import Document
from render_extract.rules.catalog import Issue
from render_extract.rules.indexing import noindex_in
from render_extract.rules.scopes import AuditedPage, page_rule

GOOGLEBOT_BYTES = 2 * 1024 * 1024


@page_rule("noindex", "page-denied-to-googlebot")
def kept_out(audited: AuditedPage) -> Iterator[Issue]:
    """A page that the server tells Google not to fetch, or not to index."""
    if audited.capture.is_denied:
        yield Issue(
            "page-denied-to-googlebot", "page", "robots.txt denies this page to Googlebot, so Google never reads it."
        )
    for subject, place, head in (
        ("header", "The X-Robots-Tag header", audited.page.headers),
        ("robots", "The raw HTML", audited.raw.view.head),
    ):
        rule = noindex_in(head, audited.raw.now)
        if rule:
            yield Issue("noindex", subject, f"{place} says {rule}, so Google does not show the page.")


@page_rule("past-googlebot-limit")
def past_limit(audited: AuditedPage) -> Iterator[Issue]:
    """Markup that Googlebot never reads that far for."""
    response = audited.capture.response
    if response is None or len(response.body) <= GOOGLEBOT_BYTES:
        return
    start = html_of(replace(response, body=response.body[:GOOGLEBOT_BYTES]))
    read = read_markup(Document(start, audited.capture.base_url or response.url).tree)
    for change in diff(read, audited.raw.view):
        if change.kind == "added":
            yield Issue(
                "past-googlebot-limit", change.subject, f"{change.subject} lies past the first 2 MB of the HTML."
            )


@page_rule("script-denied-to-googlebot", "script-beyond-googlebot")
def out_of_reach(audited: AuditedPage) -> Iterator[Issue]:
    """Changes that need a script or data which Googlebot may not or cannot fetch."""
    capture = audited.capture
    for change in audited.page.changes:
        for url in change.source.depends_on if change.source else ():
            if url in capture.denied_scripts:
                rule, obstacle = "script-denied-to-googlebot", f"robots.txt denies {url} to Googlebot"
            elif capture.sizes.get(url, 0) > GOOGLEBOT_BYTES:
                rule, obstacle = "script-beyond-googlebot", f"{without_query(url)} is over Googlebot's limit of 2 MB"
            elif url.startswith(("ws:", "wss:")):
                rule, obstacle = "script-beyond-googlebot", "The data comes by WebSocket, which Googlebot does not open"
            else:
                continue
            yield Issue(
                rule,
                change.subject,
                f"{obstacle}, so Google misses the change to {change.subject}.",
                source=change.source,
            )
            break


@page_rule("needs-interaction")
def interaction(audited: AuditedPage) -> Iterator[Issue]:
    """Markup that came only after --click or --scroll."""
    for change in audited.page.after_interaction:
        if change.kind == "added" and change.syntax != "head":
            message = f"{change.subject} appears only after consent or interaction, which no crawler gives."
            yield Issue("needs-interaction", change.subject, message)
