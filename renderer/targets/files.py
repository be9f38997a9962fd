"""Serves a saved page from loopback, so that the scripts beside it run as they would on a site."""

import asyncio
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

from frostwork import detect_encoding

from render_extract.renderer.targets.parse import Target, is_inside

SERVING: set[str] = set()  # The origins in use, which no proxy could reach.
_TYPES = mimetypes.MimeTypes()  # Python's own table, not the machine's, which may call a script plain text.


def html_type(body: bytes) -> str:
    """Name the encoding that `--no-render` would find, or the browser may guess another."""
    return f"text/html; charset={detect_encoding(body)}"


@asynccontextmanager
async def serve(target: Target, body: bytes) -> AsyncIterator[str]:
    """Give the origin at which the page and its folder are served."""

    async def reply(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, ValueError, EOFError, asyncio.LimitOverrunError, asyncio.CancelledError):
            request = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")
            _, path, _ = request.split(" ", 2)
            # A name that an outside site has pointed at this machine gets nothing.
            is_ours = f"\r\nhost: {origin.removeprefix('http://')}\r\n" in request.lower()
            status, headers, content = _lookup(target, body, path) if is_ours else _NOT_FOUND
            head = f"HTTP/1.1 {status}\r\n{headers}\r\nContent-Length: {len(content)}\r\nConnection: close\r\n\r\n"
            writer.write(head.encode("latin-1") + content)
            await writer.drain()
        writer.close()

    server = await asyncio.start_server(reply, "127.0.0.1", 0)
    origin = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    SERVING.add(origin)
    try:
        yield origin
    finally:
        SERVING.discard(origin)
        server.close()


_NOT_FOUND = "404 Not Found", "Content-Type: text/plain", b"Not found"


def _lookup(target: Target, body: bytes, path: str) -> tuple[str, str, bytes]:
    route = unquote(path.partition("?")[0])
    if route == unquote(target.route):
        return "200 OK", f"Content-Type: {html_type(body)}", body
    if target.folder is None or "/." in route.replace("\\", "/"):
        return _NOT_FOUND
    folder, relative = Path(target.folder), route.strip("/")
    for name in (relative, f"{relative}.html", f"{relative}/index.html".lstrip("/")):
        if is_inside(folder / name, folder):
            content = (folder / name).read_bytes()
            kind = _TYPES.guess_type(name)[0] or "application/octet-stream"
            kind = html_type(content) if kind == "text/html" else f"{kind}; charset=utf-8" if "script" in kind else kind
            return "200 OK", f"Content-Type: {kind}", content
    return _NOT_FOUND
