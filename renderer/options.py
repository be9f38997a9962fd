"""How pages are loaded."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Gt, Le

from render_extract.checked import check_fields
from render_extract.errors import UsageError, unknown
from render_extract.extract.model.capture import Device, Visitor
from render_extract.extract.model.urls import origin_of, without_password
from render_extract.extract.syntaxes.extras import Extra
from render_extract.renderer.net.agents import VISITORS, device_of

_LANGUAGE_TAG = re.compile(r"[a-zA-Z]{2,3}(?:[-_][a-zA-Z0-9]{2,8})*")
_SECONDS_BEYOND_THE_WINDOW = 20


@dataclass(frozen=True)
class Options:
    """How pages are loaded. Times are in seconds. Nothing here is secret, so it may be stored and sent to workers.

    Attributes:
        render: False reads the raw HTML only, with no browser.
        base_url: What a saved page's relative URLs resolve against, or where a build folder is deployed.
        timeout: The deadline for one page, by the wall clock. By default 20 s more than the window, and any time
            that a busy machine takes from the page.
        concurrency: Pages at once. By default it follows the machine, and backs off when that or the site is busy.
        window: How long a page is left to itself. Its timers are run early, so most pages take far less.
        skip_time: False runs no timer early, and waits out the window.
        wait_for: A CSS selector. The wait goes on past the window until an element matches.
        click: Selectors to click afterwards. What appears only then is reported apart.
        scroll: Scroll to the end afterwards, likewise.
        device: `desktop` or `mobile`. By default `mobile`, or whichever a given user agent is.
        user_agent: Any text, or a preset such as `googlebot`.
        locale: The browser's language, such as `de-DE`.
        insecure: Accept a self-signed or expired certificate.
        browser: The path of the Chromium to run.
        sandbox: False turns Chromium's sandbox off.
        extras: More to list in each view's `extras`.
        links: Read each page's links, as a crawl does.
        keep_html: Give each result its rendered HTML, as `page.html`.
        pace: Pages a second for each host. By default 2, with no limit on this machine.
        also_as: More visitors to load each page as: `desktop`, `mobile` or presets. See the page's `visitors`.
        spa: A build folder answers unknown paths with its `index.html`.

    Raises UsageError for a value that is of the wrong type or out of range.
    """

    render: bool = True
    base_url: str | None = None
    timeout: Annotated[float, Gt(0), Le(86_400)] | None = None
    concurrency: Annotated[int, Ge(1)] | None = None
    window: Annotated[float, Ge(0), Le(3600)] = 10
    skip_time: bool = True
    wait_for: str | None = None
    click: Sequence[str] = ()
    scroll: bool = False
    device: Device | None = None
    user_agent: str | None = None
    locale: str | None = None
    insecure: bool = False
    browser: str | None = None
    sandbox: bool = True
    extras: Sequence[Extra] = ()
    links: bool = False
    keep_html: bool = False
    pace: Annotated[float, Gt(0)] | None = None
    also_as: Sequence[str] = ()
    spa: bool = False

    def __post_init__(self) -> None:
        check_fields(self)
        if self.user_agent and not (self.user_agent.isascii() and self.user_agent.isprintable()):
            raise UsageError("A user agent is one line of ASCII text.")
        object.__setattr__(self, "also_as", tuple(dict.fromkeys(name.strip().lower() for name in self.also_as)))
        for name in self.also_as:
            if name not in VISITORS:
                raise UsageError(f"{unknown('visitor', name, VISITORS)} It is one of: {', '.join(VISITORS)}.")
        if self.locale:
            if not _LANGUAGE_TAG.fullmatch(self.locale):
                raise UsageError("A locale is a language tag, such as de-DE.")
            object.__setattr__(self, "locale", self.locale.replace("_", "-"))
        if self.base_url:
            if not origin_of(self.base_url):
                raise UsageError("A base URL is a web address, such as https://shop.example.com/.")
            object.__setattr__(self, "base_url", without_password(self.base_url))

    @property
    def deadline(self) -> float:
        """The seconds that one page may take."""
        return self.timeout or self.window + _SECONDS_BEYOND_THE_WINDOW

    @property
    def visitor(self) -> Visitor:
        """Who the server is told that we are."""
        return Visitor(device_of(self.user_agent, self.device), self.user_agent, self.locale)

    @property
    def late_ms(self) -> float:
        """A redirect counts in the first half of the window, with room for one that is set for the very middle."""
        return self.window * 500 + 500
