"""Rules on the tags that link previews are made from."""

import re
from collections.abc import Iterator

from render_extract.rules.catalog import Issue
from render_extract.rules.scopes import Reading, view_rule
from render_extract.rules.wording import listing, quoted

_CARDS = ("summary", "summary_large_image", "app", "player")
_ABSOLUTE = re.compile(r"(?i)https?://")


@view_rule("open-graph")
def open_graph(reading: Reading) -> Iterator[Issue]:
    """Open Graph tags that are missing, or whose addresses are relative."""
    view = reading.view
    if not any(key.startswith("og:") for key in view.meta):
        return
    # A page with no og:type counts as a website.
    missing = [key for key in ("og:title", "og:image", "og:url") if key not in view.meta | view.media]
    if missing:
        yield Issue("open-graph", "og", f"The Open Graph tags lack {listing(missing)}.")
    for key in ("og:image", "og:url"):
        for url in view.meta.get(key, [])[:1]:
            if not _ABSOLUTE.match(url):
                yield Issue("open-graph", key, f"{key} {quoted(url)} is not a full http or https address.")


@view_rule("x-card")
def x_card(reading: Reading) -> Iterator[Issue]:
    """An X card that cannot be shown."""
    view = reading.view
    if "twitter:card" not in view.meta:
        return
    card = view.meta["twitter:card"][-1]
    if card.lower() not in _CARDS:
        yield Issue("x-card", "twitter:card", f"twitter:card {quoted(card)} is not {listing(list(_CARDS), 'or')}.")
    elif card != "app" and view.meta.keys().isdisjoint(("twitter:title", "og:title")):
        yield Issue("x-card", "twitter:title", "The card has neither twitter:title nor og:title.")
    elif card == "player" and not view.meta.get("twitter:player", [""])[0].startswith("https://"):
        yield Issue("x-card", "twitter:player", "A player card needs an https address in twitter:player.")
    for url in view.meta.get("twitter:image", [])[:1]:
        if url.lower().partition("?")[0].endswith(".svg"):
            yield Issue("x-card", "twitter:image", "twitter:image is an SVG, which X does not show.")
