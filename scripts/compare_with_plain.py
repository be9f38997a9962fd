"""Hold our answers to a plain Chromium's on generated pages. Usage: compare_with_plain.py FIRST_SEED COUNT

A plain browser gets no time back on a busy machine. So where the two differ, it loads the page again with less beside
it. Our own first answer is the one that counts.
"""

import asyncio
import os
import sys
from pathlib import Path

from render_extract.renderer.browser.installed import installed_browsers

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from chains import Page, Server, disagreements, plain_answers
from support import Site

_BATCH = 100
_AT_ONCE = 4


async def _compare(server: Server, seeds: range) -> int:
    wrong = 0
    for start in range(0, len(seeds), _BATCH):
        suspects = await disagreements(server, seeds[start : start + _BATCH], _AT_ONCE)
        again = await plain_answers(list(map(server.url, suspects)), at_once=4)
        for (seed, (ours, _)), plain in zip(suspects.items(), again, strict=True):
            if ours != plain:
                wrong += 1
                print(f"seed {seed}: {Page(seed).chains}\n  ours  {ours}\n  plain {plain}")
        print(f"{wrong} of {min(start + _BATCH, len(seeds))} differ", flush=True)
    return wrong


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    first, count = map(int, sys.argv[1:])
    os.environ.setdefault("RENDER_EXTRACT_BROWSER", next(iter(installed_browsers()), ""))
    with Site() as site, Site() as other:
        sys.exit(bool(asyncio.run(_compare(Server(site, other), range(first, first + count)))))
