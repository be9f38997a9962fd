"""The end of a run: what can only be told once all of its pages are in."""

from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from render_extract.extract.load.completeness import writers_of
from render_extract.extract.model.pages import key_of
from render_extract.extract.model.text import path_of
from render_extract.extract.model.urls import origin_of
from render_extract.extract.result import PageResult
from render_extract.patterns import matches
from render_extract.renderer.net.agents import TOKEN
from render_extract.rules.apply import apply_policy
from render_extract.rules.baseline import Baseline
from render_extract.rules.judge import judge_site
from render_extract.rules.losses import Entry
from render_extract.rules.policy import Policy
from render_extract.rules.ruleset import Errors
from render_extract.rules.scopes import AuditedSite
from render_extract.rules.site_index import SiteIndex
from render_extract.session.core import AsyncSession
from render_extract.store import Store

from .coverage import gone_behind_masks, gone_from_builds, is_elsewhere, missed_keys
from .neighbours import revise_drafts
from .plan import Plan
from .probes import probe, read_pictures_of_build

if TYPE_CHECKING:
    from render_extract.renderer.archives.archive import Archive

UNUSED_GLOB = "The settings have match ="
_MANY_DISALLOWED = 3


async def conclude(store: Store, plan: Plan, session: AsyncSession, archive: "Archive | None") -> None:
    """Revise the results that depend on other pages, and find the faults that belong to the run."""
    policy, state = session.policy, store.state
    shut_out = await _shut_out(store, session)
    with store:
        _apply_policy_again(store, policy)
        _drop_doubles(store, policy)
        _name_pages_with_dead_links(store)
        revise_drafts(store, policy)
        problems = [_blocked(store), shut_out, _cut_off(store, plan)]
        if session.is_gate and _covers_a_site(store, plan):
            problems += unused_globs(store, policy)
        state.conclusions = store.redactor.redact(list(filter(None, problems)))

    with closing(SiteIndex()) as index:
        saw_every_page = _fill(index, store)
        await read_pictures_of_build(index, plan, session)
        state.addresses_not_asked = await probe(index, store, plan, session, archive)
        gone = gone_pages(store, plan, session)
        covers_a_site = _covers_a_site(store, plan) or bool(
            archive and archive.is_whole_site and not _is_narrowed(store, plan)
        )
        is_whole = saw_every_page and covers_a_site and not (state.problems or state.conclusions)
        with store:
            site, errors = AuditedSite(store.results, policy, index, session.is_gate, is_whole, gone), Errors()
            store.results.keep_site_findings(judge_site(site, errors))
            state.rule_errors = store.redactor.redact(errors)
            gone_keys = {key_of(page.path) for page in gone}
            state.baseline_pages_missed = len(set(missed_keys(store, policy.baseline)) - gone_keys)
            state.baseline_pages_unrendered = 0 if session.options.render else _unrendered_in(policy.baseline, store)
            state.worked_through, state.is_whole = True, covers_a_site and not state.problems


def _fill(index: SiteIndex, store: Store) -> bool:
    """True where every page that should have been audited was."""
    saw_every_page = True
    for digest in store.results.digests():
        index.add(digest)
        saw_every_page &= not digest.is_unseen
    return saw_every_page


def _unrendered_in(baseline: Baseline, store: Store) -> int:
    """How many of the run's pages have something in the baseline that only a script adds."""
    entries = map(baseline.entry_of, store.results) if baseline.pages else ()
    return sum(bool(entry and entry.javascript) for entry in entries)


def _covers_a_site(store: Store, plan: Plan) -> bool:
    """Whether the run went through a whole site or build, with nothing to narrow it."""
    return bool(plan.scope.crawl or plan.pages_of_builds) and not _is_narrowed(store, plan)


def _is_narrowed(store: Store, plan: Plan) -> bool:
    scope = plan.scope
    has_pages_left = store.queue.counts().keys() & {"too many", "too deep", "found"}
    return bool(scope.include or scope.exclude or scope.sample or has_pages_left)


def _name_pages_with_dead_links(store: Store) -> None:
    for row in store.queue.marked("dead"):
        page, source = store.results[row.id], store.queue.linked_from(row)
        if source and not page.linked_from:
            store.results.keep(row.id, replace(page, linked_from=source, reason=f"{page.reason} {source} links to it."))


