"""Run every rule on a page. Those that read one view run on both, to tell what JavaScript broke or mended."""

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal

from render_extract.extract.model.capture import Capture
from render_extract.extract.model.change import Change, Source
from render_extract.extract.model.nodes import Graph
from render_extract.extract.page import verdict
from render_extract.extract.result import Eligibility, Finding, PageResult, Severity
from render_extract.extract.view import View

from . import content, names, rendering, social, syntax, values
from .catalog import RULES, SEVERITIES, Issue
from .contracts import contracts
from .policy import Policy, Section
from .reach import reach
from .rich_results import assess

PAGE_RULES = (
    rendering.whole_items,
    rendering.offers,
    rendering.duplicates,
    rendering.tags,
    rendering.noindex,
    rendering.past_limit,
    rendering.denied_scripts,
    rendering.interaction,
    content.visible,
    content.presence,
)
VIEW_RULES = (
    syntax.blocks,
    syntax.contexts,
    syntax.links,
    names.names,
    values.values,
    content.placeholders,
    content.main_product,
    content.conflicts,
    social.open_graph,
    social.x_card,
)
_Folded = dict[tuple[str, str], Issue]
_Where = Literal["raw", "rendered", "both"]


def judge(page: PageResult, capture: Capture, policy: Policy) -> PageResult:
    """A page that could not be audited has no findings."""
    if page.outcome != "ok" or page.raw is None:
        return page
    raw, settings = page.raw, policy.settings_for(page)
    page = _without_ignored_changes(page, settings.ignore_paths)
    in_raw, eligible_raw = _read(raw)
    in_rendered, eligible = _read(page.rendered) if page.rendered and _differs(page) else (in_raw, eligible_raw)
    whole_page = [
        *(issue for rule in PAGE_RULES for issue in rule(page, capture)),
        *contracts(page, settings.require, settings.require_raw),
        *policy.baseline.regressions(page),
    ]
    findings = [_finding(issue, _view_of(issue, page), settings) for issue in _folded(whole_page).values()]
    findings += [_finding(issue, view, settings) for issue, view in _by_view(page, in_raw, in_rendered)]
    kept = [
        replace(each, known=policy.baseline.knows(page, each)) for each in findings if each.rule not in settings.ignore
    ]
    return replace(
        page,
        findings=sorted(kept, key=lambda finding: SEVERITIES.index(finding.severity)),
        reach=reach(page, findings),
        rich_results=[
            Eligibility(name, eligible_raw.get(name, False), eligible.get(name, False) if page.rendered else None)
            for name in eligible_raw | eligible
        ],
    )


def site_finding(page: PageResult, audited: int, policy: Policy) -> Finding | None:
    """For a run in which no page had an item. It is carried by one of them."""
    rule, settings = RULES["site-without-structured-data"], policy.settings_for(page)
    message = (
        "The only page audited has no structured data."
        if audited == 1
        else f"None of the {audited:,} pages audited has any structured data."
    )
    return None if rule.id in settings.ignore else _finding(Issue(rule.id, "site", message), "both", settings)


def _without_ignored_changes(page: PageResult, paths: tuple[str, ...]) -> PageResult:
    def is_ignored(change: Change) -> bool:
        inner = f"{change.within}.{(change.path or '').rpartition('.')[2]}"
        return any(f"{subject}.".startswith(f"{path}.") for path in paths for subject in (change.subject, inner))

    if not (paths and page.raw and page.rendered):
        return page
    changes = [change for change in page.changes if not is_ignored(change)]
    return replace(page, changes=changes, verdict=verdict(page.raw, page.rendered, changes))


def _differs(page: PageResult) -> bool:
    def content_of(view: View | None) -> object:
        return view and (
            [replace(item, line=None) for item in view.items],
            view.meta,
            view.head,
            [replace(block, line=None) for block in view.blocks],
        )

    return content_of(page.raw) != content_of(page.rendered)


def _read(view: View) -> tuple[_Folded, dict[str, bool]]:
    graph = Graph(view.items)
    assessment = assess(view, graph)
    return _folded(
        [*(issue for rule in VIEW_RULES for issue in rule(view, graph)), *assessment.issues]
    ), assessment.eligible


def _folded(issues: Iterable[Issue]) -> _Folded:
    """One fault in a template is one finding, however many items repeat it."""
    groups: dict[tuple[str, str], list[Issue]] = {}
    for issue in issues:
        groups.setdefault((issue.rule, issue.subject), []).append(issue)
    worst = {key: min(group, key=lambda issue: issue.soft) for key, group in groups.items()}
    return {
        key: replace(issue, message=f"{issue.message} ({len(groups[key]):,} times)") if len(groups[key]) > 1 else issue
        for key, issue in worst.items()
    }


def _by_view(page: PageResult, in_raw: _Folded, in_rendered: _Folded) -> Iterator[tuple[Issue, _Where]]:
    """Each issue once, saying so where JavaScript made or mended it."""
    served, kept = (_types(view) if in_raw is not in_rendered else set() for view in (page.raw, page.rendered))
    authors: dict[str, dict[str | None, Source | None]] = defaultdict(dict)
    for change in page.changes:
        authors[change.subject].setdefault(change.source.url if change.source else None, change.source)
    for key, issue in (in_raw | in_rendered).items():
        names, is_note = issue.subject.split("."), RULES[issue.rule].severity == "note"
        if key not in in_rendered:
            is_completed = issue.rule == "missing-required-property" and names[0] in kept
            suffix = " It has that only after JavaScript." if is_completed else " This is so in the raw HTML only."
            if not is_note:
                yield replace(issue, message=issue.message + suffix, soft=issue.rule != "invalid-json"), "raw"
        elif key not in in_raw or (in_raw[key].soft and not issue.soft):
            suffix = " JavaScript broke it." if names[0] in served else " This comes from a script."
            related = (authors.get(".".join(names[:end]), {}) for end in range(1, len(names) + 1))
            sources = list(ChainMap(*related).values())
            source = sources[0] if len(sources) == 1 else None
            yield replace(issue, message=issue.message + ("" if is_note else suffix), source=source), "rendered"
        else:
            yield replace(issue, line=in_raw[key].line), "both" if page.rendered else "raw"


def _types(view: View | None) -> set[str]:
    return {kind for node in Graph(view.items if view else []) for kind in node.types}


def _view_of(issue: Issue, page: PageResult) -> _Where:
    if issue.rule in ("noindex", "past-googlebot-limit", "required-raw", "moved-into-javascript") or not page.rendered:
        return "raw"
    return "both" if issue.rule == "no-structured-data" else "rendered"


def _finding(issue: Issue, view: _Where, settings: Section) -> Finding:
    default = RULES[issue.rule].severity
    severity: Severity = settings.severity.get(issue.rule, default)
    if issue.soft and severity == default == "error":
        severity = "warning"
    return Finding(issue.rule, severity, issue.message, issue.subject, view, issue.line, issue.source)
