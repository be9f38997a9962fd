"""Where reports go, and the making of one from a store."""

import os
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

from render_extract import reports
from render_extract.config import choice
from render_extract.errors import UsageError
from render_extract.reports.phrases import count
from render_extract.reports.report import Report, Table
from render_extract.reports.summary import summarise
from render_extract.saving import replacing
from render_extract.site.store import Store

from .console import say, stdout_may_close


@dataclass(frozen=True)
class Outputs:
    stdout: str
    files: dict[Path, str]
    table: Table | None
    verbose: bool

    @staticmethod
    def plan(wanted: str | None, paths: list[Path] | None, table: str | None, verbose: bool) -> "Outputs":
        """A format that a file takes is not repeated on standard output."""
        name = choice("format", wanted, reports.FORMATS) if wanted else None
        files = {}
        for path in paths or ():
            if not (its_format := reports.format_of(path) or name):
                raise UsageError(
                    f"{path} names no format. End it in one of {' '.join(reports.EXTENSIONS)}, or add --format."
                )
            check_writable(path)
            files[path] = its_format
        stdout = name if name and name not in files.values() else "text"
        return Outputs(stdout, files, choice("table", table, get_args(Table)) if table else None, verbose)

    def wrote(self, file: str | None) -> bool:
        """Whether a file in a build folder is this command's own HTML report from an earlier run."""
        if not (file and Path(file).name in {path.name for path in self.files}):
            return False
        with open(file, "rb") as page:
            return b'<meta name="generator" content="render-extract">' in page.read(500)

    def must_spare(self, inputs: Iterable[Path | str | None]) -> None:
        written = {path.resolve() for path in self.files}
        for each in inputs if written else ():
            if each and Path(each).resolve() in written:
                raise UsageError(f"A report would overwrite {each}, which this command also uses.")

    def write(self, report: Report, streamed: bool = False) -> bool:
        """False where a file could not be written. The others are still tried."""
        report, whole = replace(report, verbose=self.verbose, table=self.table or "pages"), True
        for path, name in self.files.items():
            named = (each for each in get_args(Table) if each in re.split(r"[\W_]", path.stem.lower()))
            try:
                # Excel needs the byte order mark to read UTF-8.
                with replacing(path, "utf-8-sig" if name == "csv" else "utf-8") as file:
                    reports.write(name, replace(report, table=self.table or next(named, "pages")), file)
            except OSError as error:
                say(f"{path} cannot be written: {error.strerror}.")
                whole = False
        if not streamed:
            with stdout_may_close():
                reports.write(self.stdout, report, sys.stdout)
        return whole


def check_writable(path: Path) -> None:
    """Before the audit, so that its work is not lost after it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"The folder of {path} cannot be made: {error.strerror}.") from None
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UsageError(f"{path} cannot be written: it is a folder, or you have no right to.")


def report_of(store: Store) -> Report:
    summary, counts = summarise(store.pages(), store.fact("fail_on")), store.counts()
    summary.problems = store.fact("problems") or []
    summary.left_out = {
        state: counts[state] for state in counts if state in ("excluded", "unsampled", "too deep", "too many")
    }
    if missed := store.fact("baseline_pages_missed"):
        summary.left_out["in the baseline"] = missed
    summary.cut_off = "too deep" in counts or "too many" in counts
    if not store.fact("worked_through"):
        waiting = counts.get("queued", 0) + counts.get("found", 0)
        summary.problems.append(f"The audit is unfinished, with at least {count(waiting, 'page')} to go.")
    return Report(store.pages, store.texts, summary, bool(store.fact("is_site")))
