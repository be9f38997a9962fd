"""Diagnostics and progress, on standard error."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from render_extract.reports.safe import one_line


def say(message: str) -> None:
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
