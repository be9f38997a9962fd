"""A page's text as one string, with a way back from any position in it to the elements around that position.

The input is either the raw HTML or HTML from the browser. The browser's has only what is really drawn, and adds
attributes for what only layout knows: `data-size` (of the font), `data-top`, `data-struck` and `data-folded`.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from html import escape
from itertools import accumulate, islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from render_extract.extract.model.text import letters_and_digits, without_surrogates
from render_extract.extract.model.tree import Visible
from render_extract.extract.visible.words import class_pattern

_NEVER_SHOWN = "script, style, noscript, template, iframe, svg, textarea, option"
# React streams a page's parts hidden, under these ids, and then moves them into place.
_HIDDEN = '[hidden]:not([id^="S:"]), [style*="display:none"], [style*="display: none"], dialog:not([open])'
# A CSS rule such as ".old { text-decoration: line-through". The group is its selectors.
_LINE_THROUGH_RULE = re.compile(r"([^{}]{1,300})\{[^{}]*line-through")
_CLASS_SELECTOR = re.compile(r"\.([\w-]+)")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NAMING_ATTRIBUTES = ("class", "id", "data-testid", "data-test", "data-qa", "data-auto")
_PERIPHERAL_TAGS = ("nav", "footer", "header", "aside")

_MAX_CHARACTERS = 300_000
_MAX_DEPTH = 200
_MAX_STRUCTURE_ELEMENTS = 5000
_MAX_HEADINGS = 200
_MAX_NAMES_LENGTH = 500
_MAX_LAYOUT_DIGITS = 7


@dataclass(eq=False, slots=True)
class Box:
    """An element that holds text. `marks` are its class names and id, in lower case with `-` between their words."""

    node: LexborNode
    tag: str
    attributes: dict[str, str | None]
    marks: str
    parent: "Box | None"
    is_card: bool = False  # One of several similar elements that each show another product.

    @staticmethod
    def of(node: LexborNode, parent: "Box | None") -> "Box":
        """Make the box of an element."""
        attributes = node.attributes
        names = []
        for attribute in _NAMING_ATTRIBUTES:
            name = attributes.get(attribute)
            if name:
                names.append(name)
        marks = _to_marks(" ".join(names)[:_MAX_NAMES_LENGTH])
        return Box(node, node.tag or "", attributes, marks, parent)

    def is_marked(self, meaning: str) -> bool:
        """Check whether one of the element's names has this meaning, a key under `[marks]` in words.toml."""
        return _has_meaning(self.marks, meaning)

    def is_inside_marked(self, meaning: str, levels: int = _MAX_DEPTH) -> bool:
        """Check whether this box or an ancestor is marked with this meaning, looking at `levels` boxes at most."""
        return any(box.is_marked(meaning) for box in self.self_and_ancestors(levels))

    @property
    def is_peripheral(self) -> bool:
        """Whether it is a menu, a footer, a row of other products or the like."""
        return self.tag in _PERIPHERAL_TAGS or self.is_marked("elsewhere")

    @property
    def is_unseen(self) -> bool:
        """Whether it is folded away, or its class says that it is hidden at every screen width."""
        if "data-folded" in self.attributes:
            return True
        if self.tag == "details" and "open" not in self.attributes:
            return True
        classes = self.attributes.get("class") or ""
        return _is_hidden_by_class(classes[:_MAX_NAMES_LENGTH])

    def self_and_ancestors(self, limit: int = _MAX_DEPTH) -> Iterator["Box"]:
        """Yield this box and then its ancestors, innermost first, up to `limit` boxes in all."""
        box: Box | None = self
        while box is not None and limit:
            yield box
            box = box.parent
            limit -= 1

    def layout_value(self, name: str) -> int | None:
        """Return a measure from the browser's layout, such as "size" or "top". Return None if there is none."""
        written = self.attributes.get(f"data-{name}") or ""
        if written.isdecimal() and len(written) <= _MAX_LAYOUT_DIGITS:
            return int(written)
        return None


# A page's elements share few names among them, so the next three functions cache their answers.


@lru_cache(maxsize=4096)
def _to_marks(names: str) -> str:
    return _CAMEL_CASE_BOUNDARY.sub("-", names).lower().replace("_", "-")


@lru_cache(maxsize=4096)
def _has_meaning(marks: str, meaning: str) -> bool:
    return bool(class_pattern(meaning).search(marks))


@lru_cache(maxsize=4096)
def _is_hidden_by_class(classes: str) -> bool:
    names = classes.lower().split()
    for name in names:
        # A class such as Tailwind's `md:block` or Bootstrap's `d-md-block` shows the element at some widths.
        if ":" in name or (name.startswith("d-") and name != "d-none"):
            return False

    hiding_class = class_pattern("unseen")
    return any(hiding_class.fullmatch(name) for name in names)


