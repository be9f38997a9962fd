"""Rules on what a team has promised itself: its contracts and its baseline."""

from collections.abc import Iterator

from render_extract.rules.catalog import Issue
from render_extract.rules.contracts import Contents
from render_extract.rules.scopes import Site, Visit, page_rule, site_rule


@page_rule("required", "required-raw")
def contracts(visit: Visit) -> Iterator[Issue]:
    """What --require and --require-raw name."""
    page, settings = visit.page, visit.settings
    if not (page.raw and page.final and (settings.require or settings.require_raw)):
        return
    raw, final = Contents(page.raw), Contents(page.final)
    for path in settings.require:
        if path not in final:
            state = "a script removes it" if path in raw else "the page lacks it"
            yield Issue("required", path, f"{path} is required, and {state}.")
    for path in settings.require_raw:
        if path not in raw:
            state = "only a script adds it" if path in final else "the page lacks it"
            yield Issue("required-raw", path, f"{path} is required in the server's HTML, and {state}.")


@page_rule("vanished", "moved-into-javascript")
def regressions(visit: Visit) -> Iterator[Issue]:
    """What the baseline has and the page has lost. A lost type is one finding, without its properties."""
    page = visit.page
    entry = visit.policy.baseline.entry_of(page)
    if not (entry and page.raw and page.final):
        return
    raw, final = Contents(page.raw), Contents(page.final)
    expected = entry.server + entry.javascript if page.rendered else entry.server
    lost: list[str] = []
    for path in sorted(expected):
        if any(path.startswith(f"{outer}.") for outer in lost):
            continue
        if path not in final:
            lost.append(path)
            yield Issue("vanished", path, f"{path} is in the baseline, and the page no longer has it.")
        elif path in entry.server and path not in raw:
            lost.append(path)
            yield Issue(
                "moved-into-javascript", path, f"{path} used to come from the server, and now a script adds it."
            )


@site_rule("page-gone")
def gone_pages(site: Site) -> Iterator[Issue]:
    """The baseline's pages that no longer exist."""
    for page in site.gone:
        yield Issue("page-gone", "page", f"{page.path} is in the baseline, and is gone. {page.reason}", page=page)


@site_rule("site-without-structured-data")
def bare_site(site: Site) -> Iterator[Issue]:
    """A gate that finds no markup at all is more likely broken than passed."""
    if not site.is_gate:
        return
    audited, is_news = 0, False
    for page in site.pages():
        if page.has_items:
            return
        if page.outcome == "ok":
            audited += 1
            is_ignored = "site-without-structured-data" in site.policy.settings_for(page).ignore
            is_news |= not (is_ignored or site.policy.baseline.knows_as_empty(page))
    if is_news:
        pages = "The only page audited has no" if audited == 1 else f"None of the {audited:,} pages audited has any"
        yield Issue("site-without-structured-data", "site", f"{pages} structured data.")
