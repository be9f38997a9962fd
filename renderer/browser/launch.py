"""Find a Chromium and start it."""

import asyncio
import os
import shutil
import sys
from functools import partial
from pathlib import Path

from playwright.async_api import Browser, Error, Playwright

from render_extract.renderer.browser.installed import installed_browsers
from render_extract.renderer.options import Options, SetupError

_FLAGS = ["--block-new-web-contents", "--disable-quic", "--mute-audio", "--deny-permission-prompts"]


async def launch(playwright: Playwright, options: Options, has_cookies: bool) -> Browser:
    # A socket or a prefetch passes no gate, and would take a cookie to any port of its host.
    start = partial(_start, playwright, options, _FLAGS + ["--enable-features=EnablePortBoundCookies"] * has_cookies)
    if named := options.browser or os.environ.get("RENDER_EXTRACT_BROWSER"):
        if not (path := shutil.which(Path(named).expanduser())):
            raise SetupError(f"There is no browser at {named}.")
        return await start(path)
    failures = []
    for candidate in [*installed_browsers(), None]:
        try:
            return await start(candidate)
        except SetupError as error:
            failures.append(error)
    if isinstance(failures[0], _NotDownloaded):
        await _download()
        return await start(None)
    raise failures[0]


class _NotDownloaded(SetupError):
    pass


async def _start(playwright: Playwright, options: Options, flags: list[str], path: str | None) -> Browser:
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    sandbox = options.sandbox and not is_root
    try:
        return await playwright.chromium.launch(
            executable_path=path,
            chromium_sandbox=sandbox,
            args=flags,
            ignore_default_args=["--disable-popup-blocking"],
            handle_sigint=False,  # Ctrl-C is ours to handle, in order.
            timeout=60_000,
        )
    except Error as error:
        if path is None and "Executable doesn't exist" in error.message:
            raise _NotDownloaded("No browser was found.") from None
        complaints = [line for line in error.message.splitlines() if "[err]" in line]
        if sandbox and any(word in line.lower() for line in complaints for word in ("sandbox", "namespace")):
            raise SetupError(
                "Chromium's sandbox cannot start here. For pages that you trust, --no-sandbox turns it off."
            ) from None
        detail = (
            ([line for line in complaints if "FATAL" in line] or complaints[-1:] or error.message.splitlines())[0]
            .rpartition("]")[2]
            .strip()
        )
        raise SetupError(f"The browser {path or 'from Playwright'} did not start: {detail}") from None


async def _download() -> None:
    print("No Chromium, Chrome or Edge was found. Fetching Playwright's, once.", file=sys.stderr)
    command = [sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"]
    process = await asyncio.create_subprocess_exec(
        *command, stdout=asyncio.subprocess.DEVNULL, stderr=asyncio.subprocess.DEVNULL
    )
    if await process.wait():
        raise SetupError("No browser could be fetched. Install Chromium, Chrome or Edge, or name one with --browser.")
