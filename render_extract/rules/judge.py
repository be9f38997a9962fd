"""The engine: runs the rules of each scope, and makes findings of their issues. It knows no rule by name."""

import pkgutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib import import_module
from typing import Literal

from render_extract.extract.model.capture import Capture
from render_extract.extract.model.change import Change, Source
from render_extract.extract.result import Eligibility, Finding, PageResult, SiteFinding
from render_extract.extract.view import View

from . import checks
from .catalog import RULES, SEVERITIES, Issue
from .ignoring import without_ignored_changes
from .indexing import is_indexable, without_what_googlebot_misses
from .policy import Policy, Section
from .reach import reach
from .scopes import AuditedPage, Pair, Reading, Site, page_rule, pair_rule, site_rule, view_rule

for _module in pkgutil.iter_modules(checks.__path__):
    import_module(f"{checks.__name__}.{_module.name}")

_CATALOG_ORDER = {name: position for position, name in enumerate(RULES)}
_Folded = dict[tuple[str, str], Issue]  # By rule and subject.
_Where = Literal["raw", "rendered", "both"]


def judge(page: PageResult, capture: Capture, policy: Policy) -> PageResult:
    """The page with its findings, its rich results and who sees what. One that could not be audited has none."""
    if page.outcome != "ok" or page.raw is None:
        return page
    settings = policy.settings_for(page)
    now = capture.time
    raw = Reading(page.raw, now)
    rendered = Reading(page.rendered, now) if page.rendered and _differ(page.raw, page.rendered) else raw
    page = without_ignored_changes(page, settings.ignore_paths)
    googles_view = without_what_googlebot_misses(page, capture)
    in_raw = raw.assessment.eligible
    in_rendered = (Reading(googles_view, now) if googles_view else rendered).assessment.eligible
    rich_results = [
        Eligibility(name, in_raw.get(name, False), in_rendered.get(name, False) if page.rendered else None)
        for name in in_raw | rendered.assessment.eligible | in_rendered
    ]
    page = replace(page, indexable=is_indexable(page, capture, now), rich_results=rich_results)

    of_page = _folded(page_rule.issues(AuditedPage(page, capture, settings, policy, raw, rendered))).values()
    placed = [(issue, RULES[issue.rule].view if page.rendered else "raw") for issue in of_page]
    placed += _view_issues(page, raw, rendered)
    findings = [_finding(issue, view, settings) for issue, view in placed]
    reported = [each for each in findings if each.rule not in settings.ignore]
    reported = [replace(each, known=True) if policy.baseline.knows(page, each) else each for each in reported]
    return replace(page, findings=worst_first(reported), reach=reach(page, findings))


def judge_pair(pair: Pair, policy: Policy) -> list[Finding]:
    """The findings that come of setting a page beside the other side's."""
    settings = policy.settings_for(pair.after)
    issues = (issue for issue in pair_rule.issues(pair) if issue.rule not in settings.ignore)
    return [_finding(issue, RULES[issue.rule].view if pair.after.rendered else "raw", settings) for issue in issues]


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """One page's findings in the order of a report. A stored one may be of a rule that is no more."""
    return sorted(findings, key=lambda each: (SEVERITIES.index(each.severity), _CATALOG_ORDER.get(each.rule, 0)))


def judge_site(site: Site) -> Iterator[SiteFinding]:
    """The findings that show only across pages."""
    for issue in site_rule.issues(site):
        page = issue.page
        settings = site.policy.settings_for(page)
        if issue.rule in settings.ignore:
            continue
        finding = SiteFinding(**vars(_finding(issue, "both", settings)))
        if page:
            is_known = site.policy.baseline.knows(page, finding)
            finding = replace(finding, url=page.url, path=page.path, file=page.file, known=is_known)
        yield finding


def _differ(raw: View, rendered: View) -> bool:
    """Whether a rule could say anything else of one than of the other. Only the raw view has line numbers."""

    def content(view: View) -> object:
        items = [replace(item, line=None) for item in view.items]
        blocks = [replace(block, line=None) for block in view.blocks]
        return items, blocks, view.meta, view.head

    return content(raw) != content(rendered)


