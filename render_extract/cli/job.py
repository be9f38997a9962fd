"""Carry out an audit from the command line, and lose nothing if it is stopped."""

import asyncio
import shutil
import signal
import sqlite3
import sys
import tempfile
from collections.abc import Callable
from contextlib import AsyncExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from render_extract.errors import UsageError
from render_extract.renderer.capturer import Capturer
from render_extract.renderer.options import Options, SetupError
from render_extract.renderer.secrets import Secrets
from render_extract.renderer.targets.parse import Target
from render_extract.reports import jsonl
from render_extract.reports.phrases import count
from render_extract.rules.policy import Policy
from render_extract.site.auditor import Auditor
from render_extract.site.frontier import Scope
from render_extract.site.pace import Pacer
from render_extract.site.run import Run
from render_extract.site.store import Store, store_problem

from .console import progress, say, stdout_may_close
from .outputs import Outputs, report_of


@dataclass(frozen=True)
class Job:
    """`new_baseline` is where to record one, and `in_flight` is --concurrency as the user gave it."""

    named: list[Target]
    listed: list[str]
    scope: Scope
    options: Options
    secrets: Secrets
    policy: Policy
    gate: bool
    outputs: Outputs
    store: Path | None
    save_capture: Path | None
    new_baseline: Path | None
    pace: float | None
    broker: str | None
    in_flight: int | None

    @property
    def is_site(self) -> bool:
        return bool(self.listed or self.scope.crawl or self.scope.sitemaps)

    def carry_out(self) -> int:
        # A long audit with no store of its own gets one that outlives an interruption.
        spare = Path(tempfile.mkdtemp(prefix="render-extract-")) if self.is_site and not self.store else None
        with closing(Store(spare / "audit.db" if spare else self.store)) as store:
            try:
                status = self._audit(store)
            except sqlite3.Error as error:
                raise SetupError(store_problem(store.path, error)) from None
            resumable = store.path and not store.fact("finished") and store.counts().get("done")
        if resumable:
            say(f"To go on, repeat the command with --store {store.path}" if spare else "To go on, repeat the command.")
        elif spare:
            shutil.rmtree(spare)
        return status

    def _audit(self, store: Store) -> int:
        capturer = Capturer(self.options, self.secrets)
        as_file = bool(self.save_capture and self.save_capture.suffix and not self.save_capture.is_dir())
        if as_file and (self.is_site or len(self.named) > 1):
            raise UsageError("--save-capture needs a folder where there are several pages.")
        if self.save_capture:
            (self.save_capture.parent if as_file else self.save_capture).mkdir(parents=True, exist_ok=True)
        auditor = Auditor(
            capturer.capture, self.options, self.policy, Pacer(self.pace), self.gate, self.save_capture, as_file
        )
        run = Run(store, self.named, self.scope, auditor)
        streams = self.outputs.stdout == "jsonl"
        if run.begin(self.listed):
            say(f"Going on from {count(store.counts().get('done', 0), 'page')} already done.")
            for text in store.texts() if streams else ():
                _stream(text)
        stopped, problem = False, None
        try:
            with progress(wanted=not (streams and sys.stdout.isatty())) as show:
                _follow(run, store, show, streams)
                asyncio.run(self._work(run, auditor, capturer))
        except (KeyboardInterrupt, asyncio.CancelledError):
            stopped = True
        except SetupError as error:
            say(problem := str(error))
        except OSError as error:
            say(problem := f"{error.filename or 'A file'} cannot be written: {error.strerror}.")
        if problem and not store.path:
            run.fail_the_rest(problem)
        return self._conclude(store, streams, stopped)

    async def _work(self, run: Run, auditor: Auditor, capturer: Capturer) -> None:
        with suppress(NotImplementedError):  # A CI system that cancels a job sends this.
            task = asyncio.current_task()
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, lambda: task and task.cancel())
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(capturer)
            if self.broker:
                need_cluster()
                from render_extract.cluster.coordinator import Coordinator

                coordinator = await stack.enter_async_context(Coordinator(self.broker, capturer, say))
                auditor.capture = coordinator.capture
                run.capacity = lambda: self.in_flight or 2 * coordinator.slots
            await run.work(capturer)

    def _conclude(self, store: Store, streamed: bool, stopped: bool) -> int:
        report = report_of(store)
        done = bool(store.fact("worked_through"))
        if not self.outputs.write(report, streamed):
            return 3
        if self.new_baseline and done:
            recorded = self.policy.baseline.update(store.pages(), self.new_baseline)
            say(f"Recorded {count(recorded, 'page')} in {self.new_baseline}.")
        if self.outputs.stdout != "text":
            for remark in report.summary.remarks:
                say(remark)
        with store:
            store.set_fact("finished", done)
        return 130 if stopped else report.summary.exit_code


def need_cluster() -> None:
    try:
        import celery  # noqa: F401
    except ImportError:
        raise UsageError("--broker needs Celery. Install render-extract with its extra `cluster`.") from None


def _stream(text: str) -> None:
    with stdout_may_close():
        jsonl.write_line(text, sys.stdout)


def _follow(run: Run, store: Store, show: Callable[[int, int], None], streams: bool) -> None:
    done = store.counts().get("done", 0)

    def on_done() -> None:
        nonlocal done
        show(done := done + 1, done + run.waiting)

    run.on_done = on_done
    if streams:
        run.on_result = _stream
