"""An audit's queue and results, in one SQLite file. Each page is done, with its links, in one transaction."""

import json
import logging
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from render_extract.errors import UsageError
from render_extract.extract.model.beside import FeedEntry
from render_extract.extract.model.exact_json import dumps, loads
from render_extract.extract.model.masks import has_mask, without_masks
from render_extract.extract.model.pages import page_key
from render_extract.extract.result import PageResult, SiteFinding
from render_extract.renderer.redact import Redactor
from render_extract.rules.digest import Answer, Digest, digest_of
from render_extract.sides.pair import Revision
from render_extract.version import VERSION

from .digests import FreshDigests
from .store_format import APPLICATION_ID, COMPARED, MASKED_COLUMNS, SCHEMA, STORE_VERSION, RunState

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_log = logging.getLogger(__name__)

# How we came to know of a page. `baseline` also stands for the other side of a comparison.
Origin = Literal["named", "listed", "sitemap", "link", "baseline"]
# A page is found, perhaps deferred as a facet, then queued and done. In any other state it is left out.
State = Literal["found", "deferred", "queued", "done", "excluded", "unsampled", "too deep", "too many", "alias", "left"]
LEFT_OUT: tuple[State, ...] = ("excluded", "unsampled", "too deep", "too many", "left")  # An alias is audited anyway.
# What the end of the run has to look at again.
Mark = Literal["turned away", "misses a third party", "redirected", "gone", "dead", "disallowed"]
Model = TypeVar("Model")

# What the user named keeps its order. What was found is sorted, so that no timing or secret can change a report.
_ORDER = "CASE WHEN origin IN ('named', 'listed') THEN id ELSE 9e18 END, unmasked(url)"


class DamagedStore(UsageError):
    """A part of the store cannot be read."""


@dataclass(frozen=True)
class Row:
    """A page in the queue."""

    id: int
    url: str
    origin: Origin
    depth: int


