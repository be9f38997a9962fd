"""The library's function that reads only the markup of HTML. It imports little, so that a scraper starts quickly."""

from collections.abc import Iterable

from render_extract.common.encodings import as_utf8, decode
from render_extract.common.errors import UsageError
from render_extract.extract.syntaxes.extras import Extra
from render_extract.extract.syntaxes.parse import Document
from render_extract.extract.urls.origins import PLACEHOLDER_URL
from render_extract.extract.view import View, read_document


def read_html(html: str | bytes, url: str = PLACEHOLDER_URL, extras: Iterable[Extra] = ()) -> View:
    """Return the JSON-LD, microdata, RDFa and meta tags of HTML that you already have, as `extruct.extract` does.

    Give the page's `url`, so that relative URLs can be resolved. `extras` names what else to put in `view.extras`.
    It runs no rules and does not read the visible page, which `parse` does. Raises LimitError if the HTML is too
    large or too deeply nested.
    """
    checked_extras = _checked_extras(extras) if extras else ()
    check_url(url)
    source = as_utf8(html) if isinstance(html, bytes) else as_text(html)
    return read_document(Document(source, url), checked_extras, defers_records=True)


def _checked_extras(extras: Iterable[Extra]) -> tuple[Extra, ...]:
    from render_extract.renderer.options import Options

    # Options checks the names. A string is passed on whole, so that it is refused and not split into letters.
    names = extras if isinstance(extras, str) else list(extras)
    return tuple(Options(extras=names).extras)  # type: ignore[arg-type]


def check_url(url: object) -> None:
    """Raise UsageError unless a URL is text."""
    if not isinstance(url, str):
        raise UsageError(f"The URL must be text, and not {type(url).__name__}.")


def as_text(html: str | bytes) -> str:
    """Return HTML as text, without a byte order mark. Raises UsageError if it is neither text nor bytes."""
    if isinstance(html, str):
        return html.removeprefix("\ufeff")
    if isinstance(html, bytes):
        return decode(html)
    raise UsageError(f"The HTML must be text or bytes, and not {type(html).__name__}.")
