"""One self-contained HTML file. A page's details are JSON that is read only when that page is opened."""

import base64
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup

from render_extract.extract.model.change import Change
from render_extract.extract.model.items import label_of, members
from render_extract.extract.model.text import shorten
from render_extract.extract.model.urls import origin_of
from render_extract.extract.result import PageResult
from render_extract.extract.view import View
from render_extract.rules.catalog import RULES
from render_extract.version import VERSION

from .flat import flatten
from .phrases import (
    READERS,
    SIGNS,
    VERDICT_LABELS,
    author,
    change_detail,
    change_subject,
    script_name,
    standing,
    verdict_sentence,
)
from .report import Report
from .safe import one_line, safe_json
from .summary import RATE_LABELS, types_in

_FOLDER = Path(__file__).parent
_MOST_LINES = 300
_MOST_CHANGES = 100
_PAGES_A_SCRIPT = 50
_Owner = tuple[str, str | None, str | None]  # Syntax, type and label.


def write(report: Report, out: TextIO) -> None:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER), autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_finalize
    )
    style, script = ((_FOLDER / name).read_text("utf-8") for name in ("report.css", "report.js"))
    first = next(report.pages(), None)
    pieces = environment.get_template("report.html").generate(
        summary=report.summary,
        site=(origin_of(first.url).partition("://")[2] or first.url) if first else "",
        batches=_batches(report),
        rules=RULES,
        labels=VERDICT_LABELS,
        rate_labels=RATE_LABELS,
        shared=_script_json({"labels": VERDICT_LABELS, "readers": list(READERS.values()), "batch": _PAGES_A_SCRIPT}),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=VERSION,
    )
    out.writelines(pieces)


def _finalize(value: object) -> object:
    if isinstance(value, int):
        return f"{value:,}"
    return one_line(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _script_json(value: object) -> Markup:
    return Markup(safe_json(json.dumps(value, ensure_ascii=False, separators=(",", ":"))).replace("<", "\\u003c"))


def _batches(report: Report) -> Iterator[tuple[Markup, Markup]]:
    pages = report.pages()
    while batch := [(_row(page), _details(page)) for _, page in zip(range(_PAGES_A_SCRIPT), pages, strict=False)]:
        yield _script_json([row for row, _ in batch]), _script_json([details for _, details in batch])


def _row(page: PageResult) -> list[Any]:
    findings = [each for each in page.findings if not each.known]
    raw = types_in(page.raw)
    return [
        one_line(page.url),
        standing(page),
        [[one_line(shorten(kind, 40)), kind in raw] for kind in sorted(raw | types_in(page.rendered))[:8]],
        len(page.changes),
        *(sum(each.severity == severity for each in findings) for severity in ("error", "warning")),
        [
            one_line(f"{each.rule} {each.severity} {each.subject} {script_name(each.source, page) or ''}")
            for each in findings[:50]
        ],
    ]


def _details(page: PageResult) -> dict[str, Any]:
    def change_row(change: Change, by: str) -> list[Any]:
        chain = change.source.chain if change.source else []
        return [
            change.kind,
            one_line(f"{SIGNS[change.kind]} {change_subject(change)}"),
            one_line(change_detail(change, page)),
            one_line(by),
            chain,
        ]

    raw = _lines(page.raw, page.changes, "raw")
    return {
        "verdict": one_line(verdict_sentence(page)),
        "final": page.final_url if page.redirects and page.final_url != page.url else None,
        "changes": [change_row(each, author(each.source, page)) for each in page.changes[:_MOST_CHANGES]]
        + [change_row(each, "only after consent or interaction") for each in page.after_interaction[:_MOST_CHANGES]],
        "more": max(0, len(page.changes) - _MOST_CHANGES),
        "findings": [
            ["known" if each.known else each.severity, each.rule, one_line(each.message)] for each in page.findings
        ],
        "reach": [[one_line(row.what), *(getattr(row, key) for key in READERS)] for row in page.reach],
        "eligible": [[each.feature, each.raw, each.rendered] for each in page.rich_results],
        "raw": raw,
        # True stands for "the same", which most pages are.
        "rendered": _lines(page.rendered, page.changes, "rendered") if page.changes else bool(page.rendered) or None,
    }


def _lines(view: View | None, changes: list[Change], side: str) -> list[list[Any]] | None:
    """For each item its title, its mark, and its lines of path, value and mark."""
    if view is None:
        return None
    marks: dict[tuple[object, ...], str] = {}
    wholes: dict[tuple[object, ...], list[Change]] = defaultdict(list)
    for change in changes:
        if (value := getattr(change, side)) is not None:
            owner: _Owner = (change.syntax, change.type, change.item)
            if change.path is None:
                wholes[owner].append(change)
            else:
                tag = {change.member: value} if change.path == "hreflang" else value
                marks |= {(*owner, *line): change.kind for line in flatten({change.path: tag}, types=True)}
    head = {key: value for key, value in vars(view.head).items() if value and key not in ("repeats", "misplaced")}
    head |= {key: [*members(head.get(key)), *more] for key, more in view.head.repeats.items()}
    groups = [((item.syntax, item.type, label_of(item.data)), item.data, item.copies) for item in view.items]
    sections: list[list[Any]] = []
    for owner, data, copies in [
        (("head", None, None), head, 1),
        (("meta", None, None), view.meta, 1),
        *reversed(groups),
    ]:
        whole = next((change for change in wholes.get(owner, ()) if getattr(change, side) == data), None)
        if whole:
            wholes[owner].remove(whole)
        title = {"meta": "Open Graph and X", "head": "Head"}.get(owner[0], f"{owner[1] or 'Item'} · {owner[0]}")
        lines = [
            [path, shorten(value, 200), marks.get((*owner, path, value), "")]
            for path, value in flatten(data, types=True)
        ]
        if lines or owner[1]:
            sections.append([title + (f" · {copies} copies" if copies > 1 else ""), whole.kind if whole else "", lines])
    return _trimmed(sections[::-1])


def _trimmed(sections: list[list[Any]]) -> list[list[Any]]:
    """Where there is too much, what changed is kept first."""
    total = sum(len(lines) + 1 for _, _, lines in sections)
    if total <= _MOST_LINES:
        return sections
    kept, room = [], _MOST_LINES
    for title, mark, lines in sorted(sections, key=lambda each: not (each[1] or any(line[2] for line in each[2]))):
        if room > 0:
            shown = [line for index, line in enumerate(lines) if line[2] or index < 40][:room]
            kept.append([title, mark, shown])
            room -= len(shown) + 1
    return [*kept, [f"{total - _MOST_LINES + room:,} more lines are in the JSON report", "", []]]
