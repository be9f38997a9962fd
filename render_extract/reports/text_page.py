"""One page as text, verdict first."""

from collections import Counter
from collections.abc import Iterator

from render_extract.extract.model.change import Change
from render_extract.extract.model.exact_json import dumps
from render_extract.extract.model.text import shorten
from render_extract.extract.result import PageResult
from render_extract.extract.view import View

from .flat import flatten
from .phrases import READERS, SIGNS, author, change_detail, change_subject, count, verdict_sentence
from .terminal import SEVERITY_STYLES, Cell, Terminal

_VERDICT_STYLES = {"server": "bold green", "altered": "bold yellow", "javascript-only": "bold red"}
_SIGN_STYLES = {"added": "green", "removed": "red", "changed": "yellow", "duplicated": "cyan"}
_SEEN_STYLES = {"yes": "green", "no": "red", "differs": "yellow", "unknown": "dim"}
_MOST_ROWS = 25


def write_page(page: PageResult, out: Terminal, verbose: bool) -> None:
    if page.raw is None:
        out.line((page.url, "bold"), (verdict_sentence(page), "dim" if page.outcome == "skipped" else "red"))
        return
    status = [] if page.file or page.url == "-" else [str(page.status)]
    timing = (
        [(f"settled in {page.settling.real_ms / 1000:.1f} s", "dim")] if page.settling and page.outcome == "ok" else []
    )
    out.line((page.url, "bold"), *status, *timing)
    for hop in dict.fromkeys(page.redirects):
        way = {"http": "the server", "script": "a script", "refresh": "a refresh"}[hop.by]
        out.paragraph(
            f"redirected by {way} to {hop.to}" if hop.followed else f"not followed: a redirect by {way} to {hop.to}",
            "dim",
            2,
        )
    out.line()
    out.paragraph(verdict_sentence(page), _VERDICT_STYLES.get(page.verdict or "", "bold"))

    def table(rows: list[list[Cell]], headings: list[str] | None = None) -> None:
        shown = rows if verbose else rows[:_MOST_ROWS]
        out.table([[(heading, "dim") for heading in headings], *shown] if headings and rows else shown)
        if len(shown) < len(rows):
            out.paragraph(f"and {len(rows) - len(shown):,} more, which --verbose shows", "dim", 2)

    table(list(_inventory(page)), ["", "", "raw HTML", "rendered" if page.rendered else "", ""])
    table([_change_row(change, page, author(change.source, page)) for change in page.changes])
    table([_change_row(change, page, "only after consent or interaction") for change in page.after_interaction])
    if verbose or (
        page.rendered and any(seen not in ("yes", None) for row in page.reach for seen in list(vars(row).values())[1:])
    ):
        rows: list[list[Cell]] = [
            [_short(row.what), *((seen, _SEEN_STYLES[seen]) if (seen := getattr(row, key)) else "" for key in READERS)]
            for row in page.reach
        ]
        table(rows, ["Who sees it", *READERS.values()])
    table(list(_facts(page)))
    shown = [each for each in page.findings if verbose or not each.known]
    table(
        [
            [
                ("known", "dim") if each.known else (each.severity, SEVERITY_STYLES[each.severity]),
                (each.rule, "dim"),
                each.message + (f" [line {each.line}]" if each.line and each.severity != "note" else ""),
            ]
            for each in shown
        ]
    )
    if verbose:
        _write_data(page, out)


def _short(kind: str) -> str:
    return shorten(kind.rpartition("://")[2], 40)


def _inventory(page: PageResult) -> Iterator[list[Cell]]:
    def kinds(view: View | None) -> Counter[tuple[str | None, str]]:
        found: Counter[tuple[str | None, str]] = Counter()
        for item in view.items if view else ():
            found[item.type, item.syntax] += item.copies
        for key, values in view.meta.items() if view else ():
            found["X card" if key.startswith("twitter:") else "Open Graph", "meta"] += len(values)
        return found

    def amount(number: int, syntax: str) -> str:
        return (
            "-" if not number else count(number, "tag") if syntax == "meta" else "yes" if number == 1 else f"{number:,}"
        )

    raw, rendered = kinds(page.raw), kinds(page.rendered)
    changed = {
        (
            each.type
            or ("X card" if each.subject.startswith("twitter:") else "Open Graph" if each.syntax == "meta" else None),
            each.syntax,
        )
        for each in page.changes
    }
    for key in sorted(raw | rendered, key=lambda key: key[1] == "meta"):
        kind, syntax = key
        remark = (
            ("only after load", "red")
            if not raw[key]
            else ("removed", "red")
            if not rendered[key]
            else ("changed", "yellow")
        )
        after = amount(rendered[key], syntax) if page.rendered else ""
        yield [
            _short(kind or "(no type)"),
            (syntax, "dim"),
            amount(raw[key], syntax),
            after,
            remark if key in changed else "",
        ]


def _change_row(change: Change, page: PageResult, remark: str) -> list[Cell]:
    return [
        (f"{SIGNS[change.kind]} {change_subject(change)}", _SIGN_STYLES[change.kind]),
        change_detail(change, page),
        (remark, "cyan"),
    ]


def _facts(page: PageResult) -> Iterator[list[Cell]]:
    if page.final and page.final.products and not (product := page.final.products[0]).listed:
        price = " ".join(filter(None, (product.price, product.price and product.currency)))
        yield [
            ("Product", "dim"),
            ", ".join(filter(None, (shorten(product.name or "", 70), price, product.availability))),
        ]
    if matching := [check.field for check in page.visible if check.result == "match"]:
        yield [("Visible page", "dim"), f"shows the same {' and '.join(matching)}"]
    if eligible := [
        each.feature + ("" if each.raw else " (only after JavaScript)")
        for each in page.rich_results
        if (each.raw if each.rendered is None else each.rendered)
    ]:
        yield [("Eligible for", "dim"), ", ".join(eligible)]
    scripts = [each for each in page.failed_requests if each.kind == "script"]
    if scripts or page.script_errors:
        trouble = [f"{count(len(scripts), 'script')} did not load"] * bool(scripts) + [
            count(len(page.script_errors), "script error")
        ] * bool(page.script_errors)
        yield [("Trouble", "dim"), ", ".join(trouble) + ", which --verbose lists"]
    for note in page.notes:
        yield [("Note", "dim"), note]


def _write_data(page: PageResult, out: Terminal) -> None:
    chains = dict.fromkeys(" ← ".join(each.source.chain) for each in page.changes if each.source)
    details = {
        "script": list(chains),
        "script error": page.script_errors,
        "failed": [f"{each.url} ({each.problem})" for each in page.failed_requests],
    }
    out.table([[(label, "dim"), line] for label, lines in details.items() for line in lines])
    views = {"Raw HTML": page.raw, "Rendered": page.rendered} if page.changes else {"The data": page.final}
    for title, view in views.items():
        if view is None:
            continue
        out.line()
        out.line((title, "bold"))
        for item in view.items:
            out.table(
                [[(item.type or "(no type)", "cyan"), (item.syntax, "dim")], *map(list, flatten(item.data, types=True))]
            )
        tags = {**view.meta, **{key: value for key, value in vars(view.head).items() if value}}
        out.table(list(map(list, flatten(tags))))
        out.table([[name, dumps(entry)] for name, entries in view.extras.items() for entry in entries or ()])
