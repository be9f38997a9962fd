"""Works through a store's queue until no page is left."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import get_args

from render_extract.crawl.finish import finish
from render_extract.crawl.frontier import Frontier
from render_extract.crawl.in_app import follow_app_links
from render_extract.crawl.missed_pages import is_left_out, missed_keys, missed_urls, other_spellings_of, path_of_key
from render_extract.crawl.outcomes import as_discovered, is_other_file, marks_of, with_final_outcome
from render_extract.crawl.plan import Plan
from render_extract.crawl.sampling import Sampler
from render_extract.crawl.traps import content_without_dates, find_growth, is_calendar_page
from render_extract.extract.model.capture import Capture
from render_extract.extract.page import document_of
from render_extract.extract.result import PageResult
from render_extract.extract.urls.identity import hash_route, normalise_url, path_key
from render_extract.extract.urls.links import Links
from render_extract.extract.urls.origins import site_of
from render_extract.renderer.archives.exchange import Refusal
from render_extract.renderer.targets.parse import Target, url_target
from render_extract.rules.google.indexing import GONE_STATUSES
from render_extract.secrets.detect import secrets_in_content
from render_extract.secrets.masks import BLANK_MASK, MASK, has_mask, without_masks
from render_extract.session.core import AsyncSession, Audit
from render_extract.session.tasks import as_done, iterate
from render_extract.store import Store
from render_extract.store.queue import Mark, QueueRow


@dataclass(frozen=True)
class Listener:
    """The callbacks through which a run reports as it goes.

    Attributes:
        on_progress: Called with the number of pages done and the number known.
        on_result: Called with each page's JSON once that is final. For a page that depends on others, that is at the
            end of the run.
        on_capture: Called with each Capture, redacted, in another thread.
    """

    on_progress: Callable[[int, int], object] | None = None
    on_result: Callable[[str], object] | None = None
    on_capture: Callable[[Capture], object] | None = None


class Run:
    """Carries out a plan with a session, in a store that `begin_or_resume` has prepared."""

    def __init__(self, store: Store, plan: Plan, session: AsyncSession, listener: Listener) -> None:
        self.store = store
        self.plan = plan
        self.session = session
        self.listener = listener
        self.archive = session.open_archive(plan.archives) if plan.archives else None

        self._queue = store.queue
        self._frontier = Frontier(store, plan, session, skip=self._finish_page, archive=self.archive)
        self._done_count = self._queue.counts().get("done", 0)
        self._waiting_count = 0
        self._is_reading_archive = False
        self._sampler = Sampler(store, plan.render_sample, session.policy.baseline) if plan.render_sample else None
        # The ids of the rows whose results may yet be revised, as an ordered set. The listener gets those at the end.
        self._provisional = dict.fromkeys(self._stored_provisional_ids())

    def _stored_provisional_ids(self) -> list[int]:
        """Return the ids of the pages that a resumed run has done already, and whose results may yet be revised."""
        row_ids = []
        for mark in get_args(Mark):
            row_ids += [row.id for row in self._queue.marked(mark)]
        if self._sampler:
            row_ids += [row.id for row in self._queue.rows("done") if not self._sampler.is_chosen(row)]
        return row_ids

    # The steps of a run

    async def work(self) -> None:
        """Do the whole run, and give the listener every result."""
        self.emit_results(row_id for row_id in self._queue.ids("done") if row_id not in self._provisional)
        try:
            await self.find_pages()
            await self.conclude()
        finally:
            self.emit_results(self._provisional)

    async def find_pages(self, discover: bool = True) -> None:
        """Audit the named pages, then those that they lead to, then those that only the baseline knows.

        If `discover` is false, audit only the pages that are queued already, or are in an archive.
        """
        await self._audit_queued()
        await self._audit_all(self._archived_rows())
        if not discover:
            await self._render_samples(discover=False)
            return

        await self._frontier.read_sitemaps()
        await self._audit_found()
        await self._render_samples()
        await self._audit_missed_baseline_pages()

    async def conclude(self) -> None:
        """Do the checks that need all pages to be in, and judge the run."""
        if self.session.options.in_app:
            await follow_app_links(self.store, self.plan, self.session, self._target_of)
        await finish(self.store, self.plan, self.session, self.archive)

    def emit_results(self, rows: Iterable[int]) -> None:
        """Give the listener the results in these rows."""
        if self.listener.on_result:
            for row_id in rows:
                self.listener.on_result(self.store.reported_text(row_id))

    async def audit_missed_paths(self, paths: Iterable[str], site: str | None = None) -> None:
        """If the run went through a whole site, audit the pages at these paths that the site did not lead to."""
        store = self.store
        if not (paths and self.plan.goes_through_a_site and store.coverage().saw_all_it_found):
            return

        with store:
            urls = missed_urls(store, self.plan, paths, site)
            wanted_urls = [url for url in urls if not is_left_out(store, url)]
            self._queue.add_unmerged(wanted_urls, "baseline")
        await self._audit_found()
        await self._render_samples()

    async def audit_paths(self, paths: Iterable[str]) -> None:
        """Audit the pages at these paths too, whatever the limits, if the plan has a site or an app to ask."""
        if not (self.plan.home or self.plan.app):
            return

        with self.store:
            urls = list(missed_urls(self.store, self.plan, paths))
            self._queue.add_queued(urls)
        await self._audit_queued()
        await self._render_samples(discover=False)

    async def render_where_scripts_changed(self, old_pages: Iterable[PageResult]) -> None:
        """With --render-sample, also render each page whose markup scripts changed in the old version."""
        # What a script did there may have been lost on any page, in or out of the sample.
        if self._sampler:
            self._sampler.force_rendering({path_key(page.path) for page in old_pages if page.changes})
            await self._render_samples(discover=False)

    def fail_queued_pages(self, reason: str) -> None:
        """End a run that cannot go on, by giving each queued page a failed result."""
        with self.store:
            for row in self._queue.rows("queued"):
                self._finish_page(row, PageResult(row.url, row.url).unaudited("failed", "crash", reason))
            self.store.state.worked_through = True

    # Working through the queue

    async def _audit_missed_baseline_pages(self) -> None:
        baseline = self.session.policy.baseline
        if not baseline.pages:
            return

        baseline = baseline.separating_sites(page.name for page in self.store.covered_pages if page.outcome == "ok")
        paths = [path_of_key(key) for key in missed_keys(self.store, baseline)]
        await self.audit_missed_paths(paths, baseline.site)

    async def _audit_found(self) -> None:
        """Admit and audit the found pages level by level, until they lead to no more."""
        while await self._frontier.admit_next_level():
            await self._audit_queued()

    async def _render_samples(self, discover: bool = True) -> None:
        """Render the pages that the sampler chooses, until it chooses no more."""
        if self._sampler is None:
            return

        # What is rendered may lead to more pages, and those to more samples.
        while requeued_count := self._sampler.queue_next_pages():
            self._done_count -= requeued_count
            await self._audit_queued()
            if discover:
                await self._audit_found()

    async def _audit_queued(self) -> None:
        row_ids = self._queue.ids("queued")
        self._set_waiting_count(len(row_ids))
        rows = (self._queue.row(row_id) for row_id in row_ids)
        await self._audit_all(iterate(rows))

    async def _archived_rows(self) -> AsyncIterator[QueueRow]:
        """Yield the archive's pages as they are read and queued."""
        self._is_reading_archive = True
        async for row in self._frontier.read_archive():
            self._set_waiting_count(self._waiting_count + 1)
            yield row
        self._is_reading_archive = False

    async def _audit_all(self, rows: AsyncIterator[QueueRow]) -> None:
        """Audit these pages, as many at a time as the session allows."""
        jobs = (self._audit_page(row) async for row in rows)
        async with aclosing(as_done(jobs, lambda: self.session.max_in_progress)) as finished:
            async for _ in finished:
                pass

    def _set_waiting_count(self, pages: int) -> None:
        self._waiting_count = pages
        # How many pages an archive has is not known until it has been read.
        self.session.expect_pages(None if self._is_reading_archive else pages)

    # One page

    async def _audit_page(self, row: QueueRow) -> None:
        """Load and judge a page, and save its result together with its links."""
        audit = await self._load(row)
        page = audit.page
        capture = audit.capture
        if self.listener.on_capture:
            await asyncio.to_thread(self.listener.on_capture, self.session.redacted(capture))

        refusal = None
        if page.code and self._is_from_a_list(row) and is_other_file(page, capture):
            # A crawler's export lists a site's files beside its pages.
            refusal = Refusal(page.code, page.reason or "")  # With this, a replay skips it too.
            page = replace(page, outcome="skipped")
        self.session.record_page(audit, row.found_by, refusal)

        if not row.is_given and page.code != "off-site":
            crawled_sites = self.store.state.sites if self.plan.scope.crawl else []
            page = as_discovered(page, row, crawled_sites)
        links = await self._links_to_follow(page, capture)
        calendar_content = None
        if is_calendar_page(row.url, links.followed):
            calendar_content = await self.session.read_capture(content_without_dates, capture)
        self._set_waiting_count(self._waiting_count - 1)

        with self.store:
            self._add_links(row, page, links)
            if calendar_content:
                self._queue.note_calendar_page(row, calendar_content)
            self._provisional.pop(row.id, None)
            if self._sampler:
                may_be_rendered_later = self._sampler.note_page(row, page, capture, links.followed)
                if may_be_rendered_later:
                    self._provisional[row.id] = None

            is_served = page.outcome == "ok" and not page.file
            landed_on = page.final_url if is_served else None
            self._finish_page(row, page, landed_on, has_app_links=capture.has_app_links)

    def _is_from_a_list(self, row: QueueRow) -> bool:
        """Return whether only a list of URLs asks for a page. A feed or an archive promises that it is one."""
        if row.found_by != "listed" or self.archive:
            return False
        return not (self.plan.feed and self.store.feed.of(row.url))

    async def _target_of(self, row: QueueRow) -> Target:
        if row.found_by == "named":
            return self.plan.named[row.id - 1]
        if self.archive:
            page = await self.archive.page_named(row.url)
            if page is None:
                return Target(row.url, problem="The archive does not hold it.")
            return self.archive.target_of(page)
        if self.plan.app and self.plan.app.has_route(row.url):
            return self.plan.app.target(row.url)
        return url_target(row.url)

    async def _load(self, row: QueueRow) -> Audit:
        """Load and judge a page. If a page of the baseline seems gone, try the other spellings of its URL."""
        target = await self._target_of(row)
        feed_entries = self.store.feed.of(row.url) if self.plan.feed else []
        raw_only = self._sampler is not None and not self._sampler.is_chosen(row)
        audit = await self.session.audit_target(target, feed_entries, raw_only=raw_only, follows_links=False)

        if row.found_by == "baseline" and target.url and audit.page.status in GONE_STATUSES:
            for url in other_spellings_of(row.url):
                retry = await self.session.audit_target(url_target(url), raw_only=raw_only, follows_links=False)
                if retry.page.status not in GONE_STATUSES:
                    return retry
        return audit

    async def _links_to_follow(self, page: PageResult, capture: Capture) -> Links:
        """Return the page's links, or none if the run does not follow them."""
        if not self._follows_links_of(page):
            return Links([], [])

        links = await self.session.read_capture(_read_links, capture)
        links = Links(followed=self._without_tokens(links.followed), left=self._without_tokens(links.left))
        app = self.plan.app
        if app is None or not page.file:
            return links

        # From an app's build only its own routes are followed, including those behind a `#`.
        urls = list(links.followed)
        if capture.rendered:
            urls += [url for url in capture.rendered.links if hash_route(url)]
        routes = [url for url in dict.fromkeys(urls) if app.has_route(url)]
        return Links(followed=routes, left=[])

    def _without_tokens(self, urls: list[str]) -> list[str]:
        """Blank the tokens that the site put in its links. The frontier skips such a link, so no token is stored."""
        blanked = []
        for url in urls:
            tokens = secrets_in_content(url) if "=" in url else ()
            for token in tokens:
                if not self.session.redactor.is_given(token):
                    url = url.replace(token, BLANK_MASK)
            blanked.append(url)
        return list(dict.fromkeys(blanked))

    def _follows_links_of(self, page: PageResult) -> bool:
        if page.raw is None or page.code in ("login", "off-site"):
            return False
        if page.file:
            return self.plan.app is not None
        if self.plan.scope.crawl:
            return True
        return self.archive is not None and (self.archive.is_crawl or self.session.options.links)

    def _add_links(self, row: QueueRow, page: PageResult, links: Links) -> None:
        trapped: set[str] = set()
        for growth in find_growth(page.final_url, links.followed):
            trapped.update(growth.links)
        self._queue.add_trapped(sorted(trapped), row.depth + 1)

        if not self.archive:  # An archive names its pages itself.
            found = [url for url in links.followed if url not in trapped]
            self._queue.add_found(found, "link", row.depth + 1)
        self._queue.note_links(page.url, links.followed)

        site = site_of(page.final_url)
        unfollowed = [url for url in links.left if site_of(url) == site]
        self._queue.add_unfollowed(unfollowed, row.depth + 1)

    def _finish_page(
        self, row: QueueRow, page: PageResult, landed_on: str | None = None, has_app_links: bool = False
    ) -> None:
        """Commit a page's result, and tell the listener. `landed_on` is its URL after any redirects."""
        policy = self.session.policy
        marks = marks_of(page, row, is_in_baseline=policy.baseline.entry_of(page) is not None)
        if has_app_links and page.outcome == "ok":
            marks.append("has app links")

        page = with_final_outcome(page, row, policy, self.session.is_gate)
        text = self.store.results.save(row.id, page)
        self._queue.finish(row, marks, landed_on if page.outcome == "ok" else None)
        self.store.commit()

        may_be_revised = marks or self._may_get_another_entry(page) or row.id in self._provisional
        self._note_done(row, text, is_final=not may_be_revised)

    def _may_get_another_entry(self, page: PageResult) -> bool:
        """Return whether the end of the run may check this page against another entry of the baseline."""
        baseline = self.session.policy.baseline
        if not baseline.pages:
            return False

        # The entry for its path may turn out to be another site's.
        if self.plan.may_span_sites and not page.file and not baseline.was_recorded_on(site_of(page.url)):
            return True
        # A page with no entry may inherit that of a page which redirects to it.
        return baseline.entry_of(page) is None

    def _note_done(self, row: QueueRow, text: str, is_final: bool) -> None:
        self._done_count += 1
        if self.listener.on_progress:
            self.listener.on_progress(self._done_count, self._done_count + self._waiting_count)

        if not is_final:
            self._provisional[row.id] = None
        elif self.listener.on_result:
            self.listener.on_result(without_masks(text))


def _read_links(capture: Capture) -> Links:
    """Return the normalised links of the rendered page, or of the raw HTML if it was not rendered."""
    if capture.rendered:
        links = Links(capture.rendered.links, capture.rendered.left_links)
    elif capture.response:
        links = document_of(capture.response).links
    else:
        return Links([], [])

    return Links(
        followed=_normalise_links(links.followed, capture.server_tokens),
        left=_normalise_links(links.left, capture.server_tokens),
    )


def _normalise_links(urls: list[str], server_tokens: list[str]) -> list[str]:
    """Return the URLs in their normal form, each once, without those that cannot be requested."""
    links = []
    for url in urls:
        # A worker masks the server's tokens, so a mask may be a session id too. A URL that still has one after
        # normalising needs that token, and cannot be requested.
        session_tokens = [*server_tokens, *MASK.findall(url)]
        normalised = normalise_url(url, session_tokens)
        if normalised and not has_mask(normalised):
            links.append(normalised)
    return list(dict.fromkeys(links))
