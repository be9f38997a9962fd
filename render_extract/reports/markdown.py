"""Markdown for a CI job's summary. It stays short, since GitHub takes 1 MB at most."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TextIO

from render_extract.extract.model.text import shorten

from .phrases import SIGNS, VERDICT_LABELS, author, change_detail, change_subject
from .report import Report
from .safe import one_line
from .summary import RATE_LABELS

_MOST_ROWS = 50
_SPECIAL = re.compile(r"[\\`*_\[\]<>|~&$!#]|:(?=//|\w+:)|@|(?<=www)\.")


def _text(value: object) -> str:
    """As character references, which no Markdown reader takes for syntax."""
    return _SPECIAL.sub(lambda found: f"&#{ord(found[0])};", one_line(shorten(str(value), 400)))


def _table(out: TextIO, title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    if shown := list(islice(rows, _MOST_ROWS + 1)):
        out.write(f"\n### {title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}\n")
        out.writelines(f"| {' | '.join(map(_text, row))} |\n" for row in shown[:_MOST_ROWS])
        out.write(f"\nThe first {_MOST_ROWS} are shown.\n" if len(shown) > _MOST_ROWS else "")


def write(report: Report, out: TextIO) -> None:
    summary = report.summary
    out.write(
        "## Structured data\n\n"
        + (f"**{_text(summary.gate_sentence)}**\n\n" if summary.gate else "")
        + f"{_text(summary.answer)}\n"
    )
    out.writelines(f"\n{_text(remark)}\n" for remark in summary.remarks)
    causes = (
        (c.severity, c.rule, c.message, c.script or "", c.pages or "the site", "".join(c.examples[:1]))
        for c in summary.causes
    )
    _table(out, "Findings", ("Severity", "Rule", "Finding", "Script", "Pages", "Example"), causes)
    if summary.unaudited:
        unaudited = ((page.url, page.reason) for page in report.pages() if page.is_unaudited)
        _table(out, "Could not be audited", ("Page", "Reason"), unaudited)
    _table(out, "Skipped", ("Reason", "Pages"), summary.skipped.items())
    if report.shows_each_page:
        changes = (
            (
                page.url,
                f"{SIGNS[change.kind]} {change_subject(change)}",
                change_detail(change, page),
                author(change.source, page),
            )
            for page in report.pages()
            for change in page.changes
        )
        _table(out, "What JavaScript did", ("Page", "Markup", "Change", "Script"), changes)
    else:
        _table(
            out,
            "Pages",
            ("Verdict", "Pages"),
            ((VERDICT_LABELS[name], number) for name, number in summary.standings.items()),
        )
        _table(out, "Rates", ("Rate", "Now"), ((RATE_LABELS[name], rate) for name, rate in summary.rates.items()))
    types = ((each.type, each.raw, each.rendered if summary.rendered else "not run") for each in summary.types)
    _table(out, "Pages with each type", ("Type", "Raw HTML", "Rendered"), types)
    if earlier := summary.comparison:
        shifts = ((shift.type, shift.what, shift.pages, shift.examples[0]) for shift in earlier.shifts)
        _table(out, "Since the earlier audit", ("Type", "What", "Pages", "Example"), shifts)
        rates = ((RATE_LABELS[name], earlier.rates_before[name], rate) for name, rate in summary.rates.items())
        _table(out, "Rates then and now", ("Rate", "Then", "Now"), rates)
