"""A record of each page's markup and findings, against which later runs are judged."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from render_extract.errors import UsageError
from render_extract.extract.model.nodes import Graph
from render_extract.extract.result import REDIRECTS_TO_ANOTHER, Finding, PageResult
from render_extract.saving import replacing

from .catalog import Issue
from .contracts import Contents
from .rich_results import assess

BASELINE_VERSION = 1
_NEVER_KNOWN = ("vanished", "moved-into-javascript", "site-without-structured-data")


@dataclass(frozen=True)
class Entry:
    """Types and required properties by where they come from, and findings as `severity rule subject`."""

    server: list[str] = field(default_factory=list)
    javascript: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    rendered: bool = False


def key_of(page: PageResult) -> str:
    """`/about`, `/about/` and `/about/index.html` are one page, whether a server or a build folder gives it."""
    path, mark, query = unquote(page.path).partition("?")
    return (re.sub(r"(?:/index)?\.html?$|/$", "", path) or "/") + mark + query


def _name(finding: Finding) -> str:
    return f"{finding.severity} {finding.rule} {finding.subject}"


@dataclass(frozen=True)
class Baseline:
    pages: dict[str, Entry] = field(default_factory=dict)

    @staticmethod
    def load(path: Path) -> "Baseline":
        from pydantic import TypeAdapter

        try:
            saved = json.loads(path.read_bytes())
            if saved["baseline_version"] == BASELINE_VERSION:
                return Baseline(TypeAdapter(dict[str, Entry]).validate_python(saved["pages"]))
        except FileNotFoundError:
            raise UsageError(f"There is no baseline at {path}. Add --update-baseline to record one.") from None
        except OSError as error:
            raise UsageError(f"The baseline {path} cannot be read: {error.strerror}.") from None
        except (ValueError, KeyError, TypeError):
            raise UsageError(f"{path} is not a baseline, or it is damaged.") from None
        raise UsageError(f"{path} has format version {saved['baseline_version']}. Upgrade render-extract to read it.")

    def knows(self, page: PageResult, finding: Finding) -> bool:
        """A finding that has grown from a warning into an error is new."""
        entry = self.pages.get(key_of(page), Entry())
        return _name(finding) in entry.findings or f"error {finding.rule} {finding.subject}" in entry.findings

    def knows_as_empty(self, page: PageResult) -> bool:
        entry = self.pages.get(key_of(page))
        return entry is not None and not (entry.server or entry.javascript)

    def knows_markup_of(self, page: PageResult) -> bool:
        return key_of(page) in self.pages and not self.knows_as_empty(page)

    def regressions(self, page: PageResult) -> Iterator[Issue]:
        if not (page.raw and page.final and (entry := self.pages.get(key_of(page)))):
            return
        raw, final = Contents(page.raw), Contents(page.final)
        lost: list[str] = []
        for path in sorted(entry.server + (entry.javascript if page.rendered else [])):
            if any(path.startswith(f"{outer}.") for outer in lost):
                continue
            if path not in final:
                lost.append(path)
                yield Issue("vanished", path, f"{path} is in the baseline, and the page no longer has it.")
            elif path in entry.server and path not in raw:
                lost.append(path)
                yield Issue(
                    "moved-into-javascript", path, f"{path} used to come from the server, and now a script adds it."
                )

    def update(self, pages: Iterable[PageResult], path: Path) -> int:
        """Pages that were not audited keep their entries. Gives the number recorded."""
        entries: dict[str, Entry] = {}
        kept = dict(self.pages)
        for page in pages:
            if page.reason == REDIRECTS_TO_ANOTHER:
                kept.pop(key_of(page), None)
            elif page.outcome == "ok" and entries.setdefault(key_of(page), entry := self._entry(page)) != entry:
                raise UsageError(f"No baseline was written: {page.url} differs from another page at {key_of(page)}.")
        saved = {"baseline_version": BASELINE_VERSION, "pages": kept | entries}
        with replacing(path) as file:
            file.write(json.dumps(saved, default=vars, indent=2, sort_keys=True, ensure_ascii=False) + "\n")
        return len(entries)

    def _entry(self, page: PageResult) -> Entry:
        assert page.raw and page.final
        raw, final = Contents(page.raw), Contents(page.final)
        paths = sorted(path for path in assess(page.final, Graph(page.final.items)).has if path in final)
        findings = {_name(finding) for finding in page.findings if finding.rule not in _NEVER_KNOWN}
        javascript = [path for path in paths if path not in raw]
        old = self.pages.get(key_of(page), Entry())
        if old.rendered and not page.rendered:  # What scripts do was not looked at, so it stays as it was.
            javascript, findings = [path for path in old.javascript if path not in raw], findings.union(old.findings)
        return Entry(
            [path for path in paths if path in raw], javascript, sorted(findings), old.rendered or bool(page.rendered)
        )
