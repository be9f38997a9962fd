"""The baseline's pages that a run covers and did not come across. They are asked for, so none goes in silence."""

from urllib.parse import quote

from render_extract.extract.load.links import address_acts
from render_extract.extract.model.pages import normal
from render_extract.extract.model.text import path_of
from render_extract.extract.model.urls import origin_of
from render_extract.extract.result import PageResult
from render_extract.renderer.redact import REDACTED
from render_extract.rules.baseline import Baseline, key_of

from .plan import Plan
from .store import Store

GONE_STATUSES = (404, 410)
_LEFT_OUT = ("excluded", "unsampled", "too deep", "too many", "left")


def is_elsewhere(page: PageResult) -> bool:
    """A link to another site, which shares no more than its path with a page of ours."""
    return page.code == "off-site" and page.status is None


def missed_keys(store: Store, baseline: Baseline) -> list[str]:
    """The baseline's pages that have no result."""
    if not baseline.pages:
        return []
    come_across = {key_of(page.path) for page in store.pages() if not is_elsewhere(page)}
    return sorted(baseline.pages.keys() - come_across)


def urls_to_ask_for(store: Store, plan: Plan, baseline: Baseline) -> list[str]:
    """Where a whole site was gone through, the addresses of the pages that it no longer leads to."""
    scope = plan.scope
    is_cut_off = not store.counts().keys().isdisjoint(("too many", "too deep"))
    if not baseline.pages or not (scope.crawl or scope.sitemaps) or scope.sample or is_cut_off:
        return []
    origin = next((origin_of(page.final_url) for page in store.pages() if page.outcome == "ok" and not page.file), None)
    if origin is None:
        return []
    keys = (key for key in missed_keys(store, baseline) if REDACTED not in key)
    urls = filter(None, (normal(origin + quote(key, "/?&=:@!$'()*+,;")) for key in keys))
    return [url for url in urls if not address_acts(url) and store.state_of(url) not in _LEFT_OUT]


def spellings_of(url: str) -> list[str]:
    """A baseline's key has lost any `/` or `.html` at its end, and a server may know the page only with it."""
    bare, mark, query = url.partition("?")
    endings = ("",) if path_of(bare) == "/" else ("", "/", ".html", ".htm", "/index.html")
    return [bare + ending + mark + query for ending in endings]


def gone_from_builds(store: Store, plan: Plan, baseline: Baseline) -> list[PageResult]:
    """The baseline's pages that the audited build folders have no file for."""
    if not plan.pages_of_builds or plan.finds_pages:
        return []
    keys = (key for key in missed_keys(store, baseline) if "?" not in key and REDACTED not in key)
    pages = (PageResult(key, key, path=key) for key in keys if plan.scope.wants(key, key))
    return [page.unaudited("skipped", "bad-target", "The build has no file for it.") for page in pages]
