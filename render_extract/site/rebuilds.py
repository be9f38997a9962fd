"""Which of a store's pages come from files that have been written since its run began, as by a new build."""

from collections.abc import Iterator
from datetime import datetime
from functools import cache
from pathlib import Path

from .plan import Plan
from .store import Row, Store

_SCRIPTS = (".js", ".mjs")


def rebuilt_pages(store: Store, plan: Plan) -> Iterator[Row]:
    """Those that are done, and whose own file or any of whose build's scripts is newer than the run."""
    if not store.state.began_at:
        return
    began = datetime.fromisoformat(store.state.began_at).timestamp()

    def is_newer(path: Path) -> bool:
        return path.exists() and path.stat().st_mtime > began

    @cache
    def has_newer_script(folder: str) -> bool:
        return any(is_newer(path) for path in Path(folder).rglob("*") if path.suffix in _SCRIPTS)

    for row in store.rows("done"):
        target = plan.named[row.id - 1] if row.origin == "named" else plan.app and plan.app.index
        if not (target and target.file):
            continue
        if is_newer(Path(target.file)) or (target.in_build and has_newer_script(target.folder)):
            yield row
