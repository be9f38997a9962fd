"""Microformats and Dublin Core, on request. They are listed, and not compared."""

from typing import Any, Literal

Extra = Literal["microformats", "dublincore"]


def read_extras(html: str, url: str, wanted: tuple[Extra, ...]) -> dict[str, Any]:
    import extruct

    names = {extra: extra.removesuffix("s") for extra in wanted}
    found = extruct.extract(html, base_url=url, syntaxes=list(names.values()), errors="ignore")
    return {extra: found.get(name, []) for extra, name in names.items()}
