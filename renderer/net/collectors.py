"""Where analytics hits and advertising impressions are counted. An audit is no visit, so they are answered locally.

So are the scripts of session recorders and advertising pixels, which do nothing but send such hits. Tag managers and
analytics libraries that call a page back are always run. The lists are from requests that recorded pages made, and
from Ghostery's trackerdb.
"""

import re
from functools import cache
from urllib.parse import SplitResult, urlsplit

# On any host, since sites proxy these through their own.
_PATHS = re.compile(
    r"(?:/[gjr]/collect|/ccm/collect|/__utm\.gif|/(?:matomo|piwik|ppms)\.php|/cdn-cgi/rum)$"
    r"|^/(?:b/ss/|\.well-known/shopify/monorail/|_vercel/(?:speed-)?insights/(?:view|event|vitals))"
)
# A host with its subdomains, and the start of a path.
_PLACES = """
    google-analytics.com/collect google-analytics.com/batch google-analytics.com/mp/collect
    google.com/pagead/ google.com/rmkt/collect google.com/ads/measurement/ googleadservices.com/pagead/conversion/
    doubleclick.net/ googlesyndication.com/pagead/ googlesyndication.com/pcs/ googlesyndication.com/gampad/
    adtrafficquality.google/ adnxs.com/ amazon-adsystem.com/ criteo.com/
    facebook.com/tr/ facebook.com/tr? bat.bing.com/action bat.bing.net/action clarity.ms/collect px.ads.linkedin.com/
    ct.pinterest.com/v3 analytics.tiktok.com/api/ analytics.twitter.com/ t.co/i/adsct tr.snapchat.com/p
    api.segment.io/v1/ segmentapis.com/v1/ api.mixpanel.com/ api-js.mixpanel.com/ api-eu.mixpanel.com/
    api.amplitude.com/ api2.amplitude.com/ api.eu.amplitude.com/ heapanalytics.com/h heapanalytics.com/api
    heap-api.com/api/ plausible.io/api/event i.posthog.com/e/ i.posthog.com/i/ in.hotjar.com/ hotjar.io/
    adobedc.net/ tealiumiq.com/ a.klaviyo.com/ track.hubspot.com/ logx.optimizely.com/
    mc.yandex.ru/watch/ mc.yandex.com/watch/ monorail-edge.shopifysvc.com/ cloudflareinsights.com/cdn-cgi/
    frog.wix.com/ panorama.wixapps.net/ scorecardresearch.com/b pixel.wp.com/ nr-data.net/ eum-appdynamics.com/
    q.quora.com/_/ad/ trackcmp.net/visit wt.soundestlink.com/REST/webTracking/ widget.trustpilot.com/stats/
"""
# Pages talk to these through a queue of their own making, so as a rule they work the same when the script is empty.
_PIXELS = """
    clarity.ms/tag/ static.hotjar.com/c/ cdn.mouseflow.com/projects/ bat.bing.com/bat.js hsadspixel.net/fb.js
    connect.facebook.net/en_US/fbevents.js snap.licdn.com/li.lms-analytics/ analytics.tiktok.com/i18n/pixel/
    s.pinimg.com/ct/core.js sc-static.net/scevent.min.js static.ads-twitter.com/uwt.js redditstatic.com/ads/pixel.js
"""
_COUNTRY_GOOGLE = re.compile(r"(?:^|\.)google\.(?:com?\.)?[a-z]{2}$")
_LIBRARY = re.compile(r"\.(?:m?js|css)$")


def is_collector(url: str) -> bool:
    """Whether a request to this address would count as a visit or an impression."""
    parts = urlsplit(url)
    if _LIBRARY.search(parts.path):
        return False
    return bool(_PATHS.search(parts.path)) or _is_listed(parts, _PLACES)


def is_pixel(url: str) -> bool:
    """Whether this is the script of a session recorder or an advertising pixel."""
    return _is_listed(urlsplit(url), _PIXELS)


def _is_listed(url: SplitResult, places: str) -> bool:
    labels = _COUNTRY_GOOGLE.sub(".google.com", url.hostname or "").split(".")
    domains = (".".join(labels[start:]) for start in range(len(labels)))
    paths = _paths_by_host(places)
    return any(f"{url.path}?".startswith(path) for domain in domains for path in paths.get(domain, ()))


@cache
def _paths_by_host(places: str) -> dict[str, list[str]]:
    paths: dict[str, list[str]] = {}
    for place in places.split():
        host, slash, path = place.partition("/")
        paths.setdefault(host, []).append(slash + path)
    return paths
