"""The roll-up: one answer for a site, and its findings by cause."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from render_extract.extract.load.completeness import missing_third_parties
from render_extract.extract.result import Finding, PageResult, Severity, SiteFinding
from render_extract.extract.view import View
from render_extract.patterns import pattern_of
from render_extract.rules.catalog import SEVERITIES
from render_extract.rules.policy import FailOn, fails
from render_extract.rules.wording import listing

from .phrases import VERDICT_LABELS, count, script_name, standing

_EXAMPLES = 3
_MOST_PATTERNS = 20
_MOST_CAUSES = 2000


@dataclass
class TypeCount:
    """Numbers of pages. `scripts` counts those where a script adds the type, by script."""

    type: str
    raw: int = 0
    rendered: int = 0
    javascript_only: int = 0
    scripts: dict[str, int] = field(default_factory=dict)


@dataclass
class Cause:
    """One rule's findings on one subject from one script, with its pages counted by URL pattern.

    One that belongs to the site and to no page has no pages.
    """

    rule: str
    severity: Severity
    subject: str
    script: str | None
    message: str
    pages: int = 0
    patterns: dict[str, int] = field(default_factory=dict)
    examples: list[str] = field(default_factory=list)


@dataclass
class Rate:
    count: int = 0
    of: int = 0

    def __str__(self) -> str:
        return f"{self.count:,} of {self.of:,}" + (f" ({self.count / self.of:.1%})" if self.of else "")


RATE_LABELS = {
    "broken_blocks": "JSON-LD blocks that are not valid JSON",
    "repaired_blocks": "JSON-LD blocks that could be repaired",
    "visible_mismatches": "Checked pages that show another price or name",
}


@dataclass
class Gate:
    fail_on: FailOn
    failing: int = 0


@dataclass
class Shift:
    """A type that came, went or moved on some pages since an earlier audit."""

    type: str
    what: str
    pages: int = 0
    examples: list[str] = field(default_factory=list)


@dataclass
class Comparison:
    pages_in_both: int
    only_now: int
    only_before: int
    shifts: list[Shift]
    rates_before: dict[str, Rate]


@dataclass
class Summary:
    """`left_out` counts found pages that were not audited, by reason. `problems` are faults that belong to no page."""

    answer: str = ""
    pages: int = 0
    outcomes: dict[str, int] = field(
        default_factory=lambda: dict.fromkeys(("ok", "inconclusive", "failed", "skipped"), 0)
    )
    verdicts: dict[str, int] = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)
    types: list[TypeCount] = field(default_factory=list)
    findings: dict[str, int] = field(default_factory=lambda: dict.fromkeys((*SEVERITIES, "known"), 0))
    causes: list[Cause] = field(default_factory=list)
    rates: dict[str, Rate] = field(default_factory=lambda: {name: Rate() for name in RATE_LABELS})
    cut_off: bool = False
    left_out: dict[str, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    gate: Gate | None = None
    comparison: Comparison | None = None
    unavailable_hosts: dict[str, int] = field(default_factory=dict)

    @property
    def rendered(self) -> bool:
        return any(name != "not rendered" for name in self.verdicts)

    @property
    def standings(self) -> dict[str, int]:
        return {name: number for name in VERDICT_LABELS if (number := (self.verdicts | self.outcomes).get(name))}

    @property
    def exit_code(self) -> int:
        if self.gate and self.gate.failing:
            return 1
        return 0 if self.is_complete else 3

    @property
    def unaudited(self) -> int:
        return self.outcomes["failed"] + self.outcomes["inconclusive"]

    @property
    def is_complete(self) -> bool:
        return bool(self.outcomes["ok"]) and not (self.unaudited or self.problems)

    @property
    def remarks(self) -> list[str]:
        reasons = {
            "too many": "The audit was cut off at its page limit, leaving {} unaudited. --max-pages raises it.",
            "too deep": "The crawl was cut off at its depth limit, leaving {} unaudited. --depth raises it.",
            "unsampled": "The sample leaves out {}.",
            "in the baseline": "The baseline has {} that this audit did not come across.",
            "excluded": "The patterns leave out {}.",
        }
        remarks = list(self.problems)
        remarks += [
            text.format(count(self.left_out[key], "page")) for key, text in reasons.items() if key in self.left_out
        ]
        if "addresses" in self.left_out:
            addresses = f"{self.left_out['addresses']:,} of the addresses in the markup"
            remarks.append(f"To spare the site, {addresses} were not asked for, so some may be dead.")
        if "left" in self.left_out:
            links = count(self.left_out["left"], "link")
            remarks.append(f"The crawl left {links} alone, for being marked nofollow or for acting, as a logout does.")
        if self.unavailable_hosts:
            hosts = [f"{host} ({count(pages, 'page')})" for host, pages in self.unavailable_hosts.items()]
            remarks.append(f"Scripts or data from {listing(hosts)} did not load. Any markup from there was not seen.")
        return remarks

    @property
    def gate_sentence(self) -> str:
        tally = ", ".join(count(self.findings[name], name) for name in SEVERITIES)
        known = f", {self.findings['known']:,} known from the baseline" if self.findings["known"] else ""
        word = {0: "Passed", 1: "Failed", 3: "Incomplete"}[self.exit_code]
        rest = f" {count(self.unaudited, 'page')} could not be audited." if self.unaudited else ""
        return f"{word}: {tally}{known} on {count(self.outcomes['ok'], 'page')}.{rest}"


def types_in(view: View | None) -> set[str]:
    return {item.type for item in view.items if item.type} if view else set()


def summarise(pages: Iterable[PageResult], fail_on: FailOn | None, of_site: Iterable[SiteFinding] = ()) -> Summary:
    """Roll up a run's pages and its own findings. `fail_on` is set for a gate."""
    summary = Summary(gate=Gate(fail_on) if fail_on else None)
    types: dict[str, TypeCount] = {}
    causes: dict[tuple[object, ...], Cause] = {}
    unverified: list[PageResult] = []
    unverified_pages = 0
    for finding in of_site:
        _count_finding(summary, causes, finding, finding.url, finding.path, None)
    for page in pages:
        summary.pages += 1
        summary.outcomes[page.outcome] += 1
        if page.outcome == "skipped":
            _bump(summary.skipped, (page.reason or "").replace(f" {page.linked_from} links to it.", ""))
        if page.outcome != "ok":
            continue
        _bump(summary.verdicts, standing(page))
        _count_types(types, page)
        _count_rates(summary.rates, page)
        for each in page.findings:
            _count_finding(summary, causes, each, page.url, page.path, script_name(each.source, page))
        for host in missing_third_parties(page):
            _bump(summary.unavailable_hosts, host)
        if page.unverified:
            unverified_pages += 1
            unverified = unverified or [page]
    if unverified:
        example = f"{unverified[0].url} lacks {listing(unverified[0].unverified)}"
        doubt = "a request that may bring it was still open"
        summary.problems.append(f"On {count(unverified_pages, 'page')} something is missing, but {doubt}: {example}.")
    summary.unavailable_hosts = dict(Counter(summary.unavailable_hosts).most_common())
    summary.types = sorted(types.values(), key=lambda each: (-max(each.raw, each.rendered), each.type))
    summary.causes = sorted(causes.values(), key=lambda each: (SEVERITIES.index(each.severity), -each.pages, each.rule))
    for cause in summary.causes:
        cause.patterns = dict(Counter(cause.patterns).most_common(_MOST_PATTERNS))
    summary.skipped = dict(Counter(summary.skipped).most_common(_MOST_PATTERNS))
    summary.answer = _answer(summary)
    return summary


