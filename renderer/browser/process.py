"""One browser for all pages. It is watched, and replaced when it dies or freezes."""

import asyncio
import time
from contextlib import suppress

import psutil
from playwright.async_api import Browser, CDPSession, Error, Playwright, async_playwright

from render_extract.extract.model.capture import Capture
from render_extract.extract.model.urls import origin_of
from render_extract.renderer.browser.launch import launch
from render_extract.renderer.net.gate import open_gate
from render_extract.renderer.options import Options
from render_extract.renderer.secrets import Secrets
from render_extract.renderer.visit.settle import MeasuredStandin
from render_extract.renderer.visit.visit import Visit

MAX_PAGE_MEMORY = 2 * 2**30
_FROZEN_AFTER = 6
_TRIES = 3


class _Instance:
    def __init__(self, browser: Browser, session: CDPSession) -> None:
        self.browser = browser
        self.lost = asyncio.Event()
        self.hog_killed_at = 0.0
        self._session = session
        self._process: psutil.Process | None = None
        browser.on("disconnected", lambda _: self.lost.set())
        self._watchdog = asyncio.create_task(self._watch())

    async def _watch(self) -> None:
        with suppress(Error, TimeoutError):
            while True:
                self._check(await self._ask_for_processes())
                await asyncio.sleep(0.4)
        self.lost.set()
        self._kill()

    async def _ask_for_processes(self) -> list[dict[str, int | str]]:
        question = asyncio.ensure_future(self._session.send("SystemInfo.getProcessInfo"))
        try:
            # Counted in short waits, so that a pause on our own side is not held against the browser.
            for _ in range(_FROZEN_AFTER * 2):
                if (await asyncio.wait([question], timeout=0.5))[0]:
                    return list(question.result()["processInfo"])
        finally:
            question.cancel()
        raise TimeoutError

    async def is_alive(self) -> bool:
        with suppress(Error, TimeoutError):
            return not self.lost.is_set() and bool(await self._ask_for_processes())
        self.lost.set()
        return False

    def _check(self, listed: list[dict[str, int | str]]) -> None:
        for each in listed:
            with suppress(psutil.Error):
                process = psutil.Process(int(each["id"]))
                # A browser in a container of its own reports numbers that mean other processes here.
                if each["type"] == "browser" and not self._process and psutil.Process() in process.parents():
                    self._process = process
                if each["type"] == "renderer" and self._process and process.memory_info().rss > MAX_PAGE_MEMORY:
                    self.hog_killed_at = time.monotonic()
                    process.kill()

    def _kill(self) -> None:
        with suppress(psutil.Error):
            for process in [*self._process.children(recursive=True), self._process] if self._process else []:
                with suppress(psutil.Error):
                    process.kill()

    async def close(self) -> None:
        self._watchdog.cancel()
        try:
            with suppress(Exception):  # After Ctrl-C the driver may be gone already.
                await asyncio.wait_for(self.browser.close(), 3)
        finally:
            self._kill()


class Renderer:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._playwright: Playwright | None = None
        self._instance: _Instance | None = None
        self._launching = asyncio.Lock()
        self._last_try = asyncio.Lock()
        self._measuring: set[str] = set()  # Sites whose scripts read the size of their images.

    async def start(self, options: Options) -> _Instance:
        async with self._launching:
            if self._instance is None or self._instance.lost.is_set():
                if self._instance:
                    await self._instance.close()
                self._playwright = self._playwright or await async_playwright().start()
                browser = await launch(
                    self._playwright, options, bool(self._secrets.cookies or self._secrets.storage_state)
                )
                session = await browser.new_browser_cdp_session()
                await open_gate(session, self._secrets)
                self._instance = _Instance(browser, session)
            return self._instance

    async def close(self) -> None:
        if self._instance:
            await self._instance.close()
        if self._playwright:
            with suppress(Exception):
                await asyncio.wait_for(self._playwright.stop(), 5)

    async def render(self, url: str, options: Options) -> Capture:
        for _ in range(_TRIES - 1):
            if capture := await self._try(url, options):
                return capture
        async with self._last_try:  # Apart from the other suspects, of which one may be the cause.
            capture = await self._try(url, options)
        return capture or Capture(url, "failed", "The browser crashed or froze each time that it had this page open.")

    async def _try(self, url: str, options: Options) -> Capture | None:
        """None where the page was lost with the browser."""
        instance = await self.start(options)
        visit = Visit(url, options, self._secrets, real_media=origin_of(url) in self._measuring)
        running = asyncio.create_task(visit.run(instance.browser))
        lost = asyncio.create_task(instance.lost.wait())
        try:
            await asyncio.wait([running, lost], return_when=asyncio.FIRST_COMPLETED)
            capture = running.result() if running.done() else None
        except MeasuredStandin:
            self._measuring.add(origin_of(url))
            return await self._try(url, options)
        finally:
            running.cancel()
            lost.cancel()
        if capture and visit.crashed and time.monotonic() - instance.hog_killed_at < 3:
            return Capture(url, "failed", f"The page used more than {MAX_PAGE_MEMORY // 2**30} GB of memory.")
        if capture and capture.outcome != "ok" and not await instance.is_alive():
            return None
        return capture