def _folded(issues: Iterable[Issue]) -> _Folded:
    """One fault in a template is one finding, however many items repeat it."""
    groups: dict[tuple[str, str], list[Issue]] = defaultdict(list)
    for issue in issues:
        groups[issue.rule, issue.subject].append(issue)
    folded = {}
    for key, group in groups.items():
        worst = min(group, key=lambda issue: SEVERITIES.index(issue.level))
        folded[key] = replace(worst, message=f"{worst.message} ({len(group):,} times)") if len(group) > 1 else worst
    return folded


def _view_issues(page: PageResult, raw: Reading, rendered: Reading) -> Iterator[tuple[Issue, _Where]]:
    """Each view rule's issue once, saying so where JavaScript made or mended it."""
    in_raw = _folded(view_rule.issues(raw))
    if rendered is raw:
        yield from ((issue, "both" if page.rendered else "raw") for issue in in_raw.values())
        return
    in_rendered = _folded(view_rule.issues(rendered))
    raw_types, rendered_types = _types(raw), _types(rendered)
    authors = _authors(page.changes)
    for key, issue in (in_raw | in_rendered).items():
        item_type = issue.subject.partition(".")[0]
        if key not in in_rendered:
            if issue.level != "note":
                yield _mended_by_script(issue, is_item_kept=item_type in rendered_types), "raw"
        elif key not in in_raw or (issue.level == "error" and in_raw[key].level != "error"):
            yield _made_by_script(issue, authors, was_item_served=item_type in raw_types), "rendered"
        else:
            yield replace(issue, line=in_raw[key].line), "both"


def _mended_by_script(issue: Issue, is_item_kept: bool) -> Issue:
    rule = RULES[issue.rule]
    is_completed = rule.absence and is_item_kept
    remark = "It has that only after JavaScript." if is_completed else "This is so in the raw HTML only."
    return replace(issue, message=f"{issue.message} {remark}", soft=issue.soft or not rule.harms_raw_readers, costs=[])


def _made_by_script(issue: Issue, authors: dict[str, dict[str | None, Source | None]], was_item_served: bool) -> Issue:
    """The script is named if it is the only one that changed the subject or anything around it."""
    names = issue.subject.split(".")
    suspects: dict[str | None, Source | None] = {}
    for end in range(len(names), 0, -1):
        suspects |= authors.get(".".join(names[:end]), {})
    source = next(iter(suspects.values())) if len(suspects) == 1 else None
    if issue.level == "note":
        return replace(issue, source=source)
    remark = "This is so only after JavaScript." if was_item_served else "This comes from a script."
    return replace(issue, message=f"{issue.message} {remark}", source=source)


def _authors(changes: list[Change]) -> dict[str, dict[str | None, Source | None]]:
    """For each subject that changed, its sources by their scripts' addresses."""
    authors: dict[str, dict[str | None, Source | None]] = defaultdict(dict)
    for change in changes:
        authors[change.subject].setdefault(change.source.url if change.source else None, change.source)
        for editor in change.source.edited_by if change.source else ():
            authors[change.subject].setdefault(editor, None)
    return authors


def _types(reading: Reading) -> set[str]:
    return {kind for node in reading.graph for kind in node.types}


def _finding(issue: Issue, view: _Where, settings: Section) -> Finding:
    # Settings that only repeat a rule's own severity leave its milder cases mild.
    chosen = settings.severity.get(issue.rule)
    is_milder = SEVERITIES.index(issue.level) > SEVERITIES.index(RULES[issue.rule].severity)
    severity = issue.level if chosen is None or (is_milder and chosen == RULES[issue.rule].severity) else chosen
    return Finding(
        issue.rule,
        severity,
        issue.message,
        issue.subject,
        view,
        issue.line,
        issue.source,
        costs=issue.costs,
        fix=issue.fix,
    )
