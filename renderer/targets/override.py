"""What HTML that stands in for a live page takes over from it."""

import asyncio
from typing import TYPE_CHECKING

from render_extract.extract.page import status_sentence
from render_extract.renderer.net.responses import IN_PLACE_OF_TAGS

if TYPE_CHECKING:
    from render_extract.renderer.net.http import Http

_SECONDS = 3


async def live_headers(url: str, http: "Http") -> tuple[dict[str, str], str]:
    """The live page's headers that do the work of head tags, and what to tell the user of them.

    Its Content-Security-Policy is left out, since a nonce in it would not fit the given HTML.
    """
    try:
        live = await asyncio.wait_for(http.ask(url, wanted="status"), _SECONDS)
    except TimeoutError:
        return _without_headers(f"The server gave no answer within {_SECONDS} s.")
    if live.hops:  # Perhaps to a login, whose headers would mislead.
        return _without_headers(f"The server redirects to {live.hops[-1].to}. If that is the page, give its address.")
    if live.response is None:
        return _without_headers(live.reason or "")
    if live.response.status != 200:
        return _without_headers(status_sentence(live.response.status))
    headers = {name: value for name, value in live.response.headers.items() if name in IN_PLACE_OF_TAGS}
    taken = "Its X-Robots-Tag and Link headers apply, but no other, such as a Content-Security-Policy"
    return headers, f"This is your HTML in place of the live page's. {taken}."


def _without_headers(reason: str) -> tuple[dict[str, str], str]:
    return {}, f"This is your HTML, and the live page's headers were not checked. {reason}"
