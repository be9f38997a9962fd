"""`--feed`: gets the feed, and reads it through once, so that a fault in it is refused before any page is loaded."""

import asyncio
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from render_extract.errors import SetupError, UsageError
from render_extract.extract.model.urls import origin_of, without_password
from render_extract.renderer.capturer import Capturer
from render_extract.renderer.net.faults import PageFault
from render_extract.renderer.options import Options
from render_extract.renderer.secrets import Keyring, Secrets
from render_extract.site.feed import MAX_BYTES, FeedError
from render_extract.site.plan import Feed


@contextmanager
def opened_feed(location: str, options: Options, secrets: Secrets) -> Iterator[tuple[Feed, list[str]]]:
    """The feed at a path or an address, and the origin of each of its links."""
    name = without_password(location).partition("?")[0] if origin_of(location) else location  # A query may be a key.
    with tempfile.TemporaryFile() if origin_of(location) else _open(location) as file:
        try:
            if origin_of(location):
                asyncio.run(_download(location, file, options, secrets))
            feed = Feed(name, file)
            origins = Counter(origin_of(entry.link) for entry in feed.entries())
            if origin_of(location):
                asyncio.run(_check_not_private(location, list(filter(None, origins)), options, secrets))
        except PageFault as fault:
            raise SetupError(f"The feed {name} cannot be used. {fault}") from None
        except FeedError as error:
            raise UsageError(f"The feed {name} cannot be read. {error}") from None
        yield feed, list(filter(None, origins.elements()))


def _open(path: str) -> BinaryIO:
    try:
        if Path(path).is_fifo():
            raise UsageError(f"{path} is a pipe, and a feed is read more than once. Save it as a file.")
        return open(path, "rb")
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None


async def _download(url: str, file: BinaryIO, options: Options, secrets: Secrets) -> None:
    keyring = Keyring(secrets)
    keyring.keep_login(url)
    capturer = Capturer(options, keyring)
    try:
        await capturer.http.download(without_password(url), file, MAX_BYTES)
    finally:
        await capturer.close()


async def _check_not_private(url: str, origins: list[str], options: Options, secrets: Secrets) -> None:
    guard = Capturer(options, Keyring(secrets)).guard
    for origin in origins:
        await guard.check(url, origin)
