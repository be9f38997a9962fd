"""Asks the audited site for the addresses in its markup that the run did not come across, each once."""

from contextlib import aclosing
from datetime import UTC, datetime
from itertools import islice

from render_extract.extract.load.links import is_action_url
from render_extract.extract.model.capture import Capture
from render_extract.extract.model.masks import REDACTED, without_masks
from render_extract.extract.model.pages import page_key
from render_extract.extract.model.text import path_of
from render_extract.extract.page import read_page
from render_extract.renderer.net.agents import TOKEN
from render_extract.rules.digest import Answer
from render_extract.rules.indexing import is_indexable
from render_extract.rules.site_index import SiteIndex
from render_extract.session.core import AsyncSession
from render_extract.session.tasks import as_done, each
from render_extract.store import Store

from .plan import Scope

_FEWEST = 200
_AT_ONCE = 4


async def probe(index: SiteIndex, store: Store, scope: Scope, session: AsyncSession) -> int:
    """Give the index the answers. It at most doubles a run's requests, and gives the number of addresses left."""
    for url, kept in store.results.answers():
        index.note_answer(url, kept)
    wanted = (pair for pair in index.unanswered() if _may_ask_for(pair[0], scope))
    room = max(_FEWEST, store.queue.counts().get("done", 0)) - sum(1 for _ in store.results.answers())
    chosen = list(islice(wanted, max(room, 0)))
    left = sum(1 for _ in wanted)
    jobs = each(_ask(url, is_page, session) for url, is_page in chosen)
    async with aclosing(as_done(jobs, lambda: _AT_ONCE)) as done:
        async for url, answer in done:
            if answer:
                index.note_answer(url, answer)
                with store:
                    store.results.add_answer(url, answer)
    return left


def _may_ask_for(url: str, scope: Scope) -> bool:
    return REDACTED not in without_masks(url) and not is_action_url(url) and not scope.excludes(path_of(url), url)


async def _ask(url: str, is_page: bool, session: AsyncSession) -> tuple[str, Answer | None]:
    robots = await session.capturer.robots.of(url)
    if robots.problem or not robots.allows(url, TOKEN):
        return url, None
    capture = await session.ask(url, with_body=is_page)
    return url, session.redactor_for(capture).mask_tokens(_answer(capture, is_page))


def _answer(capture: Capture, is_page: bool) -> Answer | None:
    if capture.response is None:
        return None
    status = capture.response.status
    if capture.hops:
        destination = capture.hops[-1].to
        return Answer(status, destination) if page_key(destination) != page_key(capture.url) else Answer(status)
    page = read_page(capture) if is_page else None
    if page is None or page.outcome != "ok":
        return Answer(status)
    return Answer(status, None, is_indexable(page, capture, datetime.now(UTC)), page.canonical)