class Store:
    """With no path it is a temporary file. As a context manager it is one transaction, which saves `state` too.

    It holds no secret: all is masked by its `redactor` on the way in, and unmasked on the way out, so that a run works
    on what the pages really say. What is `reported` is redacted instead.
    """

    def __init__(self, path: Path | None, writing: bool = True) -> None:
        self.path, self._writing = path, writing
        self.redactor = Redactor()
        self.has_masks = False  # Whether any has been read.
        if path and not writing and not path.is_file():
            raise UsageError(f"There is no store at {path}.")
        try:
            self._db = sqlite3.connect(path or "", timeout=0.2)
            self._open()
            self.state = self._read_state()
            self._fresh_digests = FreshDigests(self._db)
        except sqlite3.Error as error:
            raise UsageError(store_problem(path, error)) from None
        self._saved_state = repr(self.state)

    def close(self) -> None:
        """Leave the store as one file again, which opens on read-only media."""
        try:
            self._db.rollback()
            if self._writing:
                self._db.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.Error as error:  # On a full disk the log stays beside the store, and nothing is lost.
            _log.debug("The store's log was not folded in: %s", error)
        self._db.close()

    def __enter__(self) -> None:
        self._db.__enter__()

    def __exit__(self, *error: Any) -> None:
        if error[0] is None and self._writing:
            self._save_state()
        self._db.__exit__(*error)

    def prepare_to_write(self) -> None:
        """Take the store for ourselves, and give it any table that it lacks. Call this before changing it."""
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; BEGIN EXCLUSIVE; COMMIT;")
        self._db.executescript(SCHEMA)

    def commit(self) -> None:
        """Make what is done so far safe, in the middle of a long transaction."""
        self._save_state()
        self._db.commit()

    def has_masked_addresses(self) -> bool:
        """Whether a secret occurs in any address in the queue."""
        return bool(self._one("SELECT 1 FROM pages WHERE instr(url, '_redacted_')"))

    def has_unknown_masks(self) -> bool:
        """Whether an address in the queue is masked for a secret that the redactor lacks."""
        query = "SELECT unmasked(url) FROM pages WHERE instr(url, '_redacted_')"
        return any(has_mask(url) for (url,) in self._db.execute(query))

    def mask_anew(self) -> None:
        """Have the queue's keys agree with the redactor's secrets, which may be others than it was begun with."""
        for table, columns in MASKED_COLUMNS.items():
            for column in columns:
                change = f"SET {column} = remasked({column}) WHERE {column} != remasked({column})"
                self._db.execute(f"UPDATE OR IGNORE {table} {change}")

    def add_named(self, names: list[str]) -> None:
        """Row n is target n, even where two are the same."""
        for name in names:
            self._add(name, "named", "queued")

    def add_each(self, urls: Iterable[str], origin: Origin) -> None:
        """Each spelling gets a row, even of a page that is known."""
        for url in dict.fromkeys(urls):
            self._add(url, origin, "found")

    def add_queued(self, urls: Iterable[str]) -> None:
        """Pages that are audited whatever the scope's limits say, unless they are done."""
        self._db.executemany(
            """INSERT INTO pages (key, url, origin, depth, state, pattern) VALUES (?, ?, 'baseline', 0, 'queued', '')
            ON CONFLICT (key) DO UPDATE SET state = 'queued', pattern = '' WHERE state != 'done'""",
            ((self._key(url), self.redactor.mask(url)) for url in urls),
        )

    def add_feed_entry(self, url: str, entry: FeedEntry) -> None:
        """Keep an entry, and list the page that it links to."""
        key = self._key(url)
        self._db.execute("INSERT INTO feed VALUES (?, ?)", (key, json.dumps(vars(self.redactor.mask(entry)))))
        query = "INSERT OR IGNORE INTO pages (key, url, origin, depth, state) VALUES (?, ?, 'listed', 0, 'found')"
        self._db.execute(query, (key, self.redactor.mask(url)))

    @contextmanager
    def replacing_feed(self, last_given: int, is_site: bool) -> Iterator[None]:
        """Add the feed anew within this. A page whose entries have changed is then audited again.

        One that has left the feed leaves the run, unless a list has it too: those are the rows up to `last_given`.
        In a run through a whole site it stays, as if a link had led to it.
        """
        self._db.execute("CREATE TEMP TABLE old_feed AS SELECT * FROM feed")
        self._db.execute("DELETE FROM feed")
        yield
        changed = """SELECT key FROM (SELECT * FROM old_feed EXCEPT SELECT * FROM feed)
            UNION SELECT key FROM (SELECT * FROM feed EXCEPT SELECT * FROM old_feed)"""
        again = "CASE WHEN state IN ('done', 'queued') THEN 'queued' ELSE 'found' END"
        self._db.execute(f"UPDATE pages SET state = {again} WHERE key IN ({changed})")
        self._db.execute("UPDATE pages SET origin = 'listed' WHERE origin != 'named' AND key IN (SELECT key FROM feed)")
        left = """origin = 'listed' AND id > ? AND key IN (SELECT key FROM old_feed EXCEPT SELECT key FROM feed)"""
        action = "UPDATE pages SET origin = 'link'" if is_site else "DELETE FROM pages"
        self._db.execute(f"{action} WHERE {left}", (last_given,))
        self._db.execute("DROP TABLE old_feed")

    def feed_entries(self, url: str) -> list[FeedEntry]:
        """The entries that link to a page."""
        rows = self._db.execute("SELECT json FROM feed WHERE key = ? ORDER BY rowid", (self._key(url),))
        return [self._parsed(text, FeedEntry) for (text,) in rows]

    def add_found(self, urls: Iterable[str], origin: Origin, depth: int) -> None:
        """Of two ways to one page the shallower wins, and of two spellings the first in order, whichever came first."""
        self._db.executemany(
            """INSERT INTO pages (key, url, origin, depth, state) VALUES (?, ?, ?, ?, 'found') ON CONFLICT (key)
            DO UPDATE SET url = excluded.url, origin = excluded.origin, depth = excluded.depth, state = 'found'
            WHERE state = 'left'
            OR (state = 'found' AND origin != 'listed'
                AND (excluded.depth, unmasked(url)) < (depth, unmasked(excluded.url)))""",
            ((self._key(url), self.redactor.mask(url), origin, depth) for url in urls),
        )

    def note_links(self, source: str, urls: Iterable[str]) -> None:
        """Keep one page that links to each address: the first in order, whichever came first."""
        query = "INSERT INTO linked VALUES (?1, ?2) ON CONFLICT DO UPDATE SET source = ?2 WHERE ?3 < unmasked(source)"
        masked = self.redactor.mask(source)
        self._db.executemany(query, ((self._key(url), masked, source) for url in urls))

    def linked_from(self, row: Row) -> str | None:
        """A page that links to this one."""
        source: str | None = self._one("SELECT source FROM linked WHERE key = ?", self._key(row.url))
        return self.redactor.unmask(source)

    def add_answer(self, url: str, answer: Answer) -> None:
        """Keep how an address that is no audited page answered."""
        self._db.execute(
            "INSERT OR REPLACE INTO answers VALUES (?, ?)", (self.redactor.mask(url), self._dumped(answer))
        )

    def answers(self) -> Iterator[tuple[str, Answer]]:
        """All that `add_answer` has kept."""
        rows = self._db.execute("SELECT unmasked(url), json FROM answers")
        return ((url, self._parsed(text, Answer)) for url, text in rows)

    def add_left(self, urls: Iterable[str], depth: int) -> None:
        """Links that are not followed. They are kept to be counted."""
        self._db.executemany(
            "INSERT OR IGNORE INTO pages (key, url, origin, depth, state) VALUES (?, ?, 'link', ?, 'left')",
            ((self._key(url), self.redactor.mask(url), depth) for url in urls),
        )

    def ids(self, state: State, shuffled: bool = False) -> list[int]:
        """The rows in one state. Shuffled is the same order every time, and spreads a sample over the site."""
        order = "shuffled(unmasked(url)), unmasked(url)" if shuffled else _ORDER
        query = f"SELECT id FROM pages WHERE state = ? ORDER BY depth, {order}"
        return [page for (page,) in self._db.execute(query, (state,))]

    def rows(self, state: State, shuffled: bool = False) -> Iterator[Row]:
        """The rows that are in one state now. The store may be changed while they are gone through."""
        return map(self.row, self.ids(state, shuffled))

    def row(self, page: int) -> Row:
        """The row with this id."""
        url, origin, depth = self._db.execute("SELECT url, origin, depth FROM pages WHERE id = ?", (page,)).fetchone()
        return Row(page, self.redactor.unmask(url), origin, depth)

    def state_of(self, url: str) -> State | None:
        """How far this page has got, if it is known."""
        state: State | None = self._one("SELECT state FROM pages WHERE key = ?", self._key(url))
        return state

    def set_state(self, row: Row, state: State, pattern: str | None = None) -> None:
        """Move a row on. One that is let in to the queue is given its URL pattern."""
        query = "UPDATE pages SET state = ?, pattern = coalesce(?, pattern) WHERE id = ?"
        self._db.execute(query, (state, pattern and self.redactor.mask(pattern), row.id))

    def finish(self, row: Row, page: PageResult, marks: Iterable[Mark] = (), landed_on: str | None = None) -> str:
        """Keep a page's result, in place of any earlier one. Gives it as it is reported, in JSON."""
        text = self._keep_result(row, page)
        landing = self._key(landed_on) if landed_on else None
        self._db.execute("UPDATE pages SET state = 'done', landed_on = ? WHERE id = ?", (landing, row.id))
        self._db.execute("DELETE FROM marks WHERE page = ?", (row.id,))
        self._db.executemany("INSERT INTO marks VALUES (?, ?)", ((row.id, mark) for mark in marks))
        return without_masks(text)

    def revise(self, row: Row, page: PageResult) -> None:
        """Replace a result, and leave all else that is known of its row."""
        self._keep_result(row, page)

    def _keep_result(self, row: Row, page: PageResult) -> str:
        text = self.redactor.mask(page).to_json()
        self._db.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", (row.id, zlib.compress(text.encode(), 1)))
        self._fresh_digests.keep(row.id, page)
        return text

    def marked(self, mark: Mark) -> list[Row]:
        """The rows that have this mark."""
        query = f"SELECT id FROM pages JOIN marks ON page = id WHERE mark = ? AND state = 'done' ORDER BY {_ORDER}"
        return [self.row(page) for (page,) in self._db.execute(query, (mark,)).fetchall()]

    def was_landed_on(self, url: str) -> bool:
        """Whether some page that is done has ended up at this address."""
        return bool(self._one("SELECT 1 FROM pages WHERE landed_on = ?", self._key(url)))

    def doubles(self) -> list[Row]:
        """Discovered pages that redirect to one that another row holds too."""
        query = """SELECT id FROM pages AS this
            WHERE origin NOT IN ('named', 'listed') AND landed_on IS NOT key AND EXISTS (
                SELECT 1 FROM pages WHERE landed_on = this.landed_on AND id != this.id
                AND (key = landed_on OR origin IN ('named', 'listed') OR unmasked(url) < unmasked(this.url)))"""
        return [self.row(page) for (page,) in self._db.execute(query).fetchall()]

    def counts(self) -> dict[State, int]:
        """How many rows are in each state."""
        return dict(self._db.execute("SELECT state, count(*) FROM pages GROUP BY state"))

    def has_every_page(self) -> bool:
        """Whether the site has no page that this audit would not have come across."""
        return self.state.is_whole

    def is_one_page(self) -> bool:
        """Whether it is the audit of a single URL or saved page."""
        return not self.state.is_site and self.state.named == 1

    def was_admitted(self, row: Row) -> bool:
        """Whether a discovered page has been let in to the queue."""
        return self._one("SELECT pattern FROM pages WHERE id = ?", row.id) is not None

    def count_allowed(self) -> int:
        """How many pages from links and sitemaps robots.txt has allowed, whether or not a limit left room for them."""
        query = """SELECT count(*) FROM pages WHERE origin IN ('link', 'sitemap')
            AND (pattern IS NOT NULL OR state IN ('unsampled', 'too deep', 'too many'))"""
        return int(self._one(query))

    def admitted(self) -> dict[str, int]:
        """How many discovered pages of each URL pattern were let in."""
        query = "SELECT pattern, count(*) FROM pages WHERE pattern != '' GROUP BY pattern"
        return {self.redactor.unmask(pattern): pages for pattern, pages in self._db.execute(query)}

    def reported_text(self, page: int) -> str:
        """One result as JSON, with all the keys of this release."""
        is_as_stored = self.state.made_by == VERSION and not self.state.comparison
        return without_masks(self._stored_text(page)) if is_as_stored else self._reported(page).to_json()

    def _reported(self, page: int) -> PageResult:
        """One result, with what a comparison has added to it."""
        result = self._parsed(without_masks(self._stored_text(page)), PageResult)
        revision = self._one("SELECT json FROM compared WHERE page = ?", page) if self.state.comparison else None
        if revision is None:
            return result
        return replace(result, **vars(self._parsed(without_masks(self._unpacked(revision)), Revision)))

    def _stored_text(self, page: int) -> str:
        return self._unpacked(self._one("SELECT json FROM results WHERE page = ?", page))

    def _unpacked(self, packed: bytes) -> str:
        try:
            return zlib.decompress(packed).decode()
        except (zlib.error, TypeError, UnicodeDecodeError):
            raise self._damaged() from None

    def result(self, row: Row) -> PageResult:
        """One result as the audit left it, without any comparison. Raises DamagedStore where it cannot be read."""
        return self._result(row.id)

    def _result(self, page: int) -> PageResult:
        return self._parsed(self._stored_text(page), PageResult)

    def pages(self) -> Iterator[PageResult]:
        """Every result as the audit left it, in a report's order."""
        return map(self._result, self._done())

    def reported_texts(self) -> Iterator[str]:
        """Every result as a report has it, in JSON."""
        return map(self.reported_text, self._done())

    def reported_pages(self) -> Iterator[PageResult]:
        """Every result as a report has it."""
        return map(self._reported, self._done())

    def digests(self) -> Iterator[Digest]:
        """What site rules need of every result, in a report's order."""
        return (self._fresh_digests.get(page) or digest_of(self._result(page)) for page in self._done())

    def _done(self) -> Iterator[int]:
        return (page for (page,) in self._db.execute(f"SELECT id FROM pages WHERE state = 'done' ORDER BY {_ORDER}"))

    def add_site_findings(self, findings: Iterable[SiteFinding]) -> None:
        """Keep findings that belong to the run."""
        for finding in findings:
            self._db.execute("INSERT INTO site_findings VALUES (?)", (self._dumped(finding),))

    def clear_site_findings(self) -> None:
        """Forget them, before the run is concluded anew."""
        self._db.execute("DELETE FROM site_findings")

    def begin_comparison(self) -> None:
        """Forget any earlier comparison. In a store that is only read, the new one is temporary."""
        self.state.comparison = None
        if self._writing:
            self._db.executescript(f"DROP TABLE IF EXISTS compared; CREATE TABLE compared {COMPARED}")
        else:
            self._db.execute(f"CREATE TEMP TABLE compared {COMPARED}")

    def add_revision(self, page: int, revision: Revision) -> None:
        """Keep what the comparison makes of a page."""
        self._db.execute(
            "INSERT INTO compared VALUES (?, ?)", (page, zlib.compress(self._dumped(revision).encode(), 1))
        )

    def add_compared_finding(self, finding: SiteFinding) -> None:
        """Keep one of the run's findings as the comparison leaves it."""
        self._db.execute("INSERT INTO compared VALUES (NULL, ?)", (self._dumped(finding),))

    def reported_site_findings(self) -> Iterator[SiteFinding]:
        """The findings that belong to the run, with those of a comparison."""
        texts = self._own_site_findings()
        if self.state.comparison:
            texts = (
                text for (text,) in self._db.execute("SELECT json FROM compared WHERE page IS NULL ORDER BY rowid")
            )
        return (self._parsed(without_masks(text), SiteFinding) for text in texts)

    def own_site_findings(self) -> Iterator[SiteFinding]:
        """The same as the audit left them, without any comparison."""
        return (self._parsed(text, SiteFinding) for text in self._own_site_findings())

    def _own_site_findings(self) -> Iterator[str]:
        """A store of the first release has no table for them."""
        if self._one("SELECT 1 FROM sqlite_master WHERE name = 'site_findings'"):
            for (text,) in self._db.execute("SELECT json FROM site_findings ORDER BY rowid"):
                yield text

    def _open(self) -> None:
        self._db.create_function("shuffled", 1, lambda url: zlib.crc32(url.encode()), deterministic=True)
        self._db.create_function("unmasked", 1, self._unmasked)
        self._db.create_function("remasked", 1, lambda text: self.redactor.mask(self._unmasked(text)))
        if self._writing:
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
        if self._writing and not self._one("SELECT count(*) FROM sqlite_master"):
            self.prepare_to_write()
        if self._one("PRAGMA application_id") != APPLICATION_ID:
            raise UsageError(f"{self.path} is not an audit store. It was left as it is.")
        version = self._one("PRAGMA user_version")
        if version != STORE_VERSION:
            raise UsageError(f"{self.path} has format version {version}. Upgrade render-extract to read it.")

    def _read_state(self) -> RunState:
        facts = self._db.execute("SELECT name, value FROM facts WHERE value != 'null'")
        return self._parsed("{" + ",".join(f"{json.dumps(name)}: {value}" for name, value in facts) + "}", RunState)

    def _save_state(self) -> None:
        if repr(self.state) != self._saved_state:
            values = ((each.name, dumps(getattr(self.state, each.name))) for each in fields(RunState))
            self._db.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", values)
            self._saved_state = repr(self.state)

    def _add(self, url: str, origin: Origin, state: State) -> None:
        """The first row for a page holds its key, so that no link or sitemap adds that page again."""
        key = None if self.state_of(url) else self._key(url)
        self._db.execute(
            "INSERT INTO pages VALUES (NULL, ?, ?, ?, 0, ?, NULL, NULL)", (key, self.redactor.mask(url), origin, state)
        )

    def _key(self, url: str) -> str:
        return self.redactor.mask(page_key(url))

    def _one(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row and row[0]

    def _parsed(self, text: str, model: type[Model]) -> Model:
        try:
            parsed: Model = _adapter(model).validate_python(loads(text))  # type: ignore[arg-type]
        except (ValueError, TypeError, RecursionError):
            raise self._damaged() from None
        if not has_mask(text):
            return parsed
        self.has_masks = True
        return self.redactor.unmask(parsed)

    def _dumped(self, data: object) -> str:
        return dumps(self.redactor.mask(data))

    def _unmasked(self, text: str | None) -> str | None:
        return self.redactor.unmask(text) if text and has_mask(text) else text

    def _damaged(self) -> DamagedStore:
        return DamagedStore(
            f"{self.path} is damaged. Repeat the audit's command on it to redo the pages that are lost."
        )


def is_store(path: Path) -> bool:
    """Whether a file is an SQLite database, and so no page."""
    try:
        if not path.is_file():  # A look into a pipe would take its first bytes away.
            return False
        with path.open("rb") as file:
            return file.read(15) == b"SQLite format 3"
    except (OSError, ValueError):
        return False


def store_problem(path: Path | None, error: sqlite3.Error) -> str:
    """One sentence for the user about an error of SQLite's."""
    name = path or "The temporary store"
    return {
        "SQLITE_BUSY": f"{name} is in use by another audit.",
        "SQLITE_NOTADB": f"{name} is not an audit store. It was left as it is.",
        "SQLITE_CORRUPT": f"{name} is damaged.",
        "SQLITE_FULL": f"{name} cannot grow: the disk is full. The pages done so far are kept.",
        "SQLITE_IOERR_WRITE": f"{name} cannot be written: the disk may be full. The pages done so far are kept.",
    }.get(getattr(error, "sqlite_errorname", ""), f"{name} cannot be used: {error}.")


@cache
def _adapter(model: type) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(model)
