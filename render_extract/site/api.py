"""The library's functions for whole sites."""

import sqlite3
from collections.abc import Callable, Coroutine
from contextlib import closing
from pathlib import Path
from typing import Any, ParamSpec

from render_extract.comparison.stores import Terms, compare_stores
from render_extract.errors import UsageError
from render_extract.reports.report import Report
from render_extract.reports.stored import report_of
from render_extract.rules.policy import Policy
from render_extract.session.core import Location, expect
from render_extract.store import Store

from .audit import SiteAudit

Arguments = ParamSpec("Arguments")


def _with_the_arguments_of(
    make: Callable[Arguments, SiteAudit],
) -> tuple[Callable[Arguments, Report], Callable[Arguments, Coroutine[Any, Any, Report]]]:
    """So that a type checker and an editor know them, though they are written only once."""

    def audit_site(*targets: Arguments.args, **more: Arguments.kwargs) -> Report:
        """Audit a site, a build folder or any other pages, and give the Report. The arguments are a SiteAudit's."""
        return make(*targets, **more).run()

    async def audit_site_async(*targets: Arguments.args, **more: Arguments.kwargs) -> Report:
        """`audit_site`, for async code."""
        return await make(*targets, **more).run_async()

    return audit_site, audit_site_async


audit_site, audit_site_async = _with_the_arguments_of(SiteAudit)


def load_report(store: Location, compare: Location | None = None, policy: Policy | None = None) -> Report:
    """The Report on a stored audit, which is left unchanged. It needs no browser and no plug-in.

    `compare` is an older store. What the `policy` ignores is then no difference and no loss.
    Raises UsageError for a file that is no store, or is damaged.
    """
    try:
        stored = Store(Path(store), writing=False)
        if compare:
            _compare(stored, Path(compare), expect(policy, Policy, "policy"))
        return report_of(stored)
    except sqlite3.Error as error:
        raise UsageError(f"The store is damaged: {error}.") from None


def _compare(store: Store, older: Path, policy: Policy) -> None:
    """A page that the older audit failed on is past fixing, so it leaves this report complete."""
    with closing(Store(older, writing=False)) as before:
        is_one_pair = store.state.is_one_page and before.state.is_one_page
        compare_stores(store, before, Terms(str(older), policy, is_one_pair=is_one_pair))
        comparison = store.state.comparison
        if comparison and before.state.worked_through:
            comparison.remarks, comparison.problems = comparison.remarks + comparison.problems, []
