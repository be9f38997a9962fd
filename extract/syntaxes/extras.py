"""What extruct reads and our items leave out, on request. It is listed, and not compared."""

import logging
from typing import Any, Literal

Extra = Literal["microformats", "dublincore", "rdfa"]

_EXTRUCTS_NAMES = {"microformats": "microformat", "dublincore": "dublincore", "rdfa": "rdfa"}
_log = logging.getLogger(__name__)


def read_extras(html: str, url: str, wanted: tuple[Extra, ...]) -> dict[str, Any]:
    """Each wanted syntax as extruct gives it, or None for one that extruct could not read."""
    import extruct

    extras: dict[str, Any] = {}
    for extra in wanted:
        name = _EXTRUCTS_NAMES[extra]
        try:
            extras[extra] = extruct.extract(html.encode("utf-8", "replace"), base_url=url, syntaxes=[name])[name]
        except Exception:  # Its parsers fail in many ways on real pages.
            _log.debug("extruct could not read the %s of %s", extra, url, exc_info=True)
            extras[extra] = None
    return extras
