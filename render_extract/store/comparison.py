"""What a comparison adds to a store. It is kept apart from the results, so that it can be made anew."""

import zlib
from dataclasses import dataclass, field, replace

from render_extract.extract.model.comparison import Compared
from render_extract.extract.model.masks import without_masks
from render_extract.extract.result import Finding, PageResult, SiteFinding

from .database import Database
from .format import COMPARED


@dataclass(frozen=True)
class Revision:
    """The fields of a page's result as a comparison leaves them."""

    compared: Compared | None = None
    not_compared: str | None = None
    findings: list[Finding] = field(default_factory=list)

    @staticmethod
    def left_out(page: PageResult, reason: str) -> "Revision":
        """For a page that has nothing to be compared with."""
        return Revision(None, reason, page.findings)


class Revisions:
    """The table `compared`. In a store that is only read, it is a temporary one."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def begin(self) -> None:
        """Forget any earlier comparison."""
        self._db.state.comparison = None
        if self._db.writing:
            self._db.execute("DROP TABLE IF EXISTS compared")
        self._db.execute(f"CREATE {'' if self._db.writing else 'TEMP'} TABLE compared {COMPARED}")

    def add(self, row: int, revision: Revision) -> None:
        """Keep what the comparison makes of a page."""
        packed = zlib.compress(self._db.dumped(revision).encode(), 1)
        self._db.execute("INSERT INTO compared VALUES (?, ?)", (row, packed))

    def add_site_finding(self, finding: SiteFinding) -> None:
        """Keep a finding across pages as the comparison leaves it."""
        self._db.execute("INSERT INTO compared VALUES (NULL, ?)", (self._db.dumped(finding),))

    def applied_to(self, row: int, page: PageResult) -> PageResult:
        """A row's result with what the comparison made of it, redacted."""
        packed = self._db.one("SELECT json FROM compared WHERE page = ?", row)
        if packed is None:
            return page
        return replace(page, **vars(self._db.parsed(without_masks(self._db.unpacked(packed)), Revision)))
