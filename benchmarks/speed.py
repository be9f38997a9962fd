"""Each figure is a ratio against a peer in the same run. Usage: speed.py [FOLDER of saved .html or .html.gz pages]"""

import gzip
import json
import os
import sys
import tempfile
from pathlib import Path

from measure import OURS, Cost, measure
from shop import serve_shop

from render_extract.renderer.browser.installed import installed_browsers

PEER = [sys.executable, Path(__file__).with_name("peers.py")]
PAGES = 160


def same_blocks(ours: Cost, peer: Cost) -> None:
    found = sum(len(page["rendered"]["blocks"]) for page in json.loads(ours.output)["pages"])
    if found != int(peer.output):
        sys.exit(f"We found {found} blocks and the peer {peer.output}.")


def rendering(origin: str) -> None:
    urls = [f"{origin}/p/{number}" for number in range(PAGES)]
    ours = measure(*OURS, *urls, "--concurrency", 8, "--format", "json")
    waiting, loading = measure(*PEER, "wait", 5, *urls), measure(*PEER, "load", *urls)
    same_blocks(ours, waiting)
    rates = f"{PAGES / ours.seconds:.2f} against {PAGES / waiting.seconds:.2f}"
    print(f"Pages a second against a 5 s wait: {waiting.seconds / ours.seconds:.2f}x ({rates})")
    costs = f"{ours.cpu / PAGES:.3f} s against {loading.cpu / PAGES:.3f} s"
    print(f"CPU a page against a bare load: {ours.cpu / loading.cpu:.2f}x ({costs})")

    ours, peer = measure(*OURS, f"{origin}/late", "--format", "json"), measure(*PEER, "wait", 10, f"{origin}/late")
    same_blocks(ours, peer)
    times = f"{ours.seconds:.2f} s against {peer.seconds:.2f} s"
    print(f"An 8 s timer from cold: {peer.seconds / ours.seconds:.2f}x sooner ({times})")


def extraction(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as plain:
        for number, path in enumerate(sorted(folder.glob("*.html*"))):
            content = path.read_bytes()
            Path(plain, f"{number}.html").write_bytes(gzip.decompress(content) if path.suffix == ".gz" else content)
        files = sorted(Path(plain).iterdir())
        ours, peer = measure(*OURS, *files, "--no-render", "--format", "json"), measure(*PEER, "extruct", *files)
    costs = f"{ours.cpu:.2f} s against {peer.cpu:.2f} s"
    print(f"CPU for {len(files)} saved pages against extruct: {peer.cpu / ours.cpu:.1f}x less ({costs})")


if __name__ == "__main__":
    if "RENDER_EXTRACT_BROWSER" not in os.environ:
        os.environ["RENDER_EXTRACT_BROWSER"] = installed_browsers()[0]
    for name in sys.argv[1:]:
        extraction(Path(name))
    with serve_shop() as shop:
        rendering(shop)
