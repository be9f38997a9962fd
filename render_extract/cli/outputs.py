"""Where reports go, and the making of one from a store."""

import re
import sys
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import get_args

from render_extract import reports
from render_extract.config import choice
from render_extract.errors import UsageError
from render_extract.extract.model.capture import Visitor
from render_extract.extract.model.urls import site_of
from render_extract.reports.recognise import FIRST_LINES
from render_extract.reports.report import Report, Table
from render_extract.reports.rollup import summarise
from render_extract.reports.summary import FeedCount, Gate, Summary
from render_extract.rules.wording import count
from render_extract.saving import replacing
from render_extract.site.store import LEFT_OUT, State, Store

from .console import say, stdout_may_close
from .overwriting import check_replaceable

_WAITING: tuple[State, ...] = ("queued", "found", "deferred")


@dataclass(frozen=True)
class Outputs:
    """The format for standard output, and the format of each file."""

    stdout: str
    files: dict[Path, str]
    table: Table | None
    verbose: bool

    @staticmethod
    def plan(wanted: str | None, paths: list[Path] | None, table: str | None, verbose: bool) -> "Outputs":
        """A format that a file takes is not repeated on standard output."""
        if (wanted or "").lower() == "xlsx":
            raise UsageError("A workbook is a file. Name it with --output audit.xlsx.")
        name = choice("format", wanted, reports.FORMATS) if wanted else None
        files = {}
        for path in paths or ():
            its_format = reports.format_of(path) or name
            if its_format is None:
                endings = " ".join(reports.EXTENSIONS)
                raise UsageError(f"{path} names no format. End it in one of {endings}, or add --format.")
            check_replaceable(path)
            files[path] = its_format
        stdout = name if name and name not in files.values() else "text"
        return Outputs(stdout, files, choice("table", table, get_args(Table)) if table else None, verbose)

    def write(self, report: Report, streamed: bool = False) -> bool:
        """False where a file could not be written. The others are still tried."""
        report, whole = replace(report, verbose=self.verbose, table=self.table or "pages"), True
        for path, name in self.files.items():
            named = (each for each in get_args(Table) if each in re.split(r"[\W_]", path.stem.lower()))
            try:
                # Excel needs the byte order mark to read UTF-8.
                with replacing(path, "utf-8-sig" if name == "csv" else "utf-8") as file:
                    file.write(FIRST_LINES.get(name, ""))
                    reports.write(name, replace(report, table=self.table or next(named, "pages")), file)
            except OSError as error:
                say(f"{path} cannot be written: {error.strerror}.")
                whole = False
        if not streamed:
            with stdout_may_close():
                reports.write(self.stdout, report, sys.stdout)
        return whole


def report_of(store: Store) -> Report:
    """What every format is given, for the run in a store."""
    state = store.state
    summary = summarise(store.reported_pages(), _of_the_run(store), store.reported_site_findings())
    audited = (page for page in store.reported_pages() if page.outcome == "ok")
    first = next(audited, None) or next(store.reported_pages(), None)
    # A store of the first release has neither a title nor a date.
    title = state.title or (first and (site_of(first.url) or first.url)) or ""
    began = datetime.fromisoformat(state.began_at).astimezone().date() if state.began_at else None
    visitor = (first and first.visitor) or Visitor(state.device)
    report = Report(
        store.reported_pages, store.reported_texts, summary, state.is_site, site_findings=store.reported_site_findings
    )
    return replace(report, title=title, date=began, visitor=visitor)


def _of_the_run(store: Store) -> Summary:
    """A summary with what is known of the run as a whole."""
    state, counts = store.state, store.counts()
    summary = Summary(gate=Gate(state.fail_on) if state.fail_on else None, comparison=state.comparison)
    summary.feed = FeedCount(state.feed_entries) if state.feed else None
    summary.problems = [*state.problems, *state.feed_problems, *state.conclusions]
    summary.left_out = {name: counts[name] for name in LEFT_OUT if name in counts}
    if state.baseline_pages_missed:
        summary.left_out["in the baseline"] = state.baseline_pages_missed
    if state.baseline_pages_unrendered:
        summary.left_out["unrendered"] = state.baseline_pages_unrendered
    if state.addresses_not_asked:
        summary.left_out["addresses"] = state.addresses_not_asked
    summary.cut_off = "too deep" in counts or "too many" in counts
    if not state.worked_through:
        waiting = sum(counts.get(name, 0) for name in _WAITING)
        summary.problems.append(f"The audit is unfinished, with at least {count(waiting, 'page')} to go.")
    if state.comparison:
        summary.problems += state.comparison.problems
    elif state.compared_with:
        summary.problems.append(f"The comparison with {state.compared_with} has not been made.")
    return summary
