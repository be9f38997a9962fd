"""Turns a Capture into a PageResult: both views, the changes between them, and a verdict if one can be given."""

from collections.abc import Sequence
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from render_extract.common.encodings import as_utf8, decode
from render_extract.extract.diff.attribution import attribute
from render_extract.extract.diff.views import diff
from render_extract.extract.feed.check import check_feed
from render_extract.extract.feed.entries import FeedEntry
from render_extract.extract.kinds.deciding import chances_of, own_kind
from render_extract.extract.kinds.readings import Readings
from render_extract.extract.load.completeness import why_incomplete
from render_extract.extract.load.walls import find_wall
from render_extract.extract.model.capture import Capture, Response, Snapshot
from render_extract.extract.model.change import Change
from render_extract.extract.model.limits import LimitError
from render_extract.extract.model.text import path_of
from render_extract.extract.model.tree import StateProduct, Tree
from render_extract.extract.records.article_claims import titles_of
from render_extract.extract.records.article_record import article_record
from render_extract.extract.records.page_record import best_records
from render_extract.extract.records.statements import Product
from render_extract.extract.result import PageResult, Verdict
from render_extract.extract.syntaxes.extras import Extra, read_extras
from render_extract.extract.syntaxes.meta import read_headers
from render_extract.extract.syntaxes.parse import Document, xhtml_as_html
from render_extract.extract.syntaxes.platforms import platform_in_headers
from render_extract.extract.templates.layout import layout_of
from render_extract.extract.view import View, read_document, read_view
from render_extract.extract.visible.breadcrumbs import read_trail
from render_extract.extract.visible.check import check_picked_variant, check_visible
from render_extract.extract.visible.loose_properties import read_loose_offer
from render_extract.extract.visible.main_product import main_product
from render_extract.extract.visible.pickers import read_pickers
from render_extract.extract.visible.reading import (
    VisibleContent,
    read_visible,
    with_details,
    with_headline,
    with_hero_images,
    with_whole_article,
)
from render_extract.extract.visible.state import json_state, literal_state, products_in, state_as_json
from render_extract.extract.visible.text import PageText
from render_extract.extract.visible.variants import read_variants

_MAX_SHARE_OF_TEXT_IN_SHELL = 0.25


def read_page(capture: Capture, extras: tuple[Extra, ...] = (), feed: Sequence[FeedEntry] = ()) -> PageResult:
    """Return a page's result before any rule is applied.

    `extras` names the further syntaxes to list, and `feed` has a product feed's entries that link to this page.
    """
    page = _without_views(capture)
    response = capture.response
    if response is None or capture.outcome in ("failed", "skipped"):
        return page

    try:
        document = document_of(response, capture.base_url)
        state = literal_state(document.scripts, only_priced=True)
        page, shown = _with_views(page, capture, document, extras, products_in(state))
    except LimitError as error:
        return page.unaudited("failed", "too-large", str(error))

    assert page.final is not None
    # A saved page's file has a name of any sort.
    url = (page.canonical if capture.file else None) or document.url
    chances = chances_of(page.final, shown, url, document.html)
    shown = replace(shown, kind=own_kind(chances, page.final, shown, document.url))

    page = _with_visible_content(page, shown, feed, capture)
    elements = capture.rendered.elements if capture.rendered else document.tree.elements
    page = _with_readings(page, shown, chances, document, state, read_loose_offer(elements))
    return _with_outcome(page, capture, document, response.status)


def html_of(response: Response) -> str:
    """Return a response's text, decoded as the browser decoded it."""
    text = decode(response.body, _type_to_decode_by(response))
    return xhtml_as_html(text) if _is_xhtml(response) else text


def document_of(response: Response, url: str | None = None) -> Document:
    """Parse a response's HTML. `url` is the page's address, if that is not the response's own."""
    url = url or response.url
    if _is_xhtml(response):
        return Document(html_of(response), url)

    utf8 = as_utf8(response.body, _type_to_decode_by(response))
    return Document(utf8, url)


def _type_to_decode_by(response: Response) -> str:
    if response.encoding:
        return f"text/html; charset={response.encoding}"
    return response.headers.get("content-type", "")


def _is_xhtml(response: Response) -> bool:
    return "xhtml+xml" in response.headers.get("content-type", "")


def verdict(raw: View, rendered: View, changes: list[Change]) -> Verdict:
    """Return where a page's items come from. Changes to meta and head tags do not count."""
    if not raw.items:
        return "javascript-only" if rendered.items else "none"
    if any(not change.is_tag for change in changes):
        return "altered"
    return "server"


def status_sentence(status: int) -> str:
    """Return a sentence such as `The server answered 404 Not Found.`"""
    try:
        phrase = HTTPStatus(status).phrase
    except ValueError:
        return f"The server answered {status}."
    return f"The server answered {status} {phrase}."


def _without_views(capture: Capture) -> PageResult:
    """Return a result with only what the capture says about the load itself."""
    response = capture.response
    return PageResult(
        url=capture.url,
        final_url=response.url if response else capture.url,
        status=response.status if response else None,
        outcome=capture.outcome,
        reason=capture.reason,
        code=capture.code,
        path=capture.path or path_of(capture.url),
        route=capture.route,
        file=capture.file,
        redirects=capture.hops,
        settling=capture.settling,
        script_errors=capture.script_errors,
        failed_requests=capture.failed_requests,
        notes=capture.notes,
        visitor=capture.visitor,
        override=capture.override,
        override_doubt=capture.override_doubt,
        not_clicked=capture.not_clicked,
        blocked_crawlers=capture.blocked_crawlers,
        robots_unread=capture.robots_unread,
        headers=read_headers(response.headers, response.url) if response else None,
        platform=platform_in_headers(response.headers) if response else None,
    )


