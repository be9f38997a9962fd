"""`render-extract report`."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from render_extract.errors import UsageError
from render_extract.site.comparing import Terms, compare_stores
from render_extract.site.store import Store

from .arguments import CsvTable, Debug, Format, Output, Verbose
from .console import show_debug_log
from .outputs import Outputs, report_of
from .overwriting import must_spare


def report(
    store: Annotated[Path, Argument(metavar="STORE", help="A file made with --store.")],
    wanted_format: Format = None,
    output: Output = None,
    table: CsvTable = None,
    verbose: Verbose = False,
    earlier: Annotated[
        Path | None, Option("--compare", metavar="STORE", help="Say what changed since this earlier audit.")
    ] = None,
    debug: Debug = False,
) -> int:
    """Write a stored audit in any format, with no browser.

    \b
    Examples:
      render-extract report shop.db --output report.html --output changes.csv
      render-extract report shop.db --compare last-month.db
    """
    if debug:
        show_debug_log()
    outputs = Outputs.plan(wanted_format, output, table, verbose)
    must_spare(outputs.files, [store, earlier])
    try:
        with closing(Store(store, writing=False)) as stored:
            if earlier:
                _compare(stored, earlier)
            report = report_of(stored)
            return 0 if outputs.write(report) and report.summary.is_complete else 3
    except sqlite3.Error as error:
        raise UsageError(f"The store is damaged: {error}.") from None


def _compare(store: Store, earlier: Path) -> None:
    """A page that the earlier audit failed on is past mending, so it leaves this report complete."""
    with closing(Store(earlier, writing=False)) as before:
        compare_stores(store, before, Terms(str(earlier), is_one_pair=store.is_one_page() and before.is_one_page()))
        comparison = store.state.comparison
        if comparison and before.state.worked_through:
            comparison.remarks, comparison.problems = comparison.remarks + comparison.problems, []
