"""Groups one site's pages by their layout.

What nearly all pages have is the site's frame, and is left out. Two pages are alike if they share enough of the rest.
Each layout is compared only with one leader of each group, so the time grows in line with the pages. The leaders are
taken in an order that follows from the layouts alone, so the order of the pages does not matter.
"""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from render_extract.extract.templates.layout import parts_of

_MIN_SHARE_WITH_FRAME = 0.75
_MIN_LIKENESS = 0.45
# Such pages differ by their content, as with a gallery or reviews, and being of one kind already makes them alike.
_KINDS_ABOUT_ONE_THING = ("product", "article", "recipe", "thread", "business")
_MIN_LIKENESS_OF_ONE_THING = 0.3
_SHARED_PARTS_BONUS = 2  # One optional part would otherwise split pages that have few.
_MAX_GROUPS = 250
_MAX_PAGES_WEIGHED = 4
_ID_LENGTH = 8


class Member(NamedTuple):
    """What the grouping needs of a page. `pattern` is the pattern of its URL."""

    layout: str
    kind: str | None
    pattern: str


def group_by_layout(members: Sequence[Member]) -> list[str]:
    """Return the id of each page's group, whatever its kind. The pages of a group can then vote on their kind."""
    return _group(members, _frame_of(members), _MIN_LIKENESS)


def group_into_templates(members: Sequence[Member]) -> list[str]:
    """Return the id of each page's template. The pages of a template are alike, and of one kind."""
    frame = _frame_of(members)
    positions_by_kind = defaultdict(list)
    for position, member in enumerate(members):
        positions_by_kind[member.kind].append(position)

    ids = [""] * len(members)
    for kind, positions in positions_by_kind.items():
        min_likeness = _MIN_LIKENESS_OF_ONE_THING if kind in _KINDS_ABOUT_ONE_THING else _MIN_LIKENESS
        group_ids = _group([members[position] for position in positions], frame, min_likeness)
        for position, group_id in zip(positions, group_ids, strict=True):
            ids[position] = f"{kind or 'page'}-{group_id}"
    return ids


def _group(members: Sequence[Member], frame: set[bytes], min_likeness: float) -> list[str]:
    """Return each page's group. One with only the frame, such as an app's empty shell, goes by its URL's pattern."""
    page_counts = Counter(member.layout for member in members)
    leaders = _Leaders(min_likeness)
    layouts = _most_typical_first(page_counts, frame)
    for layout in layouts:
        leaders.add_unless_alike(_own_parts(layout, frame))

    # A layout may be more like a leader that came after it.
    ids = {layout: leaders.id_of_nearest(_own_parts(layout, frame)) for layout in layouts}

    # A pattern may hold a secret, so its id is only a number.
    patterns = sorted({member.pattern for member in members if not ids[member.layout]})
    ids_of_patterns = {pattern: str(number) for number, pattern in enumerate(patterns, start=1)}
    return [ids[member.layout] or ids_of_patterns[member.pattern] for member in members]


def short_id(content: bytes) -> str:
    """Return a few letters and digits that stand for this content."""
    return hashlib.sha256(content).hexdigest()[:_ID_LENGTH]


def _own_parts(layout: str, frame: set[bytes]) -> list[bytes]:
    return [part for part in parts_of(layout) if part not in frame]


def _frame_of(members: Sequence[Member]) -> set[bytes]:
    """Return the parts that nearly all pages have, of whatever kind.

    Each kind has about the same say. Otherwise the template of a shop's many products would pass for its frame.
    """
    layouts_by_kind: dict[str | None, Counter[str]] = defaultdict(Counter)
    for member in members:
        layouts_by_kind[member.kind][member.layout] += 1
    if len(layouts_by_kind) == 1 and None not in layouts_by_kind:
        return set()  # With only products, say, the frame cannot be told from their template.

    shares: dict[bytes, float] = defaultdict(float)
    total_weight = 0.0
    for kind in sorted(layouts_by_kind, key=str):
        layouts = layouts_by_kind[kind]
        pages = layouts.total()
        weight = math.sqrt(min(pages, _MAX_PAGES_WEIGHED))
        total_weight += weight
        for part, pages_with_part in _count_parts(layouts).items():
            shares[part] += weight * pages_with_part / pages
    return {part for part, share in shares.items() if share >= _MIN_SHARE_WITH_FRAME * total_weight}


def _count_parts(page_counts: Counter[str]) -> Counter[bytes]:
    """Return how many pages have each part, given how many have each layout."""
    counts: Counter[bytes] = Counter()
    for layout, pages in page_counts.items():
        counts.update(dict.fromkeys(parts_of(layout), pages))
    return counts


def _most_typical_first(page_counts: Counter[str], frame: set[bytes]) -> list[str]:
    """Order the layouts by how common their parts are, so that no group is led by an odd page."""
    part_counts = _count_parts(page_counts)

    def rank(layout: str) -> tuple[float, str]:
        counts = [part_counts[part] for part in _own_parts(layout, frame)]
        return -sum(counts) / (len(counts) + _SHARED_PARTS_BONUS), layout

    return sorted(page_counts, key=rank)


class _Leaders:
    """The layout that leads each group. Its parts are the bits of one number, so that comparing is quick."""

    def __init__(self, min_likeness: float) -> None:
        self._min_likeness = min_likeness
        self._bit_by_part: dict[bytes, int] = {}
        self._id_by_bits: dict[int, str] = {}

    def add_unless_alike(self, parts: list[bytes]) -> None:
        """Let a layout lead a new group, unless it is like a leader or there are too many groups."""
        if not parts or len(self._id_by_bits) >= _MAX_GROUPS or self.id_of_nearest(parts):
            return
        for part in parts:
            if part not in self._bit_by_part:
                self._bit_by_part[part] = 1 << len(self._bit_by_part)
        self._id_by_bits[self._bits_of(parts)] = short_id(b"".join(parts))

    def id_of_nearest(self, parts: list[bytes]) -> str | None:
        """Return the id of the group whose leader is most like a layout, or None if none is alike enough."""
        bits = self._bits_of(parts)
        nearest_id = None
        best_likeness = 0.0
        for leader_bits, group_id in self._id_by_bits.items():
            shared = (bits & leader_bits).bit_count()
            in_either = len(parts) + leader_bits.bit_count() - shared
            likeness = (shared + _SHARED_PARTS_BONUS) / (in_either + _SHARED_PARTS_BONUS)
            if shared and likeness > best_likeness:
                nearest_id = group_id
                best_likeness = likeness
        return nearest_id if best_likeness >= self._min_likeness else None

    def _bits_of(self, parts: Iterable[bytes]) -> int:
        return sum(self._bit_by_part[part] for part in parts if part in self._bit_by_part)
