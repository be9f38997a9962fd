"""All that was seen of one page, as plain data. Everything after a Capture is a pure function of it."""

import base64
import json
from dataclasses import dataclass, field, is_dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

from render_extract.extract.model.change import Source
from render_extract.extract.model.tree import Element, Visible

if TYPE_CHECKING:
    from pydantic import TypeAdapter

CAPTURE_VERSION = 1
Outcome = Literal["ok", "inconclusive", "failed", "skipped"]


@dataclass(frozen=True)
class Hop:
    """A redirect away from `url`. One that came too late was not `followed`."""

    url: str
    to: str
    by: Literal["http", "script", "refresh"]
    followed: bool = True
    at_ms: int | None = None


@dataclass(frozen=True)
class Response:
    """`encoding` is the one that the browser used."""

    url: str
    status: int
    headers: dict[str, str]
    body: bytes
    encoding: str | None = None


@dataclass(frozen=True)
class Snapshot:
    """The live DOM, as far as it holds markup."""

    elements: list[Element]
    visible: Visible = field(default_factory=Visible)
    links: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Step:
    """One write to the markup, and how to undo it: the elements as they were, and those that it made.

    Steps of one `run` happened with no pause between them.
    """

    source: Source | None
    run: int
    were: list[Element]
    made: list[int]


@dataclass(frozen=True)
class FailedRequest:
    """`passing` is true of a fault that may be gone on the next visit."""

    url: str
    kind: str
    problem: str
    passing: bool


@dataclass(frozen=True)
class Settling:
    """`idle`: nothing was left to run. `window`: the window ran out with work still open.

    `parsed` is false where the browser never got to the end of the HTML.
    """

    ended: Literal["idle", "window", "deadline"]
    real_ms: int
    skipped_ms: int
    parsed: bool = True


@dataclass(frozen=True)
class Capture:
    """`url` is the target as it was asked for. `passing` marks a failure that is worth another try.

    `path` stands for the URL's own where the target is a file.
    """

    url: str
    outcome: Outcome = "ok"
    reason: str | None = None
    passing: bool = False
    file: str | None = None
    path: str | None = None
    base_url: str | None = None
    response: Response | None = None
    hops: list[Hop] = field(default_factory=list)
    rendered: Snapshot | None = None
    after_interaction: Snapshot | None = None
    steps: list[Step] = field(default_factory=list)
    settling: Settling | None = None
    script_errors: list[str] = field(default_factory=list)
    failed_requests: list[FailedRequest] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    denied_scripts: list[str] = field(default_factory=list)

    def dumps(self) -> str:
        return json.dumps({"capture_version": CAPTURE_VERSION, **vars(self)}, default=_plain)

    @staticmethod
    def loads(text: str | bytes) -> "Capture":
        """Raises ValueError, with a sentence for the user."""
        try:
            saved = json.loads(text)
            version = saved.pop("capture_version")
            if version == CAPTURE_VERSION:
                if saved["response"]:
                    saved["response"]["body"] = base64.b64decode(saved["response"]["body"])
                return _adapter().validate_python(saved)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise ValueError("This is not a saved capture, or it is damaged.") from None
        raise ValueError(f"This capture has format version {version}. Upgrade render-extract to read it.")


def _plain(value: object) -> object:
    return vars(value) if is_dataclass(value) else base64.b64encode(value).decode()  # type: ignore[arg-type]


@cache
def _adapter() -> "TypeAdapter[Capture]":
    from pydantic import TypeAdapter

    return TypeAdapter(Capture)
