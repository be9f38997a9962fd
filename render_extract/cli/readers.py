"""Processes that read pages beside this one. With no browser, reading is most of the work, and fills one core."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager

from render_extract.renderer.options import Options
from render_extract.session.slots import cores
from render_extract.site.plan import Plan

_LEAST_PAGES = 50  # Fewer are read before a new process has started.
_MOST_READERS = 4  # This process loads, judges and stores each page, and could not keep more of them busy.
_log = logging.getLogger(__name__)


@contextmanager
def readers_for(plan: Plan, options: Options) -> Iterator[Executor | None]:
    """The readers for a run, or None where it would gain nothing by them. Enter it before the event loop starts."""
    is_long = plan.finds_pages or len(plan.named) >= _LEAST_PAGES
    readers = _started() if is_long and not options.render and cores() > 1 else None
    try:
        yield readers
    finally:
        if readers:
            readers.shutdown(cancel_futures=True)


def _started() -> Executor | None:
    try:
        readers = ProcessPoolExecutor(min(cores(), _MOST_READERS), initializer=_become_a_reader)
        readers.submit(int)  # Where processes are forked, the first job starts them all.
    except (OSError, NotImplementedError) as error:  # Some sandboxes have no semaphores.
        _log.debug("Pages are read in one process: %s", error)
        return None
    return readers


def _become_a_reader() -> None:
    """Leave Ctrl+C to the command, and end when it does, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_command, daemon=True).start()


def _end_with_the_command() -> None:
    command = multiprocessing.parent_process()
    assert command is not None
    command.join()
    os._exit(1)
