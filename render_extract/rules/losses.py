"""What a page has, as a baseline or a comparison records it, and what of that another version of the page lacks."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from render_extract.extract.model.beside import OneSided
from render_extract.extract.model.items import walk
from render_extract.extract.result import Finding, PageResult
from render_extract.extract.view import View

from .contracts import Contents, is_tag

# Two ways to say one thing.
_EQUIVALENTS = [
    (re.compile(r"(?<!priceSpecification)\.(price|priceCurrency)$"), r".priceSpecification.\1"),
    (re.compile(r"\.priceSpecification\.(price|priceCurrency)$"), r".\1"),
    (re.compile(r"\.priceSpecification$"), ".price"),
    (re.compile(r"\.(image|logo)\.(?:url|contentUrl)$"), r".\1"),
]
GUARDED_TAGS = """title canonical og:title og:type og:description og:image og:url
    twitter:card twitter:title twitter:description twitter:image""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Entry:
    """One page's record.

    `server` and `javascript` hold its types, properties and tags, by where they come from. `findings` are written
    as `severity rule subject`. `rendered` says whether it was ever seen with its scripts run. `eligible` has its rich
    results, each with whether that holds without JavaScript. The first release recorded neither that nor `indexable`.
    """

    server: list[str] = field(default_factory=list)
    javascript: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    rendered: bool = False
    eligible: dict[str, bool] | None = None
    indexable: bool | None = None

    @staticmethod
    def of(page: PageResult, paths: Iterable[str]) -> "Entry":
        """A page's record, with those of the paths that it has."""
        assert page.raw and page.final
        raw, final = Contents(page.raw), Contents(page.final)
        present = sorted(path for path in paths if path in final)
        return Entry(
            server=[path for path in present if path in raw],
            javascript=[path for path in present if path not in raw],
            rendered=page.rendered is not None,
            eligible={each.feature: each.raw for each in page.rich_results if each.final},
            indexable=page.indexable,
        )

    @property
    def has_markup(self) -> bool:
        """Whether the page had any item."""
        return not all(map(is_tag, self.server + self.javascript))

    def knows(self, finding: Finding) -> bool:
        """Whether the page had this finding. One that has grown from a warning into an error is new."""
        return name_of(finding) in self.findings or name_of(replace(finding, severity="error")) in self.findings

    def lost_by(self, page: PageResult) -> OneSided:
        """What is recorded here and the page lacks. A lost type is named without its properties."""
        assert page.raw and page.final
        raw, final = Contents(page.raw), Contents(page.final)
        expected = self.server + self.javascript if page.rendered else self.server
        lost = _outermost(path for path in expected if not _holds(final, path))
        moved = _outermost(path for path in self.server if _holds(final, path) and not _holds(raw, path))
        had = [name for name, is_served in (self.eligible or {}).items() if is_served or page.rendered]
        has = {each.feature for each in page.rich_results if each.final}
        is_closed = bool(self.indexable) and page.indexable is False
        return OneSided(lost, moved, [name for name in had if name not in has], is_closed)


def name_of(finding: Finding) -> str:
    """A finding as an Entry records it."""
    return f"{finding.severity} {finding.rule} {finding.subject}"


def every_path(view: View) -> set[str]:
    """A view's types and properties, such as `Product.offers.price`, and the tags that are worth guarding."""
    paths = {*GUARDED_TAGS, "description", "hreflang"}
    for item in view.items:
        if item.type is None:
            continue
        paths.add(item.type)
        for path, data in walk(item.data) if "://" not in item.type else ():
            paths.update(".".join((item.type, *path, name)) for name in data if not name.startswith("@"))
    return paths


def _holds(contents: Contents, path: str) -> bool:
    return path in contents or any(old.sub(new, path) in contents for old, new in _EQUIVALENTS if old.search(path))


def _outermost(paths: Iterable[str]) -> list[str]:
    kept: list[str] = []
    for path in sorted(paths):
        if not (kept and path.startswith(f"{kept[-1]}.")):
            kept.append(path)
    return kept
