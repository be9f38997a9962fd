"""Diagnostics and progress, on standard error."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from render_extract.extract.model.urls import without_password
from render_extract.reports.safe import one_line


class _DebugFormatter(logging.Formatter):
    """A log holds addresses and messages from pages, so it is kept as safe as a report is."""

    redact: Callable[[str], str] = str

    def format(self, record: logging.LogRecord) -> str:
        """One record, with its traceback if it has one."""
        lines = self.redact(without_password(super().format(record))).splitlines()
        return "\n    ".join(map(one_line, lines))


_formatter = _DebugFormatter("%(asctime)s.%(msecs)03d %(module)s: %(message)s", "%H:%M:%S")


def show_debug_log() -> None:
    """Write all that our own loggers say to standard error."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_formatter)
    logger = logging.getLogger("render_extract")
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    logger.propagate = False


def redact_debug_log(redact: Callable[[str], str]) -> None:
    """Keep the run's secrets out of the log."""
    _formatter.redact = redact


def say(message: str) -> None:
    """One line for the user, beside the report."""
    print(f"render-extract: {one_line(message)}", file=sys.stderr, flush=True)


@contextmanager
def stdout_may_close() -> Iterator[None]:
    """A reader such as `head` may leave early. That changes neither the files written nor the exit status."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        discard_stdout()


def discard_stdout() -> None:
    """Send whatever is still written to standard output nowhere."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def progress(wanted: bool) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with the pages done and the pages known. It shows on a terminal only."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeRemainingColumn

    columns = (
        SpinnerColumn(),
        BarColumn(),
        MofNCompleteColumn(),
        "pages  {task.fields[rate]}",
        TimeRemainingColumn(),
        "left",
    )
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None, rate="")

        def update(done: int, total: int) -> None:
            speed = bar.tasks[0].speed
            bar.tasks[0].finished_time = None  # A crawl finds more pages after it has done all that it knew.
            bar.update(task, completed=done, total=total, rate=f"{speed:.1f} a second " if speed else "")

        yield update
