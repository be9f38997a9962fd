"""How pages are loaded."""

import os
from dataclasses import dataclass, field
from typing import Literal

from render_extract.extract.syntaxes.extras import Extra


class SetupError(Exception):
    """Something that every page needs is missing, such as a browser. The message is for the user."""


def default_concurrency() -> int:
    """Pages spend most of their time waiting, so four for each core, as far as half of the memory goes."""
    import psutil

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(4 * cores, psutil.virtual_memory().total // 2 // (300 * 2**20), 32))


@dataclass(frozen=True)
class Options:
    """Times are in seconds. Nothing here is secret, so it may be stored and sent to workers."""

    render: bool = True
    base_url: str | None = None
    timeout: float = 30
    concurrency: int = field(default_factory=default_concurrency)
    window: float = 10
    skip_time: bool = True
    wait_for: str | None = None
    click: tuple[str, ...] = ()
    scroll: bool = False
    device: Literal["desktop", "mobile"] = "desktop"
    user_agent: str | None = None
    locale: str | None = None
    insecure: bool = False
    browser: str | None = None
    sandbox: bool = True
    extras: tuple[Extra, ...] = ()
    links: bool = False
