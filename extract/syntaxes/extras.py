"""Microformats, Dublin Core, the whole RDFa graph and the scripts' state: listed on request, and not compared."""

import logging
from collections.abc import Callable
from typing import Any, Literal

Extra = Literal["microformats", "dublincore", "rdfa", "state"]

_EXTRUCTS_NAMES = {"microformats": "microformat", "dublincore": "dublincore", "rdfa": "rdfa"}
_log = logging.getLogger(__name__)


def read_extras(html: str, url: str, wanted: tuple[Extra, ...], state: Callable[[], Any]) -> dict[str, Any]:
    """Each wanted syntax as extruct gives it, or None for one that it could not read. `state` gives the page's."""
    return {
        extra: state() if extra == "state" else _through_extruct(html, url, _EXTRUCTS_NAMES[extra]) for extra in wanted
    }


def _through_extruct(html: str, url: str, name: str) -> Any:
    import extruct

    try:
        return extruct.extract(html.encode("utf-8", "replace"), base_url=url, syntaxes=[name])[name]
    except Exception:  # Its parsers fail in many ways on real pages.
        _log.debug("extruct could not read the %s of %s", name, url, exc_info=True)
        return None
