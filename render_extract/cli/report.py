"""`render-extract report`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from render_extract.reports.overwriting import refuse_overwrite
from render_extract.settings import Command, Settings, build, load_settings
from render_extract.site.api import load_report

from .console import show_debug_log
from .outputs import Outputs
from .parameters import takes, values_of


@takes("format", "output", "table", "verbose", "debug", "config")
def report(
    store: Annotated[Path, Argument(metavar="STORE", help="A file made with --store.")],
    compare: Annotated[Path | None, Option(metavar="STORE", help="Say what changed since this older audit.")] = None,
    **typed: Any,
) -> int:
    """Write a stored audit in any format, with no browser.

    \b
    Examples:
      render-extract report shop.db --output report.html --output changes.csv
      render-extract report shop.db --compare last-month.db
    """
    command = build(Command, values_of(typed))
    if command.debug:
        show_debug_log()
    outputs = Outputs(command)
    refuse_overwrite(command.output, [store, compare])
    settings = load_settings(command.config).without_code() if compare else Settings()
    stored = load_report(store, compare, settings.policy(settings.values, None))
    outputs.write(stored)
    return 0 if stored.summary.is_complete else 3
