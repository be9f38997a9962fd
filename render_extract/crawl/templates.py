"""Gives each page of a finished run its template, and corrects it with what the site's other pages show.

No page can tell by itself that it is one of many listings, or that its image is a placeholder.
"""

import pickle
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from sqlite3 import Connection
from sys import intern
from typing import NamedTuple

from render_extract.common.sqlite import temporary_database
from render_extract.extract.kinds.deciding import Vote, may_follow_template
from render_extract.extract.kinds.readings import Kind, Readings
from render_extract.extract.model.text import letters_and_digits
from render_extract.extract.records.record import Record
from render_extract.extract.records.statements import Product
from render_extract.extract.result import PageResult
from render_extract.extract.templates.grouping import Member, group_by_layout, group_into_templates
from render_extract.extract.urls.origins import site_of
from render_extract.extract.urls.patterns import pattern_of
from render_extract.rules.apply import is_about_missing_markup, without_drafts
from render_extract.rules.catalog import PageName
from render_extract.rules.policy.policy import Policy
from render_extract.rules.site.digest import Look
from render_extract.store import Store

_MIN_PRODUCTS_WITH_PLACEHOLDER = 3
# A name or a price is the frame's if this many pages show it, and they are this share of the site's.
_MIN_PAGES_WITH_FRAME = 5
_MIN_SHARE_WITH_FRAME = 0.8
# What goes with each value that may turn out to be the frame's.
_FIELDS_WITH = {"image": ("image", "images"), "name": ("name",), "price": ("price", "list_price")}


class _Page(NamedTuple):
    row: int
    name: PageName
    look: Look


class _SitePages:
    """The audited pages of one site. Each loop reads them from disk again, so that memory need not hold them."""

    def __init__(self, database: Connection, site: str) -> None:
        self._database = database
        self._site = site

    def __iter__(self) -> Iterator[_Page]:
        rows = self._database.execute("SELECT pickled FROM pages WHERE site = ? ORDER BY rowid", (self._site,))
        return (pickle.loads(pickled) for (pickled,) in rows)


class _Decision(NamedTuple):
    """What the site says of one page: its kind before any setting, and its template."""

    kind: Kind | None
    template: str


def may_be_revised(page: PageResult) -> bool:
    """Return whether the end of a run may change a page's kind or its draft."""
    if page.readings and may_follow_template(page.readings.own_kind, page.readings.chances):
        return True
    return page.kind is not None and any(map(is_about_missing_markup, page.findings + page.overruled))


def templates_by_row(store: Store, policy: Policy) -> dict[int, str]:
    """Return the template of each audited page, as the pages that are done suggest it."""
    templates = {}
    for pages in _pages_of_each_site(store):
        for page, decision in zip(pages, _decide(pages, policy), strict=True):
            templates[page.row] = decision.template
    return templates


def assign_templates(store: Store, policy: Policy) -> None:
    """Save each page's template. Judge it again if its kind has changed, or its product had a value of the frame's."""
    for pages in _pages_of_each_site(store):
        decisions = _decide(pages, policy)
        frame = _Frame(pages, decisions)
        for page, (kind, template) in zip(pages, decisions, strict=True):
            frame_fields = frame.fields_in(page.look) if kind == "product" else []
            has_frames_hero = kind in ("article", "recipe") and frame.has_hero_of(page.look)
            if kind != page.look.kind or frame_fields or has_frames_hero:
                revised = _revised(store.results[page.row], kind, frame_fields, has_frames_hero)
                store.results.save(page.row, policy.apply(revised))
            store.results.set_template(page.row, template)


def _pages_of_each_site(store: Store) -> Iterator[_SitePages]:
    """Yield the audited pages site by site."""
    schema = "CREATE TABLE pages (site, pickled); CREATE INDEX pages_by_site ON pages (site);"
    with closing(temporary_database(schema)) as database:
        for row, digest in zip(store.results.ids(), store.results.digests(), strict=True):
            if digest.content:
                page = _Page(row, digest.page, digest.content.look)
                database.execute("INSERT INTO pages VALUES (?, ?)", (site_of(digest.content.url), pickle.dumps(page)))

        for (site,) in database.execute("SELECT DISTINCT site FROM pages ORDER BY site"):
            yield _SitePages(database, site)


