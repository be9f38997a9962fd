"""The HTML report, in a browser."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright
from support import FIXTURES, HELPERS, KETTLE, OFFER, Reply, html, js, ld, run

from render_extract import compare_html
from render_extract.reports.report import Report
from render_extract.reports.rollup import summarise
from render_extract.reports.summary import Summary

SHOP = "https://shop.example.com"
SERVED = compare_html(ld(KETTLE), ld(KETTLE))
# The lowest contrast of any text with what is behind it, as WCAG 2 defines that.
LOWEST_CONTRAST = """() => {
  const numbers = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (value) => (value <= 10 ? value / 255 / 12.92 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = (element) => {
    const colour = numbers(getComputedStyle(element).backgroundColor);
    return colour[3] === 0 ? behind(element.parentElement) : colour;
  };
  return Math.min(...[...document.body.querySelectorAll("*")].filter((each) => each.innerText).map((each) => {
    const ratio = light(numbers(getComputedStyle(each).color)) / light(behind(each));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture(scope="module")
def chromium(browser):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser)


@pytest.fixture
def opened(chromium, here):
    """Opens the report on some results, or on an audit with these arguments. It may ask for nothing, and not fail."""
    tabs, troubles, file = [], [], here / "r.html"

    def open_report(*arguments, pages=None, **browsing):
        if pages is None:
            run(*arguments, "--output", file)
        else:
            with file.open("w", encoding="utf-8") as out:
                Report(pages, [], summarise(pages, Summary())).print(out, "html")
        tabs.append(chromium.new_page(**browsing))
        for name in ("pageerror", "dialog", "console"):
            tabs[-1].on(name, lambda event: troubles.append(event))
        tabs[-1].on("request", lambda request: request.url == file.as_uri() or troubles.append(request))
        tabs[-1].goto(file.as_uri())
        return tabs[-1]

    yield open_report
    for tab in tabs:
        tab.close()
    assert troubles == []


def changed(before, after, path="/sale"):
    return compare_html(ld(before), ld(after), SHOP + path)


def priced(price):
    return KETTLE | {"offers": OFFER | {"price": price}}


def served(number):
    return [replace(SERVED, url=f"{SHOP}/p/{each}", path=f"/p/{each}") for each in range(number)]


def test_pages_are_counted_whichever_script_adds_their_product(opened, site):
    site.routes |= dict.fromkeys(["/gtm.js", "/bundle.js"], js(f"{HELPERS}add()"))
    pages = (
        [html("", "load('/gtm.js?id=GTM-AB12')")] * 4 + [html("", "load('/bundle.js')")] * 2 + [html(ld(KETTLE))] * 6
    )
    tab = opened(*(site.serve(f"/p/{number}", page) for number, page in enumerate(pages)), "-o", "r.md", "-o", "r.txt")
    assert re.search(r"127\.0\.0\.1:\d+.*, audited on \d+ \w+ 20\d\d as a mobile visitor", tab.inner_text(".eyebrow"))
    assert tab.inner_text(".lead") == (
        "6 of 12 pages with Product markup get it only from JavaScript: "
        "4 from Google Tag Manager GTM-AB12 and 2 from bundle.js."
    )
    for name in ("r.md", "r.txt"):
        with open(name, encoding="utf-8") as file:
            assert f"{tab.inner_text('h1')} 6 of 12 pages" in file.read(400)

    tab.fill("#search", "bundle.js")
    expect(tab.locator("#rows tr")).to_have_count(2)


def test_failures_come_first_by_reason(opened, site):
    statuses = [200, 404, 404, 404, 404, 403, 403]
    urls = [site.serve(f"/{n}", Reply(html(ld(KETTLE)), status=status)) for n, status in enumerate(statuses)]
    tab = opened(*urls, "--no-render")
    assert tab.inner_text("h1").startswith("6 of 7 pages could not be audited.")
    assert tab.locator("h2").first.inner_text() == "Could not be audited"
    assert tab.locator("#failures td.number").all_inner_texts() == ["4", "2"]
    tab.emulate_media(media="print")
    expect(tab.locator("#failures").get_by_text("403")).to_be_visible()


def test_one_late_item_and_skipped_links_do_not_make_the_headline(opened):
    store = compare_html("", ld({"@type": "ClothingStore", "name": "Hearth"}), f"{SHOP}/")
    skipped = [page.unaudited("skipped", None, "It is not HTML.") for page in served(40)[10:]]
    tab = opened(pages=[store, *served(9), *skipped])
    assert tab.inner_text("h1") == "10 of 10 audited pages have structured data, and none failed to load."
    assert "ClothingStore" not in tab.inner_text("header")
    assert tab.locator(".tiles b").all_inner_texts() == ["9", "1"]


def test_a_cause_is_worded_for_all_its_pages_and_its_example_names_one(opened):
    tab = opened(pages=[changed(KETTLE, priced(price), f"/p/{price}") for price in ("39.20", "41.00", "12.00")])
    cause = tab.locator(".cause").first
    assert "39.20" not in cause.locator("summary").first.inner_text()
    assert re.match(rf"On {SHOP}/p/39.20: .* to 39.20", cause.locator("dd").first.inner_text())
    assert cause.locator("dt").all_inner_texts() == ["For example", "What it costs", "Who fixes it", "How", "Where"]


def test_a_folder_is_named_and_its_patterns_are_held_against_rich_results(opened):
    tab = opened(FIXTURES / "shop")
    assert re.search(r"shop, audited on", tab.inner_text(".eyebrow"))
    assert tab.locator(".matrix tbody tr").first.locator("td").all_inner_texts()[:3] == ["Product snippet", "1", "4"]
    tab.get_by_text("JSON-LD to paste").first.click()
    tab.get_by_role("button", name="Copy").first.click()
    assert '"@type": "Product"' in tab.evaluate("getSelection().toString()")


def test_every_view_has_an_address(opened):
    tab = opened(pages=[*served(150), changed(KETTLE, priced("39.00"), "/p/gr%C3%B6%C3%9Fe")])
    expect(tab.locator("#search")).to_be_in_viewport()
    tab.fill("#search", "größe")
    tab.locator("#rows").get_by_text(f"{SHOP}/p/größe").click()
    expect(tab.locator("#page h1")).to_be_visible()
    tab.reload()
    assert tab.locator("#page h1 a").evaluate("link => link.href") == f"{SHOP}/p/gr%C3%B6%C3%9Fe"

    tab.get_by_text("Why, and how to fix it").first.click()
    expect(tab.locator(".cause:target dl")).to_be_in_viewport()
    tab.go_back()
    expect(tab.locator("#page h1")).to_be_visible()
    tab.go_back()
    expect(tab.locator("#tally")).to_have_text("Showing 1 of 1 pages.")
    assert tab.input_value("#search") == "größe"


@pytest.mark.parametrize("number", [4, 80])
def test_only_the_offer_that_changed_is_marked(opened, number):
    offers = [OFFER | {"sku": f"RK-{each}"} for each in range(1, number + 1)]
    after = [*offers[:-2], offers[-2] | {"price": "39.00"}, offers[-1]]
    tab = opened(pages=[changed(KETTLE | {"offers": offers}, KETTLE | {"offers": after})])
    [line] = tab.locator(".item p.changed").all_inner_texts()
    assert line.split() == ["~", f"offers[{number - 1}].price", "49.00", "39.00"]
    assert f"RK-{number - 1}" in tab.locator(".item p", has_text=f"offers[{number - 1}].sku").inner_text()


def test_a_long_text_shows_the_words_that_differ(opened):
    text = " ".join(f"word{each}" for each in range(200))
    tab = opened(pages=[changed(*(KETTLE | {"description": f"{text} {word} {text}"} for word in ("steel", "copper")))])
    assert tab.locator("table del, table ins").all_inner_texts() == ["steel", "copper"]


def test_nothing_is_cut_in_silence(opened):
    kinds = [f"Kind{each}" for each in range(60)]
    page = ld(*({"@type": kind, "name": "x"} for kind in kinds))
    tab = opened(pages=[compare_html(page, page, f"{SHOP}/many"), *served(1)])
    assert tab.locator("#rows tr").first.locator(".type").count() == 60
    tab.locator("#markup").get_by_text("46 more").click()
    assert tab.locator("#markup tbody th:visible").count() == 61
    tab.click("#rows a")
    expect(tab.locator("#page tr .warning")).to_have_count(60)


def test_ten_thousand_pages_are_listed_a_screenful_at_a_time(opened):
    name = "<img src=x onerror=alert(1)></script>"
    tab = opened(pages=[*served(9999), changed(KETTLE, KETTLE | {"name": name})])
    assert tab.inner_text("#tally") == "Showing 100 of 10,000 pages."
    tab.select_option("#only", "altered")
    tab.click("#rows a")
    expect(tab.locator("#page ins")).to_have_text(name)


def test_print_has_every_page_and_the_notes(opened):
    tab = opened(pages=served(130), color_scheme="dark")
    tab.emulate_media(media="print")
    expect(tab.locator("#rows tr:visible")).to_have_count(130)
    expect(tab.get_by_text("Product could also have")).to_be_visible()
    assert tab.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"


def test_the_pages_are_listed_without_javascript(opened):
    assert opened(pages=served(130), java_script_enabled=False).locator("#pages li:visible").count() == 130


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_section_fits_a_phone_and_can_be_read(opened, site, other, here, scheme):
    path = "/p/" + "long" * 30
    url = site.serve(path, lambda request: html(ld(priced("1" if "GPTBot" in request.headers["user-agent"] else "2"))))
    other.serve(path, html(ld(KETTLE | {"color": "red"})))
    rows = [f"RK-1,{link},44.00 EUR,in_stock" for link in (url, f"{site.origin}/dead")]
    (here / "feed.csv").write_text("\n".join(["id,link,price,availability", *rows]))
    arguments = ["--feed", "feed.csv", "--also-as", "gptbot", "--compare", other.origin, "--no-render"]
    tab = opened(*arguments, viewport={"width": 390, "height": 800}, color_scheme=scheme)
    for section in ("#comparison", "#visitors", "#feed", "#failures"):
        expect(tab.locator(section)).to_be_visible()
    assert "light-dark(" not in tab.content()

    for _ in ("the summary", "a page"):
        tab.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
        assert tab.evaluate("document.documentElement.scrollWidth") == 390
        assert tab.evaluate(LOWEST_CONTRAST) >= 4.5
        tab.locator("#rows a").first.evaluate("link => link.click()")
        expect(tab.locator("#page")).to_be_visible()
