"""Where analytics hits and advertising impressions are counted. An audit is no visit, so they are answered locally.

These are the places that collect, never those that serve tags. The list is from requests that recorded pages made,
and from Ghostery's trackerdb.
"""

import re
from urllib.parse import urlsplit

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
_COUNTRY_GOOGLE = re.compile(r"(?:^|\.)google\.(?:com?\.)?[a-z]{2}$")
_LIBRARY = re.compile(r"\.(?:m?js|css)$")


def _paths_by_host() -> dict[str, list[str]]:
    paths: dict[str, list[str]] = {}
    for place in _PLACES.split():
        host, slash, path = place.partition("/")
        paths.setdefault(host, []).append(slash + path)
    return paths


_PATHS_BY_HOST = _paths_by_host()


def is_collector(url: str) -> bool:
    """Whether a request to this address would count as a visit or an impression."""
    parts = urlsplit(url)
    if _LIBRARY.search(parts.path):
        return False
    if _PATHS.search(parts.path):
        return True
    labels = _COUNTRY_GOOGLE.sub(".google.com", parts.hostname or "").split(".")
    domains = (".".join(labels[start:]) for start in range(len(labels)))
    return any(f"{parts.path}?".startswith(path) for domain in domains for path in _PATHS_BY_HOST.get(domain, ()))
