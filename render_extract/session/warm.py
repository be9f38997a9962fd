"""A browser that stays open for all of a server's audits."""

import asyncio
import time
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, Self

from render_extract.errors import Busy
from render_extract.extract.model.capture import Capture
from render_extract.extract.model.pages import page_key
from render_extract.extract.model.urls import origin_of
from render_extract.renderer.browser.process import SharedBrowser
from render_extract.renderer.capturer import Capturer
from render_extract.renderer.net.http import Http
from render_extract.renderer.net.private import PrivateGuard
from render_extract.renderer.options import Options
from render_extract.renderer.retry import Attempt
from render_extract.renderer.secrets import Keyring, Secrets, login_in
from render_extract.renderer.targets.parse import Target, url_target
from render_extract.renderer.visit.rendering import Loan, Spares

from .core import AsyncSession, Audit, Remote
from .slots import cores
from .tasks import Result

MOST_CALLS = 50
_SECONDS_TO_TRUST_SCRIPTS = 60


@dataclass
class _Kept:
    """The spares, and the `origins` that have used them. `pages` are those `since` their scripts were `confirmed`."""

    spares: Spares = field(default_factory=Spares)
    origins: set[str] = field(default_factory=set)
    pages: set[str] = field(default_factory=set)
    since: float = field(default_factory=time.monotonic)
    confirmed: asyncio.Task[bool] | None = None


class WarmBrowser:
    """Each audit has a session of its own, so none gets a robots.txt or a secret from an earlier one.

    Single pages share tabs and scripts as in one run. After a minute, or when a page is asked for a second time,
    which is how a change is checked, the servers are asked whether those scripts still hold. The page loads
    meanwhile, and starts afresh if they do not.
    """

    def __init__(self, options: Options) -> None:
        self._browser = SharedBrowser(options)
        # It binds cookies to their ports, which would change what some pages without ours do.
        self._browser_for_cookies = SharedBrowser(options, has_cookies=True)
        self._http = Http(options, Keyring(Secrets()), PrivateGuard(has_proxy=False), None)
        self._kept = _Kept()
        self._room = asyncio.Semaphore(cores() + 1)
        self._calls = 0
        self._loop: asyncio.AbstractEventLoop | None = None

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(self._browser.close(), self._browser_for_cookies.close(), self._http.close())

    async def audit(self, target: Target, options: Options, secrets: Secrets) -> Audit:
        """Audit one page. Raises Busy where too many are waiting, and SetupError for want of a browser."""
        if self._calls >= MOST_CALLS:
            raise Busy(f"{MOST_CALLS} pages are being audited or waiting. Try again when some are done.")
        has_secrets = secrets.are_for_sites or secrets.proxy or login_in(target.url or "")
        self._calls += 1
        try:
            async with self._room:
                if has_secrets or not options.render:
                    return await _audit(target, options, secrets, Loan(self._browser_for(secrets)))
                return await self._audit_with_spares(target, options)
        finally:
            self._calls -= 1

    @asynccontextmanager
    async def lent(self, secrets: Secrets) -> AsyncIterator[Remote]:
        """For one site's audit, which may run in another thread. It has tabs and scripts of its own."""
        assert self._loop is not None
        borrower = _Borrower(self._loop, Loan(self._browser_for(secrets)))
        try:
            yield borrower
        finally:
            await borrower.close()

    def _browser_for(self, secrets: Secrets) -> SharedBrowser:
        return self._browser_for_cookies if secrets.has_cookies else self._browser

    async def _audit_with_spares(self, target: Target, options: Options) -> Audit:
        while True:
            kept = await self._kept_for(target)
            audit = asyncio.create_task(_audit(target, options, Secrets(), Loan(self._browser, kept.spares)))
            try:
                if kept.confirmed is None or await asyncio.shield(kept.confirmed):
                    return await audit
            finally:
                audit.cancel()
                await asyncio.gather(audit, return_exceptions=True)
            await self._drop(kept)

    async def _kept_for(self, target: Target) -> _Kept:
        page, origin, kept = page_key(target.name), origin_of(target.name), self._kept
        if page in kept.pages or time.monotonic() > kept.since + _SECONDS_TO_TRUST_SCRIPTS:
            # Other sites' servers are not ours to ask just now, and an open page may yet store an older script.
            if kept.origins <= {origin} and self._calls == 1:
                kept.pages, kept.since = set(), time.monotonic()
                kept.confirmed = asyncio.create_task(kept.spares.cache.is_confirmed(self._http.resend))
            else:
                await self._drop(kept)
        self._kept.pages.add(page)
        self._kept.origins.add(origin)
        return self._kept

    async def _drop(self, kept: _Kept) -> None:
        if kept is self._kept:
            self._kept = _Kept()
            await kept.spares.tabs.close()


async def _audit(target: Target, options: Options, secrets: Secrets, loan: Loan) -> Audit:
    async with AsyncSession(options, secrets, loan=loan) as session:
        session.keyring.trust([target.url] if target.url else [])
        return await session.audit_target(target)


class _Borrower:
    """A Remote that renders in the event loop of the browser's owner."""

    slots = None

    def __init__(self, loop: asyncio.AbstractEventLoop, loan: Loan) -> None:
        self._loop, self._loan = loop, loan
        self._capturers: dict[Keyring, Capturer] = {}

    async def capture(self, url: str, attempt: Attempt, keyring: Keyring) -> Capture:
        if keyring not in self._capturers:
            self._capturers[keyring] = Capturer(attempt.options, keyring, self._loan)
        attempt = replace(attempt, resting=nullcontext)  # Its slots belong to the borrower's loop.
        return await self._in_the_owners_loop(self._capturers[keyring].capture(url_target(url), attempt))

    async def close(self) -> None:
        for capturer in self._capturers.values():
            await self._in_the_owners_loop(capturer.close())

    async def _in_the_owners_loop(self, work: Coroutine[Any, Any, Result]) -> Result:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))
