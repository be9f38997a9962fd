"""Rules that hold the markup, or the lack of it, against what the page shows."""

from collections.abc import Iterator

from render_extract.extract.model.items import Data
from render_extract.extract.records.statements import Product
from render_extract.extract.result import Severity
from render_extract.extract.shown.article import Article
from render_extract.rules.catalog import Issue
from render_extract.rules.fixes import as_fix
from render_extract.rules.scopes import AuditedPage, page_rule
from render_extract.rules.wording import listing, quoted

_OF_THE_OFFER = ("price", "currency", "availability")
_FIELD_NAMES = {"availability": "stock", "reviews": "number of reviews"}
_FOR_A_PRODUCT = ("Product", "Offer", "SoftwareApplication", "Book", "Event", "Course")
_FOR_AN_ARTICLE = ("Article", "Recipe", "Review", "HowTo", "QAPage", "VideoObject")
_PRODUCT_RESULTS = ["Product snippet", "Merchant listing"]


@page_rule("visible-mismatch")
def mismatches(audited: AuditedPage) -> Iterator[Issue]:
    """Claims of the markup that the page itself contradicts. A price in another currency is one fault, not two."""
    wrong = {check.field: check for check in audited.page.visible if check.result == "mismatch"}
    for field, check in wrong.items():
        name, claim = _FIELD_NAMES.get(field, field), check.markup
        if field == "currency" and "price" in wrong:
            continue
        if field == "price" and "currency" in wrong:
            claim += f" {wrong['currency'].markup}"
        severity: Severity = "error" if field in _OF_THE_OFFER else "warning"
        message = f"The markup's {name} is {quoted(claim)}, and the page shows {quoted(check.shown)}."
        yield Issue("visible-mismatch", field, message, severity=severity)


@page_rule("product-without-markup", "article-without-markup", "no-structured-data")
def absences(audited: AuditedPage) -> Iterator[Issue]:
    """A page that lacks the markup for what it shows, or has none at all."""
    page = audited.page
    has_broken_block = any(block.status == "unreadable" or block.fatal for block in audited.final.view.blocks)
    if has_broken_block or audited.raw.view.parked:
        return  # It may be in there, and another rule says so.
    if page.kind == "product" and page.product and not _has_any(audited, _FOR_A_PRODUCT):
        draft, lacking = _product_draft(page.product)
        results = listing(_PRODUCT_RESULTS)
        message = f"This is a product's page with no Product markup, so it is not eligible for: {results}."
        if lacking:
            message += f" Add {listing(lacking)} to the draft, since the page does not show that."
        yield Issue("product-without-markup", "Product", message, costs=_PRODUCT_RESULTS, fix=as_fix(draft))
    elif page.kind == "article" and page.article and not _has_any(audited, _FOR_AN_ARTICLE):
        message = "This is an article's page with no Article markup, "
        message += "so Google's Article feature has to guess its details."
        fix = as_fix(_article_draft(page.article))
        yield Issue("article-without-markup", "Article", message, costs=["Article"], fix=fix)
    elif not page.has_items:
        where = "before or after its scripts run" if page.rendered else "in its raw HTML"
        baseline = audited.policy.baseline
        is_new_page = bool(baseline.pages) and baseline.entry_of(page) is None  # Which is no regression.
        message = f"The page has no JSON-LD, microdata or RDFa item {where}."
        yield Issue("no-structured-data", "page", message, severity="note" if is_new_page else None)


def _has_any(audited: AuditedPage, kinds: tuple[str, ...]) -> bool:
    """Whether either view has a node of these types, their subtypes, or one of them in the wrong case."""
    miscased = {kind.lower() for kind in kinds}
    nodes = [*audited.raw.graph, *audited.final.graph]
    return any(node.is_a(*kinds) or not miscased.isdisjoint(map(str.lower, node.types)) for node in nodes)


def _product_draft(product: Product) -> tuple[Data, list[str]]:
    """Markup with only what was read, and the names of what Google also needs."""
    availability = product.availability and f"https://schema.org/{product.availability}"
    offer = _known({"price": product.price, "priceCurrency": product.currency, "availability": availability})
    sku = product.sku if product.sku and len(product.sku.split()) == 1 else None
    draft = _known({"name": product.name, "image": product.image, "sku": sku})
    if product.brand:
        draft["brand"] = {"@type": "Brand", "name": product.brand}
    if offer:
        draft["offers"] = {"@type": "Offer", **offer}
    if product.rating and product.reviews:
        rating = {"ratingValue": product.rating, "reviewCount": product.reviews}
        draft["aggregateRating"] = {"@type": "AggregateRating", **rating}
    needed = {
        "name": product.name,
        "image": product.image,
        "offers.price": product.price,
        "offers.priceCurrency": product.currency,
    }
    return {"@type": "Product", **draft}, [path for path, value in needed.items() if not value]


def _article_draft(article: Article) -> Data:
    author = article.author and {"@type": "Person", "name": article.author}
    facts = {"headline": article.headline, "datePublished": article.published, "author": author}
    return {"@type": "Article", **_known(facts)}


def _known(values: Data) -> Data:
    return {name: value for name, value in values.items() if value}
