"""Every request of the whole browser, workers included: analytics stay here, and secrets go to their origins."""

from urllib.parse import urlsplit

from playwright.async_api import CDPSession

from render_extract.renderer.net.cdp import Message, fulfil, header_list, on
from render_extract.renderer.net.standins import PIXEL
from render_extract.renderer.secrets import Secrets

# Where hits are collected, never where tags are served.
_BY_PATH = ("/g/collect", "/j/collect", "/r/collect", "/__utm.gif", "/matomo.php", "/piwik.php", "/cdn-cgi/rum")
_BY_HOST = """google-analytics.com/collect google-analytics.com/batch google-analytics.com/mp/collect
    google.com/ccm/collect google.com/pagead/1p- googleadservices.com/pagead/conversion/ doubleclick.net/pagead/
    facebook.com/tr/ facebook.com/tr? bat.bing.com/action clarity.ms/collect px.ads.linkedin.com/ ct.pinterest.com/v3
    analytics.tiktok.com/api/ analytics.twitter.com/ t.co/i/adsct tr.snapchat.com/p api.segment.io/v1/
    api.mixpanel.com/ api-js.mixpanel.com/ api.amplitude.com/ api2.amplitude.com/ heapanalytics.com/h
    plausible.io/api/event i.posthog.com/e/ i.posthog.com/i/ in.hotjar.com/ omtrdc.net/b/ss/ 2o7.net/b/ss/
    mc.yandex.ru/watch/ mc.yandex.com/watch/ monorail-edge.shopifysvc.com/ cloudflareinsights.com/cdn-cgi/
    scorecardresearch.com/b pixel.wp.com/ nr-data.net/"""
_PLACES = [place.split("/", 1) for place in _BY_HOST.split()]
_COLLECTORS = [f"*{path}*" for path in _BY_PATH] + [f"*{host}*/{path}*" for host, path in _PLACES]


def is_collector(url: str) -> bool:
    """The browser's own matching is looser: it would take a collector's name inside a query."""
    parts = urlsplit(url)
    hit = (
        f".{parts.hostname}".endswith(f".{host}") and f"{parts.path}?".startswith(f"/{path}") for host, path in _PLACES
    )
    return parts.path.endswith(_BY_PATH) or any(hit)


async def open_gate(session: CDPSession, secrets: Secrets) -> None:
    async def handle(paused: Message) -> None:
        url, kind = paused["request"]["url"], paused["resourceType"]
        if kind not in ("Document", "Script") and is_collector(url):
            await fulfil(session, paused, *(PIXEL if kind == "Image" else ("application/json", b"{}")))
            return
        # Headers given here hold for this hop alone: a redirect comes by again.
        sent = {name.lower(): value for name, value in paused["request"]["headers"].items()}
        ours = secrets.headers_for(url)
        headers = sent | ours
        if "cookie" in sent:
            given = ours.get("cookie", "")
            headers["cookie"] = "; ".join(secrets.allowed_cookies(url, f"{given};{sent['cookie']}"))
        changed = {"headers": header_list(headers)} if headers != sent else {}
        await session.send("Fetch.continueRequest", {"requestId": paused["requestId"], **changed})

    on(session, "Fetch.requestPaused", handle)
    patterns = ["*"] if secrets.are_sent else _COLLECTORS
    await session.send("Fetch.enable", {"patterns": [{"urlPattern": pattern} for pattern in patterns]})
