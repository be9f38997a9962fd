"""Whether a page is polling its server. The server's clock cannot be skipped, so such a page gets real time."""

import re
import time
from dataclasses import dataclass

from render_extract.extract.model.urls import same_site
from render_extract.extract.model.vendors import known_vendor

_CACHE_BUSTER = re.compile(r"\d{10,}|0\.\d{6,}|(?<=[?&])(?:_|t|n|i|try|retry|attempt)=\d+")
_NOT_READY = (202, 204, 404, 409, 423, 425, 429)
_SHORTEST_PAUSE_MS = 200


def request_key(url: str, method: str = "GET", body: str = "") -> str:
    """What is the same when a page asks the same thing again."""
    return _CACHE_BUSTER.sub("", f"{method} {url} {body[:2000]}")


@dataclass(frozen=True)
class Ask:
    """One answered data request. `callers` is its call stack, innermost first, and `started` is in real time."""

    url: str
    key: str
    status: int
    callers: tuple[str, ...]
    started: float


@dataclass
class _History:
    last: Ask
    answered: float
    skipped_ms_at_first: float
    skipped_ms: float
    repeats: int = 0


class Polling:
    """Watches one page's data requests. `known` holds the polls that the run's other pages were seen to make.

    Once a poll is seen, `url` names it. `was_hurried` says that time had been skipped between its requests.
    """

    def __init__(self, page_url: str, known: set[str]) -> None:
        self.url: str | None = None
        self.was_hurried = False
        self.skipped_ms = 0.0  # Kept up to date by whoever skips.
        self._page_url, self._known = page_url, known
        self._history: dict[str, _History] = {}

    def has_seen(self, key: str) -> bool:
        """Whether this request has been answered before."""
        return key in self._history

    def note(self, ask: Ask) -> None:
        """Take note of an answer."""
        if not (same_site(ask.url, self._page_url) or known_vendor(ask.url)):
            return
        history = self._history.get(ask.key)
        if history is None:
            self._history[ask.key] = _History(ask, time.monotonic(), self.skipped_ms, self.skipped_ms)
            if ask.status == 202 or _endpoint(ask) in self._known:
                self.url = ask.url
            return
        pause_ms = (ask.started - history.answered) * 1000 + self.skipped_ms - history.skipped_ms
        if pause_ms >= _SHORTEST_PAUSE_MS:
            history.repeats += 1
            if history.repeats > 1 or _is_not_ready(history.last) or _has_same_caller(history.last, ask):
                self.url = ask.url
                self.was_hurried |= self.skipped_ms - history.skipped_ms_at_first > _SHORTEST_PAUSE_MS
                self._known.add(_endpoint(ask))
        history.last, history.answered, history.skipped_ms = ask, time.monotonic(), self.skipped_ms


def _endpoint(ask: Ask) -> str:
    """The same for `/jobs/17` on one page and `/jobs/94` on the next."""
    return re.sub(r"\d+", "0", ask.key)


def _is_not_ready(ask: Ask) -> bool:
    return ask.status in _NOT_READY or ask.status >= 500


def _has_same_caller(first: Ask, second: Ask) -> bool:
    """Two widgets that each ask for the cart are no poll. A function that a timer calls again is."""
    shared = max(len(second.callers) - 1, 1)  # The outermost caller may be the timer's own.
    return bool(second.callers) and first.callers[:shared] == second.callers[:shared]
