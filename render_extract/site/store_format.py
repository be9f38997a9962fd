"""What a store's file holds. Every later release has to read it, so tables and fields are only ever added."""

from dataclasses import dataclass, field

from render_extract.extract.model.capture import Device
from render_extract.rules.policy import FailOn
from render_extract.sides.rollup import Comparison

STORE_VERSION = 1
APPLICATION_ID = 0x52455854

SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {STORE_VERSION};
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS pages (
    id INTEGER PRIMARY KEY,
    key TEXT UNIQUE,
    url TEXT NOT NULL,
    origin TEXT NOT NULL,
    depth INTEGER NOT NULL,
    state TEXT NOT NULL,
    pattern TEXT,
    landed_on TEXT
);
CREATE INDEX IF NOT EXISTS pages_by_state ON pages (state);
CREATE INDEX IF NOT EXISTS pages_by_landing ON pages (landed_on);
CREATE TABLE IF NOT EXISTS results (page INTEGER PRIMARY KEY REFERENCES pages, json BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS marks (page INTEGER REFERENCES pages, mark TEXT, PRIMARY KEY (page, mark));
CREATE TABLE IF NOT EXISTS linked (key TEXT PRIMARY KEY, source TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS answers (url TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS site_findings (json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS feed (key TEXT NOT NULL, json TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS feed_by_page ON feed (key);
COMMIT;
"""
# Those that hold addresses, and are searched by them.
MASKED_COLUMNS = {
    "pages": ("key", "url", "pattern", "landed_on"),
    "linked": ("key", "source"),
    "answers": ("url",),
    "feed": ("key",),
}
# A comparison is kept apart from the results, so that it can be made anew. A row with no page is a site's finding.
COMPARED = "(page INTEGER UNIQUE, json BLOB NOT NULL)"


@dataclass
class RunState:
    """All that a store knows of its run as a whole. Each field is a row of the table `facts`."""

    fingerprint: str | None = None  # Of what was asked, so that only the same command resumes.
    made_by: str | None = None  # The release that began it.
    device: Device = "desktop"  # The first release had no other default.
    named: int = 0  # How many targets were named.
    is_site: bool = False  # Whether a report leads with the roll-up.
    fail_on: FailOn | None = None  # Set for a gate.
    listed_sites: list[str] = field(default_factory=list)
    sites: list[str] = field(default_factory=list)  # Where a crawl may go.
    sitemaps_read: bool = False
    problems: list[str] = field(default_factory=list)  # In finding the pages.
    conclusions: list[str] = field(default_factory=list)  # Problems that showed at the end.
    baseline_pages_missed: int = 0
    baseline_pages_unrendered: int = 0  # Those whose markup from scripts was not looked for.
    addresses_not_asked: int = 0
    is_whole: bool = False  # It went through a whole site or build.
    title: str | None = None  # What was audited, in a few words.
    began_at: str | None = None
    feed: str | None = None  # Its name.
    feed_entries: int = 0
    feed_problems: list[str] = field(default_factory=list)
    compared_with: str | None = None
    is_other_side: bool = False  # It was made beside another store, for that one's comparison.
    comparison: Comparison | None = None
    worked_through: bool = False  # No page is left.
    finished: bool = False  # The reports have been written too.
