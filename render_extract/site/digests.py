"""The digests of the pages done since a store was opened, so that a run's end need not read each result again."""

import pickle
import sqlite3

from render_extract.extract.result import PageResult
from render_extract.rules.digest import Digest, digest_of


class FreshDigests:
    """A temporary table beside a store's own. It shares their transactions, and is never part of the file."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        db.execute("CREATE TEMP TABLE digests (page INTEGER PRIMARY KEY, pickled BLOB NOT NULL)")

    def keep(self, row: int, page: PageResult) -> None:
        """Make a page's digest, in place of any earlier one."""
        self._db.execute("INSERT OR REPLACE INTO temp.digests VALUES (?, ?)", (row, pickle.dumps(digest_of(page))))

    def get(self, row: int) -> Digest | None:
        """None for a page that was done before the run was resumed."""
        found = self._db.execute("SELECT pickled FROM temp.digests WHERE page = ?", (row,)).fetchone()
        return pickle.loads(found[0]) if found else None
