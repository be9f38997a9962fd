"""Why a page could not be had, in one sentence."""

import re
from dataclasses import replace

from render_extract.extract.model.capture import Capture, Outcome

NOT_HTML = "This is not an HTML page"
_NETWORK = [
    (r"CONNECTION_REFUSED|refused|All connection attempts failed", "The server refused the connection.", True),
    (
        r"NAME_NOT_RESOLVED|not known|nodename|getaddrinfo|name resolution",
        "The host name was not found. Check its spelling.",
        False,
    ),
    (r"ERR_CERT|CERTIFICATE_VERIFY", "The server's certificate is not trusted. --insecure accepts it.", False),
    (r"SSL", "No secure connection could be made. If the site has none, start its address with http://.", False),
    (r"TOO_MANY_REDIRECTS", "The server keeps redirecting.", False),
    (r"PROXY|TUNNEL|Proxy", "The proxy could not be reached, or would not connect to the site.", True),
    (r"UNSAFE_PORT", "Browsers refuse to use this port.", False),
    (
        r"UNSAFE_REDIRECT|UNKNOWN_URL_SCHEME|INVALID_REDIRECT",
        "The server redirects to something that is not a web address.",
        False,
    ),
    (r"DECODING|Decoding", "The server's reply is compressed wrongly.", False),
    (
        r"EMPTY_RESPONSE|RESET|CLOSED|MISMATCH|INCOMPLETE|Read|disconnected|closed",
        "The server broke off the connection.",
        True,
    ),
]


class PageFault(Exception):
    def __init__(self, reason: str, outcome: Outcome = "failed", passing: bool = False) -> None:
        super().__init__(reason)
        self.outcome, self.passing = outcome, passing

    def applied_to(self, capture: Capture) -> Capture:
        return replace(capture, outcome=self.outcome, reason=str(self), passing=self.passing)


def network_fault(error: str) -> PageFault:
    """From Chromium's or the HTTP client's own words."""
    for pattern, reason, passing in _NETWORK:
        if re.search(pattern, error):
            return PageFault(reason, passing=passing)
    return PageFault(f"The page could not be loaded ({error.splitlines()[0].removeprefix('net::')}).", passing=True)


def server_too_slow(timeout: float, answered: bool) -> PageFault:
    return PageFault(
        f"The server {'was still sending the page after' if answered else 'did not answer within'} {timeout:g} s."
    )


def own_fault(error: Exception) -> str:
    return f"render-extract failed on this page, which is a bug in it ({type(error).__name__}: {str(error)[:200]!r})."


def is_passing_status(status: int) -> bool:
    return status in (408, 429) or status >= 500
