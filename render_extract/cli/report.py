"""`render-extract report`."""

import sqlite3
import zlib
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from render_extract.errors import UsageError
from render_extract.reports.comparison import compare
from render_extract.site.store import Store

from .options import CsvTable, Format, Output, Verbose
from .outputs import Outputs, report_of

HELP = """Write a stored audit in any format, with no browser.

\b
Examples:
  render-extract report shop.db --output report.html --output changes.csv
  render-extract report shop.db --compare last-month.db
"""


def command(
    store: Annotated[Path, Argument(metavar="STORE", help="A file made with --store.")],
    wanted_format: Format = None,
    output: Output = None,
    table: CsvTable = None,
    verbose: Verbose = False,
    earlier: Annotated[
        Path | None, Option("--compare", metavar="STORE", help="Say what changed since this earlier audit.")
    ] = None,
) -> int:
    outputs = Outputs.plan(wanted_format, output, table, verbose)
    if earlier and {outputs.stdout, *outputs.files.values()}.isdisjoint(("text", "json", "html", "markdown")):
        raise UsageError("A comparison is shown in text, json, html and markdown.")
    outputs.must_spare([store, earlier])
    try:
        with closing(Store(store, writing=False)) as stored:
            report = report_of(stored)
            if earlier:
                with closing(Store(earlier, writing=False)) as before:
                    report.summary.comparison = compare(stored.pages(), before.pages)
                    report.summary.problems += [] if before.fact("worked_through") else [f"{earlier} is unfinished."]
            return 0 if outputs.write(report) and report.summary.is_complete else 3
    except (sqlite3.Error, zlib.error) as error:
        raise UsageError(f"The store is damaged: {error}.") from None
