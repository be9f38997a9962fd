"""What a team asks of its pages, and what fails its build."""

from dataclasses import dataclass, field
from typing import Literal

from render_extract.extract.result import Finding, PageResult, Severity
from render_extract.patterns import matches

from .baseline import Baseline
from .catalog import SEVERITIES

FailOn = Severity | Literal["never"]
FAIL_ON: tuple[FailOn, ...] = (*SEVERITIES, "never")


@dataclass(frozen=True)
class Section:
    """Settings for the pages that `match`, or for all."""

    match: tuple[str, ...] = ("*",)
    ignore: tuple[str, ...] = ()
    ignore_paths: tuple[str, ...] = ()
    require: tuple[str, ...] = ()
    require_raw: tuple[str, ...] = ()
    severity: dict[str, Severity] = field(default_factory=dict)


@dataclass(frozen=True)
class Policy:
    sections: tuple[Section, ...] = ()
    fail_on: FailOn = "error"
    baseline: Baseline = field(default_factory=Baseline)

    def settings_for(self, page: PageResult) -> Section:
        """Lists add up, and a later severity wins."""
        fitting = [each for each in self.sections if any(matches(glob, page.path, page.url) for glob in each.match)]
        lists = {
            name: tuple(dict.fromkeys(value for each in fitting for value in getattr(each, name)))
            for name in ("ignore", "ignore_paths", "require", "require_raw")
        }
        return Section(**lists, severity={rule: level for each in fitting for rule, level in each.severity.items()})


def fails(finding: Finding, fail_on: FailOn) -> bool:
    return fail_on != "never" and not finding.known and SEVERITIES.index(finding.severity) <= SEVERITIES.index(fail_on)
