"""A loopback shop of any size. Pages are about 100 KB, with three scripts, and every other one has a tag manager."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SITEMAP_SIZE = 25_000
_ADD = (
    "function add(d){var s=document.createElement('script');s.type='application/ld+json';"
    "s.text=JSON.stringify({'@context':'https://schema.org',...d});document.head.append(s)};"
)
_SCRIPTS = {
    "/vendor.js": "".join(f"function v{n}(a,b){{return a*{n}+b.length}}\n" for n in range(1500)),
    "/app.js": "document.querySelectorAll('.card').forEach(c=>c.onclick=()=>0);setTimeout(()=>nav.append('Cart'),200)",
    "/gtm.js": "var t=document.createElement('script');t.src='/tag.js';document.head.append(t)",
    "/tag.js": _ADD + "setTimeout(()=>add({'@type':'Organization',name:'Shop'}),1500)",
}
_CARDS = "".join(
    f'<div class="card"><a href="/p/{n}">Kettle {n}</a><p>{"Boils a litre in three minutes. " * 12}</p></div>\n'
    for n in range(220)
)
_IMAGE = b'<svg xmlns="http://www.w3.org/2000/svg" width="300" height="200"><circle r="90" cx="99" cy="99"/></svg>'


def product_page(number: int) -> str:
    offer = {"@type": "Offer", "price": f"{number % 90 + 9}.00", "priceCurrency": "EUR"}
    product = {"@context": "https://schema.org", "@type": "Product", "name": f"Kettle {number}", "offers": offer}
    scripts = ["/vendor.js", "/app.js", *["/gtm.js?id=GTM-AB12"] * (number % 2)]
    return (
        f'<!doctype html><title>Kettle {number}</title><meta property="og:title" content="Kettle {number}">'
        f'<script type="application/ld+json">{json.dumps(product)}</script><script>window.dataLayer=[]</script>'
        f'<nav id="nav"></nav><h1>Kettle {number}</h1><p>€{offer["price"]}</p>'
        + "".join(f'<img src="/i/{number}-{n}.svg">' for n in range(4))
        + _CARDS
        + "".join(f'<script src="{source}"></script>' for source in scripts)
    )


def _reply(path: str, origin: str) -> tuple[str, str | bytes]:
    """`/index/N` is a sitemap index of N pages, and `/late` a page whose markup comes after 8 s."""
    _, section, *rest = path.partition("?")[0].split("/")
    if section == "p":
        return "text/html", product_page(int(rest[0]))
    if section == "i":
        return "image/svg+xml", _IMAGE
    if section == "late":
        return "text/html", f"<h1>Late</h1><script>{_ADD}setTimeout(()=>add({{'@type':'Product'}}),8000)</script>"
    if section == "index":
        ends = [(start, min(start + SITEMAP_SIZE, int(rest[0]))) for start in range(0, int(rest[0]), SITEMAP_SIZE)]
        entries = (f"<sitemap><loc>{origin}/map/{start}/{end}</loc></sitemap>" for start, end in ends)
        return "text/xml", f"<sitemapindex>{''.join(entries)}</sitemapindex>"
    if section == "map":
        return (
            "text/xml",
            f"<urlset>{''.join(f'<url><loc>{origin}/p/{n}</loc></url>' for n in range(*map(int, rest)))}</urlset>",
        )
    return "text/javascript", _SCRIPTS.get(f"/{section}", "")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        kind, content = _reply(self.path, f"http://{self.headers['Host']}")
        body = content.encode() if isinstance(content, str) else content
        self.send_response(200)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "max-age=3600")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, *_: object) -> None:
        pass


@contextmanager
def serve_shop() -> Iterator[str]:
    with _Server(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
