"""Sites share URL patterns, such as `/products/*`, and what holds for one site's says nothing of another's."""

from itertools import product

import pytest
from archiving import Entry, warc
from support import KETTLE, html, ld, run

from render_extract import Options, PageResult, audit_site
from render_extract.reports.causes import count_page_in
from render_extract.reports.summary import Opportunity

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


def test_two_sites_in_one_baseline_are_refused_with_the_way_out():
    archive = warc(Entry("https://a.example/", html(ld(KETTLE))), Entry("https://b.example/", html("Hello")))
    record = ("check", archive, "--no-render", "--baseline", "b.json", "--update-baseline")
    assert "give each site its own" in run(*record).stderr
    assert "Recorded 1 page" in run(*record, "--include", "https://a.example/*").stderr


def test_a_cause_on_ever_more_patterns_keeps_few_and_counts_every_page():
    cause = Opportunity("logo", "Logo", "The logo", "Add it.", "https://example.com/")
    rare = (f"/{''.join(letters)}/a" for letters in product("abcdefghij", repeat=4))
    for number, path in enumerate(rare):
        for each in (path, f"/p/{number}"):
            count_page_in(cause, PageResult(each, each, path=each), None)
    assert len(cause.patterns) <= 2000
    assert cause.patterns["/p/*"] == 10_000
    assert cause.pages == 20_000
