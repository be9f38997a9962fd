"""The main frame's documents: their exact bytes from the one request that the browser makes, and the hops between."""

import asyncio
import base64
from collections.abc import Callable
from dataclasses import replace

from playwright.async_api import BrowserContext, CDPSession, Error

from render_extract.extract.model.capture import Hop, Response
from render_extract.extract.model.text import resolve
from render_extract.extract.model.urls import is_loopback, without_password
from render_extract.extract.page import status_sentence
from render_extract.renderer.net.cdp import Message
from render_extract.renderer.net.faults import PageFault, network_fault
from render_extract.renderer.net.responses import (
    REDIRECTS,
    check_body,
    check_headers,
    check_size,
    kept_headers,
    media_type,
)

PATTERN = {"resourceType": "Document", "requestStage": "Response"}
_MAX_DOCUMENTS = 8


class Documents:
    def __init__(
        self, session: CDPSession, context: BrowserContext, frame: str, fail: Callable[[PageFault], None]
    ) -> None:
        self.response: Response | None = None
        self.hops: list[Hop] = []
        self.commits = 0
        self.stayed = False  # A navigation came to nothing, and the page has yet to be told.
        self.ready = asyncio.Event()  # Clear while the next document is on its way.
        self._session, self._context, self._frame, self._fail = session, context, frame, fail
        self._shown: Response | None = None
        self._request: str | None = None
        self._leaving: Hop | None = None
        self._local: set[str] = set()
        session.on("Page.frameRequestedNavigation", self._on_leaving)
        session.on("Page.frameNavigated", self._on_commit)
        session.on("Network.requestWillBeSent", self._on_request)
        session.on("Network.responseReceivedExtraInfo", self._on_address)
        session.on("Network.loadingFailed", self._on_failure)

    def _on_leaving(self, event: Message) -> None:
        if event["frameId"] == self._frame and self._shown:
            by_refresh = event["reason"].endswith("Refresh")
            self._leaving = Hop(self._shown.url, without_password(event["url"]), "refresh" if by_refresh else "script")

    def _on_request(self, event: Message) -> None:
        if event.get("type") == "Document" and event.get("frameId") == self._frame:
            self._request = event["requestId"]
            self.ready.clear()
            if self._leaving:
                self.hops.append(self._leaving)
                self._leaving = None

    def _on_address(self, event: Message) -> None:
        if event["requestId"] == self._request and event["resourceIPAddressSpace"] in ("Loopback", "Local", "Private"):
            self._local.add(event["requestId"])

    def _on_failure(self, event: Message) -> None:
        if event["requestId"] == self._request and not self.ready.is_set():
            if event.get("canceled") and self._shown:
                self._stay()
            else:
                self._fail(network_fault(event["errorText"]))

    def _stay(self) -> None:
        while self.hops and self.hops[-1].by == "http":
            self.hops.pop()
        self.hops[-1:] = [replace(hop, followed=False) for hop in self.hops[-1:]]
        self.response, self.stayed = self._shown, True
        self.ready.set()

    def _on_commit(self, event: Message) -> None:
        if event["frame"]["id"] != self._frame:
            return
        if self.response is self._shown:
            self._fail(PageFault(f"The page replaced itself with {event['frame']['url'][:100]}.", "inconclusive"))
        self._shown = self.response
        self.commits += 1
        if self.commits > _MAX_DOCUMENTS:
            self._fail(PageFault("The page keeps reloading or redirecting.", "inconclusive"))
        self.ready.set()

    async def handle(self, paused: Message) -> None:
        request = {"requestId": paused["requestId"]}
        url, status = without_password(paused["request"]["url"]), paused.get("responseStatusCode")
        headers = kept_headers((each["name"], each["value"]) for each in paused.get("responseHeaders", ()))
        is_redirect = status in REDIRECTS and "location" in headers
        if paused["frameId"] != self._frame or status is None or is_redirect:
            if paused["frameId"] == self._frame and is_redirect:
                self.hops.append(Hop(url, without_password(resolve(url, headers["location"])), "http"))
            await self._session.send("Fetch.continueRequest", request)
            return
        self.response = response = Response(url, status, headers, b"")
        try:
            check_headers(status, headers)
        except PageFault as fault:
            if not self._shown:
                self._fail(fault)
            # A script that starts a download leaves the visitor on the page.
            await self._session.send("Fetch.failRequest", {**request, "errorReason": "Aborted"})
            return
        try:
            self.response = response = replace(response, body=await self._read(request))
            if status >= 300:
                raise PageFault(status_sentence(status), "ok")  # The core tells a bot wall from an error.
            check_body(response.body, headers)
            await self._hand_over(paused, response)
        except PageFault as fault:
            if self.response is response:
                self._fail(fault)

    async def _read(self, request: Message) -> bytes:
        """As a stream, because that is the one way to stop at the limit."""
        body = bytearray()
        try:
            stream = (await self._session.send("Fetch.takeResponseBodyAsStream", request))["stream"]
            while True:
                chunk = await self._session.send("IO.read", {"handle": stream, "size": 2**20})
                body += base64.b64decode(chunk["data"]) if chunk.get("base64Encoded") else chunk["data"].encode()
                check_size(len(body))
                if chunk["eof"]:
                    return bytes(body)
        except Error:
            raise network_fault("INCOMPLETE") from None

    async def _hand_over(self, paused: Message, response: Response) -> None:
        # A document that we hand over counts as public, so one from this network gets its own rights back.
        if paused.get("networkId") in self._local or is_loopback(response.url):
            await self._context.grant_permissions(["local-network-access"], origin=response.url)
        headers = paused["responseHeaders"]
        if not media_type(response.headers):
            headers = [*headers, {"name": "Content-Type", "value": "text/html"}]
        reply = {"responseCode": response.status, "responsePhrase": "OK", "responseHeaders": headers}
        body = base64.b64encode(response.body).decode()
        await self._session.send("Fetch.fulfillRequest", {"requestId": paused["requestId"], **reply, "body": body})
