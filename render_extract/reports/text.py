"""Text for a person: each page of a few, or the roll-up of many."""

from itertools import islice
from typing import TextIO

from render_extract.rules.wording import listing

from .phrases import VERDICT_LABELS, count
from .report import Report
from .summary import RATE_LABELS, Comparison, Summary
from .terminal import SEVERITY_STYLES, Cell, Terminal
from .text_page import write_page

_MOST_ROWS = 15


def write(report: Report, out: TextIO) -> None:
    terminal, summary = Terminal(out), report.summary
    if report.shows_each_page:
        for index, page in enumerate(report.pages()):
            out.write("\n" if index else "")
            write_page(page, terminal, report.verbose)
    if report.is_site or not report.shows_each_page or not summary.pages:
        out.write("\n" if report.shows_each_page and summary.pages else "")
        _write_rollup(report, terminal)
    else:
        findings = (finding for finding in report.site_findings() if not finding.known)
        terminal.table(
            [[(each.severity, SEVERITY_STYLES[each.severity]), (each.rule, "dim"), each.message] for each in findings]
        )
    if summary.comparison:
        _write_comparison(summary, summary.comparison, terminal)
    if summary.findings["error"] or summary.findings["warning"]:
        terminal.line()
        terminal.paragraph("`render-extract rules RULE` says why a finding matters and how to mend it.", "dim")
    for remark in summary.remarks:
        terminal.line()
        terminal.paragraph(remark, "yellow")
    if summary.gate:
        terminal.line()
        terminal.paragraph(summary.gate_sentence, "bold red" if summary.exit_code else "bold green")


def _write_rollup(report: Report, out: Terminal) -> None:
    summary = report.summary
    out.paragraph(summary.answer, "bold")
    out.table([[f"{number:,}", VERDICT_LABELS[name]] for name, number in summary.standings.items()], right=[0])
    types: list[list[Cell]] = [
        [each.type, f"{each.raw:,}", f"{each.rendered:,}" if summary.rendered else "", ""]
        for each in summary.types[:_MOST_ROWS]
    ]
    if types:
        out.table(
            [
                [
                    (heading, "dim")
                    for heading in ("Pages with", "raw HTML", "rendered" if summary.rendered else "", "")
                ],
                *types,
            ],
            right=[1, 2],
        )
    shown = [
        cause
        for index, cause in enumerate(each for each in summary.causes if report.verbose or each.severity != "note")
        if index < _MOST_ROWS or (cause.severity == "error" and index < 100)
    ]
    for cause in shown:
        out.line()
        script = [(cause.script, "cyan")] if cause.script else []
        out.line(
            (f"  {cause.severity}", SEVERITY_STYLES[cause.severity]),
            (cause.rule, "bold"),
            count(cause.pages, "page") if cause.pages else "the site",
            *script,
        )
        out.paragraph(cause.message, indent=4)
        patterns = listing([f"{pattern} ({pages:,})" for pattern, pages in cause.patterns.items()], most=4)
        if cause.pages:
            examples = listing(cause.examples[:2])
            out.paragraph(f"{patterns}, such as {examples}" if cause.pages > 1 else examples, "dim", 4)
    if rest := len(summary.causes) - len(shown):
        out.line()
        out.paragraph(f"and {count(rest, 'lesser cause')}, such as notes, which an HTML or JSON report lists", "dim", 2)
    out.table([[f"{pages:,}", ("skipped", "dim"), reason] for reason, pages in summary.skipped.items()], right=[0])
    if summary.outcomes["ok"]:
        out.table([[RATE_LABELS[name], str(rate)] for name, rate in summary.rates.items()])
    if unaudited := summary.unaudited:
        pages = islice((page for page in report.pages() if page.is_unaudited), _MOST_ROWS)
        out.table([[(page.outcome, "red"), page.url, page.reason or ""] for page in pages])
        if unaudited > _MOST_ROWS:
            out.paragraph(f"and {unaudited - _MOST_ROWS:,} more, which --verbose shows", "dim", 2)


def _write_comparison(summary: Summary, earlier: Comparison, out: Terminal) -> None:
    out.line()
    out.paragraph(f"Since the earlier audit, on the {count(earlier.pages_in_both, 'page')} in both:", "bold")
    out.table(
        [[shift.type, shift.what, count(shift.pages, "page"), (shift.examples[0], "dim")] for shift in earlier.shifts]
        or [["No type came, went or moved."]]
    )
    out.table([[RATE_LABELS[name], f"{earlier.rates_before[name]} → {rate}"] for name, rate in summary.rates.items()])
    out.table([["Audited only now", f"{earlier.only_now:,}"], ["Audited only before", f"{earlier.only_before:,}"]])
