"""What a page's load does not prove is taken out of its result."""

from collections.abc import Collection
from dataclasses import replace

from render_extract.extract.load.completeness import open_requests, why_incomplete
from render_extract.extract.result import PageResult

from .catalog import RULES


def with_doubts(page: PageResult, writers: Collection[str]) -> PageResult:
    """The page without what its load does not prove, given the scripts that have written markup in this run."""
    if page.outcome != "ok" or not page.failed_requests:
        return page
    doubt = why_incomplete(page, writers)
    if doubt:
        return page.unaudited("inconclusive", "incomplete-load", doubt)
    if not open_requests(page, writers):
        return page
    losses = [finding for finding in page.findings if RULES[finding.rule].loss and not finding.known]
    kept = [finding for finding in page.findings if finding not in losses]
    return replace(page, findings=kept, unverified=sorted({*page.unverified, *(each.subject for each in losses)}))
