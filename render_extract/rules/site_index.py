"""What site rules ask across pages, in a temporary SQLite file, so that memory does not grow with the site."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any, NamedTuple

from render_extract.extract.model.items import is_reference, members
from render_extract.extract.model.nodes import Graph
from render_extract.extract.model.normalise import identity
from render_extract.extract.model.pages import page_key
from render_extract.extract.model.text import path_of, shorten, words
from render_extract.extract.model.urls import origin_of, without_query
from render_extract.extract.result import PageResult
from render_extract.extract.view import View

from .addresses import addresses_in, is_unfilled
from .catalog import PageName
from .wording import place

# `targets` has all that is known of an address, by its key: from auditing it, or from asking for it.
# `links` has the addresses that each page gives, and `names` what it calls its products and its nodes with an id.
_SCHEMA = """
CREATE TABLE pages (id INTEGER PRIMARY KEY, url, path, file, key, canonical, language);
CREATE TABLE targets (key PRIMARY KEY, page, status, moved_to, indexable, canonical);
CREATE TABLE links (page, subject, key, url, PRIMARY KEY (page, subject, key)) WITHOUT ROWID;
CREATE TABLE names (kind, identifier, page, name, family, PRIMARY KEY (kind, identifier, page)) WITHOUT ROWID;
CREATE TABLE refs (page, identifier, subject, PRIMARY KEY (page, identifier)) WITHOUT ROWID;
CREATE TABLE dead_links (url, status, linked_from);
CREATE INDEX pages_by_key ON pages (key);
CREATE INDEX pages_by_url ON pages (url);
CREATE INDEX hreflang_links ON links (key) WHERE subject = 'hreflang';
"""
# A reference in one of these is only an address.
_ADDRESS_PROPERTIES = {"item", "mainEntityOfPage", "url", "sameAs", "target", "license"}
_LOCALE = re.compile(r"(?i)/([a-z]{2}(?:[-_][a-z]{2})?)(?=/|$)")
_MOST_LINKS_A_PAGE = 200
_MOST_IN_A_GROUP = 200
_MOST_ALIKE = 3


@dataclass(frozen=True)
class Answer:
    """How an address answered. `moved_to` is set where it redirects, and the last two where it is a page."""

    status: int
    moved_to: str | None = None
    indexable: bool | None = None
    canonical: str | None = None


class Member(NamedTuple):
    """A page in a group, with the name that it gives, and the `family` that it shares with its variants."""

    page: PageName
    name: str
    family: str
    language: str


class SiteIndex:
    """Filled page by page, and then asked. `origins` are those of the audited pages."""

    def __init__(self) -> None:
        self.origins: set[str] = set()
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        """Delete the index."""
        self._db.close()

    def add(self, page: PageResult) -> None:
        """Take in one result, whatever its outcome."""
        if page.linked_from:
            self._db.execute("INSERT INTO dead_links VALUES (?, ?, ?)", (page.url, page.status, page.linked_from))
        has_moved = any(hop.followed for hop in page.redirects) and page_key(page.url) != page_key(page.final_url)
        if page.status and origin_of(page.url) and (has_moved or page.outcome != "ok"):
            self.note_answer(page.url, Answer(page.status, page.final_url if has_moved else None))
        is_known = self._db.execute("SELECT 1 FROM pages WHERE key = ?", (page_key(page.final_url),)).fetchone()
        if page.outcome == "ok" and page.final and not is_known:
            self._add_audited(page, page.final)

    def note_answer(self, url: str, answer: Answer, page: int | None = None) -> None:
        """Keep how an address answered. An audit of it counts for more than anything else."""
        verb = "REPLACE" if page else "IGNORE"
        canonical = answer.canonical and page_key(answer.canonical)
        values = (page_key(url), page, answer.status, answer.moved_to, answer.indexable, canonical)
        self._db.execute(f"INSERT OR {verb} INTO targets VALUES (?, ?, ?, ?, ?, ?)", values)

    def unanswered(self) -> Iterator[tuple[str, bool]]:
        """The addresses on the audited origins that nothing is known of, each with whether it has to be a page.

        Canonical and hreflang targets come first, and then those that the most pages give.
        """
        query = """SELECT min(url), max(subject IN ('canonical', 'hreflang')) AS is_page FROM links
            WHERE key NOT IN (SELECT key FROM targets) GROUP BY key ORDER BY is_page DESC, count(*) DESC, key"""
        return ((url, bool(is_page)) for url, is_page in self._db.execute(query) if origin_of(url) in self.origins)

    def about_pages(self, columns: str, rest: str, *values: object) -> Iterator[tuple[PageName, Any]]:
        """A query that starts `FROM pages AS p`. Each row is given as its page and its other columns."""
        rows = self._db.execute(f"SELECT p.url, p.path, p.file, {columns} FROM pages AS p {rest} ORDER BY p.id", values)
        return ((PageName(*row[:3]), row[3:]) for row in rows)

    def groups(self, kind: str) -> Iterator[tuple[str, list[Member]]]:
        """The first pages that share each identifier of a kind, where they do not all give it one name."""
        query = """SELECT identifier, url, path, file, name, family, language FROM names JOIN pages ON page = id
            WHERE kind = ?1 AND identifier IN (
                SELECT identifier FROM names WHERE kind = ?1 GROUP BY identifier HAVING min(name) != max(name))
            ORDER BY identifier, page"""
        for identifier, rows in groupby(self._db.execute(query, (kind,)), key=lambda row: row[0]):
            group: list[Member] = []
            alike: Counter[tuple[str, str]] = Counter()
            for _, url, path, file, name, family, language in rows:
                if len(group) < _MOST_IN_A_GROUP and alike[name, language] < _MOST_ALIKE:
                    alike[name, language] += 1
                    group.append(Member(PageName(url, path, file), name, family, language))
            yield identifier, group

    def _add_audited(self, page: PageResult, view: View) -> None:
        key, graph = page_key(page.final_url), Graph(view.items)
        canonical = next((head.canonical for head in page.heads if head.canonical), None)
        family = page_key(without_query(canonical or page.final_url))
        values = (page.url, page.path, page.file, key, canonical and page_key(canonical), _language(page))
        row = self._db.execute("INSERT INTO pages VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid
        self.origins.add(origin_of(page.final_url))
        self.note_answer(page.final_url, Answer(page.status or 200, None, page.indexable, canonical), row)

        addresses = (each for each in addresses_in(page, graph) if origin_of(each.url) and not is_unfilled(each.url))
        first_addresses = islice(dict.fromkeys(addresses), _MOST_LINKS_A_PAGE)
        links = ((row, subject, page_key(url), url) for subject, url in first_addresses)
        self._db.executemany("INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?)", links)
        names = [
            (kind, identifier, row, name, group or family) for kind, identifier, name, group in _names(view, graph)
        ]
        if canonical and page_key(without_query(page.final_url)) != family:
            names.append(("canonical", canonical, row, _topic(view), page_key(without_query(page.final_url))))
        self._db.executemany("INSERT OR IGNORE INTO names VALUES (?, ?, ?, ?, ?)", names)
        references = ((row, identifier, subject) for identifier, subject in _loose_references(view, graph))
        self._db.executemany("INSERT OR IGNORE INTO refs VALUES (?, ?, ?)", references)


def _language(page: PageResult) -> str:
    """Whatever tells a page from its translations."""
    own = page_key(page.final_url)
    codes = [
        code for head in page.heads for code, url in head.alternates if page_key(url) == own and code != "x-default"
    ]
    in_path = _LOCALE.match(path_of(page.final_url))
    return " ".join(filter(None, [*codes[:1], page.language, in_path and in_path[1].lower()]))


def _topic(view: View) -> str:
    """What a page is about: its product's name, or its title without the site's."""
    name = view.products[0].name if view.products and not view.products[0].listed else None
    return shorten(name or re.split(r" [|–—·:-] ", view.head.title or "")[0], 200)


def _names(view: View, graph: Graph) -> Iterator[tuple[str, str, str, str | None]]:
    """The main product's identifiers and each node's id: the kind, the value, its name, and any group of variants."""
    for product in view.products[:1]:
        name = (product.name or "").replace(product.brand or "\0", " ").strip()
        for kind, identifier in (("sku", product.sku), ("GTIN", product.gtin)):
            if identifier and words(name) and not product.listed:
                yield kind, identifier, shorten(name, 200), product.group_id
    for node in graph:
        if not node.data.get("@id", "_:").startswith("_:"):
            # A crumb's item has a page's address for its id, and a label of its own for that page.
            name = "" if node.path[-1:] == ("item",) else node.text("name") or ""
            yield "@id", identity(view.base, node.data["@id"]), shorten(name, 200), None


def _loose_references(view: View, graph: Graph) -> Iterator[tuple[str, str]]:
    """The ids with a fragment that the view refers to and does not define, each with the property that does so."""
    for node in graph:
        for name, written in node.data.items():
            if isinstance(written, str) or name in _ADDRESS_PROPERTIES:
                continue
            for value in filter(is_reference, members(written)):
                is_loose = isinstance(graph.node(value, node.item.syntax), str)
                if is_loose and "#" in value["@id"]:
                    yield identity(view.base, value["@id"]), place(node, name)
