"""An audit's queue and results, in one SQLite file. Each page is done, with its links, in one transaction."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from render_extract.errors import UsageError
from render_extract.extract.model.exact_json import dumps, loads
from render_extract.extract.result import PageResult

from .addresses import page_key

if TYPE_CHECKING:
    from pydantic import TypeAdapter

STORE_VERSION = 1
_APPLICATION_ID = 0x52455854
Origin = Literal["named", "listed", "sitemap", "link"]
State = Literal["found", "queued", "done", "excluded", "unsampled", "too deep", "too many", "alias"]

_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {STORE_VERSION};
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE pages (
    id INTEGER PRIMARY KEY,
    key TEXT UNIQUE,
    url TEXT NOT NULL,
    origin TEXT NOT NULL,
    depth INTEGER NOT NULL,
    state TEXT NOT NULL,
    pattern TEXT,
    landed_on TEXT
);
CREATE INDEX pages_by_state ON pages (state);
CREATE INDEX pages_by_landing ON pages (landed_on);
CREATE TABLE results (page INTEGER PRIMARY KEY REFERENCES pages, json BLOB NOT NULL);
COMMIT;
"""
# What the user named keeps its order. What was found is sorted, so that timing cannot change a report.
_ORDER = "CASE WHEN origin IN ('named', 'listed') THEN id ELSE 9e18 END, url"


@dataclass(frozen=True)
class Row:
    id: int
    url: str
    origin: Origin
    depth: int


