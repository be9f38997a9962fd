"""A document's requests: which are open, which failed, and which script asked for which."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

from playwright.async_api import CDPSession

from render_extract.extract.model.capture import FailedRequest
from render_extract.extract.model.urls import without_password
from render_extract.renderer.net.cdp import Message
from render_extract.renderer.net.faults import is_passing_status
from render_extract.renderer.visit.world import SCRIPT_NAME

_UNHEARD = ("Ping", "CSPViolationReport", "Prefetch", "Preflight", "Manifest")  # No script waits for these.
_MOST_FAILURES = 50
_COMPILE_SECONDS = 0.1
_COMPILE_BYTES_A_SECOND = 1_000_000


@dataclass(frozen=True)
class _Request:
    url: str
    kind: str
    loader: str


class Traffic:
    def __init__(self, session: CDPSession, frame: str) -> None:
        self.failed: list[FailedRequest] = []
        self.initiators: dict[str, str] = {}
        self.count = 0
        self._open: dict[str, _Request] = {}
        self._quiet_at = 0.0
        self._emptied = asyncio.Event()
        self._frame = frame
        session.on("Network.requestWillBeSent", self._on_request)
        session.on("Network.responseReceived", self._on_response)
        session.on("Network.loadingFinished", self._on_end)
        session.on("Network.loadingFailed", self._on_failure)
        session.on("Page.frameNavigated", self._on_commit)

    @property
    def idle(self) -> bool:
        return not self._open and time.monotonic() >= self._quiet_at

    def unfinished_scripts(self) -> list[FailedRequest]:
        return [
            FailedRequest(each.url, "script", "no answer in time", True)
            for each in self._open.values()
            if each.kind == "script"
        ]

    def unanswered(self) -> list[str]:
        return sorted(each.url for each in self._open.values() if each.kind in ("fetch", "xhr"))

    async def wait(self, seconds: float) -> None:
        """Wait that long at most for the network to be idle."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._open:
                    self._emptied.clear()
                    await self._emptied.wait()
                await asyncio.sleep(self._quiet_at - time.monotonic())

    def _on_commit(self, event: Message) -> None:
        if event["frame"]["id"] == self._frame:
            self._open = {key: each for key, each in self._open.items() if each.loader == event["frame"]["loaderId"]}
            self.failed = []

    def _on_request(self, event: Message) -> None:
        url, kind = event["request"]["url"], event.get("type", "Other")
        if kind in _UNHEARD or url.startswith("data:") or (kind == "Document" and event.get("frameId") == self._frame):
            return
        if not event["loaderId"]:  # A worker's script, whose end is told to the worker alone.
            return
        self.count += 1
        self._open[event["requestId"]] = _Request(without_password(url), kind.lower(), event["loaderId"])
        if kind == "Script":
            callers = [frame["url"] for frame in event["initiator"].get("stack", {}).get("callFrames", ())]
            known = (each for each in (event["initiator"].get("url"), *callers) if each and each != SCRIPT_NAME)
            if initiator := next(known, None):
                self.initiators.setdefault(url, initiator)

    def _on_response(self, event: Message) -> None:
        if (status := event["response"]["status"]) >= 400:
            self._note(event, f"status {status}", is_passing_status(status))
        if (
            event["type"] == "Fetch"
        ):  # A body that nobody reads may never end. The page tells us of those that it reads.
            self._on_end(event)

    def _on_failure(self, event: Message) -> None:
        if not event.get("canceled"):
            refusal = event.get("blockedReason") or event.get("corsErrorStatus", {}).get("corsError")
            problem = event["errorText"].removeprefix("net::")
            is_refusal = refusal or "BLOCKED" in problem or "UNSAFE" in problem or "URL" in problem
            self._note(event, f"blocked: {refusal}" if refusal else problem, not is_refusal)
        self._on_end(event)

    def _note(self, event: Message, problem: str, passing: bool) -> None:
        request = self._open.get(event["requestId"])
        if request and all(each.url != request.url for each in self.failed):
            failure = FailedRequest(request.url, request.kind, problem, passing)
            if len(self.failed) < _MOST_FAILURES * (2 if passing and request.kind == "script" else 1):
                self.failed.append(failure)

    def _on_end(self, event: Message) -> None:
        request = self._open.pop(event["requestId"], None)
        if request and request.kind == "script":  # Nothing shows that an imported module is still being compiled.
            compiling = _COMPILE_SECONDS + event.get("encodedDataLength", 0) / _COMPILE_BYTES_A_SECOND
            self._quiet_at = max(self._quiet_at, time.monotonic() + min(compiling, 1))
        if not self._open:
            self._emptied.set()
