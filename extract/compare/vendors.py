"""The names of well-known tag managers and widgets, from the address of their scripts."""

import re

_HOST = r"^https?://(?:[^/]+\.)?"
_VENDORS = [
    (re.compile(pattern), name)
    for pattern, name in {
        r"[?&]id=(GTM-[A-Z0-9]+)": "Google Tag Manager",
        _HOST + r"googletagmanager\.com/gtm\.js": "Google Tag Manager",
        _HOST + r"adobedtm\.com/": "Adobe Tags",
        _HOST + r"tiqcdn\.com/|/utag\.js": "Tealium iQ",
        _HOST + r"cdn\.segment\.com/": "Segment",
        _HOST + r"ensighten\.com/": "Ensighten",
        _HOST + r"tagcommander\.com/": "Commanders Act",
        r"/js/container_(\w+)\.js": "Matomo Tag Manager",
        r"/cdn-cgi/zaraz/": "Cloudflare Zaraz",
        _HOST + r"bazaarvoice\.com/": "Bazaarvoice",
        _HOST + r"yotpo\.com/": "Yotpo",
        _HOST + r"trustpilot\.com/": "Trustpilot",
        _HOST + r"powerreviews\.com/": "PowerReviews",
        _HOST + r"judge\.me/": "Judge.me",
        _HOST + r"stamped\.io/": "Stamped",
        _HOST + r"okendo\.io/": "Okendo",
        _HOST + r"loox\.io/": "Loox",
        _HOST + r"reviews\.(?:io|co\.uk)/": "Reviews.io",
        _HOST + r"feefo\.com/": "Feefo",
        _HOST + r"(?:trustedshops|etrusted)\.com/": "Trusted Shops",
        _HOST + r"schemaapp\.com/": "Schema App",
        _HOST + r"wordlift\.io/": "WordLift",
    }.items()
]


def vendor(chain: list[str]) -> str | None:
    """The first known script in a chain of a script and those that loaded it."""
    for url in chain:
        for pattern, name in _VENDORS:
            if found := pattern.search(url):
                return " ".join([name, *found.groups()])
    return None
