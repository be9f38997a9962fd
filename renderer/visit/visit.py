"""One first visit to one page, ended by its deadline whatever the page does."""

import asyncio
import json
import re
import time
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Browser, BrowserContext, CDPSession, Dialog, Error

from render_extract.extract.model.capture import Capture, Hop, Snapshot
from render_extract.extract.model.text import shorten, well_formed
from render_extract.extract.model.tree import Element, Visible
from render_extract.extract.model.urls import without_password
from render_extract.renderer.browser.contexts import cookies_command, first_visit, viewport_command
from render_extract.renderer.net import standins
from render_extract.renderer.net.cdp import Message, on
from render_extract.renderer.net.faults import PageFault, network_fault, server_too_slow
from render_extract.renderer.options import Options
from render_extract.renderer.secrets import Secrets
from render_extract.renderer.visit import documents
from render_extract.renderer.visit.interact import interact
from render_extract.renderer.visit.provenance import read_steps
from render_extract.renderer.visit.settle import Settler
from render_extract.renderer.visit.traffic import Traffic
from render_extract.renderer.visit.world import World, install_commands

_MOST_DIALOGS = 25
_MOST_ERRORS = 20
_CLOSED_ROOT = re.compile(rb"""(?i)shadowrootmode\s*=\s*["']?closed""")


