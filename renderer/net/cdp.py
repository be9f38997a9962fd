"""Small helpers for the DevTools protocol."""

import asyncio
import base64
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error

Message = dict[str, Any]
_running: set[asyncio.Task[None]] = set()


def on(session: CDPSession, event: str, handle: Callable[[Message], Awaitable[None]]) -> None:
    """A request or a page may be gone before it is answered. Playwright would raise that in an unrelated call."""

    async def quietly(message: Message) -> None:
        with suppress(Error):
            await handle(message)

    def start(message: Message) -> None:
        task = asyncio.create_task(quietly(message))
        _running.add(task)
        task.add_done_callback(_running.discard)

    session.on(event, start)


def header_list(headers: dict[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in headers.items()]


async def fulfil(session: CDPSession, paused: Message, kind: str, body: bytes) -> None:
    """Answer a request ourselves, in a way that any origin may read."""
    asked = {name.lower(): value for name, value in paused["request"]["headers"].items()}
    headers = {
        "Content-Type": kind,
        "Access-Control-Allow-Origin": asked.get("origin", "*"),
        "Access-Control-Allow-Credentials": "true",
        "Access-Control-Allow-Headers": asked.get("access-control-request-headers", "*"),
        "Cross-Origin-Resource-Policy": "cross-origin",
    }
    reply = {"responseCode": 200, "responseHeaders": header_list(headers), "body": base64.b64encode(body).decode()}
    await session.send("Fetch.fulfillRequest", {"requestId": paused["requestId"], **reply})
