"""Several audits of one site as a trend. An audit that could not have seen a cause says nothing of it."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import pairwise

from render_extract.crawl.coverage import audited_paths, saw_all_it_found
from render_extract.extract.model.pages import key_of
from render_extract.extract.model.text import path_of
from render_extract.rules.apply import AnyFinding
from render_extract.rules.indexing import GONE_STATUSES
from render_extract.rules.ruleset import RuleSet, built_in_rules
from render_extract.rules.wording import date_among, listing
from render_extract.store import Store
from render_extract.store.format import Arguments
from render_extract.version import VERSION

from .rollup import summarise
from .summary import Cause, PastAudit, Summary


class _Audit:
    """One store's causes, whether or not a baseline knew them, and without what only a comparison found."""

    def __init__(self, store: Store) -> None:
        self._store, self.state = store, store.state
        self._arguments = self.state.arguments or Arguments()
        self._rules = rules = built_in_rules().extended(self.state.rules)
        pages = (
            replace(page, findings=list(_lasting(page.findings, rules)), compared=None)
            for page in map(store.reported_page, store.results.ids())
        )
        of_site = _lasting(list(map(store.reported_site_finding, store.site_finding_ids())), rules)
        self.summary = summarise(pages, Summary(problems=list(self.state.problems)), of_site, rules)
        self.is_complete = self.summary.is_complete and self.state.worked_through
        self._causes = {cause.id: cause for cause in self.summary.causes}
        # Release 0.2.0 named no writer and no fault, so its causes are wider.
        is_older = self.state.made_by != VERSION
        self._wide = {_wide_key(cause): cause for cause in self.summary.causes if is_older and not cause.written_by}

    def cause_like(self, cause: Cause) -> Cause | None:
        """This audit's own."""
        return self._causes.get(cause.id) or self._wide.get(_wide_key(cause))

    def would_have_seen(self, cause: Cause, holder: "_Audit") -> bool:
        """Whether this audit looked at the cause's pages, in the way in which its holder found it."""
        is_loaded_alike = set(holder._arguments.loading) <= set(self._arguments.loading)
        if self.summary.rendered != holder.summary.rendered or not is_loaded_alike:
            return False
        if self.state.lacks_for(holder._rules[cause.rule]):
            return False
        asked_the_same = self._arguments.pages == holder._arguments.pages
        if not (self.state.is_whole or asked_the_same):
            return False
        paths = [_hashed(path_of(url)) for url in cause.examples]
        is_repeatable = bool(holder._arguments.pages)  # An archive's or a capture's audit is not.
        went_the_same_way = is_repeatable and (asked_the_same or holder.state.is_whole)
        if went_the_same_way and self.is_complete and saw_all_it_found(self._store):
            return self._barred.isdisjoint(paths)
        return bool(paths) and self.audited.issuperset(paths)

    def pages_with(self, cause: Cause, holder: "_Audit") -> int | None:
        """None where it could not have seen the cause. One of the site as a whole counts as a page."""
        its = self.cause_like(cause)
        if its:
            return max(its.pages, 1)
        return 0 if self.would_have_seen(cause, holder) else None

    @cached_property
    def audited(self) -> set[int]:
        """Stands for the path of each page that was."""
        return set(map(_hashed, audited_paths(self._store)))

    @cached_property
    def _barred(self) -> set[int]:
        """The same for those that are still there and were skipped, as for robots.txt or a login."""
        skipped = (page for page in self._store.results if page.outcome != "ok" and page.code != "duplicate")
        return {_hashed(page.path) for page in skipped if page.status not in GONE_STATUSES} - self.audited


def _hashed(path: str) -> int:
    return hash(key_of(path))


