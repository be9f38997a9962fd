"""When two addresses are one page, and when they are on one site."""

import re
from urllib.parse import quote, urlsplit, urlunsplit

from render_extract.extract.model.urls import origin_of

_TRACKING = re.compile(
    r"(?i)(?:utm_\w+|[gdy]clid|[gw]braid|gad_\w+|gclsrc|srsltid|fbclid|msclkid|ttclid|twclid|igshid|mc_[ce]id|_g[al]"
    r"|_hsenc|_hsmi|mkt_tok|li_fat_id|[pm]t?k_campaign|mtm_\w+)(?:=|$)"
)
_NOT_A_PAGE = re.compile(
    r"(?i)\.(?:pdf|jpe?g|png|gif|webp|avif|svg|ico|mp[34]|mov|webm|zip|gz|rar|7z|dmg|exe|css|docx?|xlsx?|pptx?|csv|woff2?)$"
)
_UNRESERVED = re.compile(r"%(?:2[DE]|3\d|[46][1-9A-F]|[57][0-9A]|5F|7E)")
_LONGEST = 2048


def _escaped(text: str) -> str:
    text = re.sub(r"%[0-9a-fA-F]{2}", lambda found: found[0].upper(), quote(text, "%/?:@!$&'()*+,;=[]|"))
    return _UNRESERVED.sub(lambda found: chr(int(found[0][1:], 16)), text)


def normal(url: str) -> str | None:
    """Without login, fragment and tracking parameters. None for what is no http(s) URL."""
    if len(url) > _LONGEST or not (origin := origin_of(url)):
        return None
    parts = urlsplit(url)
    query = "&".join(pair for pair in parts.query.split("&") if pair and not _TRACKING.match(pair))
    return origin + urlunsplit(("", "", _escaped(parts.path or "/"), _escaped(query), ""))


def site_of(url: str) -> str:
    """The host and port, which its `www` and `https` twins share."""
    return origin_of(url).partition("://")[2].removeprefix("www.")


def page_key(url: str) -> str:
    url = normal(url) or url
    return site_of(url) + url.removeprefix(origin_of(url))


def is_file(url: str) -> bool:
    return bool(_NOT_A_PAGE.search(urlsplit(url).path))
