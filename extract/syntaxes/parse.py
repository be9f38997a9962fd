"""Parses HTML into the tree that a browser would build, pruned to the elements that can hold markup."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from render_extract.extract.model.limits import MAX_BYTES, MAX_OPEN_ELEMENTS, TOO_LARGE, Budget, LimitError
from render_extract.extract.model.text import resolve, to_utf8
from render_extract.extract.model.tree import (
    ATTRIBUTES,
    MARKUP_SELECTOR,
    NOT_TEXT_SELECTOR,
    Element,
    Tree,
    holds_text,
)
from render_extract.extract.syntaxes.platforms import platform_in_html
from render_extract.extract.syntaxes.writers import MarkupNode, Writers, generators_in, read_writers
from render_extract.extract.urls.links import ACTION_ATTRIBUTES, Anchor, Links, sort_links
from render_extract.extract.visible.text import PageText, select_unique

MAX_LINK_TEXT_LENGTH = 40
_MAX_LANGUAGE_LENGTH = 35
_MAX_CHROMIUM_DEPTH = 512  # Chromium's parser makes deeper elements siblings.
_MAX_NEEDLE_LENGTH = 200  # How much of a script's text is searched for to find its line.
_MAX_MISSED_LINES = 10  # Each search for a line that fails reads the rest of the page.
_MIN_TAGS_TO_CHECK_NESTING = 3 * MAX_OPEN_ELEMENTS

_SHADOW_ROOT = 'template:is([shadowrootmode="open" i], [shadowrootmode="closed" i])'
# The elements that may have a shadow root. A name with a hyphen is a custom element.
_SHADOW_HOST = re.compile(r"article|aside|blockquote|body|div|footer|h[1-6]|header|main|nav|p|section|span|.+-.*")
_NOT_TEXT_TAGS = frozenset(NOT_TEXT_SELECTOR.split(", "))
# A start or end tag that does not close itself. The groups are the slash of an end tag, and the name.
_TAG = re.compile(r"<(/?)([a-zA-Z][^\s/<>]{0,30})[^<>]*(?<!/)>")
# Elements that are void or need no end tag, so that a run of their start tags does not nest.
_SELF_ENDING = frozenset(
    "a area base br col dd dt embed hr img input li link meta option p param source td th tr track wbr".split()  # noqa: SIM905
)
# The next three search the source, so that what is in a template or a shadow root counts too. Each begins with plain
# text, which is found many times as fast as a choice. This one is for a script that is not JSON, a frame or a plug-in.
_ACTIVE_ELEMENT = re.compile(
    r"""<(?:script\b(?![^<>]*\stype=["']?application/(?:ld\+)?json)|(?:i?frame|object|embed)\b)""", re.IGNORECASE
)
_EVENT_HANDLER = re.compile(r"""on(?<=[\s"'/]on)[a-z]{3,30}\s*=""")  # Such as `onload=`, in lower case.
_REFRESH = re.compile(r"""http-equiv=["']?refresh""")
# `<div class="a"/>`, as its name and its attributes.
_SELF_CLOSED = re.compile(r"<([a-zA-Z][\w:-]*+)([^<>]*)/>")


def xhtml_as_html(text: str) -> str:
    """Rewrite XHTML so that an HTML parser builds the same tree from it."""
    # In XML any element may close itself, and CDATA markers are no part of the text.
    text = _SELF_CLOSED.sub(r"<\1\2></\1>", text)
    text = text.replace("<![CDATA[", "").replace("]]>", "")
    # An HTML parser would read `</br>` as a second line break.
    return text.replace("</br>", "")


class Script(NamedTuple):
    """An inline script, or data in a script element."""

    type: str
    id: str
    text: str


class Document:
    """One HTML document, parsed once. Raises LimitError if it is too large or nests too deeply.

    `source` is text, or valid UTF-8. That is what the parser reads, so it is decoded only if `html` is asked for.
    """

    def __init__(self, source: str | bytes, url: str) -> None:
        self._source = source
        self.url = url
        if len(source) > MAX_BYTES and len(self.html) > MAX_BYTES:  # The limit is in characters.
            raise LimitError(TOO_LARGE)
        utf8 = source if isinstance(source, bytes) else to_utf8(source)
        _check_nesting(utf8)

        self._parser = LexborHTMLParser(utf8, scripting=True)
        assert self._parser.root is not None
        self._root = self._parser.root
        pruner = _prune(self._root)
        self._markup_nodes = pruner.nodes
        self.tree = Tree(pruner.elements, url)
        _set_lines(utf8, self.tree.elements)

    @cached_property
    def html(self) -> str:
        """The source as text."""
        return self._source if isinstance(self._source, str) else self._source.decode()

    @property
    def language(self) -> str | None:
        """The language that the document says it is in."""
        written = self._root.attributes.get("lang") or ""
        return written.strip().lower()[:_MAX_LANGUAGE_LENGTH] or None

    @property
    def is_static(self) -> bool:
        """Whether it has no script, frame, refresh or event handler, so that rendering could not change it."""
        if _ACTIVE_ELEMENT.search(self.html):
            return False
        lower = self.html.lower()
        return not (_EVENT_HANDLER.search(lower) or _REFRESH.search(lower))

    @cached_property
    def scripts(self) -> list[Script]:
        """The scripts that are written in the document itself."""
        scripts = []
        for node in self._root.css("script:not([src])"):
            script_type = node.attrs.sget("type").strip().lower()
            scripts.append(Script(script_type, node.attrs.sget("id"), node.text()))
        return scripts

    @cached_property
    def writers(self) -> Writers:
        """Who wrote its markup, as far as marks tell."""
        return read_writers(self._markup_nodes)

    @cached_property
    def platform(self) -> str | None:
        """The platform that it is made with, if it shows plain signs of one."""
        return platform_in_html(self._root, generators_in(self._markup_nodes))

    @cached_property
    def links(self) -> Links:
        """The links, sorted by whether a crawl may follow them."""
        anchors = [_read_anchor(node, self.tree.base) for node in select_unique(self._root, "a[href], area[href]")]
        return sort_links(dict.fromkeys(anchors))

    @cached_property
    def refreshes(self) -> list[str]:
        """The content of each refresh tag."""
        return [node.attrs.sget("content") for node in self._root.css('meta[http-equiv="refresh" i]')]

    @cached_property
    def text(self) -> PageText:
        """What a person would see. This is a best guess, since no style sheet is read.

        Reading it uses up the parser's tree, so ask for the other properties first.
        """
        del self._root
        del self._markup_nodes
        return PageText(self._parser)


def _read_anchor(node: LexborNode, base: str) -> Anchor:
    attributes = node.attributes
    method = None
    for name in ACTION_ATTRIBUTES:
        if name in attributes:
            method = attributes[name] or ""
            break

    url = resolve(base, attributes["href"] or "")
    rel = attributes.get("rel") or ""
    text = node.text().strip()[:MAX_LINK_TEXT_LENGTH]
    return Anchor(url, rel, method, text)


def _prune(root: LexborNode) -> "_Pruner":
    """Collect the elements that can hold markup."""
    pruner = _Pruner(root, MARKUP_SELECTOR)
    if any("itemref" in element.attributes for element in pruner.elements):
        # An `itemref` may name any element that has an id.
        return _Pruner(root, f"{MARKUP_SELECTOR}, [id]")
    return pruner


class _Pruner:
    """Collects the nodes that match a selector as `elements`, including those in declarative shadow roots.

    `nodes` has the scripts and the meta tags among them, each with the parser's node.
    """

    def __init__(self, root: LexborNode, selector: str) -> None:
        self.elements: list[Element] = []
        self.nodes: list[MarkupNode] = []
        self._selector = selector
        # By a node's `mem_id`: its depth, and the id of the kept element that its children hang from.
        self._places: dict[int, tuple[int, int | None]] = {}
        self._shadow_hosts: set[int] = set()
        self._budget = Budget()

        # Shadow roots may nest deeper than Python may recurse, so this keeps a stack of paused generators.
        stack = [self._collect_markup(root)]
        while stack:
            shadow_root = next(stack[-1], None)
            if shadow_root:
                stack.append(self._collect_markup(shadow_root))
            else:
                stack.pop()

    def _collect_markup(self, root: LexborNode) -> Iterator[LexborNode]:
        """Store the markup elements under `root`, and yield each shadow root on the way for the caller to enter.

        That keeps the elements in document order with no recursion, however deeply shadow roots are nested.
        """
        nodes = select_unique(root, f"{self._selector}, {_SHADOW_ROOT}")
        for node in nodes:
            if node.tag == "template":
                shadow_root = self._attach_shadow_root(node)
                if shadow_root:
                    yield shadow_root
                    continue
                if not node.css_matches(self._selector):
                    continue
            self._keep(node)

    def _attach_shadow_root(self, template: LexborNode) -> LexborNode | None:
        """Return the template's content if a browser would make it a shadow root, and place it under its host."""
        host = template.parent
        # A host gets only one shadow root, and few elements can be hosts.
        if host is None or host.mem_id in self._shadow_hosts or not _SHADOW_HOST.fullmatch(host.tag or ""):
            return None
        # In SVG and MathML a template is an ordinary element, with children in place of content.
        if template.first_child:
            return None
        fragments = template.template_fragments()
        if not fragments or not template.css_matches(_SHADOW_ROOT):
            return None

        self._shadow_hosts.add(host.mem_id)
        content = fragments[0]
        host_place = self._place_of(host)
        for child in content.iter():
            if child.parent:
                self._places[child.parent.mem_id] = host_place
        return content

    def _keep(self, node: LexborNode) -> None:
        """Add a node to `elements`."""
        tag = node.tag or ""
        attributes = {name: value or "" for name, value in node.attributes.items() if name in ATTRIBUTES}
        depth, parent = self._place_of(node.parent)
        may_have_children = depth < _MAX_CHROMIUM_DEPTH

        text = ""
        if holds_text(tag, attributes):
            text = _text_of(node, deep=may_have_children)
            self._budget.spend(len(text))

        element = Element(len(self.elements), parent, tag, attributes, text)
        self.elements.append(element)
        if tag in ("script", "meta"):
            self.nodes.append(MarkupNode(element, node))

        parent_of_children = element.id if may_have_children else parent
        self._places[node.mem_id] = (depth + 1, parent_of_children)

    def _place_of(self, node: LexborNode | None) -> tuple[int, int | None]:
        """Return a node's depth, and the id of the kept element that its children hang from."""
        # Climb to the nearest ancestor whose place is known.
        unplaced = []
        while node is not None and not node.is_document_node and node.mem_id not in self._places:
            unplaced.append(node.mem_id)
            node = node.parent

        depth = 0
        parent = None
        if node is not None and node.mem_id in self._places:
            depth, parent = self._places[node.mem_id]

        # Remember the nodes on the way, so that each is climbed only once.
        for mem_id in reversed(unplaced):
            depth += 1
            self._places[mem_id] = (depth, parent)
        return depth, parent


def _text_of(node: LexborNode, deep: bool) -> str:
    """Return a node's text. With `deep`, add its descendants' text, except in scripts, styles and the like."""
    if not deep or node.tag in _NOT_TEXT_TAGS or node.css_first(NOT_TEXT_SELECTOR) is None:
        return node.text(deep=deep)

    texts = []
    for descendant in node.traverse(include_text=True):
        if not descendant.is_text_node:
            continue
        parent = descendant.parent
        if parent and parent.tag not in _NOT_TEXT_TAGS:
            texts.append(descendant.text_content or "")
    return "".join(texts)


def _set_lines(source: bytes, elements: list[Element]) -> None:
    """Set the `line` of each block and item.

    The parser keeps no positions, so each is searched for in the source, in page order.
    """
    sought = [(element, needles) for element in elements if (needles := _needles(element))]
    if sought and b"\r" in source:
        source = source.replace(b"\r", b"")

    position = 0
    line = 1
    misses = 0
    for element, needles in sought:
        found_at = _find_any(source, needles, position)
        if found_at is None:
            misses += 1
            if misses > _MAX_MISSED_LINES:
                return
            continue

        line += source.count(b"\n", position, found_at)
        element.line = line
        position = found_at + 1


def _needles(element: Element) -> list[bytes]:
    """Return the ways in which the source may spell the start of a block or an item. Other elements have none."""
    if element.tag == "script" and element.text:
        return [b">" + element.text[:_MAX_NEEDLE_LENGTH].encode()]

    item_type = element.attributes.get("itemtype") or element.attributes.get("typeof")
    if not item_type:
        return []
    return [opening + item_type.encode() for opening in (b'="', b"='", b"=")]


def _find_any(source: bytes, needles: list[bytes], start: int) -> int | None:
    """Try the needles in order, and return the position of the first one that occurs from `start` on."""
    for needle in needles:
        position = source.find(needle, start)
        if position >= 0:
            return position
    return None


def _check_nesting(source: bytes) -> None:
    """Raise LimitError if elements nest too deeply. The standard's parser takes time in the square of the depth."""
    if source.count(b"<") < _MIN_TAGS_TO_CHECK_NESTING:
        return

    stack: list[str] = []
    open_counts: Counter[str] = Counter()
    for tag in _TAG.finditer(source.decode("latin-1")):
        is_end_tag = tag[1] == "/"
        name = tag[2].lower()
        if not is_end_tag and name not in _SELF_ENDING:
            stack.append(name)
            open_counts[name] += 1
            if len(stack) > MAX_OPEN_ELEMENTS:
                raise LimitError(f"The page nests elements past the limit of {MAX_OPEN_ELEMENTS:,} levels.")
        elif is_end_tag and open_counts[name]:
            # An end tag closes all that was left open inside it.
            closed = None
            while closed != name:
                closed = stack.pop()
                open_counts[closed] -= 1