class Visit:
    def __init__(self, url: str, options: Options, secrets: Secrets, real_media: bool) -> None:
        self.crashed = False
        self._url, self._options, self._secrets, self._real_media = url, options, secrets, real_media
        self._started = time.monotonic()
        self._fault: asyncio.Future[PageFault] = asyncio.get_running_loop().create_future()
        self._context: BrowserContext | None = None
        self._settler: Settler | None = None
        self._session: CDPSession
        self._errors: dict[str, None] = {}
        self._dialogs = 0

    async def run(self, browser: Browser) -> Capture:
        timeout = self._options.timeout
        rescue = min(1.5, timeout / 8)
        try:
            try:
                capture = await self._within(timeout - rescue, self._load(browser))
            except TimeoutError:
                return await self._rescue(rescue)
            except PageFault as fault:
                return self._so_far() if fault.outcome == "ok" else fault.applied_to(self._so_far())
            if self._options.click or self._options.scroll:
                try:
                    return await self._within(timeout, self._interact(capture))
                except (TimeoutError, PageFault):
                    return replace(capture, notes=["The page did not settle after it was clicked or scrolled."])
            return capture
        finally:
            if self._context:
                with suppress(Exception):  # The browser, or after Ctrl-C its driver, may be gone.
                    await asyncio.wait_for(self._context.close(), 5)

    async def _within(self, seconds: float, work: Coroutine[Any, Any, Capture]) -> Capture:
        task = asyncio.create_task(work)
        try:
            either: list[asyncio.Future[Any]] = [task, self._fault]
            await asyncio.wait(either, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            if self._fault.done():
                raise self._fault.result()
            if not task.done():
                raise TimeoutError
            return task.result()
        except Error as error:
            raise PageFault(f"The browser failed: {error.message.splitlines()[0]}", passing=True) from None
        finally:
            if not task.cancel() and not task.cancelled():
                task.exception()

    def _fail(self, fault: PageFault) -> None:
        if not self._fault.done():
            self._fault.set_result(fault)

    async def _load(self, browser: Browser) -> Capture:
        self._context = await first_visit(browser, self._url, self._options, self._secrets)
        self._settler = settler = await self._open(self._context)
        navigation = await self._session.send("Page.navigate", {"url": self._url})
        if navigation.get("errorText"):
            self._fail(network_fault(navigation["errorText"]))
        return await self._settled(settler)

    async def _open(self, context: BrowserContext) -> Settler:
        page = await context.new_page()
        page.on("crash", lambda _: self._on_crash())
        page.on("dialog", self._on_dialog)
        page.on("pageerror", self._on_error)
        self._session = session = await context.new_cdp_session(page)
        commands: list[tuple[str, Message]] = [
            ("Page.getFrameTree", {}),
            ("Page.enable", {}),
            viewport_command(self._options),
            *install_commands(self._options),
            ("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0, "maxPostDataSize": 1}),
            cookies_command(self._url, self._secrets),
            ("Network.setBypassServiceWorker", {"bypass": True}),
            ("Fetch.enable", {"patterns": [documents.PATTERN, *([] if self._real_media else standins.PATTERNS)]}),
        ]
        frame = (await asyncio.gather(*(session.send(*each) for each in commands)))[0]["frameTree"]["frame"]["id"]
        world = World(session, frame)
        loader = documents.Documents(session, context, frame, self._fail)

        async def watched_sources() -> list[str]:
            with suppress(Error, PageFault):
                return list(await world.call("watchedSources"))
            return []

        stand_in = standins.Standins(session, watched_sources)
        on(
            session,
            "Fetch.requestPaused",
            lambda each: (loader if each["resourceType"] == "Document" else stand_in).handle(each),
        )
        return Settler(page, world, loader, Traffic(session, frame), stand_in.answered, self._options)

    def _on_crash(self) -> None:
        self.crashed = True
        self._fail(PageFault("The page crashed its browser tab.", passing=True))

    async def _on_dialog(self, dialog: Dialog) -> None:
        self._dialogs += 1
        if self._dialogs > _MOST_DIALOGS:
            self._fail(PageFault("The page keeps opening dialogs.", "inconclusive"))
            return
        with suppress(Error):
            await (dialog.accept() if dialog.type == "beforeunload" else dialog.dismiss())

    def _on_error(self, error: Error) -> None:
        place = re.search(r"https?://[^\s)]+", (error.stack or "").partition("\n    at ")[2])
        text = shorten(f"{error.name or 'Error'}: {error.message}", 300) + (f" ({place[0]})" if place else "")
        if len(self._errors) < _MOST_ERRORS:
            self._errors[without_password(well_formed(text))] = None

    async def _settled(self, settler: Settler) -> Capture:
        while True:
            await settler.settle()
            commits = settler.documents.commits
            with suppress(Error):  # It may leave at the last moment.
                capture = await self._read(settler, hit_deadline=False)
                if commits == settler.documents.commits and settler.documents.ready.is_set():
                    return capture

    def _so_far(self) -> Capture:
        if self._settler is None:
            return Capture(self._url)
        return Capture(
            self._url,
            response=self._settler.documents.response,
            hops=list(self._settler.documents.hops),
            script_errors=list(self._errors),
            failed_requests=sorted(
                self._settler.traffic.failed + self._settler.traffic.unfinished_scripts(), key=lambda each: each.url
            ),
        )

    async def _read(self, settler: Settler, hit_deadline: bool) -> Capture:
        capture = self._so_far()
        response = capture.response
        assert response is not None
        if _CLOSED_ROOT.search(response.body):
            await settler.world.find_closed_roots()
        if (text := await settler.world.call("read")) is None:
            raise PageFault("The rendered page's markup is larger than the limit of 100 MB.")
        seen = json.loads(text)
        late = [
            Hop(response.url, without_password(each["url"]), "script", False, each["at"]) for each in seen["cancelled"]
        ]
        if refresh := settler.late_refresh:
            late = [*(hop for hop in late if hop.to != refresh.to), refresh]
        return replace(
            capture,
            notes=_notes(response.url, without_password(seen["address"]), settler.traffic.unanswered()),
            response=replace(response, encoding=seen["encoding"]),
            hops=capture.hops + late,
            rendered=Snapshot([Element(*row) for row in seen["elements"]], Visible(**seen["visible"]), seen["links"]),
            steps=read_steps(seen, settler.traffic.initiators, response.url),
            settling=settler.settling(time.monotonic() - self._started, hit_deadline, seen["parsed"]),
        )

    async def _rescue(self, seconds: float) -> Capture:
        """Stop the page's scripts and take what it holds."""
        capture, settler, timeout = self._so_far(), self._settler, self._options.timeout
        if settler is None:
            return PageFault(f"The browser did not open a tab within {timeout:g} s.", passing=True).applied_to(capture)
        if not settler.documents.ready.is_set():
            return server_too_slow(timeout, answered=bool(capture.response and not capture.response.body)).applied_to(
                capture
            )
        stuck = not (
            await asyncio.wait(
                [asyncio.ensure_future(self._quietly("Runtime.evaluate", {"expression": "0"}))], timeout=seconds / 4
            )
        )[0]
        with suppress(TimeoutError, Error, PageFault):
            async with asyncio.timeout(seconds * 3 / 4):
                if stuck:
                    stop = self._quietly("Emulation.setScriptExecutionDisabled", {"value": True})
                    await asyncio.gather(stop, self._quietly("Runtime.terminateExecution", {}))
                capture = await self._read(settler, hit_deadline=True)
        if stuck:
            cause = "a script never stopped running"
        elif settler.state and not settler.state.found:
            cause = f"nothing matched {self._options.wait_for}"
        else:
            cause = (
                "it was still at work" if settler.state else "its HTML was still waiting for a script or a style sheet"
            )
        return PageFault(f"The page hit its deadline of {timeout:g} s: {cause}.", "inconclusive").applied_to(capture)

    async def _quietly(self, method: str, parameters: Message) -> None:
        with suppress(Error):
            await self._session.send(method, parameters)

    async def _interact(self, untouched: Capture) -> Capture:
        assert self._settler is not None and untouched.response is not None
        await self._settler.world.call("interact")
        notes = untouched.notes + await interact(self._settler.page, self._session, self._options)
        later = await self._settled(self._settler)
        if later.response and later.response.url.partition("?")[0] != untouched.response.url.partition("?")[0]:
            return replace(untouched, notes=[*notes, f"A click led to another page, {later.response.url}."])
        return replace(untouched, after_interaction=later.rendered, notes=notes)


def _notes(url: str, address: str, unanswered: list[str]) -> list[str]:
    notes = [f"{each} had not answered when the window ended." for each in unanswered[:3]]
    if urlsplit(address).path.rstrip("/") != urlsplit(url).path.rstrip("/"):
        notes.append(f"A script moved the address to {address} without loading that page.")
    return notes
