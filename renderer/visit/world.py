"""Our scripts in the page, and calls to them."""

import json
import secrets
from functools import cache
from pathlib import Path
from typing import Any

from playwright.async_api import CDPSession, Error

from render_extract.extract.model.limits import MAX_BYTES
from render_extract.extract.model.tree import ATTRIBUTES, MARKUP, NOT_TEXT, TEXT_HOLDERS
from render_extract.extract.syntaxes.parse import LEAD_LENGTH
from render_extract.renderer.net.cdp import Message
from render_extract.renderer.net.faults import PageFault
from render_extract.renderer.options import Options

SCRIPT_NAME = "render-extract:page"
_WORLD = "render-extract"
_CHANNEL = secrets.token_hex(6)
_IN_PAGE = ("bridge", "wrap", "clock", "work", "writes")
_ISOLATED = ("bridge", "markup", "journal", "visitor")


def late_ms(options: Options) -> float:
    """A redirect counts in the first half of the window, with room for one that is set for the very middle."""
    return options.window * 500 + 500


@cache
def _script(names: tuple[str, ...], options: Options) -> str:
    config = {
        "channel": _CHANNEL,
        "scriptName": SCRIPT_NAME,
        "markup": MARKUP,
        "textHolders": TEXT_HOLDERS,
        "notText": NOT_TEXT,
        "attributes": sorted(ATTRIBUTES),
        "leadLength": LEAD_LENGTH,
        "maxCharacters": 2 * MAX_BYTES,
        "windowMs": options.window * 1000,
        "lateMs": late_ms(options),
        "links": options.links,
    }
    code = "\n".join(Path(__file__).with_name("page").joinpath(f"{name}.js").read_text("utf-8") for name in names)
    body = f"'use strict'; const CONFIG = {json.dumps(config)};\n{code}"
    return f"if (window === top) (() => {{{body}}})();\n//# sourceURL={SCRIPT_NAME}"


def install_commands(options: Options) -> list[tuple[str, Message]]:
    add = "Page.addScriptToEvaluateOnNewDocument"
    return [
        (add, {"source": _script(_IN_PAGE, options)}),
        (add, {"source": _script(_ISOLATED, options), "worldName": _WORLD}),
    ]


class World:
    """The isolated world of the main frame's current document. A call raises Error if the document goes."""

    def __init__(self, session: CDPSession, frame: str) -> None:
        self._session, self._frame = session, frame
        self._context: int | None = None
        session.on("Page.frameNavigated", self._forget)

    def _forget(self, event: Message) -> None:
        if event["frame"]["id"] == self._frame:
            self._context = None

    async def _context_id(self) -> int:
        if self._context is None:
            made = await self._session.send("Page.createIsolatedWorld", {"frameId": self._frame, "worldName": _WORLD})
            self._context = int(made["executionContextId"])
        return self._context

    async def call(self, name: str, *arguments: object) -> Any:
        return await self._call(name, [{"value": each} for each in arguments])

    async def _call(self, name: str, arguments: list[Message]) -> Any:
        call = {"functionDeclaration": f"(...given) => visitor.{name}(...given)", "arguments": arguments}
        try:
            where = {"executionContextId": await self._context_id(), "awaitPromise": True, "returnByValue": True}
            reply = await self._session.send("Runtime.callFunctionOn", call | where)
        except Error:
            self._context = None
            raise
        if details := reply.get("exceptionDetails"):
            problem = details.get("exception", {}).get("description", details["text"]).splitlines()[0]
            raise PageFault(f"The page could not be read: {problem}")
        return reply["result"].get("value")

    async def find_closed_roots(self) -> None:
        """No script can reach a closed shadow root that the parser made."""
        pending = [(await self._session.send("DOM.getDocument", {"depth": -1, "pierce": True}))["root"]]
        while pending:
            node = pending.pop()
            pending += node.get("children", []) + node.get("shadowRoots", [])
            if node.get("shadowRootType") == "closed":
                wanted = {"backendNodeId": node["backendNodeId"], "executionContextId": await self._context_id()}
                found = await self._session.send("DOM.resolveNode", wanted)
                await self._call("addShadowRoot", [{"objectId": found["object"]["objectId"]}])
