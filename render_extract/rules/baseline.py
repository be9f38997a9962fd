"""A record of each page's markup and findings, against which later runs are judged."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from urllib.parse import unquote

from render_extract.errors import UsageError
from render_extract.extract.load.completeness import missing_requests
from render_extract.extract.model.nodes import Graph
from render_extract.extract.result import Finding, PageResult
from render_extract.saving import locked, replacing

from .catalog import RULES, PageName
from .contracts import Contents
from .features.assess import assess

BASELINE_VERSION = 1


@dataclass(frozen=True)
class Entry:
    """One page's record.

    `server` and `javascript` hold its types and required properties, by where they come from. `findings` are written
    as `severity rule subject`. `rendered` says whether it was ever seen with its scripts run.
    """

    server: list[str] = field(default_factory=list)
    javascript: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    rendered: bool = False

    @property
    def has_markup(self) -> bool:
        """Whether the page had any item."""
        return bool(self.server or self.javascript)

    def knows(self, finding: Finding) -> bool:
        """Whether the page had this finding. One that has grown from a warning into an error is new."""
        return _name(finding) in self.findings or _name(replace(finding, severity="error")) in self.findings


def key_of(path: str) -> str:
    """`/about`, `/about/` and `/about/index.html` are one page, whether a server or a build folder gives it."""
    bare, mark, query = unquote(path).partition("?")
    return (re.sub(r"(?:/index)?\.html?$|/$", "", bare) or "/") + mark + query


@dataclass(frozen=True)
class Baseline:
    """Entries by `key_of` their pages' paths. `redact` makes of a path what was written of it."""

    pages: dict[str, Entry] = field(default_factory=dict)
    redact: Callable[[str], str] = field(default=str, repr=False, compare=False)

    @staticmethod
    def load(path: str | PathLike[str]) -> "Baseline":
        """Read a file that `--update-baseline` wrote. Raises UsageError where it cannot be read."""
        from pydantic import TypeAdapter

        try:
            saved = json.loads(Path(path).read_bytes())
            version = saved["baseline_version"]
            if version == BASELINE_VERSION:
                return Baseline(TypeAdapter(dict[str, Entry]).validate_python(saved["pages"]))
        except FileNotFoundError:
            raise UsageError(f"There is no baseline at {path}. Add --update-baseline to record one.") from None
        except OSError as error:
            raise UsageError(f"The baseline {path} cannot be read: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError, RecursionError):
            raise UsageError(f"{path} is not a baseline, or it is damaged.") from None
        raise UsageError(f"{path} has format version {version}. Upgrade render-extract to read it.")

    def entry_of(self, page: PageResult | PageName) -> Entry | None:
        """What is recorded of this page."""
        return self.pages.get(key_of(self.redact(page.path))) if self.pages else None

    def knows(self, page: PageResult | PageName, finding: Finding) -> bool:
        """Whether this page already had this finding."""
        entry = self.entry_of(page)
        return entry is not None and entry.knows(finding)

    def knows_as_empty(self, page: PageResult) -> bool:
        """Whether the page is recorded as having no markup."""
        entry = self.entry_of(page)
        return entry is not None and not entry.has_markup


def update_baseline(path: Path, pages: Iterable[PageResult], gone: Iterable[PageResult]) -> int:
    """Record the pages that were audited, and drop those that are gone or moved. Gives the number recorded.

    Every other entry stays, as the file has it at this moment: another run may have updated it since this one began.
    """
    seen: dict[str, tuple[Entry, bool]] = {}
    dropped = {key_of(page.path) for page in gone}
    for page in pages:
        key = key_of(page.path)
        if page.code == "duplicate":
            dropped.add(key)
        elif page.outcome == "ok":
            entry = _entry(page)
            if key in seen and seen[key][0] != entry:
                raise UsageError(f"No baseline was written: {page.url} differs from another page at {key}.")
            seen[key] = entry, _saw_all(page)

    with locked(path):
        old = Baseline.load(path).pages if path.exists() else {}
        entries = {key: entry for key, entry in old.items() if key not in dropped}
        for key, (entry, saw_all) in seen.items():
            entries[key] = entry if saw_all or key not in old else _with_the_unseen(entry, old[key])
        saved = {"baseline_version": BASELINE_VERSION, "pages": entries}
        with replacing(path) as file:
            file.write(json.dumps(saved, default=vars, indent=2, sort_keys=True, ensure_ascii=False) + "\n")
    return len(seen)


def _name(finding: Finding) -> str:
    return f"{finding.severity} {finding.rule} {finding.subject}"


def _entry(page: PageResult) -> Entry:
    assert page.raw and page.final
    raw, final = Contents(page.raw), Contents(page.final)
    paths = sorted(path for path in assess(page.final, Graph(page.final.items)).has if path in final)
    findings = {_name(finding) for finding in page.findings if not RULES[finding.rule].regression}
    return Entry(
        server=[path for path in paths if path in raw],
        javascript=[path for path in paths if path not in raw],
        findings=sorted(findings),
        rendered=page.rendered is not None,
    )


def _saw_all(page: PageResult) -> bool:
    """Whether the page's scripts were run, and got all that they asked for."""
    return page.rendered is not None and not missing_requests(page.failed_requests)


def _with_the_unseen(new: Entry, old: Entry) -> Entry:
    """What scripts do was not seen in full, so what is recorded of it stays."""
    if not old.rendered:
        return new
    # A script may have taken the server's markup out, to put it back once its data comes.
    server = {*new.server, *old.server} if new.rendered else set(new.server)
    javascript = {*new.javascript, *old.javascript} - set(new.server)
    return Entry(sorted(server - set(new.javascript)), sorted(javascript), sorted({*new.findings, *old.findings}), True)
