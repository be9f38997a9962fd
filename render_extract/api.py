"""The library."""

import asyncio
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from os import PathLike, fspath

from .errors import UsageError
from .extract.model.capture import Capture, Response, Snapshot
from .extract.model.text import well_formed
from .extract.page import read_page
from .extract.result import PageResult
from .extract.syntaxes.extras import Extra, read_extras
from .extract.syntaxes.parse import Document, decode
from .extract.view import View, read_view
from .renderer.capturer import Capturer
from .renderer.net.faults import own_fault
from .renderer.options import Options
from .renderer.secrets import Secrets
from .renderer.targets.parse import parse_target
from .rules.judge import judge
from .rules.policy import Policy

Location = str | PathLike[str]
_NO_ADDRESS = "http://localhost/page"


def audit(target: Location, options: Options | None = None, secrets: Secrets | None = None) -> PageResult:
    """Audit a URL, a saved page or a saved capture. A page that fails says so in its `outcome`."""
    return _only(audit_many([target], options, secrets))


async def audit_async(target: Location, options: Options | None = None, secrets: Secrets | None = None) -> PageResult:
    return _only(await audit_many_async([target], options, secrets))


def audit_many(
    targets: Iterable[Location], options: Options | None = None, secrets: Secrets | None = None
) -> list[PageResult]:
    """Audit several targets, or a build folder, at once in one browser. The results are in the order given."""
    work = audit_many_async(targets, options, secrets)
    if not _in_event_loop():
        return asyncio.run(work)
    with ThreadPoolExecutor(1) as thread:  # As in a notebook.
        return thread.submit(asyncio.run, work).result()


async def audit_many_async(
    targets: Iterable[Location], options: Options | None = None, secrets: Secrets | None = None
) -> list[PageResult]:
    options = options or Options()
    parsed = [each for target in targets for each in parse_target(fspath(target))]
    results: dict[int, PageResult] = {}
    waiting = enumerate(parsed)

    async def work(capturer: Capturer) -> None:
        for index, target in waiting:
            results[index] = await asyncio.to_thread(
                audit_capture, await capturer.capture(target), None, options.extras
            )

    async with Capturer(options, (secrets or Secrets()).bound_to(each.url or "" for each in parsed)) as capturer:
        workers = [asyncio.create_task(work(capturer)) for _ in range(options.concurrency)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
    return [results[index] for index in range(len(parsed))]


def audit_capture(capture: Capture, policy: Policy | None = None, extras: tuple[Extra, ...] = ()) -> PageResult:
    try:
        return judge(read_page(capture, extras), capture, policy or Policy())
    except Exception as error:  # One page must never cost the whole audit.
        return read_page(replace(capture, outcome="failed", reason=own_fault(error)))


def read_html(html: str | bytes, url: str = _NO_ADDRESS, extras: tuple[Extra, ...] = ()) -> View:
    """Read one document that you already hold. Raises LimitError past a stated limit."""
    document = Document(_text(html), url)
    return replace(read_view(document.tree), extras=read_extras(document.html, url, extras) if extras else {})


def compare_html(raw: str | bytes, rendered: str | bytes, url: str = _NO_ADDRESS) -> PageResult:
    """Compare a page's raw HTML with HTML from a browser of your own. No change has a `source`."""
    document = Document(_text(rendered), url)
    response = Response(url, 200, {}, well_formed(_text(raw)).encode(), "utf-8")
    return audit_capture(Capture(url, response=response, rendered=Snapshot(document.tree.elements, document.visible)))


def _text(html: str | bytes) -> str:
    return html.removeprefix("\ufeff") if isinstance(html, str) else decode(html)[1]


def _only(results: list[PageResult]) -> PageResult:
    if len(results) != 1:
        raise UsageError("This folder holds several pages. Use audit_many for it.")
    return results[0]


def _in_event_loop() -> bool:
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False
