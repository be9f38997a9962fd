"""Whether a page is polling its server. The server's clock cannot be skipped, so such a page gets real time."""

import re
from dataclasses import dataclass, field

from render_extract.extract.model.urls import same_site
from render_extract.extract.model.vendors import known_vendor

_CACHE_BUSTER = re.compile(r"\d{10,}|0\.\d{6,}|(?<=[?&])(?:_|t|n|i|try|retry|attempt)=\d+")
_NOT_READY = (202, 204, 409, 423, 425, 429)
_SHORTEST_SKIP_MS = 200


def request_key(url: str, method: str = "GET", body: str = "") -> str:
    """What is the same when a page asks the same thing again."""
    return _CACHE_BUSTER.sub("", f"{method} {url} {body[:2000]}")


@dataclass(frozen=True)
class Ask:
    """One answered data request. `callers` is its call stack, innermost first."""

    url: str
    key: str
    status: int
    callers: tuple[str, ...]


@dataclass
class _History:
    last: Ask
    skipped_ms: float  # When it was last asked.
    repeats: int = 0  # With time skipped before them.
    ages: list[float] = field(default_factory=list)
    statuses: set[int] = field(default_factory=set)


@dataclass
class KnownPolls:
    """What a run's pages have shown.

    `endpoints` were polled. `heartbeats` are requests that a page kept up for a whole window in real time, with
    nothing coming of it, as a cart widget does. They wait for nothing, so later pages are skipped past them.
    """

    endpoints: set[str] = field(default_factory=set)
    heartbeats: set[str] = field(default_factory=set)


class Polling:
    """Watches one page's data requests.

    Once a poll is seen, `url` names it. `was_hurried` says that time had been skipped between its requests.
    """

    def __init__(self, page_url: str, known: KnownPolls) -> None:
        self.url: str | None = None
        self.was_hurried = False
        self._page_url, self._known = page_url, known
        self._seen: set[str] = set()
        self._new: list[Ask] = []
        self._history: dict[str, _History] = {}

    def has_seen(self, key: str) -> bool:
        """Whether this request has been answered before."""
        return key in self._seen

    def note(self, ask: Ask) -> None:
        """Take note of an answer."""
        self._seen.add(ask.key)
        is_vital = same_site(ask.url, self._page_url) or known_vendor(ask.url)
        if is_vital and ask.key not in self._known.heartbeats:
            self._new.append(ask)

    def update(self, age: float, skipped_ms: float) -> None:
        """Weigh the new answers, now that we know how much time had been skipped when they were asked for."""
        for ask in self._new:
            history = self._history.setdefault(ask.key, _History(ask, skipped_ms))
            if skipped_ms - history.skipped_ms >= _SHORTEST_SKIP_MS:
                history.repeats += 1
                if history.repeats > 1 or _is_not_ready(history.last) or _has_same_caller(history.last, ask):
                    self.was_hurried = True
                    self._known.endpoints.add(_endpoint(ask))
            if ask.status == 202 or _endpoint(ask) in self._known.endpoints:
                self.url = ask.url
            history.last, history.skipped_ms = ask, skipped_ms
            history.ages.append(age)
            history.statuses.add(ask.status)
        self._new.clear()

    def learn(self, window_ms: float, fruitful_urls: set[str]) -> None:
        """Keep for later pages what this visit has shown. `fruitful_urls` are those whose answers led to markup."""
        fruitful = {request_key(url) for url in fruitful_urls}
        for key, history in self._history.items():
            if history.repeats or len(history.statuses) > 1 or _is_not_ready(history.last):
                continue
            if len(history.ages) == 1:
                # This loses nothing: a later page that does poll it will show so again.
                self._known.endpoints.discard(_endpoint(history.last))
            elif _was_kept_up(history.ages, window_ms) and request_key(history.last.url) not in fruitful:
                self._known.heartbeats.add(key)


def _was_kept_up(ages: list[float], window_ms: float) -> bool:
    """Whether the next request would have come as the window ended, so that the page never got what it waited for."""
    return len(ages) >= 3 and ages[-1] + (ages[-1] - ages[-2]) >= 0.9 * window_ms


def _endpoint(ask: Ask) -> str:
    """The same for `/jobs/17` on one page and `/jobs/94` on the next."""
    return re.sub(r"\d+", "0", ask.key)


def _is_not_ready(ask: Ask) -> bool:
    return ask.status in _NOT_READY or ask.status >= 500


def _has_same_caller(first: Ask, second: Ask) -> bool:
    """Two widgets that each ask for the cart are no poll. A function that a timer calls again is."""
    shared = max(len(second.callers) - 1, 1)  # The outermost caller may be the timer's own.
    return bool(second.callers) and first.callers[:shared] == second.callers[:shared]
