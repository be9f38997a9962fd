"""Sites share URL patterns, such as `/products/*`, and what holds for one site's says nothing of another's."""

import pytest
from archiving import Entry, warc
from support import KETTLE, html, ld

from render_extract import Options, audit_site

pytestmark = pytest.mark.usefixtures("here")
RAW = Options(render=False)
PRODUCT = "<h1>Kettle</h1><p class=price>€39.00</p><button>Add to cart</button>"
CARDS = "".join(f"<li><a href=/p/{n}><h2>Mug {n}</h2></a><p class=price>€{n + 9}.00</p></li>" for n in range(8))
LISTING = f"<h1>Kettles</h1><p>Sort by</p><ul>{CARDS}</ul>"


def pages_by_url(entries, **more):
    return {page.url: page for page in audit_site(warc(*entries), options=RAW, **more).pages}


def test_one_sites_listings_do_not_hide_anothers_product():
    listings = [Entry(f"https://a.example/shop/{n}", html(LISTING)) for n in range(9)]
    products = [Entry(f"https://{site}.example/shop/kettle", html(PRODUCT)) for site in ("www.a", "b")]
    pages = pages_by_url(listings + products)
    assert pages["https://www.a.example/shop/kettle"].kind == "listing"
    assert pages["https://b.example/shop/kettle"].kind == "product"


def test_a_makers_picture_in_several_shops_is_no_placeholder():
    body = f"<img src=https://maker.example/kettle.jpg alt=Kettle width=600>{PRODUCT}"
    names = ("Kessel", "Bouilloire", "Hervidor")
    pages = pages_by_url(Entry(f"https://{name}.example/p/1", html(body).replace("Kettle", name)) for name in names)
    assert {page.product.image for page in pages.values()} == {"https://maker.example/kettle.jpg"}


def test_each_site_is_sampled():
    entries = [Entry(f"https://{site}.example/p/{n}", html(ld(KETTLE))) for site in "abc" for n in range(4)]
    sites = audit_site(warc(*entries), options=RAW, sample=2).summary.sites
    assert {each.site: each.pages for each in sites} == {"a.example": 2, "b.example": 2, "c.example": 2}
