"""From the journal's call stacks to sources: the script that wrote, and the chain that loaded it."""

import hashlib
import re

from render_extract.extract.model.capture import Step
from render_extract.extract.model.change import Source
from render_extract.extract.model.tree import Element
from render_extract.extract.model.urls import without_password
from render_extract.renderer.net.cdp import Message

# These write on their caller's behalf.
_HELPERS = re.compile(
    r"(?i)/(?:jquery|zepto|cash|mootools|prototype|zone|polyfills?)(?:[.@-][\w.-]*)?(?:/[\w./-]*)?\.js(?:\?|$)"
)
_NOT_HELPERS = re.compile(r"(?i)/jquery\.(?!min\.|slim\.|js)")
_EVALUATED_AT = re.compile(r"(https?://[^\s()]+):(\d+):(\d+)")
_LONGEST_CHAIN = 12


def read_steps(seen: Message, initiators: dict[str, str], page_url: str) -> list[Step]:
    scripts = _Scripts(seen["scripts"], initiators, page_url)
    return [
        Step(scripts.source(step["author"]), step["run"], [Element(*row) for row in step["were"]], step["made"])
        for step in seen["steps"]
    ]


class _Scripts:
    def __init__(self, inserted: list[Message], initiators: dict[str, str], page_url: str) -> None:
        self._initiators, self._page_url = initiators, page_url
        self._inserters = {
            script["url"] or hashlib.sha256(script["text"].encode()).hexdigest(): script["author"]
            for script in reversed(inserted)
        }

    def source(self, author: Message | None) -> Source | None:
        place = self._place(author, 0)
        if author is None or place is None:
            return None
        url, line, column, inline = place
        chain = [url]
        while len(chain) < _LONGEST_CHAIN and (loader := self._loader(chain[-1])) and loader not in chain:
            chain.append(loader)
        loaded_by = [without_password(each) for each in (chain if inline else chain[1:])]
        callers = dict.fromkeys(frame["url"] for frame in _unwrapped(author) if frame["url"].startswith("http"))
        called_by = [without_password(each) for each in callers if each != url and not _is_helper(each)]
        return Source(without_password(url), line, column, author["at"], loaded_by, inline, called_by)

    def _loader(self, url: str) -> str | None:
        # A page often defines the function that other scripts call to load theirs.
        if place := self._place(self._inserters.get(url), 0, last=self._page_url):
            return place[0]
        return None if url == self._page_url else self._initiators.get(url)

    def _place(self, author: Message | None, depth: int, last: str | None = None) -> tuple[str, int, int, bool] | None:
        """The innermost caller that has an address. Code with none stands for whoever injected or evaluated it."""
        callers = _unwrapped(author) if author and depth < _LONGEST_CHAIN else []
        for frame in sorted(callers, key=lambda frame: (_is_helper(frame["url"]), frame["url"] == last)):
            if frame["url"].startswith("http"):
                return frame["url"], frame["line"], frame["column"], False
            if found := _EVALUATED_AT.findall(frame["origin"]):
                return found[-1][0], int(found[-1][1]), int(found[-1][2]), True
            if place := self._place(self._inserters.get(frame["url"] or frame["hash"]), depth + 1):
                return *place[:3], True
        return None


def _unwrapped(author: Message) -> list[Message]:
    """The call stack without a page's own stand-ins for the DOM's methods."""
    frames: list[Message] = author["frames"]
    return frames[max((index + 1 for index, frame in enumerate(frames) if frame["wraps"]), default=0) :] or frames


def _is_helper(url: str) -> bool:
    return bool(_HELPERS.search(url)) and not _NOT_HELPERS.search(url)
