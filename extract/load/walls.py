"""Pages that a bot wall serves in place of the real one."""

import re

_TITLES = {
    r"just a moment\W*|attention required! \| cloudflare": "Cloudflare",
    r"pardon our interruption\W*": "Imperva",
    r"access to this page has been denied\W*": "HUMAN",
    r"vercel security checkpoint": "Vercel",
    r"ddos-guard": "DDoS-Guard",
    r"making sure you.re not a bot!?": "Anubis",
    r"(?:checking your browser|verifying you are human|are you a (?:robot|human)|robot check|human verification"
    r"|bot verification|robot or human)\b.{0,40}": "a bot wall",
}
# Only what the challenge page alone has: the vendors' sensor scripts are on ordinary pages too.
_MARKS = {
    b"window._cf_chl_opt": "Cloudflare",
    b"captcha-delivery.com/c.js": "DataDome",
    b"captcha-delivery.com/captcha/": "DataDome",
    b'id="px-captcha"': "HUMAN",
    b"Incapsula incident ID": "Imperva",
    b"window.gokuProps": "AWS WAF",
    b"sec-if-cpt-container": "Akamai",
    b"/errors/validateCaptcha": "Amazon",
}
_HEADERS = {"cf-mitigated": "Cloudflare", "x-amzn-waf-action": "AWS WAF", "x-vercel-mitigated": "Vercel"}
CHALLENGE_HEADERS = frozenset(_HEADERS)
_LARGEST = 200_000


def challenger(headers: dict[str, str], body: bytes, title: str | None) -> str | None:
    """Who served a challenge, for a page that has no items."""
    found = [name for header, name in _HEADERS.items() if header in headers]
    if len(body) < _LARGEST:
        found += [name for mark, name in _MARKS.items() if mark in body]
        found += [name for pattern, name in _TITLES.items() if re.fullmatch(pattern, (title or "").lower())]
    return next(iter(found), None)
