"""From a Capture to both views, the changes between them, and a verdict where one can be had."""

from dataclasses import replace
from http import HTTPStatus

from render_extract.extract.compare.attribution import attribute
from render_extract.extract.compare.diff import diff
from render_extract.extract.load.walls import challenger
from render_extract.extract.model.capture import Capture, Outcome, Response
from render_extract.extract.model.change import Change
from render_extract.extract.model.limits import LimitError
from render_extract.extract.model.text import path_of
from render_extract.extract.model.tree import Tree
from render_extract.extract.result import PageResult, Verdict
from render_extract.extract.shown.check import check_visible
from render_extract.extract.syntaxes.extras import Extra, read_extras
from render_extract.extract.syntaxes.parse import Document, decode, xhtml_as_html
from render_extract.extract.view import View, read_view


def read_page(capture: Capture, extras: tuple[Extra, ...] = ()) -> PageResult:
    """The result before any rule is applied."""
    response = capture.response
    page = PageResult(
        url=capture.url,
        final_url=response.url if response else capture.url,
        status=response.status if response else None,
        outcome=capture.outcome,
        reason=capture.reason,
        path=capture.path or path_of(capture.url),
        file=capture.file,
        redirects=capture.hops,
        settling=capture.settling,
        script_errors=capture.script_errors,
        failed_requests=capture.failed_requests,
        notes=capture.notes,
    )
    if response is None or capture.outcome in ("failed", "skipped"):
        return page
    try:
        page = _with_views(page, capture, response, extras)
    except LimitError as error:
        return replace(page, outcome="failed", reason=str(error))
    if doubt := _doubt(page, capture, response):
        page = replace(page, outcome=doubt[0], reason=doubt[1])
    if page.outcome == "failed":
        return replace(page, raw=None, rendered=None, changes=[], visible=[])
    if page.outcome == "ok" and page.raw and page.rendered:
        return replace(page, verdict=verdict(page.raw, page.rendered, page.changes))
    return page


def html_of(response: Response) -> str:
    content_type = (
        f"text/html; charset={response.encoding}" if response.encoding else response.headers.get("content-type")
    )
    text = decode(response.body, content_type)[1]
    return xhtml_as_html(text) if "xhtml+xml" in response.headers.get("content-type", "") else text


def verdict(raw: View, rendered: View, changes: list[Change]) -> Verdict:
    if not raw.items:
        return "javascript-only" if rendered.items else "none"
    return "altered" if any(not change.is_tag for change in changes) else "server"


def _with_views(page: PageResult, capture: Capture, response: Response, extras: tuple[Extra, ...]) -> PageResult:
    url = capture.base_url or response.url
    document = Document(html_of(response), url)
    raw = read_view(document.tree)
    if extras:
        raw = replace(raw, extras=read_extras(document.html, url, extras))
    if (snapshot := capture.rendered) is None:
        return replace(page, raw=raw, visible=check_visible(raw, lambda: document.visible))
    tree = Tree(snapshot.elements, url)
    rendered = read_view(tree)
    changes = attribute(diff(raw, rendered), raw, tree, capture.steps, url)
    if capture.settling and not capture.settling.parsed:
        changes = []  # What the parser never reached would look removed.
    later = capture.after_interaction
    return replace(
        page,
        raw=raw,
        rendered=rendered,
        changes=changes,
        after_interaction=diff(rendered, read_view(Tree(later.elements, url))) if later else [],
        visible=check_visible(rendered, lambda: snapshot.visible),
    )


def _doubt(page: PageResult, capture: Capture, response: Response) -> tuple[Outcome, str] | None:
    assert page.raw is not None
    if not page.has_items and (name := challenger(response.headers, response.body, page.raw.head.title)):
        return "inconclusive", f"A bot challenge ({name}) was served in place of the page."
    if not 200 <= response.status < 300:
        return "failed", status_sentence(response.status)
    if page.outcome == "ok" and not page.has_items:
        for request in capture.failed_requests:
            if request.passing and request.kind in ("script", "fetch", "xhr"):
                return (
                    "inconclusive",
                    f"No markup was found, but {request.url} failed ({request.problem}), and may add some.",
                )
    return None


def status_sentence(status: int) -> str:
    phrase = next((f" {each.phrase}" for each in HTTPStatus if each == status), "")
    return f"The server answered {status}{phrase}."
