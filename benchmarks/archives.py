"""A WARC with --no-render. Usage: archives.py speed|memory FOLDER of .html or .html.gz pages"""

import gzip
import io
import sys
import tempfile
from itertools import cycle
from pathlib import Path
from statistics import median

from measure import OURS, measure
from speed import PEER
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

COPIES_FOR_SPEED = 4
RUNS = 5
SMALLEST_FILE_BYTES = 100_000_000
COPIES_FOR_MEMORY = (1, 10, 30)
LIGHT_PAGE_BYTES = 130_000


def content_of(page: Path) -> bytes:
    """Read anew each time. A command's peak memory would include what this process holds as it starts it."""
    return gzip.decompress(page.read_bytes()) if page.suffix == ".gz" else page.read_bytes()


def write_warc(path: Path, pages: list[Path], one_page_per_site: bool = False) -> Path:
    """The same saved page is of the same site, unless each page is to have its own."""
    sites = {page: number for number, page in enumerate(dict.fromkeys(pages))}
    with path.open("wb") as file:
        writer = WARCWriter(file, gzip=path.suffix == ".gz")
        for number, page in enumerate(pages):
            head = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], "HTTP/1.1")
            body = content_of(page)
            url = f"https://site{number if one_page_per_site else sites[page]}.example/p/{number}"
            writer.write_record(
                writer.create_warc_record(url, "response", io.BytesIO(body), len(body), http_headers=head)
            )
    return path


def speed(pages: list[Path], folder: Path) -> None:
    """The same pages as saved files and in a WARC, in turns, and warcio with extruct."""
    peer = len(pages) / measure(*PEER, "--extruct", write_warc(folder / "peer.warc.gz", pages)).seconds
    pages = pages * COPIES_FOR_SPEED
    files = [folder / f"{number}.html" for number in range(len(pages))]
    for file, page in zip(files, pages, strict=True):
        file.write_bytes(content_of(page))
    targets = {"saved files": files} | {name: [write_warc(folder / name, pages)] for name in ("a.warc", "a.warc.gz")}
    runs = [
        {name: measure(*OURS, *each, "--no-render", "--format=jsonl") for name, each in targets.items()}
        for _ in range(RUNS)
    ]
    print(f"warcio with extruct: {peer:.0f} pages a second")
    for name in targets:
        rate = len(pages) / median(run[name].seconds for run in runs)
        print(f"{name}: {rate:.0f} pages a second, {rate / peer:.1f}x the peer's")


def memory(pages: list[Path], folder: Path) -> None:
    """The peak of the largest process, as the file grows. Each has the same pages, since the largest sets the peak."""
    light = [page for page in pages if len(content_of(page)) <= LIGHT_PAGE_BYTES]
    cases = {
        "Light pages": (light, False),
        "Light pages, each of another site": (light, True),
        "All pages": (pages, False),
    }
    for name, (chosen, one_page_per_site) in cases.items():
        print(name)
        smallest = smallest_file_of(chosen)
        for copies in COPIES_FOR_MEMORY:
            path = write_warc(folder / "a.warc", smallest * copies, one_page_per_site)
            cost = measure(*OURS, path, "--no-render")
            size = f"{path.stat().st_size / 1e6:,.0f} MB, {len(smallest) * copies:,} pages"
            print(f"  {size}: {cost.seconds:.0f} s, peak {cost.peak_mb:.0f} MB")


def smallest_file_of(pages: list[Path]) -> list[Path]:
    """As many as fit, from the first again if need be."""
    fitting, size = [], 0
    for page in cycle(pages):
        size += len(content_of(page))
        if size > SMALLEST_FILE_BYTES:
            break
        fitting.append(page)
    return fitting


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    paths = sorted(Path(sys.argv[2]).glob("*.html*"))
    with tempfile.TemporaryDirectory() as temporary:
        {"speed": speed, "memory": memory}[sys.argv[1]](paths, Path(temporary))
