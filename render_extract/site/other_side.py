"""An audit with a second deployment beside it. Each side is asked for the pages that only the other came across."""

from dataclasses import dataclass, replace
from functools import partial

from render_extract.extract.model.text import path_of, resolve
from render_extract.renderer.targets.files import base_path_of
from render_extract.renderer.targets.parse import Target, url_target

from .comparing import Terms, compare_stores
from .coverage import audited_paths, saw_all_it_found
from .masked_pages import match_masked_paths
from .plan import App, Plan, Scope
from .run import Listener, Run
from .store import Store


@dataclass(frozen=True)
class OtherSide:
    """The side that is compared with: a stored audit, or the `run` that fills its store."""

    store: Store
    run: Run | None
    terms: Terms


def is_one_pair(plan: Plan, other: list[Target]) -> bool:
    """Whether one page is set beside one other, whatever their paths. A bare origin stands for the same path."""
    if not plan.is_one_page or len(other) != 1 or other[0].in_build:
        return False
    return not (plan.named[0].url and other[0].url) or path_of(other[0].url) != "/"


def plan_for(plan: Plan, other: list[Target], base_url: str | None) -> Plan:
    """The other side's plan. Its site is crawled where this side is whole, or no page could be found to be gone."""
    if is_one_pair(plan, other):
        return Plan(other)
    scope = replace(plan.scope, sitemaps=(), onto=None, sample=None)
    if other[0].url:
        base_path = base_path_of(base_url) if plan.pages_of_builds else ""
        if base_path:  # The rest of the host is no part of the build.
            other = [url_target(resolve(other[0].url, f"{base_path}/"))]
            scope = replace(scope, include=tuple(map(partial(_under, base_path), scope.include or ["*"])))
        is_crawled = bool(plan.scope.crawl or plan.pages_of_builds) and not plan.scope.sample
        return Plan(other if is_crawled else [], scope=replace(scope, crawl=is_crawled), home=other[0].name)
    wanted = [target for target in other if not target.in_build or scope.wants_file(target, base_url)]
    app = App.of(other, base_url) if plan.app else None
    return Plan(wanted, scope=Scope(include=scope.include, exclude=scope.exclude), app=app)


def _under(base_path: str, glob: str) -> str:
    """A build's glob may be written with or without its base path."""
    return glob if glob.startswith(base_path) or "://" in glob else f"{base_path}/{glob.removeprefix('/')}"


async def work_on_both(run: Run, store: Store, other: OtherSide, listener: Listener) -> None:
    """Carry out both runs, and compare them. No result is final before that."""
    try:
        await run.find_pages(replace(listener, on_result=lambda _: None))
        if other.run:
            await other.run.find_pages(Listener(listener.on_progress), is_wanted=saw_all_it_found(store))
        match_masked_paths(store, other.store)
        await run.ask_for_missed(audited_paths(other.store))
        if other.run:
            await other.run.ask_for(audited_paths(store))
            await other.run.conclude()
        await run.conclude()
        compare_stores(store, other.store, other.terms)
    finally:
        for text in store.reported_texts():
            listener.on_result(text)
