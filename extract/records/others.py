"""The breadcrumb path, and plain records for articles, recipes, events, jobs and businesses."""

from dataclasses import dataclass

from render_extract.extract.model.nodes import Graph, Node
from render_extract.extract.records.prices import read_count

_ADDRESS = ("streetAddress", "addressLocality", "addressRegion", "postalCode", "addressCountry")

# A field takes the first of its paths that has a value. A `*` keeps every value, and `@` reads an address.
_KINDS = {
    "article": (
        "Article",
        {
            "headline": "headline name",
            "authors": "* author",
            "published": "datePublished",
            "modified": "dateModified",
            "publisher": "publisher",
            "image": "image.url image",
        },
    ),
    "recipe": (
        "Recipe",
        {
            "name": "name",
            "authors": "* author",
            "ingredients": "* recipeIngredient ingredients",
            "steps": "* recipeInstructions",
            "yield": "recipeYield",
            "total_time": "totalTime",
            "rating": "aggregateRating.ratingValue",
            "image": "image.url image",
        },
    ),
    "event": (
        "Event",
        {
            "name": "name",
            "start": "startDate",
            "end": "endDate",
            "status": "eventStatus",
            "place": "location",
            "address": "@ location.address",
            "organizer": "organizer",
        },
    ),
    "job": (
        "JobPosting",
        {
            "title": "title name",
            "employer": "hiringOrganization",
            "posted": "datePosted",
            "valid_through": "validThrough",
            "employment_types": "* employmentType",
            "address": "@ jobLocation.address",
            "salary": "baseSalary.value.value baseSalary.value.minValue baseSalary.value baseSalary",
            "salary_currency": "baseSalary.currency salaryCurrency",
        },
    ),
    "business": (
        "LocalBusiness",
        {
            "name": "name",
            "address": "@ address",
            "telephone": "telephone",
            "url": "url",
            "latitude": "geo.latitude latitude",
            "longitude": "geo.longitude longitude",
            "price_range": "priceRange",
        },
    ),
}
_MAX_LIST = 1000  # A list that many records share by reference would otherwise multiply.


@dataclass(frozen=True)
class Record:
    """An article, recipe, event, job or business as plain `fields`. `source` is the syntax."""

    kind: str
    type: str
    source: str
    fields: dict[str, str | list[str] | None]


@dataclass(frozen=True)
class Crumb:
    """One step of a breadcrumb trail."""

    name: str | None
    url: str | None


def read_records(graph: Graph) -> list[Record]:
    """A record for each top-level node, main entity and list member of a kind that we know."""
    main = {node for holder in graph for node in holder.nodes("mainEntity")}
    records = []
    for node in graph:
        if node.path and node not in main and node.path[-1] not in ("item", "itemListElement"):
            continue
        for kind, (schema_type, fields) in _KINDS.items():
            if node.is_a(schema_type):
                values = {name: _field(node, paths) for name, paths in fields.items()}
                records.append(Record(kind, node.types[0], node.item.syntax, values))
    return records


def _field(node: Node, written: str) -> str | list[str] | None:
    marker, *paths = written.split()
    if marker == "@":
        parts = (node.text(f"{paths[0]}.{part}") for part in _ADDRESS)
        return ", ".join(filter(None, parts)) or node.text(paths[0])
    if paths == ["recipeInstructions"]:
        return _steps(node)
    if marker == "*":
        return next(filter(None, map(node.texts, paths)), [])
    return node.text(marker, *paths)


def _steps(recipe: Node) -> list[str]:
    steps = recipe["recipeInstructions"]
    for _ in range(2):  # A list of sections of steps.
        nested = (step["itemListElement"] if isinstance(step, Node) and not step["text"] else [] for step in steps)
        steps = [each for step, inner in zip(steps, nested, strict=True) for each in inner or [step]][:_MAX_LIST]
    texts = (step.text("text", "name") if isinstance(step, Node) else " ".join(str(step).split()) for step in steps)
    return list(filter(None, texts))


def read_breadcrumbs(graph: Graph) -> list[Crumb]:
    """The page's first trail, in the order of its positions."""
    for trail in graph.find("BreadcrumbList"):
        entries = trail.nodes("itemListElement")
        if entries:
            entries.sort(key=lambda entry: read_count(entry.text("position")) or 0)
            return [Crumb(entry.text("name", "item.name"), _address(entry)) for entry in entries]
    return []


def _address(entry: Node) -> str | None:
    return entry.text("item.@id", "item.url", "url") or (None if entry.nodes("item") else entry.text("item"))
