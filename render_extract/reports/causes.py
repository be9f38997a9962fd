"""Findings grouped by cause, ordered by what they cost, and said in a client's words."""

import math
from collections import Counter
from typing import NamedTuple

from render_extract.extract.model.text import readable
from render_extract.extract.model.vocabulary import lineage
from render_extract.extract.result import Finding, Severity
from render_extract.patterns import pattern_of
from render_extract.rules.catalog import SEVERITIES, PageName, Rule
from render_extract.rules.ruleset import RuleSet
from render_extract.rules.wording import count, listing

from .phrases import short_script_name
from .summary import Cause

_EXAMPLES = 3
_MOST_PATTERNS = 20
_MOST_CAUSES = 2000
_WEIGHT_OF_A_RICH_RESULT = 7
# These tell Google about a page, but put nothing such as a price or stars into its result.
_MODEST_FEATURES = {"Article", "Organization", "Site name", "Breadcrumb", "Paywalled content", "Speakable (beta)"}
_MODEST_TYPES = {"Article", "BreadcrumbList", "WebSite", "WebPage"}
_WEIGHT_OF_A_MODEST_FEATURE = 5
_SAY_NOTHING = ("page", "site", "meta", "og", "link", "header", "robots")
_WHO = {
    "template": "Your developer, in the server's template",
    "script": "Your developer, in the site's scripts",
    "server": "Whoever runs the server",
    "content": "Whoever edits the content",
    "feed": "Whoever looks after the product feed, or your developer where the markup is what is wrong",
}


class CauseKey(NamedTuple):
    """What the findings of one cause share."""

    rule: str
    severity: Severity
    subject: str
    script: str | None


class Causes:
    """Collects findings. `left_out` counts those for whose causes there was no more room."""

    def __init__(self, rules: RuleSet) -> None:
        self._rules = rules
        self._causes: dict[CauseKey, Cause] = {}
        self._last_page: dict[CauseKey, str] = {}
        self.left_out = 0

    def add(self, finding: Finding, script: str | None, page: PageName | None, is_closed: bool = False) -> None:
        """Count one finding. One page's findings have to come together."""
        key = CauseKey(finding.rule, finding.severity, finding.subject, script)
        room = 2 * _MOST_CAUSES if finding.severity == "error" else _MOST_CAUSES
        if key not in self._causes:
            if len(self._causes) >= room:
                self.left_out += 1
                return
            self._causes[key] = Cause(*key, finding.message, fix=finding.fix)
        cause = self._causes[key]
        cause.costs += [name for name in finding.costs if name not in cause.costs]
        if page is None or self._last_page.get(key) == page.url:
            return
        self._last_page[key] = page.url
        pattern = pattern_of(page.path)
        cause.pages += 1
        cause.closed += is_closed
        cause.patterns[pattern] = cause.patterns.get(pattern, 0) + 1
        cause.examples = [*cause.examples, page.url][:_EXAMPLES]

    def costliest_first(self) -> list[Cause]:
        """The causes, with notes last."""
        for cause in self._causes.values():
            cause.patterns = dict(Counter(cause.patterns).most_common(_MOST_PATTERNS))
        return sorted(self._causes.values(), key=self._rank)

    def _rank(self, cause: Cause) -> tuple[bool, float, str]:
        return cause.severity == "note", -_cost(cause, self._rules[cause.rule]), cause.rule


def _cost(cause: Cause, rule: Rule) -> float:
    """The harm counts for more than the number of pages, so one wrong price goes before a thousand missing pictures."""
    is_milder_than_its_rule = SEVERITIES.index(cause.severity) > SEVERITIES.index(rule.severity)
    closed = 0 if rule.regression else cause.closed  # Being closed may be the very loss.
    reach = math.sqrt(max(cause.pages, 1) - closed) + math.sqrt(closed) / 100
    return _weight(cause, rule) ** 3 * reach / (4 if is_milder_than_its_rule else 1)


def _weight(cause: Cause, rule: Rule) -> int:
    """What a cause costs on one page."""
    if set(cause.costs) - _MODEST_FEATURES:
        return max(rule.weight, _WEIGHT_OF_A_RICH_RESULT)
    if cause.costs:
        return _WEIGHT_OF_A_MODEST_FEATURE
    kind = cause.subject.partition(".")[0]
    is_modest = kind == "Organization" or lineage(kind) & _MODEST_TYPES
    return min(rule.weight, _WEIGHT_OF_A_MODEST_FEATURE) if is_modest else rule.weight


def key_of_cause(cause: Cause) -> CauseKey:
    """What a finding has to share with a cause to be one of its own."""
    return CauseKey(cause.rule, cause.severity, cause.subject, cause.script)


def what_is_lost(cause: Cause, rule: Rule) -> str:
    """The rule's reason, and the rich results that this cause costs."""
    lost = f" At stake: {listing(cause.costs)}." if cause.costs else ""
    return rule.why + lost


def who_fixes(cause: Cause, rule: Rule) -> str:
    """The owner of the script where that is to blame, else the rule's."""
    if cause.script is None or rule.who == "server":
        return _WHO[rule.who]
    owner = f"whoever manages {short_script_name(cause.script)}"
    return f"Your developer, with {owner}" if rule.who == "script" else owner[0].upper() + owner[1:]


def where_it_is(cause: Cause, most: int = 4) -> str:
    """`/p/* (290) and /c/* (12)`, or one page's address."""
    if cause.pages <= 1:
        return readable(cause.examples[0]) if cause.examples else "the site as a whole"
    patterns = [f"{pattern} ({pages:,})" for pattern, pages in list(cause.patterns.items())[:most]]
    rest = cause.pages - sum(list(cause.patterns.values())[:most])
    return listing([*patterns, count(rest, "more page")] if rest else patterns, most=most + 1)


def extent_of(cause: Cause) -> str:
    """`12 pages`, or `the site`."""
    return count(cause.pages, "page") if cause.pages else "the site"


def about(cause: Cause) -> str:
    """What tells a cause from others of its rule: its subject, and its script."""
    subject = "" if cause.subject in _SAY_NOTHING else cause.subject
    return " · ".join(filter(None, (subject, cause.script and short_script_name(cause.script))))
