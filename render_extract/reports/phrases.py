"""The words that the formats share."""

from urllib.parse import urlsplit

from render_extract.extract.model.change import Change, Source
from render_extract.extract.model.text import shorten
from render_extract.extract.result import PageResult
from render_extract.rules.wording import brief

VERDICTS = {
    "none": "This page has no structured data, before or after JavaScript.",
    "server": "The server sends this page's structured data, and JavaScript leaves it alone.",
    "javascript-only": "This page's structured data exists only after JavaScript has run.",
    "altered": "JavaScript changes this page's structured data.",
}
VERDICT_LABELS = {
    "server": "sent by the server",
    "altered": "changed by JavaScript",
    "javascript-only": "only after JavaScript",
    "none": "no structured data",
    "not rendered": "raw HTML only",
    "inconclusive": "inconclusive",
    "failed": "failed",
    "skipped": "skipped",
}
READERS = {
    "google_search": "Google Search",
    "merchant_center": "Merchant Center",
    "plain_crawlers": "No-JS crawlers",
    "link_previews": "Link previews",
}
SIGNS = {"added": "+", "removed": "-", "changed": "~", "duplicated": "="}
INLINE = "the page's inline script"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def standing(page: PageResult) -> str:
    """A key of VERDICT_LABELS."""
    return page.verdict or ("not rendered" if page.outcome == "ok" else page.outcome)


def verdict_sentence(page: PageResult) -> str:
    if page.verdict == "none" and page.final and any(block.status == "unreadable" for block in page.final.blocks):
        return "This page has JSON-LD that cannot be read, and no other structured data."
    if page.verdict:
        return VERDICTS[page.verdict]
    if page.outcome == "ok" and page.raw:
        return f"The raw HTML has {count(len(page.raw.items), 'structured data item')}. JavaScript was not run."
    return f"{page.outcome.capitalize()}: {page.reason}"


def script_name(source: Source | None, page: PageResult) -> str | None:
    """The same for one script on every page of a site."""
    if source is None:
        return None
    return source.name or (INLINE if source.url == page.final_url.partition("#")[0] else source.url.partition("?")[0])


def author(source: Source | None, page: PageResult) -> str:
    if source is None:
        return "script unknown"
    is_page = source.url == page.final_url.partition("#")[0]
    # In minified code a line alone locates nothing.
    position = f"{source.line}:{source.column}" if (source.column or 0) > 200 else source.line
    place = "inline script" if is_page else _file_name(source.url)
    place += (f", line {position}" if is_page else f":{position}") if position else ""
    callers = [_file_name(url) for url in source.called_by[:1] if url != page.final_url]
    return f"{source.name or ', called by '.join([place, *callers])} at {source.at_ms / 1000:.1f} s"


def _file_name(url: str) -> str:
    parts = urlsplit(url)
    return shorten(parts.path.rpartition("/")[2] or parts.netloc, 40)


def change_subject(change: Change) -> str:
    if change.is_tag:
        return " ".join(filter(None, (change.path, change.member)))
    return (change.type or "Item") + (f' "{shorten(change.item, 40)}"' if change.item else "")


def change_detail(change: Change, page: PageResult) -> str:
    if change.path is None:
        if change.type == "BreadcrumbList" and change.kind == "added" and page.rendered and page.rendered.breadcrumbs:
            return shorten(" › ".join(crumb.name or "…" for crumb in page.rendered.breadcrumbs), 60)
        return {"added": "added", "removed": "a copy removed" if change.spare else "removed"}.get(
            change.kind, "one more copy"
        )
    path = "" if change.is_tag else change.path + (f" [{shorten(change.member, 30)}]" if change.member else "") + "  "
    if change.kind == "changed":
        before, after = _from_difference(change.raw, change.rendered)
        return f"{path}{before} → {after}"
    return path + brief(change.raw if change.kind == "removed" else change.rendered, 60)


def _from_difference(raw: object, rendered: object) -> tuple[str, str]:
    """Long texts are shown from near where they part."""
    if isinstance(raw, str) and isinstance(rendered, str) and max(len(raw), len(rendered)) > 50:
        same = next(
            (index for index, (a, b) in enumerate(zip(raw, rendered, strict=False)) if a != b),
            min(len(raw), len(rendered)),
        )
        if same > 35:
            raw, rendered = f"…{raw[same - 15 :]}", f"…{rendered[same - 15 :]}"
    return brief(raw, 50) or '""', brief(rendered, 50) or '""'
