"""Renders one audit's pages, and loads a page again where it was lost with the browser or needs more care."""

import asyncio
import logging

from render_extract.extract.model.capture import Capture
from render_extract.renderer.browser.process import MAX_PAGE_MEMORY, BrowserKeeper
from render_extract.renderer.browser.tabs import Tabs
from render_extract.renderer.net.faults import PageFault
from render_extract.renderer.net.private import PrivateGuard
from render_extract.renderer.options import Options
from render_extract.renderer.secrets import Keyring
from render_extract.renderer.targets.files import Mount
from render_extract.renderer.visit.source_maps import Fetch, SourceMaps
from render_extract.renderer.visit.visit import Earlier, LoadAgain, Shared, Visit

_TRIES = 3
_log = logging.getLogger(__name__)


class Renderer:
    """The browser may be shared with other audits. The tabs and the cache never are."""

    def __init__(self, keeper: BrowserKeeper, keyring: Keyring, guard: PrivateGuard, fetch: Fetch) -> None:
        self._keeper = keeper
        self._shared = Shared(keyring, guard, Tabs(keyring.secrets), SourceMaps(fetch))
        self._last_try = asyncio.Lock()

    async def close(self) -> None:
        """Close this audit's tabs."""
        self._shared.source_maps.close()
        await self._shared.tabs.close()

    async def render(self, url: str, options: Options, mount: Mount | None = None) -> Capture:
        """Visit a page. With a `mount`, its own origin is answered from a folder."""
        for _ in range(_TRIES - 1):
            capture = await self._try(url, options, mount, Earlier())
            if capture:
                return capture
            _log.debug("%s was lost with the browser, and is tried again", url)
        async with self._last_try:  # Apart from the other suspects, of which one may be the cause.
            capture = await self._try(url, options, mount, Earlier())
        fault = PageFault("crash", "The browser crashed or froze each time that it had this page open.")
        return capture or fault.applied_to(Capture(url))

    async def _try(self, url: str, options: Options, mount: Mount | None, earlier: Earlier) -> Capture | None:
        """None where the page was lost with the browser."""
        browser = await self._keeper.get()
        visit = Visit(url, options, self._shared, mount, earlier)
        running = asyncio.create_task(visit.run(browser))
        lost = asyncio.create_task(browser.lost.wait())
        try:
            await asyncio.wait([running, lost], return_when=asyncio.FIRST_COMPLETED)
            capture = running.result() if running.done() else None
        except LoadAgain as again:
            _log.debug("%s is loaded again: %s", url, again)
            return await self._try(url, again.options, mount, again.earlier)
        except Exception:
            if await browser.is_alive():
                raise
            return None  # A dead driver fails in ways of its own.
        finally:
            running.cancel()
            lost.cancel()
        if capture and visit.events.crashed and browser.has_just_killed_a_hog:
            reason = f"The page used more than {MAX_PAGE_MEMORY // 2**30} GB of memory."
            return PageFault("too-large", reason).applied_to(Capture(url))
        if capture and capture.outcome != "ok" and not await browser.is_alive():
            return None
        return capture
