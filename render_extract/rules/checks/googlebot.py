"""Rules on what keeps Googlebot from a page, or from its markup."""

from collections.abc import Iterator
from dataclasses import replace

from render_extract.extract.diff.views import diff
from render_extract.extract.page import document_of, html_of
from render_extract.extract.syntaxes.markup import read_markup
from render_extract.rules.catalog import Issue
from render_extract.rules.google.indexing import GOOGLEBOT_BYTES, is_fragment, noindex_in, obstacle_to
from render_extract.rules.scopes import AuditedPage, page_rule


@page_rule("noindex", "page-denied-to-googlebot")
def check_indexing_allowed(audited: AuditedPage) -> Iterator[Issue]:
    """Report a page that the server tells Google not to fetch, or not to index."""
    if audited.capture.is_denied:
        message = "robots.txt denies this page to Googlebot, so Google never reads it."
        yield Issue("page-denied-to-googlebot", "page", message)

    response = audited.capture.response
    places = [
        ("header", "The X-Robots-Tag header", audited.page.headers),
        ("robots", "The raw HTML", audited.raw.view.head),
    ]
    for subject, place, head in places:
        directive = noindex_in(head, audited.raw.now)
        if not directive:
            continue
        # A fragment has no head, so only a header can keep it from Google, which is as it should be.
        if subject == "header" and response and is_fragment(html_of(response)):
            continue
        yield Issue("noindex", subject, f"{place} says {directive}, so Google does not show the page.")


@page_rule("past-googlebot-limit")
def check_markup_past_limit(audited: AuditedPage) -> Iterator[Issue]:
    """Report markup that comes after the part of the HTML that Googlebot reads."""
    response = audited.capture.response
    if response is None or len(response.body) <= GOOGLEBOT_BYTES:
        return

    truncated = replace(response, body=response.body[:GOOGLEBOT_BYTES])
    document = document_of(truncated, audited.capture.base_url)
    within_limit = read_markup(document.tree)
    for change in diff(within_limit, audited.raw.view):
        if change.kind == "added":
            message = f"{change.subject} lies past the first 2 MB of the HTML."
            yield Issue("past-googlebot-limit", change.subject, message)


@page_rule("script-denied-to-googlebot", "script-beyond-googlebot")
def check_scripts_out_of_reach(audited: AuditedPage) -> Iterator[Issue]:
    """Report changes that need a script or data which Googlebot may not or cannot fetch."""
    for change in audited.page.changes:
        obstacle = obstacle_to(change, audited.capture)
        if obstacle:
            rule = "script-denied-to-googlebot" if obstacle.is_in_robots else "script-beyond-googlebot"
            message = f"{obstacle.words}, so Google misses the change to {change.subject}."
            yield Issue(rule, change.subject, message, source=change.source)


@page_rule("needs-interaction")
def check_markup_needing_interaction(audited: AuditedPage) -> Iterator[Issue]:
    """Report markup that appeared only after --click or --scroll."""
    for change in audited.page.after_interaction:
        if change.kind == "added" and change.syntax != "head":
            message = f"{change.subject} appears only after consent or interaction, which no crawler gives."
            yield Issue("needs-interaction", change.subject, message)
