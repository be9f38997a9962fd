"""One table for a spreadsheet. No cell can run as a formula."""

import csv
import re
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from render_extract.extract.load.completeness import missing_third_parties
from render_extract.extract.model.exact_json import dumps
from render_extract.extract.model.text import shorten
from render_extract.extract.result import PageResult

from .report import Report, Table
from .safe import one_line
from .summary import types_in

_PRODUCT_FIELDS = ("name", "sku", "gtin", "brand", "price", "currency", "availability", "rating", "reviews")
_LONGEST_CELL = 32_000  # Excel's limit is a little higher.
# Some spreadsheets part cells at a semicolon, quoted or not.
_FORMULA = re.compile(r"""(^|;)(?=[\s"]*[=+\-@＝＋－＠])""")
_Rows = Iterator[list[Any]]


def _pages(page: PageResult) -> _Rows:
    types = (" ".join(sorted(types_in(view))) for view in (page.raw, page.rendered))
    tally = (
        sum(each.severity == severity and not each.known for each in page.findings) for severity in ("error", "warning")
    )
    yield [
        page.final_url,
        page.status,
        page.outcome,
        page.reason,
        page.verdict,
        *types,
        len(page.changes),
        *tally,
        " ".join(missing_third_parties(page)),
    ]


def _changes(page: PageResult) -> _Rows:
    for each in page.changes:
        source = [each.source.url, each.source.line, each.source.name, each.source.at_ms] if each.source else [None] * 4
        yield [each.kind, each.syntax, each.type, each.item, each.path, each.member, each.raw, each.rendered, *source]


def _findings(page: PageResult) -> _Rows:
    for each in page.findings:
        yield [
            each.rule,
            each.severity,
            each.subject,
            each.message,
            each.view,
            each.line,
            each.source and each.source.url,
            each.known,
        ]


def _products(page: PageResult) -> _Rows:
    for index, product in enumerate(page.final.products if page.final else ()):
        yield [index == 0 and not product.listed, *(getattr(product, name) for name in _PRODUCT_FIELDS), product.url]


_TABLES: dict[Table, tuple[str, Callable[[PageResult], _Rows]]] = {
    "pages": (
        "final_url status outcome reason verdict raw_types rendered_types changes errors warnings unavailable_hosts",
        _pages,
    ),
    "changes": ("kind syntax type item path member raw rendered script line script_name at_ms", _changes),
    "findings": ("rule severity subject message view line script known", _findings),
    "products": (f"main {' '.join(_PRODUCT_FIELDS)} product_url", _products),
}


def _cell(value: Any) -> str:
    text = "" if value is None else value if isinstance(value, str) else dumps(value)
    return _FORMULA.sub(r"\1'", shorten(one_line(text), _LONGEST_CELL))


def write(report: Report, out: TextIO) -> None:
    """Write the report's chosen table."""
    columns, rows = _TABLES[report.table]
    writer = csv.writer(out)
    writer.writerow(["url", *columns.split()])
    for page in report.pages():
        writer.writerows(map(_cell, [page.url, *row]) for row in rows(page))
    for finding in report.site_findings() if report.table == "findings" else ():
        url = finding.url or ""
        writer.writerows(map(_cell, [url, *row]) for row in rows(PageResult(url, url, findings=[finding])))
