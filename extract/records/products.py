"""One record for each product on a page, the main one first. Each field comes from the best source that has it."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, fields
from decimal import Decimal
from typing import Any

from render_extract.extract.model.nodes import Graph, Node
from render_extract.extract.model.text import collapse, resolve, unescape, words
from render_extract.extract.model.vocabulary import TYPES
from render_extract.extract.records.offers import (
    NOT_FOR_SALE,
    Offer,
    best_offer,
    decimal_text,
    read_availability,
    read_offers,
)
from render_extract.extract.records.prices import read_amount, read_count, read_currency, read_rating
from render_extract.extract.syntaxes.markup import Markup

GTINS = ("gtin", "gtin13", "gtin14", "gtin12", "gtin8", "isbn")
_TYPES = ("Product", "http://data-vocabulary.org/Product", "http://rdf.data-vocabulary.org/#Product")
_ABOUT_THE_PAGE = {"mainEntity", "itemOffered", "itemReviewed", "about", "object", "hasVariant", "isVariantOf"}


@dataclass(frozen=True)
class Product:
    """`sources` gives the syntax that each field came from. `listed` is a product that the page only points to."""

    name: str | None = None
    sku: str | None = None
    gtin: str | None = None
    brand: str | None = None
    price: str | None = None
    currency: str | None = None
    availability: str | None = None
    rating: str | None = None
    reviews: int | None = None
    url: str | None = None
    image: str | None = None
    offers: list[Offer] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)
    listed: bool = False


@dataclass(frozen=True)
class Statement:
    """What one node, or the meta tags, say of a product."""

    source: str
    facts: Product
    prominence: tuple[int, ...] = ()


def read_products(markup: Markup, graph: Graph) -> list[Product]:
    return [_combine(group) for group in group_statements(markup, graph)]


def group_statements(markup: Markup, graph: Graph) -> list[list[Statement]]:
    """The statements about each product, best source first."""
    reader = _Reader(markup, graph)
    groups = _same_products([reader.statement(node) for node in reader.products])
    groups.sort(key=lambda group: max(each.prominence for each in group), reverse=True)
    if len(groups) > 1 and _adds_to(groups[0], groups[1], groups[2:]):
        groups[0] += groups.pop(1)
    if meta := _from_meta(markup):
        if groups and not all(each.facts.listed for each in groups[0]):
            groups[0].append(meta)
        elif meta.facts.price or not groups:
            groups.insert(0, [meta])
    order = ("json-ld", "microdata", "rdfa", "meta")
    return [sorted(group, key=lambda each: order.index(each.source)) for group in groups]


class _Reader:
    def __init__(self, markup: Markup, graph: Graph) -> None:
        self.products = graph.find(*_TYPES) or [node for node in graph if _is_sold(node)]
        self._base = markup.base
        self._titles = [
            words(unescape(text)) for text in (markup.head.title, *markup.meta.get("og:title", [])[:1]) if text
        ]
        self._addresses = {url for url in (markup.base, markup.head.canonical) if url}
        self._groups: dict[Node, Node] = {}
        self._variants: dict[Node, dict[Node, None]] = defaultdict(dict)
        for node in self.products:
            for group, variant in [
                *((node, variant) for variant in node.nodes("hasVariant")),
                *((group, node) for group in node.nodes("isVariantOf")),
            ]:
                self._groups[variant] = group
                self._variants[group][variant] = None
        self._main = {node for holder in graph for node in holder.nodes("mainEntity")}
        self._listed = {node for holder in graph for path in ("itemListElement", "item") for node in holder.nodes(path)}
        self._ratings = {node: [each] for each in graph.find("AggregateRating") for node in each.nodes("itemReviewed")}
        self._offered: dict[Node, list[Node]] = defaultdict(list)
        self._read: dict[Node, list[Offer]] = {}
        offers = graph.find("Offer")
        for offer in offers:
            for node in offer.nodes("itemOffered"):
                self._offered[node].append(offer)
        # Templates often close the Product before its Offer.
        loose = [offer for offer in offers if not offer.path and not offer["itemOffered"] and "@id" not in offer.data]
        if len(loose) == len(self.products) == 1:
            self._offered[self.products[0]] += loose

    def _offer_nodes(self, node: Node) -> list[Node]:
        own = [node] if "price" in node.data else []
        return node.nodes("offers") or node.nodes("offerDetails") or own or self._offered.get(node, [])

    def _offers(self, node: Node) -> list[Offer]:
        for each in self._offer_nodes(node):
            if each not in self._read:
                self._read[each] = read_offers(each)
        return [offer for each in self._offer_nodes(node) for offer in self._read[each]]

    def _is_here(self, url: str | None) -> bool:
        return url is not None and resolve(self._base, url).partition("#")[0] in self._addresses

    def statement(self, node: Node) -> Statement:
        group = self._groups.get(node, node)
        offers = self._offers(node)
        if not any(offer.price for offer in offers):
            offers = [offer for variant in self._variants.get(node, ()) for offer in self._offers(variant)] or offers
        selected = [
            offer
            for offer in offers
            if "?" in self._base and offer.url and resolve(self._base, offer.url) == self._base
        ]
        offer = best_offer(selected or offers)
        ratings = [
            each
            for holder in (node, group)
            for each in holder.nodes("aggregateRating") or self._ratings.get(holder, [])
        ]
        name = node.text("name") or group.text("name")
        listed = node not in self._main and (node in self._listed or not _ABOUT_THE_PAGE.issuperset(node.path))
        facts = Product(
            name=name,
            sku=(node.text("sku") or offer.sku or _bare_id(node.text("productID")))
            if node.is_a(*_TYPES)
            else offer.sku,
            gtin=node.text(*GTINS) or (node.text(*(f"offers.{key}" for key in GTINS)) if len(offers) == 1 else None),
            brand=_brand(node) or _brand(group),
            price=offer.price,
            currency=offer.currency,
            availability=offer.availability,
            rating=decimal_text(read_rating(ratings[0].text("ratingValue"))) if ratings else None,
            reviews=read_count(ratings[0].text("reviewCount", "ratingCount")) if ratings else None,
            url=(url := node.text("url")) and resolve(self._base, url),
            image=(image := node.text("image.url", "image.contentUrl", "image")) and resolve(self._base, image),
            offers=offers,
            listed=listed,
        )
        named = bool(name) and any(words(name or "") in title for title in self._titles)
        is_variant = group is not node and bool(node.path or not group.path)
        evidence = (node in self._main) + named + self._is_here(facts.url)
        # Some shops write each size as a Product of its own: the main one is one that can be bought.
        buyable = named and offer.availability not in NOT_FOR_SALE
        return Statement(
            node.item.syntax,
            facts,
            (not listed, not is_variant, evidence, bool(offer.price), named * len(name or ""), buyable),
        )


def _is_sold(node: Node) -> bool:
    """A book, an app or a mistyped type that carries an offer. Only a Product or an Offer has a sku."""
    sellable = node.is_a("Book", "SoftwareApplication") or not any(kind in TYPES for kind in node.types)
    return sellable and any(offer.is_a("Offer") for offer in node.nodes("offers"))


def _brand(node: Node) -> str | None:
    return next((text for text in node.texts("brand") if not re.match(r"https?://|[#/]|_:", text)), None)


def _bare_id(product_id: str | None) -> str | None:
    return product_id and re.sub(r"^sku:\s*", "", product_id, flags=re.IGNORECASE)


def _same_products(statements: list[Statement]) -> list[list[Statement]]:
    groups: list[list[Statement]] = []
    known: dict[tuple[str, str], list[Statement]] = {}
    for statement in statements:
        facts = statement.facts
        keys = [(key, value.casefold()) for key in ("sku", "gtin", "name") if (value := getattr(facts, key))]
        group = next((known[key] for key in keys if key in known and _may_join(known[key][0], statement)), None)
        if group is None:
            groups.append(group := [])
        group.append(statement)
        for key in keys:
            known.setdefault(key, group)
    return groups


def _may_join(first: Statement, other: Statement) -> bool:
    """Within one syntax, two prices or a group and its variant are two products."""
    keys = ("sku", "gtin", "price", "url") if first.source == other.source else ("sku", "gtin")
    same_rank = first.source != other.source or first.prominence[:2] == other.prominence[:2]
    values = ((getattr(first.facts, key), getattr(other.facts, key)) for key in keys)
    return same_rank and all(mine == theirs for mine, theirs in values if mine and theirs)


def _adds_to(main: list[Statement], second: list[Statement], rest: list[list[Statement]]) -> bool:
    """A page's only two products, in two syntaxes, are one where the second has no name or a part of the first's."""
    names = sorted((words(group[0].facts.name or "") for group in (main, second)), key=len)
    alone = not second[0].facts.listed and all(group[0].facts.listed for group in rest)
    return alone and main[0].source != second[0].source and names[0] in names[1] and _may_join(main[0], second[0])


def _from_meta(markup: Markup) -> Statement | None:
    def tag(*keys: str) -> str | None:
        tags = (f"{namespace}:{key}" for key in keys for namespace in ("product", "og", "og:product"))
        return next((collapse(unescape(markup.meta[key][0])) for key in tags if key in markup.meta), None)

    kind = "sale_price" if read_amount(tag("sale_price:amount")) else "price"
    price = tag(f"{kind}:amount")
    currency = read_currency(tag(f"{kind}:currency", "price:currency"), price)
    availability = read_availability(tag("availability"))
    is_about_one = "product" in (tag("type") or "").lower() or any(key.startswith("product:") for key in markup.meta)
    if not (price or availability or is_about_one):
        return None
    offer = Offer(decimal_text(read_amount(price, currency)), currency, availability)
    facts = Product(
        name=tag("title"),
        sku=tag("retailer_item_id", "retailer_part_no", "sku"),
        gtin=tag("gtin", "ean", "upc", "isbn"),
        brand=tag("brand"),
        price=offer.price,
        currency=currency,
        availability=availability,
        url=tag("url"),
        image=tag("image"),
        offers=[offer] if offer.price else [],
    )
    return Statement("meta", facts)


def _combine(group: list[Statement]) -> Product:
    # A price of 0 gives way to a real one, and a price brings its own currency and offers.
    priced = sorted(group, key=lambda each: not (each.facts.price and Decimal(each.facts.price)))
    price = priced[0].facts.price
    priced = [
        each for each in priced if not (price and each.facts.price) or Decimal(each.facts.price) == Decimal(price)
    ]
    values: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for name in (each.name for each in fields(Product) if each.name not in ("sources", "listed")):
        for statement in priced if name in ("price", "currency", "offers") else group:
            if (value := getattr(statement.facts, name)) not in (None, []):
                values[name], sources[name] = value, statement.source
                break
    return Product(**values, sources=sources, listed=all(each.facts.listed for each in group))
