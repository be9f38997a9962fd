"""What every format is given."""

import datetime
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from render_extract.extract.model.capture import Visitor
from render_extract.extract.result import Finding, PageResult, SiteFinding
from render_extract.rules.catalog import PageName
from render_extract.rules.policy import fails

from .summary import Summary

Table = Literal["pages", "changes", "findings", "products", "differences", "visitors", "feed"]
_MOST_IN_FULL = 20


@dataclass(frozen=True)
class Report:
    """One audit, ready to be written. `pages` and `texts` give the results anew on each call, parsed and as JSON.

    `title` says what was audited, `date` when and `visitor` as whom, as far as these are known.
    """

    pages: Callable[[], Iterator[PageResult]]
    texts: Callable[[], Iterator[str]]
    summary: Summary
    is_site: bool = False
    verbose: bool = False
    table: Table = "pages"
    site_findings: Callable[[], Iterable[SiteFinding]] = tuple
    title: str = ""
    date: datetime.date | None = None
    visitor: Visitor | None = None

    @property
    def audited(self) -> str:
        """`shop.example.com, audited on 31 December 2026 as a mobile visitor`."""
        when = f" on {self.date.day} {self.date:%B %Y}" if self.date else ""
        who = f" as {self.visitor.user_agent or f'a {self.visitor.device} visitor'}" if self.visitor else ""
        return f"{self.title}, audited{when}{who}" if when or who else self.title

    def findings(self) -> Iterator[tuple[PageName, Finding]]:
        """Every finding with its place: the site's, then each page's."""
        for finding in self.site_findings():
            # CI systems need a location for everything, so the first page stands for the site.
            about = finding if finding.url else next(self.pages())
            yield PageName(about.url or "", about.path or "/", about.file), finding
        for page in self.pages():
            for each in page.findings:
                yield PageName(page.url, page.path, page.file), each

    @property
    def shows_each_page(self) -> bool:
        """Whether there are few enough pages to show one by one."""
        return self.verbose or not (self.is_site or self.summary.pages > _MOST_IN_FULL)

    def fails(self, finding: Finding) -> bool:
        """Whether a finding fails the gate, or would fail one with the default level."""
        return fails(finding, self.summary.gate.fail_on if self.summary.gate else "error")