class Store:
    """With no path it is a temporary file. As a context manager it is one transaction."""

    def __init__(self, path: Path | None, writing: bool = True) -> None:
        self.path, self._writing = path, writing
        if path and not writing and not path.is_file():
            raise UsageError(f"There is no store at {path}.")
        try:
            self._db = sqlite3.connect(path or "", timeout=0.2)
            self._open()
        except sqlite3.Error as error:
            raise UsageError(store_problem(path, error)) from None

    def _open(self) -> None:
        self._db.create_function("shuffled", 1, lambda url: zlib.crc32(url.encode()), deterministic=True)
        if self._writing:
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        is_new = self._writing and not self._one("SELECT count(*) FROM sqlite_master")
        if not is_new and self._one("PRAGMA application_id") != _APPLICATION_ID:
            raise UsageError(f"{self.path} is not an audit store. It was left as it is.")
        if not is_new and (version := self._one("PRAGMA user_version")) != STORE_VERSION:
            raise UsageError(f"{self.path} has format version {version}. Upgrade render-extract to read it.")
        if self._writing and (is_new or not self.fact("finished")):
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; BEGIN EXCLUSIVE; COMMIT;")
        if is_new:
            self._db.executescript(_SCHEMA)

    def close(self) -> None:
        try:
            self._db.rollback()
            if self._writing:
                self._db.execute("PRAGMA journal_mode = DELETE")  # One file again, which opens on read-only media.
        except sqlite3.Error:
            pass  # On a full disk the log stays beside the store, and nothing is lost.
        self._db.close()

    def __enter__(self) -> None:
        self._db.__enter__()

    def __exit__(self, *error: Any) -> None:
        self._db.__exit__(*error)

    def commit(self) -> None:
        self._db.commit()

    def _one(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row and row[0]

    def fact(self, name: str) -> Any:
        return json.loads(self._one("SELECT value FROM facts WHERE name = ?", name) or "null")

    def set_fact(self, name: str, value: object) -> None:
        self._db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    def add_named(self, names: list[str]) -> None:
        """Row n is target n, even where two are the same."""
        for number, name in enumerate(names, 1):
            self._db.execute(
                "INSERT INTO pages VALUES (?, ?, ?, 'named', 0, 'queued', NULL, NULL)",
                (number, self._free_key(name), name),
            )

    def add_listed(self, urls: list[str]) -> None:
        """Each spelling in the user's list gets a row."""
        for url in dict.fromkeys(urls):
            self._db.execute(
                "INSERT INTO pages VALUES (NULL, ?, ?, 'listed', 0, 'found', NULL, NULL)", (self._free_key(url), url)
            )

    def _free_key(self, url: str) -> str | None:
        """The first row for a page holds its key, so that no link or sitemap adds that page again."""
        key = page_key(url)
        return None if self._one("SELECT 1 FROM pages WHERE key = ?", key) else key

    def add_found(self, urls: Iterable[str], origin: Origin, depth: int) -> None:
        """Of two ways to one page the shallower wins, and of two spellings the first in order, whichever came first."""
        self._db.executemany(
            """INSERT INTO pages (key, url, origin, depth, state) VALUES (?, ?, ?, ?, 'found') ON CONFLICT (key)
            DO UPDATE SET url = excluded.url, origin = excluded.origin, depth = excluded.depth
            WHERE state = 'found' AND origin != 'listed' AND (excluded.depth, url) < (depth, excluded.url)""",
            ((page_key(url), url, origin, depth) for url in urls),
        )

    def ids(self, state: State, shuffled: bool = False) -> list[int]:
        """Shuffled is the same order every time, and spreads a sample over the site."""
        order = "shuffled(url), url" if shuffled else _ORDER
        return [
            each
            for (each,) in self._db.execute(f"SELECT id FROM pages WHERE state = ? ORDER BY depth, {order}", (state,))
        ]

    def row(self, page: int) -> Row:
        return Row(*self._db.execute("SELECT id, url, origin, depth FROM pages WHERE id = ?", (page,)).fetchone())

    def set_state(self, row: Row, state: State, pattern: str | None = None) -> None:
        self._db.execute("UPDATE pages SET state = ?, pattern = ? WHERE id = ?", (state, pattern, row.id))

    def finish(self, row: Row, page: PageResult) -> str:
        """Gives the result as JSON."""
        text = dumps(page)
        landed_on = page_key(page.final_url) if page.outcome == "ok" and not page.file else None
        self._db.execute("UPDATE pages SET state = 'done', landed_on = ? WHERE id = ?", (landed_on, row.id))
        self._db.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", (row.id, zlib.compress(text.encode(), 1)))
        return text

    def was_landed_on(self, url: str) -> bool:
        return bool(self._one("SELECT 1 FROM pages WHERE landed_on = ?", page_key(url)))

    def doubles(self) -> list[Row]:
        """Discovered pages that redirect to one that another row holds too."""
        query = """SELECT id, url, origin, depth FROM pages AS this
            WHERE origin IN ('sitemap', 'link') AND landed_on != key AND EXISTS (
                SELECT 1 FROM pages WHERE landed_on = this.landed_on AND id != this.id
                AND (key = landed_on OR origin IN ('named', 'listed') OR url < this.url))"""
        return [Row(*row) for row in self._db.execute(query)]

    def counts(self) -> dict[State, int]:
        return dict(self._db.execute("SELECT state, count(*) FROM pages GROUP BY state"))

    def admitted(self) -> dict[str, int]:
        """How many discovered pages of each URL pattern were let in."""
        return dict(self._db.execute("SELECT pattern, count(*) FROM pages WHERE pattern IS NOT NULL GROUP BY pattern"))

    def text(self, page: int) -> str:
        return zlib.decompress(self._one("SELECT json FROM results WHERE page = ?", page)).decode()

    def result(self, row: Row) -> PageResult:
        return _parsed(self.text(row.id))

    def texts(self) -> Iterator[str]:
        return (
            self.text(page)
            for (page,) in self._db.execute(f"SELECT id FROM pages WHERE state = 'done' ORDER BY {_ORDER}")
        )

    def pages(self) -> Iterator[PageResult]:
        return map(_parsed, self.texts())


def store_problem(path: Path | None, error: sqlite3.Error) -> str:
    name = path or "The temporary store"
    return {
        "SQLITE_BUSY": f"{name} is in use by another audit.",
        "SQLITE_NOTADB": f"{name} is not an audit store. It was left as it is.",
        "SQLITE_FULL": f"{name} cannot grow: the disk is full. The pages done so far are kept.",
        "SQLITE_IOERR_WRITE": f"{name} cannot be written: the disk may be full. The pages done so far are kept.",
    }.get(getattr(error, "sqlite_errorname", ""), f"{name} cannot be used: {error}.")


def _parsed(text: str) -> PageResult:
    return _adapter().validate_python(loads(text))


@cache
def _adapter() -> "TypeAdapter[PageResult]":
    from pydantic import TypeAdapter

    return TypeAdapter(PageResult)