def _bump(counts: dict[str, int], key: str) -> None:
    counts[key] = counts.get(key, 0) + 1


def _count_types(types: dict[str, TypeCount], page: PageResult) -> None:
    raw, rendered = types_in(page.raw), types_in(page.rendered)
    scripts = defaultdict(set)
    for change in page.changes:
        if change.kind == "added" and change.path is None and (name := script_name(change.source, page)):
            scripts[change.type].add(name)
    for kind in raw | rendered:
        entry = types.setdefault(kind, TypeCount(kind))
        entry.raw += kind in raw
        entry.rendered += kind in rendered
        if kind not in raw:
            entry.javascript_only += 1
            for name in sorted(scripts[kind]):
                _bump(entry.scripts, name)


def _count_rates(rates: dict[str, Rate], page: PageResult) -> None:
    statuses = [block.status for block in page.final.blocks if block.status != "empty"] if page.final else []
    results = [check.result for check in page.visible if check.result != "unknown"]
    for name, number, total in (
        ("broken_blocks", len(statuses) - statuses.count("valid"), len(statuses)),
        ("repaired_blocks", statuses.count("repaired"), len(statuses)),
        ("visible_mismatches", "mismatch" in results, bool(results)),
    ):
        rates[name].count += number
        rates[name].of += total


def _count_finding(
    summary: Summary,
    causes: dict[tuple[object, ...], Cause],
    finding: Finding,
    url: str | None,
    path: str | None,
    script: str | None,
) -> None:
    summary.findings["known" if finding.known else finding.severity] += 1
    if summary.gate:
        summary.gate.failing += fails(finding, summary.gate.fail_on)
    key = (finding.rule, finding.severity, finding.subject, script)
    room = 2 * _MOST_CAUSES if finding.severity == "error" else _MOST_CAUSES
    if finding.known or (key not in causes and len(causes) >= room):
        return
    cause = causes.setdefault(key, Cause(*key, finding.message))
    if url is not None and path is not None:
        cause.pages += 1
        _bump(cause.patterns, pattern_of(path))
        if len(cause.examples) < _EXAMPLES:
            cause.examples.append(url)


def _answer(summary: Summary) -> str:
    audited, verdicts = summary.outcomes["ok"], summary.verdicts
    if not audited:
        return "No page could be audited." if summary.pages else "There were no pages to audit."
    # Products first, since that is where markup from a script costs the most.
    late = max(
        summary.types, key=lambda each: each.javascript_only * (3 if each.type == "Product" else 1), default=None
    )
    if late and late.javascript_only:
        script, pages = max(
            late.scripts.items(), key=lambda each: each[1], default=("JavaScript", late.javascript_only)
        )
        if 2 * pages <= late.javascript_only:
            script, pages = "JavaScript", late.javascript_only
        verb = "gets" if pages == 1 else "get"
        share = f"{pages:,} of {count(late.rendered, 'page')} with {late.type} markup"
        return f"{share} {verb} it from {script}, not from the server."
    if changed := verdicts.get("altered", 0) + verdicts.get("javascript-only", 0):
        return f"JavaScript changes the structured data on {changed:,} of {count(audited, 'page')}."
    if not summary.rendered:
        top = f"{summary.types[0].type} is on {summary.types[0].raw:,}" if summary.types else "No typed item is on any"
        return f"{top} of {count(audited, 'page')}, in the raw HTML. JavaScript was not run."
    if served := verdicts.get("server", 0):
        share = f"{served:,} of {count(audited, 'page')}"
        return f"The server sends the structured data on {share}, and JavaScript changes none of it."
    return f"No structured data was found on {count(audited, 'page')}, before or after JavaScript."
