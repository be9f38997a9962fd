"""What a JSON-LD `@context` says names mean. Only inline contexts are read, and none is fetched."""

from collections import ChainMap
from dataclasses import dataclass, field
from typing import Any

from render_extract.extract.model.items import Vocabulary, members
from render_extract.extract.model.text import resolve
from render_extract.extract.model.vocabulary import is_schema_org, short

_SCHEMA_ORG = "https://schema.org/"
_SCHEMA_ORG_TERMS = {"id": "@id", "type": "@type", "schema": _SCHEMA_ORG}
_MAX_CHAIN = 8


@dataclass(frozen=True)
class Context:
    """The names in force at one place in a block. `has_remote` says that some other site's context may add any."""

    vocab: str | None = None
    base: str | None = None
    terms: ChainMap[str, str | None] = field(default_factory=lambda: ChainMap({"schema": _SCHEMA_ORG}))
    has_remote: bool = False

    def extended(self, written: Any) -> "Context":
        """This context with an inner `@context` on top of it."""
        vocab, base, has_remote = self.vocab, self.base, self.has_remote
        terms: dict[str, str | None] = {}
        for part in members(written):
            if isinstance(part, str) and is_schema_org(part.strip()):
                vocab = _SCHEMA_ORG
                terms |= _SCHEMA_ORG_TERMS
            elif isinstance(part, str):
                has_remote = has_remote or bool(part)
            elif isinstance(part, dict):
                if isinstance(part.get("@vocab"), str):
                    vocab = _SCHEMA_ORG if is_schema_org(part["@vocab"]) else part["@vocab"]
                if isinstance(part.get("@base"), str):
                    base = resolve(base or "", part["@base"])
                terms |= _terms_in(part)
        return Context(vocab, base, self.terms.new_child(terms), has_remote)

    def expand(self, name: str) -> str | None:
        """A full IRI or a keyword; the name itself where nothing defines it; None where it is switched off."""
        for _ in range(_MAX_CHAIN):
            if name.startswith("@"):
                return name
            if name not in self.terms:
                break
            meaning = self.terms[name]
            if meaning is None:
                return None
            name = meaning
        prefix, colon, rest = name.partition(":")
        if not colon:
            return (self.vocab or "") + name
        return name if rest.startswith("//") else (self.terms.get(prefix) or f"{prefix}:") + rest

    def name(self, written: str) -> str | None:
        """A type or property as items hold it: short for schema.org's, and otherwise in full."""
        if self.vocab == _SCHEMA_ORG and written.isalnum() and written not in self.terms:
            return written
        iri = self.expand(written.strip())
        return iri and short(iri)

    def vocabulary(self, types: list[str]) -> Vocabulary:
        """Whose names a node with these types uses."""
        iris = [self.expand(kind) or "" for kind in types] or [self.vocab or ""]
        if any(map(is_schema_org, iris)):
            return "mixed" if self.has_remote else "schema.org"
        return "other" if self.has_remote or any(":" in iri for iri in iris) else "none"


def _terms_in(written: dict[str, Any]) -> dict[str, str | None]:
    terms = {}
    for term, meaning in written.items():
        iri = meaning.get("@id", term) if isinstance(meaning, dict) else meaning
        if not term.startswith("@") and iri != term:
            terms[term] = iri if isinstance(iri, str) else None
    return terms