class History:
    """Of stores that are given oldest first. The last is the one that is reported on."""

    def __init__(self, stores: list[Store]) -> None:
        self._audits = list(map(_Audit, stores))
        self.shares_pages_with_the_last = not self._audits[-2].audited.isdisjoint(self._audits[-1].audited)

    def add_to(self, summary: Summary) -> None:
        """Give the summary its history, each of its causes their own, and the causes that have gone."""
        summary.history = [_as_past_audit(each) for each in self._audits]
        newest = self._audits[-1]
        for cause in summary.causes:
            if newest.cause_like(cause):
                self._trace(cause, newest)
        told = {like.id for cause in newest.summary.causes for like in self._all_like(cause)}
        for audit in reversed(self._audits[:-1]):
            for cause in (each for each in audit.summary.causes if each.id not in told):
                told |= {like.id for like in self._all_like(cause)}
                self._trace(cause, audit)
                summary.past_causes.append(cause)

    def _all_like(self, cause: Cause) -> Iterator[Cause]:
        return filter(None, (audit.cause_like(cause) for audit in self._audits))

    def _trace(self, cause: Cause, holder: _Audit) -> None:
        cause.history = [audit.pages_with(cause, holder) for audit in self._audits]
        counts = zip(cause.history, self._audits, strict=True)
        known = [(pages, audit.state.began_at) for pages, audit in counts if pages is not None]
        for (before, _), (after, at) in pairwise(known):
            if after and not before:
                cause.came, cause.went = at, None
            elif before and not after:
                cause.went = at


def _lasting(findings: list[AnyFinding], rules: RuleSet) -> Iterator[AnyFinding]:
    return (replace(each, known=False) for each in findings if not rules[each.rule].regression)


def _wide_key(cause: Cause) -> tuple[str | None, ...]:
    return cause.rule, cause.severity, cause.subject, cause.script


def _as_past_audit(audit: _Audit) -> PastAudit:
    summary = audit.summary
    findings = {severity: number for severity, number in summary.findings.items() if severity != "known"}
    return PastAudit(
        at=audit.state.began_at,
        pages=summary.pages,
        findings=findings,
        eligible=summary.eligible,
        is_complete=audit.is_complete,
        audited=summary.outcomes["ok"],
        is_rendered=summary.rendered,
    )


def date_of(at: str | None, history: list[PastAudit]) -> str:
    """`3 May 2026`, with the time where two audits share a day."""
    if at is None:
        return "an unknown date"
    all_moments = (datetime.fromisoformat(each.at).astimezone() for each in history if each.at)
    return date_among(datetime.fromisoformat(at).astimezone(), all_moments)


def dates_of(history: list[PastAudit]) -> list[str]:
    """Each audit's."""
    return [date_of(each.at, history) + _caveat_on(each, history) for each in history]


def _caveat_on(audit: PastAudit, history: list[PastAudit]) -> str:
    if not audit.is_complete:
        return " (incomplete)"
    return " (no JavaScript)" if not audit.is_rendered and any(each.is_rendered for each in history) else ""


def trend_caveats(summary: Summary) -> Iterator[str]:
    """Why a trend's figures may not be what they seem."""
    history = summary.history
    unlike = [date_of(each.at, history) + _caveat_on(each, history) for each in history if _caveat_on(each, history)]
    if unlike:
        yield f"The figures of {listing(unlike, most=4)} cannot be set against the others."
    if any(summary.findings[name] != number for name, number in history[-1].findings.items()):
        yield "The trend counts what a baseline knows too, and leaves out losses since an earlier audit."


def trends(history: list[PastAudit]) -> dict[str, list[int]]:
    """The figures of each audit, by what they count."""
    features = dict.fromkeys(name for each in reversed(history) for name in each.eligible)
    return {
        "Errors": [each.findings["error"] for each in history],
        "Warnings": [each.findings["warning"] for each in history],
        **{f"Eligible for {name}": [each.eligible.get(name, 0) for each in history] for name in features},
        "Audited pages": [each.audited for each in history],
    }


def came_and_went(cause: Cause, history: list[PastAudit]) -> str:
    """`First found on 3 May 2026. Gone on 17 May 2026.`"""
    found = [audit.at for pages, audit in zip(cause.history, history, strict=True) if pages]
    if cause.came and cause.came != found[0]:
        sentence = f"First found on {date_of(found[0], history)}, and back on {date_of(cause.came, history)}."
    elif cause.came:
        sentence = f"New on {date_of(cause.came, history)}."
    else:
        sentence = f"Already there on {date_of(found[0], history)}."
    if cause.went:
        return f"{sentence} Gone on {date_of(cause.went, history)}."
    if cause.history[-1] is None:
        return f"{sentence} No audit since {date_of(found[-1], history)} has looked for it in the same way."
    return sentence
