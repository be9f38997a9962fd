"""Score the readers on the formats' public test suites. Usage: conformance.py FOLDER [--failures]

The folder has a cases.jsonl under each of microdata-rdf, microdata-whatwg-json, rdfa-html5, jsonld-html and
schemaorg-examples. Items are turned into triples and compared as RDF graphs, with white space collapsed. An item
holds values as text, so datatypes and languages are not compared, and an address equals the same text.
"""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import extruct
import rdflib
from rdflib import RDF, BNode, Graph, Literal, URIRef
from rdflib.compare import isomorphic

from render_extract import read_html
from render_extract.extract.model.items import members, one_or_all

Case = dict[str, Any]
SCHEMA = "http://schema.org/"


def plain(text: object) -> Literal:
    """A value as text that can be compared."""
    return Literal(" ".join(str(text).replace("https://schema.org", "http://schema.org").split()))


def comparable(graph: Graph) -> Graph:
    """A graph without what items do not keep."""
    result = Graph()
    for subject, predicate, value in graph:
        if "usesVocabulary" not in predicate:
            result.add((subject, URIRef(plain(predicate)), value if isinstance(value, BNode) else plain(value)))
    return result


def as_graph(nodes: list[Case], base: str, microdata: bool = False) -> Graph:
    """Items as triples."""
    graph = Graph()

    def add(node: Case, vocabulary: str) -> BNode | URIRef:
        name = node.get("@id", "_:")
        subject = BNode(name[2:] or None) if name.startswith("_:") else URIRef(urljoin(base, name))
        types = [kind if ":" in kind else SCHEMA + kind for kind in members(node.get("@type"))]
        if microdata and types:
            vocabulary = re.sub(r"[^/#]*$", "", types[0])
        for kind in types:
            graph.add((subject, RDF.type, URIRef(kind)))
        for key in (key for key in node if not key.startswith("@")):
            for value in members(node[key]):
                target = add(value, vocabulary) if isinstance(value, dict) else Literal(value)
                graph.add((subject, URIRef(key if ":" in key else vocabulary + key), target))
        return subject

    for node in nodes:
        add(node, f"{base}#" if microdata else SCHEMA)
    return comparable(graph)


def ours(html: str, base: str, syntax: str) -> list[Case]:
    """Our items in one syntax."""
    items = (item for item in read_html(html, base).items if item.syntax == syntax)
    # A type in no vocabulary is kept for the rules to report, and makes no triple.
    return [item.data | ({"@type": None} if item.vocabulary == "none" else {}) for item in items]


def from_whatwg(item: Case) -> Case:
    """An item in WHATWG's JSON, in the shape of ours."""
    node = {"@type": item.get("type"), **({"@id": item["id"]} if "id" in item else {})}
    for key, values in item.get("properties", {}).items():
        node[key] = one_or_all([from_whatwg(each) if isinstance(each, dict) else each for each in members(values)])
    return node


def turtle(case: Case) -> Graph:
    """A case's expected graph."""
    return comparable(Graph().parse(data=case["turtle"], format="turtle", publicID=case["base"]))


def microdata(case: Case) -> bool:
    """Whether our microdata is the expected graph."""
    return isomorphic(as_graph(ours(case["html"], case["base"], "microdata"), case["base"], True), turtle(case))


def extruct_microdata(case: Case) -> bool:
    """Whether extruct's is."""
    items = extruct.extract(case["html"], case["base"], syntaxes=["microdata"], errors="ignore").get("microdata", [])
    return isomorphic(as_graph(list(map(from_whatwg, items)), case["base"], True), turtle(case))


def whatwg(case: Case) -> bool:
    """Whether our microdata is the expected JSON."""
    base = next(iter(re.findall(r"<!-- URI: (\S+)", case["html"])), "http://localhost/")
    sides = ours(case["html"], base, "microdata"), list(map(from_whatwg, case["expected"]["items"]))
    return isomorphic(*(as_graph(nodes, base, True) for nodes in sides))


def rdfa(case: Case) -> bool:
    """Whether our RDFa items are the whole expected graph."""
    return isomorphic(as_graph(ours(case["html"], case["base"], "rdfa"), case["base"]), turtle(case))


def rdfa_extra(case: Case) -> bool:
    """Whether `--extra rdfa` is the whole expected graph."""
    listed = read_html(case["html"], case["base"], extras=["rdfa"]).extras["rdfa"] or []
    return isomorphic(comparable(Graph().parse(data=json.dumps(listed), format="json-ld")), turtle(case))


def rdfa_is_sound(case: Case) -> bool:
    """Whether every value in our RDFa items is in the expected graph."""

    def statements(graph: Graph) -> set[tuple[object, object]]:
        return {(predicate, value) for _, predicate, value in graph if not isinstance(value, BNode)}

    return statements(as_graph(ours(case["html"], case["base"], "rdfa"), case["base"])) <= statements(turtle(case))


def jsonld(case: Case) -> bool:
    """Whether our JSON-LD is the expected graph, or is refused where it should be."""
    view = read_html(case["html"], case["base"])
    if case["error"]:
        return not view.blocks or any(block.status != "valid" for block in view.blocks)
    expected = comparable(Graph().parse(data=case["expected"], format="json-ld", publicID=case["base"]))
    return isomorphic(as_graph([item.data for item in view.items], view.base), expected)


def same_types(case: Case) -> bool:
    """Whether an example's three syntaxes give the same types."""
    views = (read_html(case[syntax]) for syntax in ("microdata", "rdfa", "jsonld"))
    first, *rest = ({kind for node in view.find("Thing") for kind in node.types} for view in views)
    return rest == [first, first]


def suites(folder: Path) -> Iterator[tuple[str, Callable[[Case], bool], list[Case]]]:
    """Each suite's title, its test and its cases."""

    def cases(name: str) -> list[Case]:
        return [json.loads(line) for line in (folder / name / "cases.jsonl").read_bytes().splitlines()]

    positive = [case for case in cases("microdata-rdf") if not case["negative"]]
    yield "Microdata to RDF", microdata, positive
    yield "Microdata to RDF, by extruct", extruct_microdata, positive
    yield "Microdata as WHATWG JSON", whatwg, cases("microdata-whatwg-json")
    yield "RDFa", rdfa, cases("rdfa-html5")
    yield "RDFa, as --extra rdfa lists it", rdfa_extra, cases("rdfa-html5")
    yield "RDFa Lite", rdfa, [case for case in cases("rdfa-html5") if case["lite"]]
    yield "RDFa, with no wrong value among those reported", rdfa_is_sound, cases("rdfa-html5")
    yield (
        "JSON-LD in HTML, expansion",
        jsonld,
        [case for case in cases("jsonld-html") if "jld:ExpandTest" in case["types"]],
    )
    complete = [case for case in cases("schemaorg-examples") if case["microdata"] and case["rdfa"] and case["jsonld"]]
    yield "schema.org examples with the same types in all three syntaxes", same_types, complete


if __name__ == "__main__":
    rdflib.NORMALIZE_LITERALS = False
    logging.disable(logging.WARNING)
    for title, passes, listed in suites(Path(sys.argv[1])):
        failed = [case for case in listed if not passes(case)]
        print(f"{title}: {len(listed) - len(failed)} of {len(listed)}")
        for case in failed if "--failures" in sys.argv else ():
            print(
                "   ",
                case["id"],
                " ".join((case.get("comment") or case.get("description") or case.get("name") or "").split()),
            )
