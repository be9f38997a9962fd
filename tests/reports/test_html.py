from dataclasses import replace

from playwright.sync_api import sync_playwright
from support import KETTLE, OFFER, ld

from render_extract import compare_html, reports
from render_extract.reports.report import Report
from render_extract.reports.summary import summarise

NAME = "<img src=x onerror=alert(1)></script>"


def test_the_report_in_a_browser(here, browser):
    served, item = compare_html(ld(KETTLE), ld(KETTLE)), KETTLE | {"name": NAME}
    changed = compare_html(ld(item), ld(item | {"offers": OFFER | {"price": "39.00"}}), "https://shop.example.com/sale")
    pages = [replace(served, url=f"https://shop.example.com/p/{n}") for n in range(9999)] + [changed]
    with (here / "r.html").open("w", encoding="utf-8") as out:
        reports.write("html", Report(lambda: iter(pages), lambda: iter([]), summarise(pages, None)), out)

    with sync_playwright() as playwright:
        tab, events = playwright.chromium.launch(executable_path=browser).new_page(), []
        for name in ("request", "pageerror", "dialog", "console"):
            tab.on(name, lambda event: events.append(event))
        tab.goto((here / "r.html").as_uri())
        assert tab.inner_text("h1") == "JavaScript changes the structured data on 1 of 10,000 pages."
        assert tab.locator("#rows tr").count() == 100

        tab.fill("#search", "p/999")
        assert tab.inner_text("#tally") == "Showing 10 of 10 pages."
        tab.focus(".causes button")
        for key in ("Enter", "Tab", "Enter"):
            tab.keyboard.press(key)
        assert [line.split() for line in tab.locator(".item p.changed").all_inner_texts()] == [
            ["~", "offers.price", "49.00"],
            ["~", "offers.price", "39.00"],
        ]
        assert NAME in tab.inner_text(".sides")

        def paper(**media):
            tab.emulate_media(**media)
            return tab.evaluate("getComputedStyle(document.body).backgroundColor")

        assert paper(color_scheme="light") == paper(color_scheme="dark", media="print") != paper(media="screen")
        assert len(events) == 1  # The file itself.