def gone_pages(store: Store, plan: Plan, session: AsyncSession) -> list[PageResult]:
    """The baseline's pages that this run has shown to exist no longer."""
    dead = [store.results[row.id] for row in store.queue.marked("gone")]
    if dead:  # A link with a stray slash may be dead while the page itself is not.
        alive = {key_of(page.path) for page in store.results if page.outcome == "ok"}
        dead = list({key_of(page.path): page for page in dead if key_of(page.path) not in alive}.values())
    baseline = session.policy.baseline
    if plan.scope.crawl and not plan.pages_of_builds and _covers_a_site(store, plan):
        dead += gone_behind_masks(store, baseline)
    return dead + gone_from_builds(store, plan, baseline, session.options.base_url)


def _apply_policy_again(store: Store, policy: Policy) -> None:
    """A third party that wrote markup on one page may have been about to on a page where it failed.

    And what the baseline knows of a page is known of the page that it now redirects to.
    """
    in_doubt, inherited = store.queue.marked("misses a third party"), _entries_by_destination(store, policy.baseline)
    writers = {writer for page in store.results for writer in writers_of(page.changes)} if in_doubt else set()
    for row in store.queue.rows("done") if inherited else in_doubt:
        page = store.results[row.id]
        revised = apply_policy(page, policy, writers, inherited.get(key_of(page.path)))
        if revised != page:
            store.results.keep(row.id, revised)


def _entries_by_destination(store: Store, baseline: Baseline) -> dict[str, Entry]:
    entries = {}
    for row in store.queue.marked("redirected") if baseline.pages else ():
        page = store.results[row.id]
        entry, destination = baseline.entry_of(page), key_of(path_of(page.final_url))
        if entry and baseline.recorded_as(destination) not in baseline.pages:
            entries[destination] = entry
    return entries


def _drop_doubles(store: Store, policy: Policy) -> None:
    """A page that redirects to one that was audited anyway counts once. What it lost on the way still counts."""
    for row in store.queue.doubles():
        page = store.results[row.id]
        losses = [finding for finding in page.findings if policy.rules[finding.rule].regression]
        if page.outcome == "ok" and not (losses or page.unverified):
            reason = "It redirects to a page that was audited anyway."
            store.results.keep(row.id, page.unaudited("skipped", "duplicate", reason))


def _blocked(store: Store) -> str | None:
    """A few pages that want a login are a site's own business. Many mean that we were not let in."""
    rows = store.queue.marked("turned away")
    asked = store.queue.count_admitted() or 1
    share = len(rows) / asked
    if not (len(rows) >= 25 or (len(rows) >= 5 and share >= 0.2) or (len(rows) >= 3 and share >= 0.5)):
        return None
    for row in rows:
        page = store.results[row.id]
        store.results.keep(row.id, replace(page, outcome="inconclusive" if page.code == "login" else "failed"))
    return (
        f"{len(rows):,} of the {asked:,} pages that were found were refused or led to a login, so the site may be "
        "blocking the audit. Give it a login or a lower --pace, or leave private pages out with --exclude."
    )


async def _shut_out(store: Store, session: AsyncSession) -> str | None:
    """robots.txt may keep us from a cart or a search. Where it keeps us from the site, nothing was seen."""
    rows, allowed = store.queue.marked("disallowed"), store.queue.count_allowed()
    if len(rows) <= allowed:
        return None
    robots = await session.capturer.robots.of(rows[0].url)
    is_closed_by_default = not robots.allows(f"{origin_of(rows[0].url)}/any-page", TOKEN)
    if not (is_closed_by_default or (len(rows) >= _MANY_DISALLOWED and not allowed)):
        return None
    return (
        f"robots.txt disallows {len(rows):,} of the {len(rows) + allowed:,} pages that were found. If the site is "
        f'yours, add the lines "User-agent: {TOKEN}" and "Allow: /" to that file, or list its pages with --urls. '
        "--exclude leaves out pages that are meant to be closed."
    )


def _cut_off(store: Store, plan: Plan) -> str | None:
    """A limit that the user did not choose must not pass for the end of the site."""
    if plan.scope.max_pages or "too many" not in store.queue.counts():
        return None
    return f"The site has more than the default limit of {plan.page_limit:,} pages. Choose --max-pages or --sample."


def unused_globs(store: Store, policy: Policy) -> list[str]:
    """Contracts for pages that a whole site does not have would pass unseen."""
    unused = {glob for section in policy.pages for glob in section.match} - {"*"}
    for page in store.results if unused else ():
        if not is_elsewhere(page):
            paths = filter(None, (page.path, page.route))
            unused -= {glob for path in paths for glob in unused if matches(glob, path, page.url)}
        if not unused:
            break
    advice = "Fix it or take it out."
    return [f'{UNUSED_GLOB} "{glob}", which fits no page. {advice}' for glob in sorted(unused)]
