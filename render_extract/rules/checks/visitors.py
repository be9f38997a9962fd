"""Rules on what other visitors get."""

from collections.abc import Iterator

from render_extract.rules.catalog import Issue
from render_extract.rules.scopes import AuditedPage, page_rule
from render_extract.rules.wording import listing, what_differs


@page_rule("differs-by-visitor", "visitor-turned-away")
def other_visitors(audited: AuditedPage) -> Iterator[Issue]:
    """Each visitor that gets other markup than the main one, or no page."""
    for visitor in audited.page.visitors:
        if visitor.outcome in ("failed", "inconclusive"):
            yield Issue("visitor-turned-away", visitor.name, f"{visitor.name} was not compared. {visitor.reason}")
        elif visitor.differences:
            details = listing(list(dict.fromkeys(map(what_differs, visitor.differences))), most=4)
            is_only_more = all(each.kind == "added" for each in visitor.differences)  # As from a prerenderer.
            message = f"{visitor.name} gets other markup than the main visitor: {details}."
            yield Issue("differs-by-visitor", visitor.name, message, severity="note" if is_only_more else None)
