"""What each rule is, and what a rule's function gives."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from render_extract.errors import unknown
from render_extract.extract.model.change import Source
from render_extract.extract.result import Severity

GOOGLE_DOCS = "https://developers.google.com/search/docs/"
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


@dataclass(frozen=True)
class Rule:
    id: str
    severity: Severity
    summary: str
    why: str
    fix: str
    source: str
    absence: bool = False


@dataclass(frozen=True)
class Issue:
    """A `soft` issue is at most a warning: the harm is likely, not certain."""

    rule: str
    subject: str
    message: str
    line: int | None = None
    soft: bool = False
    source: Source | None = None


RULES = {
    name: Rule(
        name, **entry | {"source": entry["source"] if "://" in entry["source"] else GOOGLE_DOCS + entry["source"]}
    )
    for name, entry in tomllib.loads(Path(__file__).with_name("catalog.toml").read_text("utf-8")).items()
}


def rule_named(name: str) -> Rule:
    if (rule := RULES.get(name.strip().lower())) is None:
        raise unknown("rule", name, RULES)
    return rule
