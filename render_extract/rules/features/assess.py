"""Which of Google's rich results a view has the markup for. The features themselves are data."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from render_extract.extract.model.nodes import Graph, Node
from render_extract.extract.model.normalise import identity
from render_extract.extract.model.vocabulary import lineage
from render_extract.extract.view import View
from render_extract.rules.catalog import Issue
from render_extract.rules.checks.values import is_usable
from render_extract.rules.wording import listing

from .conditions import Subject, has, holds, own_paths

Feature = dict[str, Any]


def _load() -> dict[str, Any]:
    text = Path(__file__).with_name("features.toml").read_text("utf-8")
    for name, kinds in tomllib.loads(text)["groups"].items():
        text = text.replace(f"is {name}", f"is {kinds}")
    return tomllib.loads(text)


_TABLE = _load()
FEATURES: list[Feature] = _TABLE["feature"]
_HOLDING = sorted({"mainEntity", *(name for feature in FEATURES for name in feature.get("via", ()))})
# In a flat @graph, a node that these point to is as much a mere mention as one written inside them.
MENTIONS = frozenset(
    """about author brand creator hiringOrganization isAccessoryOrSparePartFor isConsumableFor isPartOf
    isRelatedTo isSimilarTo
    isVariantOf itemReviewed location manufacturer mentions organizer parentOrganization performer provider publisher
    seller subEvent superEvent worksFor""".split()  # noqa: SIM905
)


@dataclass
class Assessment:
    """`has` lists the main items' types and the required properties that they have."""

    eligible: dict[str, bool] = field(default_factory=dict)
    issues: list[Issue] = field(default_factory=list)
    has: set[str] = field(default_factory=set)


@lru_cache(maxsize=1024)
def _features_of(kind: str) -> list[int]:
    return [index for index, feature in enumerate(FEATURES) if not lineage(kind).isdisjoint(feature["types"])]


def _main_nodes(graph: Graph, root_page: bool) -> Iterator[tuple[Subject, str | None]]:
    """Top-level nodes, and those that they hold as their own, each with the property that holds it."""
    tops = [node for node in graph if not node.path and node.item.vocabulary != "none"]
    held: dict[Node, tuple[Node | None, str | None]] = dict.fromkeys(tops, (None, None))
    pending = list(tops)
    for holder in pending:
        for name in _HOLDING:
            for node in holder.nodes(name) if name in holder.data else ():
                if node not in held:
                    pending.append(node)
                if held.get(node, (None, None))[0] is None:
                    held[node] = (None if name == "mainEntity" else holder, name)
    for node, (parent, via) in held.items():
        parent = parent or next(iter(node.nodes("isVariantOf")), None)
        yield Subject(node, parent, root_page=root_page), via


def _doubtful_nodes(view: View, graph: Graph) -> set[Node]:
    """Those that may not be the page's own claim in full: mentions, lists, and halves of a node in two syntaxes."""
    mentioned = {node for holder in graph for name in MENTIONS.intersection(holder.data) for node in holder.nodes(name)}
    listed = {node for page in graph.find("CollectionPage") for node in page.nodes("mainEntity")}
    by_id: dict[str, list[Node]] = defaultdict(list)
    for node in graph:
        if "@id" in node.data:
            by_id[identity(view.base, node.data["@id"])].append(node)
    split = {node for nodes in by_id.values() if len(nodes) > 1 for node in nodes}
    return {node for node in mentioned if not node.path} | listed | split


def _is_so(feature: Feature, key: str, subject: Subject, default: bool = False) -> bool:
    condition = feature.get(key, default)
    return holds(condition, subject) if isinstance(condition, str) else bool(condition)


