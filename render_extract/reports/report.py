"""What every format is given."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from render_extract.extract.result import Finding, PageResult
from render_extract.rules.policy import fails

from .summary import Summary

Table = Literal["pages", "changes", "findings", "products"]
_MOST_IN_FULL = 20


@dataclass(frozen=True)
class Report:
    """`pages` and `texts` give the results anew on each call, parsed and as JSON."""

    pages: Callable[[], Iterator[PageResult]]
    texts: Callable[[], Iterator[str]]
    summary: Summary
    is_site: bool = False
    verbose: bool = False
    table: Table = "pages"

    @property
    def shows_each_page(self) -> bool:
        return self.verbose or not (self.is_site or self.summary.pages > _MOST_IN_FULL)

    def fails(self, finding: Finding) -> bool:
        return fails(finding, self.summary.gate.fail_on if self.summary.gate else "error")
