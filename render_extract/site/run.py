"""Work through a store's queue until no page is left."""

import asyncio
import hashlib
from collections.abc import Callable
from dataclasses import replace

from render_extract.errors import UsageError
from render_extract.extract.model.exact_json import dumps
from render_extract.extract.result import REDIRECTS_TO_ANOTHER, PageResult
from render_extract.renderer.capturer import Capturer
from render_extract.renderer.net.faults import NOT_HTML, is_passing_status, network_fault
from render_extract.renderer.targets.parse import Target, url_target
from render_extract.rules.baseline import key_of
from render_extract.rules.judge import site_finding

from .addresses import normal, site_of
from .auditor import Auditor
from .frontier import Frontier, Scope, skipped
from .store import Row, Store

_LOOPS = tuple(str(network_fault(error)) for error in ("TOO_MANY_REDIRECTS", "UNSAFE_REDIRECT"))


class Run:
    """`on_done` hears of each page, and `on_result` gets its JSON once that is final.

    `capacity` gives how many pages may be under way.
    """

    def __init__(self, store: Store, named: list[Target], scope: Scope, auditor: Auditor) -> None:
        self.on_done: Callable[[], None] = lambda: None
        self.on_result: Callable[[str], None] = lambda _: None
        self._held: list[Row] = []
        self.waiting = 0
        self.capacity: Callable[[], int] = lambda: auditor.options.concurrency
        self._store, self._named, self._scope, self._auditor = store, named, scope, auditor

    def begin(self, listed: list[str]) -> bool:
        """Fill a new store, or make sure that an old one is this same audit's. True where it resumes."""
        names = [target.name for target in self._named]
        # How hard the machine is worked may change between tries. What is asked may not.
        options = replace(self._auditor.options, concurrency=1, timeout=0, browser=None, sandbox=True)
        asked = dumps([names, listed, self._scope, options, self._auditor.policy, self._auditor.gate])
        fingerprint = hashlib.sha256(asked.encode()).hexdigest()
        store = self._store
        if store.fact("finished"):
            raise UsageError(
                f"{store.path} holds a finished audit. Read it with `render-extract report`, or name a new file."
            )
        if store.fact("fingerprint") not in (None, fingerprint):
            raise UsageError(
                f"{store.path} holds an audit of other targets or settings. Repeat that command, or name a new file."
            )
        if store.fact("fingerprint"):
            return True
        with store:
            store.add_named(names)
            store.add_listed(listed)
            store.set_fact("named", len(names))
            store.set_fact("listed_sites", sorted(set(map(site_of, listed))) if self._scope.crawl else [])
            is_build = sum(target.in_build for target in self._named) > 1
            store.set_fact("is_site", bool(is_build or listed or self._scope.crawl or self._scope.sitemaps))
            store.set_fact("fail_on", self._auditor.policy.fail_on if self._auditor.gate else None)
            store.set_fact("fingerprint", fingerprint)
        return False

    async def work(self, capturer: Capturer) -> None:
        frontier = Frontier(self._store, self._scope, capturer, self._auditor.pacer, self._finish)
        try:
            await self._drain()
            await frontier.read_sitemaps()
            while self._store.ids("found"):
                await frontier.admit()
                await self._drain()
            with self._store:
                for row in self._store.doubles():
                    page = self._store.result(row)
                    self._store.finish(row, self._unless_in_baseline(skipped(row.url, REDIRECTS_TO_ANOTHER, page)))
                self._judge_site()
                self._store.set_fact("baseline_pages_missed", self._baseline_pages_missed())
                self._store.set_fact("worked_through", True)
        finally:
            for row in self._held:
                self.on_result(self._store.text(row.id))

    def fail_the_rest(self, reason: str) -> None:
        """For a run that cannot go on and will not be resumed."""
        with self._store:
            for row in map(self._store.row, self._store.ids("queued")):
                self._finish(row, PageResult(row.url, row.url, outcome="failed", reason=reason))
            self._store.set_fact("worked_through", True)

    async def _drain(self) -> None:
        rows = self._store.ids("queued")
        self.waiting = len(rows)
        running: set[asyncio.Task[None]] = set()

        async def wait_until_fewer(than: Callable[[], int]) -> None:
            while len(running) >= than():
                for task in (await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED))[0]:
                    running.remove(task)
                    task.result()

        try:
            for row in map(self._store.row, rows):
                await wait_until_fewer(self.capacity)
                running.add(asyncio.create_task(self._audit(row)))
            await wait_until_fewer(lambda: 1)
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    async def _audit(self, row: Row) -> None:
        page, links = await self._auditor.audit(
            self._named[row.id - 1] if row.origin == "named" else url_target(row.url)
        )
        if reason := self._reason_to_skip(row, page):
            page, links = skipped(row.url, reason, page), []
        self.waiting -= 1
        with self._store:
            self._store.add_found(dict.fromkeys(filter(None, map(normal, links))), "link", row.depth + 1)
            self._finish(row, page)

    def _finish(self, row: Row, page: PageResult) -> None:
        text = self._store.finish(row, self._unless_in_baseline(page))
        self._store.commit()
        self.on_done()
        may_be_double = row.origin in ("sitemap", "link") and page.redirects
        may_carry_site_finding = self._auditor.gate and not self._auditor.saw_items
        if page.outcome == "ok" and (may_be_double or may_carry_site_finding):
            self._held.append(row)
        else:
            self.on_result(text)

    def _unless_in_baseline(self, page: PageResult) -> PageResult:
        """A page that had markup cannot be passed over in silence."""
        if page.outcome == "skipped" and self._auditor.gate and self._auditor.policy.baseline.knows_markup_of(page):
            return replace(page, outcome="failed", reason=f"{page.reason} The baseline has markup for it.")
        return page

    def _baseline_pages_missed(self) -> int:
        missed = set(self._auditor.policy.baseline.pages)
        return len(missed.difference(map(key_of, self._store.pages()))) if missed else 0

    def _reason_to_skip(self, row: Row, page: PageResult) -> str | None:
        """A link promises less than a sitemap does. A server's error is never passed over."""
        if row.origin in ("named", "listed"):
            return None
        if self._scope.crawl and site_of(page.final_url) not in self._store.fact("sites"):
            return "It redirects to another site."
        if page.outcome != "failed":
            return None
        is_dead = page.reason in _LOOPS or (
            page.status is not None and page.status >= 400 and not is_passing_status(page.status)
        )
        return page.reason if (page.reason or "").startswith(NOT_HTML) or (is_dead and row.origin == "link") else None

    def _judge_site(self) -> None:
        if self._auditor.saw_items or not self._auditor.gate:
            return
        policy, audited, carrier = self._auditor.policy, 0, None
        for row in map(self._store.row, self._store.ids("done")):
            page = self._store.result(row)
            if page.has_items or any(finding.subject == "site" for finding in page.findings):
                return
            audited += page.outcome == "ok"
            if page.outcome == "ok" and carrier is None and not policy.baseline.knows_as_empty(page):
                carrier = row, page
        if carrier and (finding := site_finding(carrier[1], audited, policy)):
            self._store.finish(carrier[0], replace(carrier[1], findings=[finding, *carrier[1].findings]))