def assess(view: View, graph: Graph) -> Assessment:
    assessment, doubtful = Assessment(), _doubtful_nodes(view, graph)
    broken = {block.index for block in view.blocks if block.may_be_rejected}
    root_page = view.base.startswith("http") and urlsplit(view.base).path in ("", "/")
    for subject, via in _main_nodes(graph, root_page):
        node = subject.node
        if via in (None, "mainEntity"):
            assessment.has.update(node.types)
            notes = (retired["note"] for retired in _TABLE["retired"] if holds(retired["when"], subject))
            assessment.issues += [Issue("retired-feature", node.types[0], note, node.item.line) for note in notes]
        report = _Report(subject, assessment)
        for feature in (FEATURES[index] for index in sorted({i for kind in node.types for i in _features_of(kind)})):
            is_main = not node.path or via in ("mainEntity", *feature.get("via", ()))
            is_main &= node.item.vocabulary != "other"
            if not (is_main and _is_so(feature, "when", subject, True)) or _is_so(feature, "unless", subject):
                continue
            is_sure = feature.get("subtypes") or not set(feature["types"]).isdisjoint(node.types)
            is_doubtful = (node if via in (None, "mainEntity") else subject.parent) in doubtful and via != "hasVariant"
            eligible = report.check(feature, not is_sure or is_doubtful or _is_so(feature, "optional", subject))
            if not _is_so(feature, "undecided", subject):
                name = feature["name"]
                assessment.eligible[name] = assessment.eligible.get(name, False) or (
                    eligible and node.item.block not in broken
                )
        assessment.issues += report.issues()
    return assessment


class _Report:
    """What one node lacks, over all the features that apply to it."""

    def __init__(self, subject: Subject, assessment: Assessment) -> None:
        self._subject, self._assessment = subject, assessment
        self._kind = next(filter(_features_of, subject.node.types), "")
        self._missing: dict[str, list[tuple[str, str, bool]]] = defaultdict(list)
        self._recommended: dict[str, None] = {}

    def check(self, feature: Feature, soft: bool) -> bool:
        eligible = self._check_part(feature, feature, self._subject, "", soft)
        for part in feature.get("part", ()):
            nodes = [node for value in self._subject.node[part["each"]] if (node := self._as_node(value))]
            last = max(reversed(nodes), key=_position, default=None)
            for node in nodes:
                subject = Subject(node, self._subject.node, node is last, self._subject.root_page)
                if "when" not in part or holds(part["when"], subject):
                    eligible &= self._check_part(feature, part, subject, f"{part['each']}.", soft)
        return eligible

    def _as_node(self, value: Any) -> Node | None:
        """An address points to a node elsewhere. Other text, where a node belongs, has none of its properties."""
        if isinstance(value, Node):
            return None if value.data.keys() == {"@id", "@type"} else value
        is_address = re.match(r"\w+://|[#/]|_:|\s*$", str(value)) or "#" in str(value)
        return None if is_address else Node({}, self._subject.node.item, (), Graph([]))

    def _check_part(self, feature: Feature, part: Feature, subject: Subject, prefix: str, soft: bool) -> bool:
        eligible = True
        for entry in part.get("required", ()):
            entry = {"need": entry} if isinstance(entry, str) else entry
            paths = own_paths(entry["need"])
            if holds(entry["need"], subject):
                present = [path for each in paths for path in each if has(subject.node, path)]
                eligible &= all(is_usable(subject.node, path) for path in present)  # The rules on values say why.
                self._assessment.has.update(f"{self._kind}.{prefix}{path}" for path in present)
            elif "when" not in entry or holds(entry["when"], subject):
                eligible = False
                names = [" with ".join(prefix + path for path in each) for each in paths]
                is_invalid = len(names) == 1 and has(subject.node, paths[0][0])
                say = entry.get("say") or ("a valid " if is_invalid and len(paths[0]) == 1 else "") + listing(
                    names, "or"
                )
                key = prefix + paths[0][0] if paths else prefix.rstrip(".")
                # Whether Google forgives the wrong letter case is not known.
                written = {name.lower(): name for name in subject.node.data}
                miscased = any(written.get(each[0].lower(), each[0]) != each[0] for each in paths)
                self._missing[key].append((feature["name"], say, soft or miscased or entry.get("soft", False)))
        for condition in part.get("recommended", ()):
            if not holds(condition, subject):
                self._recommended[prefix + own_paths(condition)[0][0]] = None
        return eligible

    def issues(self) -> Iterator[Issue]:
        line = self._subject.node.item.line
        for path, needs in self._missing.items():
            _, say, soft = min(needs, key=lambda need: need[2])
            features = listing(list(dict.fromkeys(name for name, _, _ in needs)))
            message = f"{self._kind} lacks {say}, so it is not eligible for: {features}."
            yield Issue("missing-required-property", f"{self._kind}.{path}", message, line, soft)
        if names := [path for path in self._recommended if path not in self._missing]:
            yield Issue(
                "missing-recommended-properties", self._kind, f"{self._kind} could also have {listing(names)}.", line
            )


def _position(entry: Node) -> int:
    text = entry.text("position") or ""
    return int(text) if text.isdecimal() and len(text) < 9 else 0
