"""Write extract/model/vocabulary.json from a schema.org release.

Usage: python scripts/make_vocabulary.py schemaorg-current-https.jsonld
"""

import json
import sys
from pathlib import Path
from typing import Any

TABLE = Path(__file__).parent.parent / "extract" / "model" / "vocabulary.json"
CREDIT = "Derived from the schema.org vocabulary (https://schema.org), CC BY-SA 3.0"


def names(value: Any) -> list[str]:
    """The schema.org terms that a value refers to."""
    members = value if isinstance(value, list) else filter(None, [value])
    ids = [member["@id"] if isinstance(member, dict) else member for member in members]
    return sorted(each.removeprefix("schema:") for each in ids if each.startswith("schema:"))


def main(release: Path) -> None:
    """Write the table."""
    table: dict[str, Any] = {"credit": CREDIT, "types": {}, "properties": {}, "members": {}, "superseded": {}}
    for term in json.loads(release.read_bytes())["@graph"]:
        for name in names(term["@id"]):
            if "rdf:Property" in term["@type"]:
                domains, ranges = names(term.get("schema:domainIncludes")), names(term.get("schema:rangeIncludes"))
                table["properties"][name] = [domains, ranges]
            elif "rdfs:Class" in term["@type"]:
                table["types"][name] = names(term.get("rdfs:subClassOf"))
            kinds = [kind for kind in names(term["@type"]) if kind != "DataType"]
            if kinds:
                table["members"][name] = kinds
            successors = names(term.get("schema:supersededBy"))
            if successors:
                table["superseded"][name] = successors[0]
    TABLE.write_text(json.dumps(table, sort_keys=True, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
