"""Rules on how and where markup is written."""

from collections.abc import Iterator

from render_extract.extract.model.vocabulary import TYPES
from render_extract.extract.syntaxes.jsonld import Block, Flaw
from render_extract.rules.catalog import Issue
from render_extract.rules.scopes import Reading, view_rule
from render_extract.rules.wording import listing


@view_rule("invalid-json", "doubtful-json")
def blocks(reading: Reading) -> Iterator[Issue]:
    """JSON-LD blocks that are not valid JSON, or that readers may reject."""
    view = reading.view
    # Named for what a block holds, since its number changes when another is added.
    types = {item.block: item.type for item in reversed(view.items) if item.type}
    for block in view.blocks:
        subject = types.get(block.index) or "JSON-LD"
        name = f"The {subject} block" if block.index in types else "A JSON-LD block"
        if block.error:
            yield Issue(
                "invalid-json", subject, f"{name} cannot be read: {_at(block.error)}.", _line(block, block.error)
            )
        elif block.repairs:
            flaws = listing(
                [_at(flaw) for flaw in {each.what: each for each in block.repairs[::-1]}.values()][::-1], most=3
            )
            yield Issue("invalid-json", subject, f"{name} is not valid JSON: {flaws}.", _line(block, block.repairs[0]))
        elif block.status == "empty":
            yield Issue("doubtful-json", subject, f"{name} is empty.", block.line)
        if block.oddities:
            yield Issue(
                "doubtful-json", subject, f"{name} may be rejected: {listing(block.oddities, most=3)}.", block.line
            )


def _at(flaw: Flaw) -> str:
    return f"{flaw.what} (line {flaw.line}, column {flaw.column} of the block)"


def _line(block: Block, flaw: Flaw) -> int | None:
    return block.line and block.line + flaw.line - 1


@view_rule("missing-context")
def contexts(reading: Reading) -> Iterator[Issue]:
    """Items whose names belong to no vocabulary."""
    view = reading.view
    for item in view.items:
        if item.vocabulary == "none" and item.type and item.type in TYPES:
            problem = "has no @context" if item.syntax == "json-ld" else "has an itemtype that is no full URL"
            yield Issue("missing-context", item.type, f"{item.type} {problem}.", item.line)


@view_rule("link-outside-head")
def links(reading: Reading) -> Iterator[Issue]:
    """Canonical and hreflang links that do not count where they stand."""
    view = reading.view
    for kind in view.head.misplaced:
        if not getattr(view.head, kind):
            yield Issue("link-outside-head", kind, f"The {kind} link is outside the head, so it does not count.")
