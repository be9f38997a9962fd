"""The scripts that people write today. Usage: peers.py wait SECONDS URL... | load URL... | extruct FILE..."""

import asyncio
import os
import sys
from pathlib import Path

SYNTAXES = ["json-ld", "microdata", "opengraph", "rdfa"]


def extract(html: str | bytes) -> int:
    import extruct

    return len(extruct.extract(html, "http://localhost/", syntaxes=SYNTAXES, errors="ignore").get("json-ld", ()))


async def render(urls: list[str], wait: float) -> int:
    from playwright.async_api import async_playwright

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=os.environ["RENDER_EXTRACT_BROWSER"])
        slots = asyncio.Semaphore(8)

        async def visit(url: str) -> int:
            async with slots:
                context = await browser.new_context()
                page = await context.new_page()
                await page.goto(url)
                await asyncio.sleep(wait)
                html = await page.content()
                await context.close()
                return extract(html) if wait else 0

        found = sum(await asyncio.gather(*map(visit, urls)))
        await browser.close()
        return found


if __name__ == "__main__":
    mode, *rest = sys.argv[1:]
    if mode == "extruct":
        print(sum(extract(Path(file).read_bytes()) for file in rest))
    else:
        print(asyncio.run(render(rest[1:], float(rest[0])) if mode == "wait" else render(rest, 0)))
