"""A browser context of its own for every page, so that no cookie, storage or service worker carries over."""

from typing import Any
from urllib.parse import unquote, urlsplit

from playwright.async_api import Browser, BrowserContext, ProxySettings

from render_extract.extract.model.urls import origin_of, without_password
from render_extract.renderer.net.agents import is_mobile, user_agent
from render_extract.renderer.net.cdp import Message
from render_extract.renderer.options import Options
from render_extract.renderer.secrets import Secrets
from render_extract.renderer.targets.files import SERVING

_TALL = 10_000  # Like a search engine's, so that what loads on sight does load.


def viewport_command(options: Options, height: int = _TALL, drawn: bool = False) -> tuple[str, Message]:
    """Pages are laid out in the whole viewport. Drawing all of it too would cost half as much CPU again."""
    mobile = is_mobile(options)
    screen = {"screenWidth": 412, "screenHeight": 915} if mobile else {"screenWidth": 1920, "screenHeight": 1080}
    size = {"width": 412 if mobile else 1280, "height": height, "deviceScaleFactor": 1, "mobile": mobile}
    return "Emulation.setDeviceMetricsOverride", {**size, **screen, "dontSetVisibleSize": not drawn}


async def first_visit(browser: Browser, url: str, options: Options, secrets: Secrets) -> BrowserContext:
    state: Any = secrets.storage_state
    return await browser.new_context(
        no_viewport=True,
        has_touch=is_mobile(options),
        user_agent=user_agent(options, browser.version),
        locale=options.locale or "en-US",
        ignore_https_errors=options.insecure,
        accept_downloads=False,
        storage_state=state,
        proxy=_proxy(secrets.proxy, origin_of(url) in SERVING) if secrets.proxy else None,
    )


def cookies_command(url: str, secrets: Secrets) -> tuple[str, Message]:
    """The browser binds cookies to ports where we have some, and Playwright's own calls cannot name a port."""
    parts = urlsplit(origin_of(url))
    given = [{"name": name, "value": value} for name, value in secrets.cookies_for(url).items()]
    stored = (secrets.storage_state or {}).get("cookies", ()) if secrets.has_any_for(url) else ()
    keys = ("name", "value", "path", "httpOnly", "secure", "sameSite", "expires")
    given += [{key: each[key] for key in keys if key in each} for each in stored if each["domain"] == parts.hostname]
    place = {"url": origin_of(url), "sourcePort": parts.port or (443 if parts.scheme == "https" else 80)}
    return "Network.setCookies", {"cookies": [cookie | place for cookie in given]}


def _proxy(url: str, own_server: bool) -> ProxySettings:
    parts = urlsplit(url)
    settings: ProxySettings = {"server": without_password(url), "bypass": "127.0.0.1" if own_server else None}
    if parts.username:
        settings |= {"username": unquote(parts.username), "password": unquote(parts.password or "")}
    return settings
