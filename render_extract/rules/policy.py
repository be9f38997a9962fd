"""What a team asks of its pages, and what fails its build."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from render_extract.checked import check_fields
from render_extract.errors import UsageError
from render_extract.extract.result import Finding, PageResult, Severity
from render_extract.patterns import matches

from .baseline import Baseline
from .catalog import SEVERITIES, PageName, rule_named
from .contracts import Contract, broken_contracts, checked_path

FailOn = Literal["error", "warning", "note", "never"]
FAIL_ON: tuple[FailOn, ...] = (*SEVERITIES, "never")
_LISTS = ("ignore", "ignore_paths", "require", "require_raw")


@dataclass(frozen=True, kw_only=True)
class _Demands:
    ignore: Sequence[str] = ()
    ignore_paths: Sequence[str] = ()
    require: Sequence[str] = ()
    require_raw: Sequence[str] = ()
    severity: Mapping[str, Severity] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_fields(self)
        checked = {
            "ignore": tuple(rule_named(name).id for name in self.ignore),
            "ignore_paths": tuple(map(checked_path, self.ignore_paths)),
            "require": tuple(str(Contract.parse(each)) for each in self.require),
            "require_raw": tuple(str(Contract.parse(each)) for each in self.require_raw),
            "severity": {rule_named(name).id: level for name, level in self.severity.items()},
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)


@dataclass(frozen=True, kw_only=True)
class Section(_Demands):
    """What a Policy asks of the pages whose path fits a glob in `match`. The other fields are as a Policy's."""

    match: Sequence[str] = ("*",)


@dataclass(frozen=True, kw_only=True)
class Policy(_Demands):
    """Contracts and choices about rules, as the command's settings hold them.

    Attributes:
        require: Paths that every page must have after rendering, such as `og:image` or `Product.offers.price>0`.
        require_raw: The same, in the HTML that the server sends.
        ignore: Rules whose findings are dropped.
        ignore_paths: Paths whose changes are dropped.
        severity: Another severity for some rules.
        pages: More of the same, for some pages. Lists add up, and a later severity wins.
        fail_on: The least severity that `failures` counts.
        baseline: Known findings, and markup that must not be lost. From `Baseline.load`.

    Raises UsageError for a rule, type or property that does not exist.
    """

    pages: Sequence[Section] = ()
    fail_on: FailOn = "error"
    baseline: Baseline = field(default_factory=Baseline)
    _merged: dict[tuple[int, ...], Section] = field(default_factory=dict, init=False, repr=False, compare=False)

    def failures(self, page: PageResult) -> list[Finding]:
        """The page's findings that fail the gate. A page that was not audited has none, so check its `outcome` too.

        Give the policy to the audit as well. Otherwise only its contracts and `fail_on` count.
        """
        if not isinstance(page, PageResult):
            raise UsageError("failures takes a PageResult.")
        findings = page.findings + self._contracts_not_yet_judged(page)
        return [finding for finding in findings if fails(finding, self.fail_on)]

    def _contracts_not_yet_judged(self, page: PageResult) -> list[Finding]:
        settings = self.settings_for(page)
        judged = {(finding.rule, finding.subject) for finding in page.findings}
        broken = broken_contracts(page, settings.require, settings.require_raw) if page.outcome == "ok" else ()
        return [
            Finding(issue.rule, settings.severity.get(issue.rule, issue.level), issue.message, issue.subject)
            for issue in broken
            if (issue.rule, issue.subject) not in judged
            and issue.subject not in page.unverified
            and issue.rule not in settings.ignore
        ]

    def settings_for(self, page: PageResult | PageName | None) -> Section:
        """All that applies to one page, or with None to the site as a whole."""
        fitting = tuple(position for position, section in enumerate(self.pages) if _fits(section, page))
        if fitting not in self._merged:
            demands: list[_Demands] = [self, *(self.pages[position] for position in fitting)]
            lists = {name: list(dict.fromkeys(v for each in demands for v in getattr(each, name))) for name in _LISTS}
            severity = {rule: level for each in demands for rule, level in each.severity.items()}
            self._merged[fitting] = Section(**lists, severity=severity)
        return self._merged[fitting]


def fails(finding: Finding, fail_on: FailOn) -> bool:
    """Whether a finding is new, and at least that severe."""
    if fail_on == "never" or finding.known:
        return False
    return SEVERITIES.index(finding.severity) <= SEVERITIES.index(fail_on)


def _fits(section: Section, page: PageResult | PageName | None) -> bool:
    if page is None:
        return "*" in section.match
    return any(matches(glob, path, page.url) for glob in section.match for path in (page.path, page.route) if path)
