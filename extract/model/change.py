"""One thing that differs between two views: what JavaScript did, with the script that did it, or any other."""

from dataclasses import dataclass, field
from typing import Any, Literal

from render_extract.extract.model.items import Syntax

ChangeKind = Literal["added", "removed", "changed", "duplicated"]
Effect = Literal["worse", "changed", "better"]


@dataclass(frozen=True)
class Source:
    """The script that made a change: its address, the place in it, and the time on the page's clock.

    `loaded_by` is the chain of scripts back to the page, and `name` the vendor's, where it is a known one.
    `inline` code has no address of its own: the place given is where it was injected or evaluated.
    `called_by` holds the other scripts on the call stack, which matter where the writer is a library.
    `data_from` is the request or socket whose answer set the write off.
    `original` is the file and line that a source map gives, of the app's own code where the stack has any.
    `edited_by` holds the other scripts that later edited the item or object that this one added.
    """

    url: str
    line: int | None
    column: int | None
    at_ms: int
    loaded_by: list[str] = field(default_factory=list)
    inline: bool = False
    called_by: list[str] = field(default_factory=list)
    name: str | None = None
    data_from: str | None = None
    original: str | None = None
    edited_by: list[str] = field(default_factory=list)

    @property
    def chain(self) -> list[str]:
        """The script, then those that loaded it."""
        return list(dict.fromkeys([self.url, *self.loaded_by]))

    @property
    def depends_on(self) -> list[str]:
        """All that had to load for the write to happen: the chain, and the data."""
        return [*self.chain, self.data_from] if self.data_from else self.chain


@dataclass(frozen=True)
class Change:
    """One difference between the raw and the rendered view, with the value on each side.

    `type` and `item` are the top-level item's type and name. `path` leads to the property, or is None for the whole
    item, and `member` names the list member on that path where there are several.
    `within` is the type of the node that holds the property. `spare` marks a removed copy whose twin is still there.
    """

    kind: ChangeKind
    syntax: Syntax | Literal["meta", "head"]
    type: str | None
    path: str | None
    raw: Any
    rendered: Any
    item: str | None = None
    member: str | None = None
    within: str | None = None
    spare: bool = False
    source: Source | None = None

    @property
    def is_tag(self) -> bool:
        """A meta or head tag, as against an item."""
        return self.syntax in ("meta", "head")

    @property
    def subject(self) -> str:
        """`Product.offers.price`, `BreadcrumbList` or `og:title`."""
        return _subject(self.type, self.path)


@dataclass(frozen=True)
class Difference:
    """One difference between two loads of a page. `before` is the old version's value, or the main visitor's.

    The other fields are as a Change's. A comparison of deployments also says whether it is for the worse.
    """

    kind: ChangeKind
    syntax: Syntax | Literal["meta", "head"]
    type: str | None
    item: str | None
    path: str | None
    before: Any
    after: Any
    member: str | None = None
    effect: Effect = "changed"

    @property
    def subject(self) -> str:
        """`Product.offers.price`, `BreadcrumbList` or `og:title`."""
        return _subject(self.type, self.path)


def _subject(kind: str | None, path: str | None) -> str:
    return ".".join(filter(None, (kind, path))) or "An item with no type"
