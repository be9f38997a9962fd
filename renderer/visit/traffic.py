"""A page's requests: which are open, which failed, and which script asked for which.

Most of this is heard from the page itself. The router adds what the page is not told: the status of a reply that CORS
hides from it, and the requests of its workers.
"""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from render_extract.extract.load.walls import CHALLENGE_HEADERS
from render_extract.extract.model.capture import FailedRequest
from render_extract.extract.model.urls import host_of, without_password
from render_extract.renderer.net.cdp import Line, Message, Paused
from render_extract.renderer.net.faults import is_transient_status
from render_extract.renderer.net.responses import retry_after
from render_extract.renderer.visit.polling import Ask, Polling, request_key
from render_extract.renderer.visit.scripts import SCRIPT_NAME
from render_extract.renderer.visit.stopwatch import Stopwatch

_UNHEARD = ("Ping", "CSPViolationReport", "Prefetch", "Preflight", "Manifest")  # No script waits for these.
_DATA = ("fetch", "xhr")
_SCRIPTS_AND_DATA = ("script", *_DATA)
_KINDS_AT_THE_ROUTER = {"XHR": "xhr", "Fetch": "fetch", "Script": "script", "Other": "script"}
_REFUSALS = ("BLOCKED", "UNSAFE", "URL")  # The browser's own, which will be the same next time.
_MOST_FAILURES_A_HOST = 10
_MOST_FAILURES = 500
_USUAL_SECONDS = 1  # What a request takes beyond this is not the page's own time.
_GAVE_UP_AFTER_SECONDS = 0.3  # A request that is dropped sooner was never really wanted.
_COMPILE_SECONDS = 0.1
_COMPILE_BYTES_A_SECOND = 1_000_000
_SCRIPT_RUNS_WITHIN_SECONDS = 2


@dataclass
class Request:
    """One request, under the address that the page asked for, whatever redirects followed."""

    url: str
    kind: str
    loader: str = ""
    callers: tuple[str, ...] = ()
    started: float = field(default_factory=time.monotonic)
    is_answered: bool = False
    ended: float | None = None
    is_whole: bool = False
    size: int = 0  # Inflated.
    has_ended: asyncio.Event = field(default_factory=asyncio.Event)


