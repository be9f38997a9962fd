"""The three scopes that a rule can have, and what a rule of each is given.

    @view_rule("unknown-type")         one view at a time. It runs on both, to tell what JavaScript broke or mended
    @page_rule("javascript-only")      a whole page: both views, the changes and the capture
    @site_rule("page-gone")            all pages, once the run is over

The decorator names every rule that the function may yield an Issue for.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar

from render_extract.extract.model.capture import Capture
from render_extract.extract.model.nodes import Graph
from render_extract.extract.result import PageResult
from render_extract.extract.view import View

from .catalog import RULES, Issue

if TYPE_CHECKING:
    from .features.assess import Assessment
    from .policy import Policy, Section


class Reading:
    """One view, with what several rules need worked out once."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.graph = Graph(view.items)

    @cached_property
    def assessment(self) -> "Assessment":
        """How the view fares against Google's rich results."""
        from .features.assess import assess

        return assess(self.view, self.graph)


@dataclass(frozen=True)
class Visit:
    """One page that was audited. `settings` are those of the policy that apply to it."""

    page: PageResult
    capture: Capture
    settings: "Section"
    policy: "Policy"


@dataclass(frozen=True)
class Site:
    """A finished run. `pages` reads its results anew on each call, so keep only what you need of each.

    `gone` are the baseline's pages that no longer exist, and `is_gate` is true of a run of `check`.
    """

    pages: Callable[[], Iterator[PageResult]]
    policy: "Policy"
    is_gate: bool = False
    gone: list[PageResult] = field(default_factory=list)


Given = TypeVar("Given")
Check = Callable[[Given], Iterable[Issue]]


class Scope(Generic[Given]):
    """The functions of one scope. Called with rule ids, it gives the decorator that adds one."""

    def __init__(self) -> None:
        self.checks: list[tuple[Check[Given], tuple[str, ...]]] = []

    def __call__(self, *rules: str) -> Callable[[Check[Given]], Check[Given]]:
        unlisted = [rule for rule in rules if rule not in RULES]
        if unlisted or not rules:
            raise LookupError(f"A rule needs an entry in catalog.toml, and there is none for {unlisted}.")

        def register(check: Check[Given]) -> Check[Given]:
            self.checks.append((check, rules))
            return check

        return register

    def issues(self, given: Given) -> Iterator[Issue]:
        """Run every function of this scope."""
        for check, rules in self.checks:
            for issue in check(given):
                if issue.rule not in rules:
                    raise LookupError(f"{check.__name__} yields {issue.rule}, which it does not declare.")
                yield issue


view_rule: Scope[Reading] = Scope()
page_rule: Scope[Visit] = Scope()
site_rule: Scope[Site] = Scope()
