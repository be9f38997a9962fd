"""Work through a store's queue until no page is left."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import aclosing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import get_args

from render_extract.errors import UsageError
from render_extract.extract.load.completeness import missing_third_parties
from render_extract.extract.load.links import Links
from render_extract.extract.model.capture import Capture
from render_extract.extract.model.masks import MASK, has_mask
from render_extract.extract.model.pages import normal
from render_extract.extract.model.urls import site_of
from render_extract.extract.page import html_of
from render_extract.extract.result import PageResult
from render_extract.extract.syntaxes.parse import Document
from render_extract.renderer.net.faults import is_transient_status
from render_extract.renderer.targets.parse import url_target
from render_extract.rules.addresses import leaves_preview
from render_extract.rules.indexing import GONE_STATUSES
from render_extract.rules.wording import quoted
from render_extract.session.core import AsyncSession, Audit
from render_extract.session.tasks import as_done, each
from render_extract.sides.rollup import Named
from render_extract.version import VERSION

from .conclude import conclude
from .coverage import is_elsewhere, is_left_out, missed_keys, missed_urls, saw_all_it_found, spellings_of
from .frontier import Frontier
from .plan import Plan, fingerprint
from .rebuilds import rebuilt_pages
from .store import DamagedStore, Mark, Row, Store


async def _ignore(_: Capture) -> None:
    pass


@dataclass(frozen=True)
class Listener:
    """Hears of a run as it goes.

    `on_progress` gets the pages done and the pages known. `on_result` gets each page's JSON once that is final, which
    for a page that depends on others is at the end. `on_capture` gets each Capture, not redacted.
    """

    on_progress: Callable[[int, int], None] = lambda *_: None
    on_result: Callable[[str], None] = lambda _: None
    on_capture: Callable[[Capture], Awaitable[None]] = _ignore


class Run:
    """One plan, carried out by one session, into one store. The store is to have its redactor already."""

    def __init__(self, store: Store, plan: Plan, session: AsyncSession) -> None:
        self._store, self._plan, self._session = store, plan, session
        self._listener = Listener()
        self._held: dict[int, None] = {}  # The rows whose results may yet be revised.
        self._done = self._waiting = 0
        self._frontier: Frontier | None = None

    def begin(self, compared_with: str | None = None) -> bool:
        """Fill a new store, or make sure that an old one is this same audit's. True where it resumes."""
        store, plan, session = self._store, self._plan, self._session
        asked = fingerprint(plan, session.options, session.policy, session.is_gate)
        if store.state.fingerprint == asked:
            self._resume(compared_with)
            return True
        if store.state.finished:
            raise self._is_finished()
        if store.state.fingerprint:
            advice = "Repeat that command, or name a new file."
            raise UsageError(f"{store.path} holds an audit of other targets or settings. {advice}")
        store.prepare_to_write()
        with store:
            store.add_named([target.name for target in plan.named])
            store.add_each(plan.listed, "listed")
            sites = set(map(site_of, plan.listed)) | self._add_feed()
            state = store.state
            state.device = session.options.visitor.device
            state.named, state.title = len(plan.named), session.redactor.redact(plan.title(session.options.base_url))
            state.listed_sites = sorted(sites) if plan.scope.crawl else []
            state.is_site = plan.finds_pages or plan.pages_of_builds > 1
            state.fail_on = session.policy.fail_on if session.is_gate else None
            state.began_at = datetime.now(UTC).isoformat()
            state.fingerprint, state.made_by, state.compared_with = asked, VERSION, compared_with
        return False

    async def work(self, listener: Listener) -> None:
        """Audit the named pages, then those that they lead to, then those that only the baseline knows."""
        try:
            await self.find_pages(listener)
            await self.conclude()
        finally:
            for page in self._held:
                listener.on_result(self._store.reported_text(page))

    async def find_pages(self, listener: Listener, is_wanted: bool = True) -> None:
        """All of `work` but its conclusion. Where more is not wanted, only the named pages are audited."""
        store = self._store
        self._listener, self._done = listener, store.counts().get("done", 0)
        self._held = dict.fromkeys(row.id for mark in get_args(Mark) for row in store.marked(mark))
        for page in store.ids("done"):
            if page not in self._held:
                listener.on_result(store.reported_text(page))
        self._frontier = Frontier(store, self._plan, self._session, self._skip)
        await self._drain()
        if is_wanted:
            await self._frontier.read_sitemaps()
            await self._find_and_drain()
            missed = missed_keys(store, self._session.policy.baseline)
            await self.ask_for_missed([key.replace("%", "%25") for key in missed])

    async def ask_for_missed(self, paths: Iterable[str]) -> None:
        """Where a whole site was gone through, audit the pages at these paths that it no longer leads to."""
        store, plan = self._store, self._plan
        if paths and plan.goes_through_a_site and saw_all_it_found(store):
            with store:
                urls = (url for url in missed_urls(store, plan, paths) if not is_left_out(store, url))
                store.add_each(urls, "baseline")
            await self._find_and_drain()

    async def ask_for(self, paths: Iterable[str]) -> None:
        """Audit the pages at these paths too, whatever the limits, where the site can be asked for them."""
        if self._plan.home or self._plan.app:
            with self._store:
                self._store.add_queued(list(missed_urls(self._store, self._plan, paths)))
            await self._drain()

    async def conclude(self) -> None:
        """End the run, once no page is left."""
        await conclude(self._store, self._plan, self._session)

    def fail_the_rest(self, reason: str) -> None:
        """For a run that cannot go on and will not be resumed."""
        with self._store:
            for row in self._store.rows("queued"):
                self._skip(row, PageResult(row.url, row.url).unaudited("failed", "crash", reason))
            self._store.state.worked_through = True

    def _add_feed(self) -> set[str]:
        """Keep the feed as it is now. Gives the sites that it links to."""
        feed, state = self._plan.feed, self._store.state
        if feed is None:
            return set()
        sites, unlinked = set(), Named()
        state.feed_entries, state.feed_problems = 0, []
        for entry in feed.entries():
            url = normal(entry.link)
            state.feed_entries += 1
            if url:
                self._store.add_feed_entry(url, entry)
                sites.add(site_of(url))
            else:
                unlinked.add(quoted(entry.id))
        state.feed = self._session.redactor.redact(feed.name)
        if unlinked.count:
            share = f"{unlinked.count:,} of the feed's {state.feed_entries:,} entries, such as {unlinked.first[0]},"
            problem = f"For {share} the link is missing or is no full address, so nothing was checked."
            state.feed_problems = [self._store.redactor.redact(problem)]
        return sites

    def _resume(self, compared_with: str | None) -> None:
        """Put back in the queue whatever may go better this time."""
        store, state = self._store, self._store.state
        again = [row for row in store.rows("done") if self._is_worth_another_try(row)]
        is_half_compared = state.comparison is not None and bool(state.comparison.problems)
        if state.finished and not (again or state.problems or is_half_compared):
            raise self._is_finished()
        if store.has_unknown_masks():
            advice = "Give the same secrets again, or name a new file."
            raise UsageError(f"{store.path} was begun with a secret that some of its addresses hold. {advice}")
        again += rebuilt_pages(store, self._plan)
        store.prepare_to_write()
        with store:
            store.mask_anew()
            for row in again:
                # One that was refused before it was ever queued has to be decided on again.
                was_queued = row.origin == "named" or store.was_admitted(row)
                store.set_state(row, "queued" if was_queued else "found")
            if self._plan.feed:
                self._renew_feed()
            if state.problems or any(row.origin == "named" for row in again):
                state.sitemaps_read, state.problems = False, []
            state.finished = state.worked_through = False
            state.compared_with, state.comparison = compared_with, None

    def _renew_feed(self) -> None:
        plan, state = self._plan, self._store.state
        last_given = len(plan.named) + len(set(plan.listed))
        with self._store.replacing_feed(last_given, plan.goes_through_a_site):
            sites = self._add_feed()
        if plan.scope.crawl:
            state.listed_sites = sorted({*state.listed_sites, *sites})
            state.sitemaps_read = False

    def _is_worth_another_try(self, row: Row) -> bool:
        try:
            page = self._store.result(row)
        except DamagedStore:
            return True
        is_shut_out = page.code == "robots" and bool(self._store.state.conclusions)
        return page.is_unaudited or bool(page.unverified) or page.code == "robots-unreadable" or is_shut_out

    def _is_finished(self) -> UsageError:
        advice = "Read it with `render-extract report`, or name a new file."
        return UsageError(f"{self._store.path} holds a finished audit. {advice}")

    async def _find_and_drain(self) -> None:
        while self._frontier and await self._frontier.admit():
            await self._drain()

    async def _drain(self) -> None:
        queued = self._store.ids("queued")
        self._count_waiting(len(queued))
        jobs = each(self._audit(row) for row in map(self._store.row, queued))
        async with aclosing(as_done(jobs, lambda: self._session.most_under_way)) as done:
            async for _ in done:
                pass

    def _count_waiting(self, pages: int) -> None:
        self._waiting = pages
        if self._session.readers:
            self._session.readers.expect(pages)

    async def _audit(self, row: Row) -> None:
        audit = await self._load(row)
        await self._listener.on_capture(audit.capture)
        page = self._as_found(row, audit)
        is_followed = self._plan.app if page.file else self._plan.scope.crawl
        has_links = is_followed and page.raw is not None and page.code not in ("login", "off-site")
        links = await self._links_in(audit.capture) if has_links else Links([], [])
        if page.file and self._plan.app:
            links = Links(list(filter(self._plan.app.has_route, links.followed)), [])
        self._count_waiting(self._waiting - 1)
        with self._store:
            self._store.add_found(links.followed, "link", row.depth + 1)
            self._store.note_links(page.url, links.followed)
            site = site_of(page.final_url)
            self._store.add_left([url for url in links.left if site_of(url) == site], row.depth + 1)
            response = audit.capture.response
            self._finish(row, page, response.url if response and page.outcome == "ok" and not page.file else None)

    async def _links_in(self, capture: Capture) -> Links:
        readers = self._session.readers
        links = await readers.run(_links, capture) if readers else None
        return links or await asyncio.to_thread(_links, capture)

    async def _load(self, row: Row) -> Audit:
        app, feed = self._plan.app, self._store.feed_entries(row.url) if self._plan.feed else []
        if row.origin == "named":
            return await self._session.audit_target(self._plan.named[row.id - 1], feed)
        if app and app.has_route(row.url):
            return await self._session.audit_target(app.target(row.url))
        first = await self._session.audit_target(url_target(row.url), feed)
        if row.origin == "baseline" and first.page.status in GONE_STATUSES:
            for url in spellings_of(row.url)[1:]:
                audit = await self._session.audit_target(url_target(url))
                if audit.page.status not in GONE_STATUSES:
                    return audit
        return first

    def _as_found(self, row: Row, audit: Audit) -> PageResult:
        """A page that was found promises less than one that was named, so some failures only skip it.

        A link promises less than a sitemap does. A server's error is never passed over.
        """
        page, response = audit.page, audit.capture.response
        is_to_be_checked = self._session.is_gate and row.origin != "link" and page.outcome == "ok" and not page.file
        if is_to_be_checked and leaves_preview(page.url, page.final_url):
            reason = f"It redirects to {page.final_url}, so another deployment would be checked in its place."
            return page.unaudited("inconclusive", "off-site", reason)
        if row.origin in ("named", "listed"):
            return page
        is_mere_link = row.origin != "sitemap"
        if page.code == "login" and is_mere_link:
            return page.unaudited("skipped", page.code, page.reason or "")
        sites = self._store.state.sites
        has_left = response is not None and bool(sites) and site_of(response.url) not in sites
        if self._plan.scope.crawl and has_left and page.code != "login":
            return page.unaudited("skipped", "off-site", "It redirects to another site.")
        is_refused = page.code == "http-status" and not is_transient_status(page.status or 0)
        is_dead = is_refused or page.code in ("bad-redirect", "private-address")
        if page.code == "not-html" or (is_dead and is_mere_link):
            return replace(page, outcome="skipped")
        return page

    def _skip(self, row: Row, page: PageResult) -> None:
        self._finish(row, page, None)

    def _finish(self, row: Row, page: PageResult, landed_on: str | None) -> None:
        marks = self._marks(row, page)
        entry = None if is_elsewhere(page) else self._session.policy.baseline.entry_of(page)
        if self._session.is_gate and page.outcome == "skipped" and entry and entry.has_markup and "gone" not in marks:
            # A page that had markup cannot be passed over in silence.
            advice = "The baseline has markup for it. If this is meant, run --update-baseline."
            page = replace(page, outcome="failed", reason=f"{page.reason} {advice}")
        text = self._store.finish(row, page, marks, landed_on)
        self._store.commit()
        self._done += 1
        self._listener.on_progress(self._done, self._done + self._waiting)
        may_inherit = bool(self._session.policy.baseline.pages) and entry is None
        if marks or may_inherit:
            self._held[row.id] = None
        else:
            self._listener.on_result(text)

    def _marks(self, row: Row, page: PageResult) -> list[Mark]:
        """What the end of the run has to look at again."""
        is_found = row.origin not in ("named", "listed")
        is_in_baseline = self._session.policy.baseline.entry_of(page) is not None
        is_refused = page.code == "login" or (page.status in (401, 403) and page.code != "off-site")
        is_dead = page.code == "http-status" and page.status in GONE_STATUSES
        applies: dict[Mark, bool] = {
            "turned away": page.outcome == "skipped" and is_refused,
            "misses a third party": page.outcome == "ok" and bool(missing_third_parties(page)),
            "redirected": page.outcome == "ok" and bool(page.redirects) and (is_found or is_in_baseline),
            "gone": is_dead and is_found and is_in_baseline,
            "dead": is_dead and is_found,
            "disallowed": page.code == "robots",
        }
        return [mark for mark in applies if applies[mark]]


def _links(capture: Capture) -> Links:
    """The page's links, each in its normal form."""
    if capture.rendered:
        links = Links(capture.rendered.links, capture.rendered.left_links)
    elif capture.response:
        links = Document(html_of(capture.response), capture.response.url).links
    else:
        return Links([], [])
    return Links(*(_normal_links(urls, capture.server_tokens) for urls in links))


def _normal_links(urls: list[str], server_tokens: list[str]) -> list[str]:
    """A worker masks the server's tokens. An address that needs one cannot be asked for."""
    in_normal_form = (normal(url, [*server_tokens, *MASK.findall(url)]) for url in urls)
    return list(dict.fromkeys(url for url in in_normal_form if url and not has_mask(url)))
