"""Carry out an audit from the command line, and lose nothing if it is stopped."""

import asyncio
import shutil
import signal
import sqlite3
import sys
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack, closing, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from render_extract.errors import SetupError, UsageError
from render_extract.extract.model.capture import Capture
from render_extract.renderer.options import Options
from render_extract.renderer.secrets import Secrets
from render_extract.reports import jsonl
from render_extract.rules.baseline import Baseline, update_baseline
from render_extract.rules.policy import Policy
from render_extract.rules.wording import count
from render_extract.session.core import AsyncSession
from render_extract.session.readers import Readers, start_readers
from render_extract.site.conclude import gone_pages
from render_extract.site.other_side import work_on_both
from render_extract.site.plan import Plan, fingerprint
from render_extract.site.run import Listener, Run
from render_extract.site.store import Store, store_problem

from .captures import CaptureSaver
from .console import progress, redact_debug_log, say, stdout_may_close
from .other_side import Reference, other_side
from .outputs import Outputs, report_of

if TYPE_CHECKING:
    from render_extract.cluster.coordinator import Coordinator

_STOPPED = 130
_INCOMPLETE = 3
_MOST_SAID = 50
_LEAST_PAGES_FOR_READERS = 50  # Fewer are read before a new process has started.


@dataclass(frozen=True)
class Job:
    """One run of the command, with every argument checked.

    `new_baseline` is where to record one, and `reference` what to compare with. `cannot_start` says why the targets'
    server is not there.
    """

    plan: Plan
    options: Options
    secrets: Secrets
    urls_with_logins: list[str]
    policy: Policy
    is_gate: bool
    outputs: Outputs
    store: Path | None
    captures: CaptureSaver | None
    new_baseline: Path | None
    broker: str | None
    reference: Reference | None
    cannot_start: str | None = None

    def carry_out(self) -> int:
        """Audit, write the reports, and give the exit status."""
        # A long audit with no store of its own gets one that outlives an interruption.
        is_long = self.plan.finds_pages and not self.store
        folder = Path(tempfile.mkdtemp(prefix="render-extract-")) if is_long else None
        can_go_on = False
        try:
            with (
                start_readers() if self._gains_by_readers else nullcontext() as readers,
                closing(Store(folder / "audit.db" if folder else self.store)) as store,
            ):
                try:
                    status = self._audit(store, readers)
                    can_go_on = bool(store.path and not store.state.finished and store.counts().get("done"))
                except sqlite3.Error as error:
                    can_go_on = True
                    raise SetupError(store_problem(store.path, error)) from error
        finally:
            if folder and not can_go_on:
                shutil.rmtree(folder)
        if can_go_on:
            say(
                f"To go on, repeat the command with --store {store.path}" if folder else "To go on, repeat the command."
            )
        return status

    @property
    def _gains_by_readers(self) -> bool:
        is_long = self.plan.finds_pages or len(self.plan.named) >= _LEAST_PAGES_FOR_READERS
        return is_long and not self.options.render

    @property
    def _streams(self) -> bool:
        return self.outputs.stdout == "jsonl"

    def _audit(self, store: Store, readers: Readers | None) -> int:
        coordinator = _coordinator(self.broker) if self.broker else None
        options = self._options_for(store)
        session = AsyncSession(
            options, self.secrets, self.policy, gate=self.is_gate, remote=coordinator, readers=readers
        )
        for url in self.urls_with_logins:
            session.keyring.keep_login(url)
        session.keyring.others_logins += self.reference.logins if self.reference else []
        store.redactor = session.redactor
        redact_debug_log(session.redactor.redact)
        run = Run(store, self.plan, session)
        compared_with = session.redactor.redact(self.reference.name) if self.reference else None
        has_the_same_other_side = compared_with == store.state.compared_with
        resumes = run.begin(compared_with)
        if resumes:
            say(f"Going on from {count(store.counts().get('done', 0), 'page')} already done.")

        problem = None
        try:
            if self.cannot_start:
                raise SetupError(self.cannot_start)
            self._work(run, store, session, coordinator, other_side_resumes=resumes and has_the_same_other_side)
        except (KeyboardInterrupt, asyncio.CancelledError):
            self._conclude(store, session)
            return _STOPPED
        except SetupError as error:
            problem = str(error)
        except OSError as error:
            problem = f"{error.filename or 'A file'} cannot be written: {error.strerror}."
        if problem:
            say(problem)
            if not store.path or (self.cannot_start and not self.store):
                run.fail_the_rest(problem)
        return self._conclude(store, session)

    def _work(
        self, run: Run, store: Store, session: AsyncSession, coordinator: "Coordinator | None", other_side_resumes: bool
    ) -> None:
        """Go through the pages, those of the other side too, and show the progress."""
        with ExitStack() as stack:
            show = stack.enter_context(progress(wanted=not (self._streams and sys.stdout.isatty())))
            listener = Listener(show, self._stream, lambda capture: self._save(capture, session))
            work, their_session = partial(run.work, listener), None
            if self.reference:
                opened = other_side(self.reference, self.plan, store, session, coordinator, other_side_resumes)
                other, their_session = stack.enter_context(opened)
                work = partial(work_on_both, run, store, other, listener)
            asyncio.run(_within([session, their_session, coordinator], work))

    def _options_for(self, store: Store) -> Options:
        """A store goes on with the device that it began with, unless the command says who visits."""
        if store.state.fingerprint and not (self.options.device or self.options.user_agent):
            return replace(self.options, device=store.state.device)
        return self.options

    def _stream(self, text: str) -> None:
        if self._streams:
            with stdout_may_close():
                jsonl.write_line(text, sys.stdout)

    async def _save(self, capture: Capture, session: AsyncSession) -> None:
        if self.captures:
            await asyncio.to_thread(self.captures.save, session.redacted(capture))

    def _conclude(self, store: Store, session: AsyncSession) -> int:
        report = report_of(store)
        if not self.outputs.write(report, streamed=self._streams):
            return _INCOMPLETE
        if self.new_baseline and store.state.worked_through:
            gone = gone_pages(store, self.plan, session)
            recorded = update_baseline(
                self.new_baseline, store.pages(), gone, store.own_site_findings(), store.redactor.mask
            )
            say(f"Recorded {count(recorded, 'page')} in {self.new_baseline}.")
            # The same command will find this baseline, and must still be known for the same.
            policy = replace(self.policy, baseline=Baseline.load(self.new_baseline))
            store.state.fingerprint = fingerprint(self.plan, session.options, policy, self.is_gate)
        if self.outputs.stdout != "text":
            for remark in report.summary.remarks:
                say(remark)
        if self.outputs.stdout == "jsonl":  # It has a line for each page, and none for the site.
            for finding in islice(store.reported_site_findings(), _MOST_SAID):
                say(f"{finding.severity} {finding.rule}: {finding.message}")
        with store:
            store.state.finished = store.state.worked_through and bool(store.state.comparison or not self.reference)
        return report.summary.exit_code


async def _within(parts: list[AbstractAsyncContextManager[Any] | None], work: Callable[[], Awaitable[None]]) -> None:
    """Do the work with the sessions and the coordinator open."""
    task = asyncio.current_task()
    assert task is not None
    with suppress(NotImplementedError):  # Windows has no such signal. A CI system that cancels a job sends it.
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    async with AsyncExitStack() as stack:
        for part in filter(None, parts):
            await stack.enter_async_context(part)
        await work()


def _coordinator(broker: str) -> "Coordinator":
    need_cluster()
    from render_extract.cluster.coordinator import Coordinator

    return Coordinator(broker, say)


def need_cluster() -> None:
    """Raises UsageError unless the extra `cluster` is installed."""
    if find_spec("celery") is None:
        raise UsageError("--broker needs Celery. Install render-extract with its extra `cluster`.")
