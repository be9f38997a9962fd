"""Pages of a baseline or an old version that a run did not come across. They are asked for, so none goes in silence."""

from collections.abc import Iterable, Iterator
from urllib.parse import quote

from render_extract.extract.load.links import is_action_url
from render_extract.extract.model.masks import REDACTED, has_mask, without_masks
from render_extract.extract.model.pages import key_of, normal
from render_extract.extract.model.text import path_of
from render_extract.extract.model.urls import origin_of
from render_extract.extract.result import PageResult
from render_extract.rules.baseline import Baseline
from render_extract.store import Store
from render_extract.store.queue import LEFT_OUT

from .plan import Plan


def is_elsewhere(page: PageResult) -> bool:
    """A link to another site, which shares no more than its path with a page of ours."""
    return page.code == "off-site" and page.status is None


def missed_keys(store: Store, baseline: Baseline) -> list[str]:
    """The baseline's pages that have no result, unmasked as far as they can be."""
    if not baseline.pages:
        return []
    come_across = {baseline.key_for(page) for page in store.results if not is_elsewhere(page)}
    return sorted(store.redactor.unmask(baseline.unmasked(key)) for key in baseline.pages.keys() - come_across)


def audited_paths(store: Store) -> Iterator[str]:
    """The path of each page that was audited."""
    return (page.path for page in store.results if page.outcome == "ok")


def saw_all_it_found(store: Store) -> bool:
    """Whether no limit and no sample has left a page out."""
    return store.queue.counts().keys().isdisjoint(("too many", "too deep", "unsampled"))


def missed_urls(store: Store, plan: Plan, paths: Iterable[str]) -> Iterator[str]:
    """The addresses on this run's site of those paths that it has no result for."""
    origin = _origin(store, plan)
    if origin is None:
        return
    come_across = {hash(key_of(page.path)) for page in store.results if not is_elsewhere(page)}
    for path in paths:
        url = normal(origin + quote(path, "%/?&=:@!$'()*+,;")) if REDACTED not in without_masks(path) else None
        if url is None or hash(key_of(path)) in come_across or is_action_url(url):
            continue
        if plan.app is None or plan.app.has_route(url):
            yield url


def _origin(store: Store, plan: Plan) -> str | None:
    """Where the run's pages are. None for files, which cannot be asked for."""
    if plan.app or plan.home:
        return origin_of(plan.app.root if plan.app else plan.home or "")
    pages = (store.results[row] for row in store.queue.ids("done"))
    return next((origin_of(page.final_url) for page in pages if page.outcome == "ok" and not page.file), None)


def is_left_out(store: Store, url: str) -> bool:
    """Whether the run has decided against this page."""
    return store.queue.state_of(url) in LEFT_OUT


def spellings_of(url: str) -> list[str]:
    """A baseline's key has lost any `/` or `.html` at its end, and a server may know the page only with it."""
    bare, mark, query = url.partition("?")
    endings = ("",) if path_of(bare) == "/" else ("", "/", ".html", ".htm", "/index.html")
    return [bare + ending + mark + query for ending in endings]


def gone_from_builds(store: Store, plan: Plan, baseline: Baseline, base_url: str | None) -> list[PageResult]:
    """The baseline's pages that the audited build folders have no file for."""
    if not plan.pages_of_builds:
        return []

    def is_gone(key: str) -> bool:
        entry = baseline.pages[baseline.recorded_as(key)]
        is_of_the_first_release = entry.eligible is None  # Which left the base path out.
        return REDACTED not in key and plan.would_have(key, None if is_of_the_first_release else base_url)

    return [not_in_the_build(key) for key in missed_keys(store, baseline) if is_gone(key)]


def gone_behind_masks(store: Store, baseline: Baseline) -> list[PageResult]:
    """The baseline's pages that a whole site no longer leads to, and that cannot be asked for."""
    reason = "No link leads to it, and its address is hidden for a secret that has changed since."
    paths = filter(has_mask, missed_keys(store, baseline))
    return [PageResult(path, path, path=path).unaudited("skipped", "bad-target", reason) for path in paths]


def not_in_the_build(path: str) -> PageResult:
    """The result for a page that a build should have, and has no file for."""
    return PageResult(path, path, path=path).unaudited("skipped", "bad-target", "The build has no file for it.")