def _with_views(
    page: PageResult,
    capture: Capture,
    document: Document,
    extras: tuple[Extra, ...],
    script_products: list[StateProduct],
) -> tuple[PageResult, VisibleContent]:
    """Add the raw view, the rendered view and their changes. Return the page, and what it shows to a person."""
    raw = read_document(document, extras)
    platform = page.platform or document.platform
    page = replace(page, raw=raw, language=document.language, is_static=document.is_static, platform=platform)
    snapshot = capture.rendered
    if snapshot is None:
        return page, read_visible(document.text, raw.head, script_products, raw.base)

    url = document.url
    tree = Tree(snapshot.elements, url)
    rendered = read_view(tree, document.writers)
    if extras and snapshot.html is not None:
        rendered_extras = read_extras(snapshot.html, url, extras, lambda: state_as_json(json_state(snapshot.state)))
        rendered = replace(rendered, extras=rendered_extras)

    changes = attribute(diff(raw, rendered), raw, tree, capture.steps, url)
    if capture.settling and not capture.settling.parsed:
        changes = []  # What the parser never reached would look removed.
    page = replace(page, rendered=rendered, changes=changes)

    products = snapshot.products + script_products
    shown = read_visible(PageText.of(snapshot.visible), rendered.head, products, rendered.base)
    page = _with_interaction(page, capture.after_interaction, shown, url)
    return page, shown


def _with_interaction(page: PageResult, later: Snapshot | None, shown: VisibleContent, url: str) -> PageResult:
    """Add what changed between the rendered view and `later`, the snapshot after interacting with the page."""
    if later is None or page.rendered is None:
        return page

    view = read_view(Tree(later.elements, url))
    shown_later = read_visible(PageText.of(later.visible), view.head, later.products, view.base)
    checks = check_picked_variant(page.rendered.products + view.products, shown, shown_later)
    return replace(page, after_interaction=diff(page.rendered, view), picked_variant=checks)


def _with_visible_content(
    page: PageResult, shown: VisibleContent, feed: Sequence[FeedEntry], capture: Capture
) -> PageResult:
    """Add the checks of the markup and the feed against what it shows."""
    view = page.final
    assert view is not None and page.raw is not None
    if feed:
        was_rendered = page.rendered is not None
        page = replace(page, feed=check_feed(feed, page.raw, shown, capture.time, was_rendered))

    return replace(page, visible=check_visible(view, shown))


def _with_readings(
    page: PageResult,
    shown: VisibleContent,
    chances: dict[str, float],
    document: Document,
    state: list[tuple[str, Any]],
    loose_offer: Product,
) -> PageResult:
    """Read the page as a product's and as an article's, and give it the kind that it seems to be."""
    view = page.final
    assert view is not None
    kind = shown.kind

    shown = with_details(shown, view.base)
    shown = with_headline(shown, titles_of(view, document.url))
    shown = with_whole_article(shown)
    shown = with_hero_images(shown, view.base)
    product = main_product(view, shown, loose_offer, page.visible, document.html, page.language)
    may_be_product = kind == "product" or product.price is not None
    has_offer = view.main_product is not None and bool(view.main_product.offers)
    article = article_record(view, shown, document, page.language)
    readings = Readings(
        chances=chances,
        own_kind=kind,
        kind=kind,
        layout=_layout(document.text, shown.page),
        shows_prices=sum(1 for price in shown.prices if price.amount.unit) > 1,
        product=product,
        shown=shown.product,
        variants=read_variants(product, document.html, state, document.url) if may_be_product else [],
        pickers=read_pickers(document.html, shown.page) if has_offer else [],
        article=shown.article,
        recipe=shown.recipe,
        business=shown.business,
        records=best_records(view, shown, article, document.url),
        trail=[] if view.breadcrumbs else read_trail(shown.page, view.base),
    )
    return replace(page, readings=readings).as_kind(kind)


def _layout(raw: PageText, final: PageText) -> str:
    """Return the layout of the raw HTML, which pages that were not rendered have too, unless it is an app's shell."""
    is_shell = len(raw.text) < _MAX_SHARE_OF_TEXT_IN_SHELL * len(final.text)
    return layout_of(final if is_shell else raw)


def _with_outcome(page: PageResult, capture: Capture, document: Document, status: int) -> PageResult:
    """Mark the page as unaudited if it is a wall, an error or an incomplete load. Otherwise add its verdict."""
    assert page.raw is not None
    wall = find_wall(capture, document, page.raw.head.title, page.has_items)
    if wall:
        return page.unaudited("inconclusive", wall.code, wall.reason)
    if not 200 <= status < 300:
        return page.unaudited("failed", "http-status", status_sentence(status))
    if page.code == "off-site" and not page.has_items:
        # This is a redirect stub, with no markup to lose.
        return page.unaudited("skipped", "off-site", page.reason or "")
    if page.outcome != "ok":
        return page

    reason = why_incomplete(page)
    if reason:
        return page.unaudited("inconclusive", "incomplete-load", reason)
    if page.rendered is None:
        return page
    return replace(page, verdict=verdict(page.raw, page.rendered, page.changes))
