"""The answer for one page."""

from dataclasses import dataclass, field
from typing import Literal

from render_extract.extract.model.capture import FailedRequest, Hop, Outcome, Settling
from render_extract.extract.model.change import Change, Source
from render_extract.extract.shown.check import Check
from render_extract.extract.view import View

REDIRECTS_TO_ANOTHER = "It redirects to a page that was audited anyway."

Verdict = Literal["none", "server", "javascript-only", "altered"]
Severity = Literal["error", "warning", "note"]
Seen = Literal["yes", "no", "differs", "unknown"]


@dataclass(frozen=True)
class Finding:
    """`subject` says what it is about without naming a value, such as `Product.offers.price`.

    `view` is where it holds. `line` is in the raw HTML. A `known` finding is in the baseline.
    """

    rule: str
    severity: Severity
    message: str
    subject: str = ""
    view: Literal["raw", "rendered", "both"] = "both"
    line: int | None = None
    source: Source | None = None
    known: bool = False


@dataclass(frozen=True)
class Eligibility:
    """Whether a page has what one of Google's rich results requires, in each view."""

    feature: str
    raw: bool
    rendered: bool | None


@dataclass(frozen=True)
class Reach:
    """Which readers get one kind of markup. None stands for a reader that has no use for it."""

    what: str
    google_search: Seen | None
    merchant_center: Seen | None
    plain_crawlers: Seen | None
    link_previews: Seen | None


@dataclass(frozen=True)
class PageResult:
    """`path` names the page whatever host serves it."""

    url: str
    final_url: str
    status: int | None = None
    outcome: Outcome = "ok"
    reason: str | None = None
    verdict: Verdict | None = None
    raw: View | None = None
    rendered: View | None = None
    changes: list[Change] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    after_interaction: list[Change] = field(default_factory=list)
    visible: list[Check] = field(default_factory=list)
    rich_results: list[Eligibility] = field(default_factory=list)
    reach: list[Reach] = field(default_factory=list)
    path: str = "/"
    file: str | None = None
    redirects: list[Hop] = field(default_factory=list)
    settling: Settling | None = None
    script_errors: list[str] = field(default_factory=list)
    failed_requests: list[FailedRequest] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def final(self) -> View | None:
        """The rendered view, or the raw one where the page was not rendered."""
        return self.rendered or self.raw

    @property
    def is_unaudited(self) -> bool:
        """It should have been audited, unlike a page that was skipped."""
        return self.outcome in ("failed", "inconclusive")

    @property
    def has_items(self) -> bool:
        return any(view.items for view in (self.raw, self.rendered) if view)
