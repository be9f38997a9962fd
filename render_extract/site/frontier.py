"""Which found pages are audited. They are let in level by level, in a fixed order, so a resumed run picks the same."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from render_extract.extract.model.text import path_of
from render_extract.extract.model.urls import origin_of
from render_extract.extract.result import PageResult
from render_extract.patterns import matches, pattern_of
from render_extract.renderer.capturer import Capturer
from render_extract.renderer.net.agents import TOKEN

from .addresses import is_file, normal, site_of
from .pace import Pacer
from .store import Row, State, Store

DEFAULT_MAX_PAGES = 10_000
DEFAULT_DEPTH = 100


@dataclass(frozen=True)
class Scope:
    crawl: bool = False
    sitemaps: tuple[str, ...] = ()
    onto: str | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    depth: int = DEFAULT_DEPTH
    max_pages: int | None = None
    sample: int | None = None

    def wants(self, path: str, url: str) -> bool:
        included, excluded = (any(matches(glob, path, url) for glob in globs) for globs in (self.include, self.exclude))
        return (included or not self.include) and not excluded


class Frontier:
    def __init__(
        self, store: Store, scope: Scope, capturer: Capturer, pacer: Pacer, finish: Callable[[Row, PageResult], None]
    ) -> None:
        self._store, self._scope, self._capturer, self._pacer, self._finish = store, scope, capturer, pacer, finish
        self._patterns = Counter(store.admitted())
        self._admitted = self._patterns.total() + store.fact("named")
        self._limit = scope.max_pages or (DEFAULT_MAX_PAGES if scope.crawl else None)

    async def read_sitemaps(self) -> None:
        """Once, after the named pages have shown which site they land on."""
        if self._store.fact("sitemaps_read") or not (self._scope.crawl or self._scope.sitemaps):
            return
        from .sitemaps import read_sitemaps

        landings = [page.final_url for page in self._store.pages() if page.status and not page.file]
        origins = list(dict.fromkeys(filter(None, map(origin_of, landings))))
        starts, guesses = list(self._scope.sitemaps), []
        for origin in origins if self._scope.crawl and not starts else ():
            named = [url for url in (await self._capturer.robots.of(origin)).rules.sitemaps if origin_of(url)]
            guesses += [] if named else [f"{origin}/sitemap.xml"]
            starts += [self._scope.onto + path_of(url) if self._scope.onto == origin else url for url in named]
        problems, sites = [], set(map(site_of, origins))
        http = self._capturer.http
        with self._store:
            async for sitemap in read_sitemaps(
                starts + guesses, lambda url: self._pacer.visit(url, lambda: http.get(url)), self._scope.onto
            ):
                pages = list(filter(None, map(normal, sitemap.pages)))
                self._store.add_found(pages, "sitemap", 0)
                sites.update(() if origins else map(site_of, pages))
                if sitemap.problem and (sitemap.pages or sitemap.url not in guesses):
                    problems.append(f"The sitemap {sitemap.url} could not be read in full. {sitemap.problem}")
                elif len(pages) < len(sitemap.pages):
                    problems.append(
                        f"The sitemap {sitemap.url} has {len(sitemap.pages) - len(pages)} entries that are no URLs."
                    )
            self._store.set_fact("problems", problems[:20])
            self._store.set_fact("sites", sorted(sites | set(self._store.fact("listed_sites"))))
            self._store.set_fact("sitemaps_read", True)

    async def admit(self) -> None:
        sites = set(self._store.fact("sites") or ())
        with self._store:
            for row in map(self._store.row, self._store.ids("found", shuffled=bool(self._scope.sample))):
                pattern = pattern_of(path_of(row.url))
                if state := self._unwanted(row):
                    self._store.set_state(row, state)
                elif page := await self._refused(row, sites):
                    self._finish(row, page)
                elif state := self._surplus(row, pattern):
                    self._store.set_state(row, state)
                else:
                    self._patterns[pattern] += 1
                    self._admitted += 1
                    self._store.set_state(row, "queued", pattern)

    def _unwanted(self, row: Row) -> State | None:
        if not self._scope.wants(path_of(row.url), row.url):
            return "excluded"
        return "alias" if row.origin != "listed" and self._store.was_landed_on(row.url) else None

    def _surplus(self, row: Row, pattern: str) -> State | None:
        if self._scope.sample and self._patterns[pattern] >= self._scope.sample:
            return "unsampled"
        if row.depth > self._scope.depth:
            return "too deep"
        return "too many" if self._limit and self._admitted >= self._limit else None

    async def _refused(self, row: Row, sites: set[str]) -> PageResult | None:
        """The user's own list is taken as it is."""
        if row.origin == "listed":
            return None
        if self._scope.crawl and site_of(row.url) not in sites:
            return skipped(row.url, "It is on another site.")
        if is_file(row.url):
            return skipped(row.url, "It is not an HTML page.")
        robots = await self._capturer.robots.of(row.url)
        if robots.problem:
            reason = f"Its robots.txt could not be read, which forbids all pages. {robots.problem}"
            if not self._store.fact("problems"):
                self._store.set_fact("problems", [f"{origin_of(row.url)}: {reason}"])
            return skipped(row.url, reason)
        return None if robots.rules.can_fetch(row.url, TOKEN) else skipped(row.url, "robots.txt disallows it.")


def skipped(url: str, reason: str, loaded: PageResult | None = None) -> PageResult:
    final_url, status = (loaded.final_url, loaded.status) if loaded else (url, None)
    return PageResult(url, final_url, status, "skipped", reason, path=path_of(url))