class Traffic:
    """The requests of the main frame's current document, with those of its frames and workers.

    `initiators` gives the script that asked for each script, and `count` grows with every request.
    """

    def __init__(self, session: Line, frame: str, polling: Polling, stopwatch: Stopwatch) -> None:
        self.initiators: dict[str, str] = {}
        self.set_cookies: dict[str, list[str]] = {}  # By request.
        self.script_sizes: dict[str, int] = {}
        self.count = 0
        self._frame, self._polling, self._stopwatch = frame, polling, stopwatch
        self._requests: dict[str, Request] = {}
        self._open: dict[str, Request] = {}
        self._sent_by_router: dict[str, Request] = {}
        self._failures: dict[str, FailedRequest] = {}
        self._failures_by_host: Counter[tuple[str, bool]] = Counter()
        self._quiet_at = 0.0
        self._emptied = asyncio.Event()
        session.on("Network.requestWillBeSent", self._on_request)
        session.on("Network.responseReceived", self._on_response)
        session.on("Network.responseReceivedExtraInfo", self._on_raw_headers)
        session.on("Network.dataReceived", self._on_data)
        session.on("Network.loadingFinished", self._on_finished)
        session.on("Network.loadingFailed", self._on_failure)
        session.on("Page.frameNavigated", self._on_commit)

    @property
    def is_idle(self) -> bool:
        """Whether nothing is on its way, and no script that has just arrived may still be being compiled."""
        return not self._open and time.monotonic() >= self._quiet_at

    @property
    def open_urls(self) -> list[str]:
        """The addresses that the page is waiting for."""
        return [request.url for request in self._open.values()]

    @property
    def may_outlive_the_page(self) -> bool:
        """Whether a reply may yet come, and set a cookie, after the page has been left."""
        return bool(self._open or self._sent_by_router)

    def has_young_request(self, seconds: float, started_before: float | None = None) -> bool:
        """Whether a script or data request has been open for less than that long."""
        now = time.monotonic()
        waiting = (each for each in self._open.values() if each.kind in _SCRIPTS_AND_DATA)
        return any(now - each.started < seconds and each.started <= (started_before or now) for each in waiting)

    def sizes_of(self, urls: set[str]) -> dict[str, int]:
        """How many bytes came for each of these addresses."""
        return {each.url: each.size for each in self._requests.values() if each.url in urls}

    def dead_scripts(self, urls: list[str]) -> list[str]:
        """Of these inserted scripts, those that will never run: they were not asked for, or came long ago."""
        since = time.monotonic() - _SCRIPT_RUNS_WITHIN_SECONDS
        alive = {each.url for each in self._requests.values() if each.ended is None or each.ended > since}
        return [url for url in urls if without_password(url.partition("#")[0]) not in alive]

    async def wait(self, seconds: float) -> None:
        """Wait that long at most for the network to be idle."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._open:
                    self._emptied.clear()
                    await self._emptied.wait()
                await asyncio.sleep(self._quiet_at - time.monotonic())

    async def arrived_whole(self, network_id: str | None) -> bool:
        """Wait for a request's end. Only the page is told whether its reply broke off."""
        request = self._requests.get(network_id or "")
        if request is None:
            return False
        await request.has_ended.wait()
        return request.is_whole

    def failures(self, window_ended: float | None, work: list[str]) -> list[FailedRequest]:
        """What failed, and what was asked for within the window and never came. `work` is the page's open work."""
        waiting = list(self._open.values())
        if "a request" in work:  # Perhaps a worker's, which only the router has seen.
            waiting += [each for key, each in self._sent_by_router.items() if key not in self._requests]
        if "a reply's body" in work:
            waiting += [each for each in self._requests.values() if each.kind == "fetch" and each.ended is None]
        failures = dict(self._failures)
        for request in waiting:
            if request.kind in _SCRIPTS_AND_DATA and request.started <= (window_ended or time.monotonic()):
                is_data = request.kind in _DATA
                failure = FailedRequest(request.url, request.kind, "no answer in time", True, still_open=is_data)
                failures[request_key(request.url)] = failure
        return sorted(failures.values(), key=lambda failure: failure.url)

    def note_sent(self, paused: Paused) -> None:
        """The router has let a request go to its server."""
        if paused.kind in _KINDS_AT_THE_ROUTER:
            request = Request(without_password(paused.url), _KINDS_AT_THE_ROUTER[paused.kind])
            self._sent_by_router[paused.network_id or paused.id] = request

    def note_reply(self, paused: Paused) -> None:
        """The router has seen a server's reply, or the network's failure to get one."""
        sent = self._sent_by_router.pop(paused.network_id or paused.id, None)
        known = self._requests.get(paused.network_id or "")
        request = known or sent
        if request is None or sent is None:
            return
        if paused.status is None:
            if not known and paused.error not in ("Aborted", "BlockedByClient"):
                self.note_failure(request, str(paused.error), transient=True)
            return
        if paused.method == "OPTIONS" and paused.status < 400:
            return
        self._note_status(request, paused.status, paused.reply_headers)
        key = request_key(request.url, paused.method, paused.post_data)
        if not self._polling.has_seen(key):  # A chain of long polls would never let the window end.
            self._stopwatch.excuse_wait(since=request.started + _USUAL_SECONDS)
        if request.kind in _DATA:
            self._polling.note(Ask(request.url, key, paused.status, request.callers))

    def note_failure(
        self,
        request: Request,
        problem: str,
        transient: bool,
        status: int | None = None,
        still_open: bool = False,
        pause: float | None = None,
    ) -> None:
        """Record a failure. The first word on a request stands, since it is the most exact."""
        key = request_key(request.url)
        # Scripts and data are counted apart, so that a host's many missing images cannot crowd them out.
        bucket = host_of(request.url), transient and request.kind in _SCRIPTS_AND_DATA
        is_full = self._failures_by_host[bucket] >= _MOST_FAILURES_A_HOST or len(self._failures) >= _MOST_FAILURES
        if key not in self._failures and not is_full:
            self._failures_by_host[bucket] += 1
            self._failures[key] = FailedRequest(
                request.url, request.kind, problem, transient, status, still_open, pause
            )

    def _note_status(self, request: Request, status: int, headers: dict[str, str]) -> None:
        is_challenge = not CHALLENGE_HEADERS.isdisjoint(headers)
        if status >= 400 or is_challenge:
            transient = is_transient_status(status) or is_challenge
            self.note_failure(request, f"status {status}", transient, status, pause=retry_after(headers))
        elif status < 300:
            self._forget_failure(request)  # The page tried again by itself.

    def _forget_failure(self, request: Request) -> None:
        failure = self._failures.pop(request_key(request.url), None)
        if failure:
            self._failures_by_host[host_of(failure.url), failure.passing and failure.kind in _SCRIPTS_AND_DATA] -= 1

    def _on_commit(self, event: Message) -> None:
        if event["frame"]["id"] != self._frame:
            return
        self._open = {key: each for key, each in self._open.items() if each.loader == event["frame"]["loaderId"]}
        self._requests = dict(self._open)
        self._sent_by_router.clear()
        self._failures.clear()
        self._failures_by_host.clear()

    def _on_request(self, event: Message) -> None:
        url, kind = event["request"]["url"], event.get("type", "Other")
        is_main_document = kind == "Document" and event.get("frameId") == self._frame
        is_workers_script = not event["loaderId"]  # Its end is told to the worker alone.
        if kind in _UNHEARD or is_main_document or is_workers_script or (url.startswith("data:") and kind != "Script"):
            return
        frames = [
            each for each in event["initiator"].get("stack", {}).get("callFrames", ()) if each["url"] != SCRIPT_NAME
        ]
        if kind == "Script":
            initiator = next(filter(None, [event["initiator"].get("url"), *(each["url"] for each in frames)]), None)
            if initiator and initiator != SCRIPT_NAME:
                self.initiators.setdefault(url, initiator)
        self.count += 1
        if event["requestId"] not in self._requests:
            callers = tuple(f"{each['scriptId']}:{each['lineNumber']}:{each['columnNumber']}" for each in frames)
            request = Request(without_password(url), kind.lower(), event["loaderId"], callers)
            self._requests[event["requestId"]] = self._open[event["requestId"]] = request

    def _on_raw_headers(self, event: Message) -> None:
        for name, value in event["headers"].items():
            if name.lower() == "set-cookie":
                self.set_cookies.setdefault(event["requestId"], []).extend(value.splitlines())

    def _on_response(self, event: Message) -> None:
        request = self._requests.get(event["requestId"])
        if request is None:
            return
        request.is_answered = True
        headers = {name.lower(): value for name, value in event["response"]["headers"].items()}
        self._note_status(request, event["response"]["status"], headers)
        # A body that nobody reads may never end, and the page tells us of those that it reads.
        if request.kind in ("fetch", "media"):
            self._close(event["requestId"])

    def _on_data(self, event: Message) -> None:
        request = self._requests.get(event["requestId"])
        if request:
            request.size += event["dataLength"]

    def _on_finished(self, event: Message) -> None:
        request = self._requests.get(event["requestId"])
        if request and request.kind in ("script", "document"):
            # Nothing shows that an imported module is still being compiled, or a frame parsed.
            seconds = _COMPILE_SECONDS + self.script_sizes.get(request.url, 0) / _COMPILE_BYTES_A_SECOND
            seconds += event.get("encodedDataLength", 0) / _COMPILE_BYTES_A_SECOND
            self._quiet_at = max(self._quiet_at, time.monotonic() + min(seconds, 1))
        self._end(event["requestId"], is_whole=True)

    def _on_failure(self, event: Message) -> None:
        request = self._requests.get(event["requestId"])
        if request and not event.get("canceled"):
            refusal = event.get("blockedReason") or event.get("corsErrorStatus", {}).get("corsError")
            problem = event["errorText"].removeprefix("net::")
            is_refusal = bool(refusal) or any(word in problem for word in _REFUSALS)
            self.note_failure(request, f"blocked: {refusal}" if refusal else problem, transient=not is_refusal)
        elif request and _was_given_up_on(request):
            self.note_failure(request, "the page gave up waiting", transient=True, still_open=True)
        self._end(event["requestId"], is_whole=False)

    def _end(self, request_id: str, is_whole: bool) -> None:
        self._sent_by_router.pop(request_id, None)
        request = self._requests.get(request_id)
        if request:
            request.ended, request.is_whole = time.monotonic(), is_whole
            request.has_ended.set()
        self._close(request_id)

    def _close(self, request_id: str) -> None:
        self._open.pop(request_id, None)
        if not self._open:
            self._emptied.set()


def _was_given_up_on(request: Request) -> bool:
    has_waited = time.monotonic() - request.started > _GAVE_UP_AFTER_SECONDS
    return request.kind in _DATA and has_waited and not request.is_answered
