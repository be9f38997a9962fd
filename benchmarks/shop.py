"""A loopback shop of any size, whose pages are like real ones.

Each has 100 KB of HTML, 2.5 MB of script, a blank frame, another origin's frame that it talks to, and a worker. Every
other one has a tag manager, which adds markup after 1.5 s.
"""

import json
from contextlib import AbstractContextManager

from serving import IMAGE, Handler, Server, serving

SITEMAP_SIZE = 25_000
_ADD = (
    "function add(d){var s=document.createElement('script');s.type='application/ld+json';"
    "s.text=JSON.stringify({'@context':'https://schema.org',...d});document.head.append(s)};"
)
# A bundle of modules, of which a page runs a third.
_MODULE = "function(e){e.v%d=function(a,b){return a*%d+b.length};e.t='%s'.split(' ').map(w=>w.toUpperCase())}"
_MODULES = ",".join(_MODULE % (n, n, f"label {n} " * 10) for n in range(12_000))
_WIDGETS = """
document.body.append(document.createElement('iframe'));
var chat = document.createElement('iframe');
chat.src = `http://localhost:${location.port}/chat`;
chat.onload = () => chat.contentWindow.postMessage('hello', '*');
document.body.append(chat);
addEventListener('message', (event) => nav.append(event.data));
new Worker('/worker.js').postMessage(1);
setInterval(() => nav.classList.toggle('blink'), 500);
"""
_FILES = {
    "vendor.js": f"[{_MODULES}].forEach((module,n)=>n%3||module({{}}))",
    "app.js": "document.querySelectorAll('.card').forEach(c=>c.onclick=()=>0);setTimeout(()=>nav.append('Cart'),200)",
    "widgets.js": _WIDGETS,
    "worker.js": "onmessage=(event)=>postMessage(event.data+1)",
    "gtm.js": "var t=document.createElement('script');t.src='/tag.js';document.head.append(t)",
    "tag.js": _ADD + "setTimeout(()=>add({'@type':'Organization',name:'Shop'}),1500)",
    "chat": "<script>onmessage=(event)=>event.source.postMessage('Chat','*')</script>",
    "late": f"<h1>Late</h1><script>{_ADD}setTimeout(()=>add({{'@type':'Product'}}),8000)</script>",
}
_CARDS = "".join(
    f'<div class="card"><a href="/p/{n}">Kettle {n}</a><p>{"Boils a litre in three minutes. " * 12}</p></div>\n'
    for n in range(220)
)


def price_of(number: int) -> str:
    """What one product costs."""
    return f"{number % 90 + 9}.00"


def _product_page(number: int) -> str:
    offer = {"@type": "Offer", "price": price_of(number), "priceCurrency": "EUR"}
    product = {"@context": "https://schema.org", "@type": "Product", "name": f"Kettle {number}", "offers": offer}
    scripts = ["/vendor.js", "/app.js", "/widgets.js"]
    if number % 2:
        scripts.append("/gtm.js?id=GTM-AB12")
    return (
        f'<!doctype html><title>Kettle {number}</title><meta property="og:title" content="Kettle {number}">'
        f'<script type="application/ld+json">{json.dumps(product)}</script><script>window.dataLayer=[]</script>'
        f'<nav id="nav"></nav><h1>Kettle {number}</h1><p>€{offer["price"]}</p>'
        + "".join(f'<img src="/i/{number}-{n}.svg">' for n in range(4))
        + _CARDS
        + "".join(f'<script src="{source}"></script>' for source in scripts)
    )


class _Shop(Handler):
    """`/index/N` is a sitemap index of N pages, and `/late` a page whose markup comes after 8 s."""

    def reply(self) -> tuple[str, bytes] | None:
        _, section, *rest = self.path.partition("?")[0].split("/")
        origin = self.server.origin
        if section == "p":
            return "text/html", _product_page(int(rest[0])).encode()
        if section == "i":
            return "image/svg+xml", IMAGE
        if section == "index":
            size = int(rest[0])
            ends = [(start, min(start + SITEMAP_SIZE, size)) for start in range(0, size, SITEMAP_SIZE)]
            entries = "".join(f"<sitemap><loc>{origin}/map/{start}/{end}</loc></sitemap>" for start, end in ends)
            return "text/xml", f"<sitemapindex>{entries}</sitemapindex>".encode()
        if section == "map":
            entries = "".join(f"<url><loc>{origin}/p/{n}</loc></url>" for n in range(*map(int, rest)))
            return "text/xml", f"<urlset>{entries}</urlset>".encode()
        if section in _FILES:
            return "text/javascript" if section.endswith(".js") else "text/html", _FILES[section].encode()
        return None


def serve_shop() -> AbstractContextManager[Server]:
    """The shop, for as long as the block lasts."""
    return serving(_Shop)