class PageText:
    """The text that a page may show.

    `text` has a line for each text node. `lower` is the same in lower case, and a position means the same in both.
    The constructor changes the parser's tree, so give it one that nothing else needs.
    """

    def __init__(self, parser: LexborHTMLParser, body: str = "body") -> None:
        body_element = parser.css_first(body)
        self.body_classes: set[str] = set()
        if body_element:
            self.body_classes.update((body_element.attributes.get("class") or "").split())

        # This comes first, because reading the lines removes the style elements in the body.
        self._struck_classes = _find_struck_classes(parser)
        self._boxes: dict[int, Box] = {}
        self._selections: dict[str, list[LexborNode]] = {}
        self.body = parser.body

        self._text_nodes, lines = _read_lines(parser)
        # There is one more start than there are lines, so that the last line has an end too.
        self._line_starts = [0, *accumulate(len(line) + 1 for line in lines)]
        self.text = "\n".join(lines)
        # "İ" is two characters in lower case, which would shift all later positions.
        self.lower = self.text.replace("İ", "I").lower()
        self._lower_lines = self.lower.split("\n")

    @staticmethod
    def of(visible: Visible) -> "PageText":
        """Read the text that a browser saw."""
        html = visible.html
        if not html:
            # A capture of the first release has only the text, and what followed the heading.
            heading = visible.headings[0] if visible.headings else ""
            html = f"<h1>{escape(heading)}</h1><p>{escape(visible.lead)}</p><footer>{escape(visible.text)}</footer>"

        parser = LexborHTMLParser(without_surrogates(html), scripting=True)
        return PageText(parser, body="body > div")  # A browser gives the body as a div.

    @cached_property
    def structure(self) -> Counter[tuple[str, str, str]]:
        """The page's first elements, counted by their parent's tag, their own tag and their classes."""
        elements = []
        if self.body:
            for node in islice(self.body.traverse(), _MAX_STRUCTURE_ELEMENTS):
                parent = node.parent
                parent_tag = parent.tag if parent else None
                elements.append((parent_tag or "", node.tag or "", node.attributes.get("class") or ""))
        return Counter(elements)

    @cached_property
    def _line_by_node_id(self) -> dict[int, int]:
        return {node.mem_id: line for line, node in enumerate(self._text_nodes)}

    @cached_property
    def _letters_and_digits(self) -> str:
        return letters_and_digits(self.text)

    def short_lines(self, start: int, end: int, shorter_than: int) -> list[tuple[int, str]]:
        """Return the position and the lower-case text of each short line between two positions."""
        first = self._line_number(start)
        stop = self._line_number(end) + 1
        lines = zip(self._line_starts[first:stop], self._lower_lines[first:stop], strict=True)
        return [(position, line) for position, line in lines if len(line) < shorter_than]

    def length_of_links(self, start: int, end: int) -> int:
        """Return about how many characters between two positions are in links."""
        length = 0
        for line in range(self._line_number(start) + 1, min(self._line_number(end) + 1, len(self._text_nodes))):
            parent = self._text_nodes[line].parent
            grandparent = parent.parent if parent else None
            if (parent and parent.tag == "a") or (grandparent and grandparent.tag == "a"):
                length += len(self._lower_lines[line])
        return length

    def has_words(self, text: str) -> bool:
        """Check whether the page shows this text, however it is spaced, cased or punctuated."""
        return text in self.text or letters_and_digits(text) in self._letters_and_digits

    def select(self, selector: str) -> list[LexborNode]:
        """Return the elements in the body that match a CSS selector, each once. Do not change the list."""
        if not self.body:
            return []
        if selector not in self._selections:
            self._selections[selector] = select_unique(self.body, selector)
        return self._selections[selector]

    def box_at(self, position: int) -> Box:
        """Return the element that directly holds the text at this position."""
        parent = self._text_nodes[self._line_number(position)].parent
        assert parent is not None
        return self.box_of(parent)

    def line_at(self, position: int) -> tuple[int, int]:
        """Return where the text node at this position starts and ends."""
        line = self._line_number(position)
        return self._line_starts[line], self._line_starts[line + 1] - 1

    def _line_number(self, position: int) -> int:
        next_line = bisect_right(self._line_starts, position, hi=len(self._text_nodes))
        return max(next_line - 1, 0)

    def box_of(self, node: LexborNode) -> Box:
        """Return the Box of an element. It is made on first use, along with those of its ancestors."""
        box = self._boxes.get(node.mem_id)
        if box:
            return box

        without_box = []
        outer: LexborNode | None = node
        while outer is not None and outer.is_element_node and outer.mem_id not in self._boxes:
            without_box.append(outer)
            outer = outer.parent

        box = self._boxes.get(outer.mem_id) if outer is not None else None
        for element in reversed(without_box):
            box = Box.of(element, parent=box)
            self._boxes[element.mem_id] = box
        assert box is not None
        return box

    def span_of(self, node: LexborNode) -> tuple[int, int] | None:
        """Return where an element's text starts and ends, or None if it has no text."""
        lines = []
        for descendant in node.traverse(include_text=True):
            line = self._line_by_node_id.get(descendant.mem_id)
            if line is not None:
                lines.append(line)
        if not lines:
            return None
        return self._line_starts[lines[0]], self._line_starts[lines[-1] + 1] - 1

    def position_of(self, node: LexborNode) -> int:
        """Return where an element with no text, such as an image, stands: at the start of the next text."""
        outer: LexborNode | None = node
        while outer is not None:
            sibling = outer.next
            while sibling is not None:
                inner_nodes = sibling.traverse(include_text=True) if sibling.is_element_node else [sibling]
                for inner in inner_nodes:
                    if inner.mem_id in self._line_by_node_id:
                        return self._line_starts[self._line_by_node_id[inner.mem_id]]
                sibling = sibling.next
            outer = outer.parent
        return len(self.text)

    def is_struck(self, box: Box) -> bool:
        """Check whether the text in this box is crossed out."""
        for outer in box.self_and_ancestors(4):
            attributes = outer.attributes
            if outer.tag in ("del", "s", "strike") or "data-struck" in attributes:
                return True
            if "line-through" in (attributes.get("style") or ""):
                return True
            classes = (attributes.get("class") or "").split()
            if not self._struck_classes.isdisjoint(classes):
                return True
        return False


