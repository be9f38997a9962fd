"""One self-contained HTML file. The roll-up is plain HTML. A page's details are JSON that is read when it is opened."""

import base64
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup

from render_extract.extract.model.text import readable
from render_extract.extract.result import Finding, PageResult
from render_extract.rates import RATE_LABELS
from render_extract.reports import causes, sections
from render_extract.reports.phrases import READERS, VERDICT_LABELS, short_script_name
from render_extract.reports.report import Report
from render_extract.reports.safe import one_line, safe_json
from render_extract.reports.summary import Cause
from render_extract.rules.wording import count
from render_extract.version import VERSION

from .page import Row, details_of, row_of

_FOLDER = Path(__file__).parent
_PAGES_A_SCRIPT = 50
_MOST_PAGES_IN_FULL = 1000


def write(report: Report, out: TextIO) -> None:
    """Write the report, fifty pages at a time."""
    environment = Environment(
        loader=FileSystemLoader(_FOLDER), autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_finalize
    )
    environment.globals.update(causes=causes, rules=report.rules, sections=sections, count=count, anchor_of=_anchor_of)
    environment.filters.update(readable=readable, script_name=short_script_name, code=_code)
    style, script = ((_FOLDER / name).read_text("utf-8") for name in ("report.css", "report.js"))
    shared = {"labels": VERDICT_LABELS, "readers": list(READERS.values()), "batch": _PAGES_A_SCRIPT}
    pieces = environment.get_template("report.html").generate(
        report=report,
        summary=report.summary,
        batches=_batches(report),
        labels=VERDICT_LABELS,
        rate_labels=RATE_LABELS,
        shared=_script_json(shared),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=VERSION,
    )
    out.writelines(pieces)


def _anchor_of(cause: Cause) -> str:
    """The same in every report that has this cause, so that a link to it outlasts a new audit."""
    return f"{cause.rule}-{hashlib.sha256(repr(causes.key_of_cause(cause)).encode()).hexdigest()[:6]}"


def _finalize(value: object) -> object:
    if isinstance(value, int):
        return f"{value:,}"
    return one_line(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _code(json_text: str) -> Markup:
    """JSON with its lines kept."""
    return Markup.escape(safe_json(json_text))


def _script_json(value: object) -> Markup:
    return Markup(safe_json(json.dumps(value, ensure_ascii=False, separators=(",", ":"))).replace("<", "\\u003c"))


def _batches(report: Report) -> Iterator[tuple[list[Row], Markup, Markup]]:
    """The rows of some pages, the same as JSON, and their details as JSON."""
    numbers = {causes.key_of_cause(cause): number for number, cause in enumerate(report.summary.causes)}
    is_in_full = report.summary.pages <= _MOST_PAGES_IN_FULL
    pages = _with_site_findings(report.pages, report)
    for batch in iter(lambda: list(islice(pages, _PAGES_A_SCRIPT)), []):
        rows = [row_of(page, findings, numbers) for page, findings in batch]
        details = [details_of(page, findings, numbers, is_in_full) for page, findings in batch]
        yield rows, _script_json(rows), _script_json(details)


def _with_site_findings(pages: Iterable[PageResult], report: Report) -> Iterator[tuple[PageResult, list[Finding]]]:
    """Each page with all its findings. One that is gone from a build has no result, and is given one."""
    of_site: dict[str, list[Finding]] = defaultdict(list)
    for finding in report.findings:
        if finding.url:
            of_site[finding.url].append(finding)
    for page in pages:
        yield page, page.findings + of_site.pop(page.url, [])
    for url, findings in of_site.items():
        yield PageResult(url, url).unaudited("skipped", None, "It no longer exists."), findings