def _decide(pages: _SitePages, policy: Policy) -> list[_Decision]:
    """Let the pages of each layout vote on their kind, and then group those of each kind into templates."""
    members = []
    own_kinds = []
    for page in pages:
        # Many pages have the same layout and pattern, and can share one copy of each.
        members.append(Member(intern(page.look.layout), page.look.own_kind, intern(pattern_of(page.name.path))))
        own_kinds.append(page.look.own_kind)
    groups = group_by_layout(members)

    kinds_by_group = defaultdict(list)
    for own_kind, group in zip(own_kinds, groups, strict=True):
        kinds_by_group[group].append(own_kind)
    votes = {group: Vote(kinds) for group, kinds in kinds_by_group.items()}

    kinds = []
    final_members = []
    for page, group, member in zip(pages, groups, members, strict=True):
        look = page.look
        kind = votes[group].kind_for(look.own_kind, look.chances, look.may_be_overruled)
        kinds.append(kind)
        final_members.append(member._replace(kind=policy.settings_for(page.name).kind or kind))

    templates = group_into_templates(final_members)
    return [_Decision(*decision) for decision in zip(kinds, templates, strict=True)]


class _Frame:
    """The images, names and prices that are on too many of a site's pages to be any one product's."""

    def __init__(self, pages: _SitePages, decisions: list[_Decision]) -> None:
        self._min_pages = max(_MIN_PAGES_WITH_FRAME, _MIN_SHARE_WITH_FRAME * len(decisions))
        self._products_by_image: dict[str, set[str]] = defaultdict(set)
        self._page_counts: Counter[tuple[str, str | None]] = Counter()
        # All of a shop's products may cost the same, so the frame's values have to be on other pages too.
        self._on_other_pages: set[tuple[str, str | None]] = set()

        for page, (kind, _) in zip(pages, decisions, strict=True):
            look = page.look
            values = [("name", look.name), ("price", look.price)]
            self._page_counts.update([*values, ("hero", look.hero_image)])
            if kind not in ("product", "listing"):
                self._on_other_pages.update(values)
            if look.image and kind == "product":
                # The sizes of one product share an image and the start of their name, so they count as one.
                first_word = (look.name or "").partition(" ")[0]
                self._products_by_image[look.image].add(letters_and_digits(first_word))

    def fields_in(self, look: Look) -> list[str]:
        """Return the fields of a page's product that hold something of the frame's."""
        fields: list[str] = []
        if len(self._products_by_image.get(look.image or "", ())) >= _MIN_PRODUCTS_WITH_PLACEHOLDER:
            fields += _FIELDS_WITH["image"]
        for field, value in (("name", look.name), ("price", look.price)):
            is_everywhere = self._page_counts[field, value] >= self._min_pages
            if value and is_everywhere and (field, value) in self._on_other_pages:
                fields += _FIELDS_WITH[field]
        return fields

    def has_hero_of(self, look: Look) -> bool:
        """Return whether the image at the top of an article is at the top of nearly all pages."""
        return look.hero_image is not None and self._page_counts["hero", look.hero_image] >= self._min_pages


def _revised(page: PageResult, kind: Kind | None, frame_fields: list[str], has_frames_hero: bool) -> PageResult:
    """Return the page with the kind that its site suggests, and without the frame's values in its readings."""
    readings = page.as_kind(page.kind).readings or Readings()
    readings = replace(readings, kind=kind)
    if frame_fields and readings.product and readings.shown:
        product = _without_shown_values(readings.product, frame_fields)
        readings = replace(readings, product=product, shown=_without_shown_values(readings.shown, frame_fields))
    if has_frames_hero and readings.article:
        readings = replace(readings, article=replace(readings.article, image=None))
    if has_frames_hero and readings.recipe:
        readings = replace(readings, recipe=replace(readings.recipe, image=None))
    if has_frames_hero:
        readings = replace(readings, records=[_without_shown_image(record) for record in readings.records])
    return without_drafts(replace(page, readings=readings).as_kind(page.kind))


def _without_shown_image(record: Record) -> Record:
    """Return a record without its image, if that was read from the page itself."""
    if record.sources.get("image") != "page":
        return record
    sources = {name: source for name, source in record.sources.items() if name != "image"}
    return replace(record, fields=record.fields | {"image": None}, sources=sources)


def _without_shown_values(product: Product, fields: list[str]) -> Product:
    """Return a product without these fields, unless they come from markup or data and not from the page itself."""
    empty = Product()
    values = {field: getattr(empty, field) for field in fields if product.sources.get(field, "page") == "page"}
    if "price" in values:
        values["offers"] = []
    sources = {field: source for field, source in product.sources.items() if field not in values}
    return replace(product, **values, sources=sources)