def select_unique(root: LexborNode, selector: str) -> list[LexborNode]:
    """Return the nodes that match a selector, each once."""
    # The parser returns an element once for each selector in a list that it matches.
    nodes_by_id = {node.mem_id: node for node in root.css(selector)}
    return list(nodes_by_id.values())


def _read_lines(parser: LexborHTMLParser) -> tuple[list[LexborNode], list[str]]:
    """Remove what is hidden from the tree. Return the text nodes that remain, and the text of each as one line."""
    nodes: list[LexborNode] = []
    lines: list[str] = []
    if parser.body is None:
        return nodes, lines

    _remove_hidden(parser.body)
    length = 0
    for node in parser.body.traverse(include_text=True, skip_empty=True):
        text = node.text_content
        if not text:
            continue
        line = " ".join(text.split())
        if not line:
            continue

        nodes.append(node)
        lines.append(line)
        length += len(line) + 1
        if length > _MAX_CHARACTERS:
            break
    return nodes, lines


def _remove_hidden(body: LexborNode) -> None:
    for node in reversed(body.css(_NEVER_SHOWN)):
        node.decompose(recursive=False)

    hidden = select_unique(body, _HIDDEN)
    if not hidden:
        return

    # Frameworks send a page hidden, heading and all, and show it once its scripts have loaded.
    # So if every h1 is hidden, the elements around them stay.
    hidden_ids = {node.mem_id for node in hidden}
    ids_around_headings = [_ids_of_self_and_ancestors(heading) for heading in body.css("h1")[:_MAX_HEADINGS]]
    kept_ids = {body.mem_id}
    if all(ids & hidden_ids for ids in ids_around_headings):
        kept_ids.update(*ids_around_headings)

    for node in reversed(hidden):
        if node.mem_id not in kept_ids:
            node.decompose(recursive=False)


def _ids_of_self_and_ancestors(node: LexborNode | None) -> set[int]:
    ids = set()
    while node is not None:
        ids.add(node.mem_id)
        node = node.parent
    return ids


def _find_struck_classes(parser: LexborHTMLParser) -> set[str]:
    """Return the classes that the page's own style elements cross out, wherever they are used."""
    classes: set[str] = set()
    for style in parser.tags("style"):
        sheet = style.text()
        if "line-through" not in sheet:
            continue
        for rule in sheet.split("}"):
            if "line-through" in rule:
                classes.update(_classes_struck_by(rule))
    return classes


def _classes_struck_by(rule: str) -> Iterator[str]:
    """Yield the classes that a CSS rule crosses out. Only a selector that is a single class counts."""
    match = _LINE_THROUGH_RULE.search(rule)
    if match is None:
        return
    for selector in match[1].split(","):
        single_class = _CLASS_SELECTOR.fullmatch(selector.strip())
        if single_class:
            yield single_class[1]
