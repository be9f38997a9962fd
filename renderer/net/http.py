"""Requests with no browser: pages under --no-render, robots.txt and sitemaps."""

import asyncio
import ssl
from collections.abc import Callable
from dataclasses import replace
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2

from render_extract.extract.model.capture import Capture, Hop, Response
from render_extract.extract.model.text import resolve
from render_extract.extract.model.urls import origin_of, without_password
from render_extract.renderer.net.agents import user_agent
from render_extract.renderer.net.faults import PageFault, network_fault, server_too_slow
from render_extract.renderer.net.responses import REDIRECTS, check_body, check_headers, check_size, kept_headers
from render_extract.renderer.options import Options
from render_extract.renderer.secrets import Secrets

_MAX_REDIRECTS = 20


class Http:
    def __init__(self, options: Options, secrets: Secrets) -> None:
        self._options, self._secrets = options, secrets
        self._headers = {
            "user-agent": user_agent(options),
            "accept": "text/html,application/xhtml+xml,*/*;q=0.8",
            "accept-encoding": "gzip, deflate",
            "accept-language": options.locale or "en-US",
        }
        self._client = httpx2.AsyncClient(
            verify=not options.insecure,
            proxy=secrets.proxy,
            timeout=None,
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),  # Each visit has a jar of its own.
            limits=httpx2.Limits(max_connections=None),
        )

    async def close(self) -> None:
        await self._client.aclose()

    async def page(self, url: str) -> Capture:
        capture = await self.get(url, check_headers)
        if capture.outcome == "ok" and capture.response and capture.response.status < 300:
            try:
                check_body(capture.response.body, capture.response.headers)
            except PageFault as fault:
                return fault.applied_to(capture)
        return capture

    async def get(self, url: str, check: Callable[[int, dict[str, str]], None] = lambda *_: None) -> Capture:
        capture, jar = Capture(url), self._first_cookies()
        try:
            async with asyncio.timeout(self._options.timeout):
                while True:
                    reply = await self._client.send(self._request(url, jar), stream=True)
                    try:
                        headers = kept_headers(reply.headers.multi_items())
                        if reply.status_code not in REDIRECTS or "location" not in headers:
                            response = Response(url, reply.status_code, headers, b"")
                            capture = replace(capture, response=response)
                            check(reply.status_code, headers)
                            return replace(capture, response=replace(response, body=await _read(reply)))
                    finally:
                        await reply.aclose()
                    jar.extract_cookies(reply)
                    capture.hops.append(Hop(url, url := without_password(resolve(url, headers["location"])), "http"))
                    if len(capture.hops) > _MAX_REDIRECTS or not origin_of(url):
                        raise network_fault("TOO_MANY_REDIRECTS" if origin_of(url) else "UNSAFE_REDIRECT")
        except TimeoutError:
            return server_too_slow(self._options.timeout, capture.response is not None).applied_to(capture)
        except (httpx2.HTTPError, httpx2.InvalidURL, ssl.SSLError, UnicodeError) as error:
            return network_fault(f"{type(error).__name__} {error}").applied_to(capture)
        except PageFault as fault:
            return fault.applied_to(capture)

    def _first_cookies(self) -> httpx2.Cookies:
        jar = httpx2.Cookies()
        for cookie in (self._secrets.storage_state or {}).get("cookies", ()):
            domain = cookie["domain"] if "." in cookie["domain"] else f"{cookie['domain']}.local"
            jar.set(cookie["name"], cookie["value"], domain, cookie.get("path", "/"))
        return jar

    def _request(self, url: str, jar: httpx2.Cookies) -> httpx2.Request:
        request = httpx2.Request("GET", url, headers=self._headers | self._secrets.headers_for(url), cookies=jar)
        cookies = [f"{name}={value}" for name, value in self._secrets.cookies_for(url).items()]
        cookies += self._secrets.allowed_cookies(url, request.headers.pop("cookie", ""))
        if cookies:
            request.headers["cookie"] = "; ".join(cookies)
        return request


async def _read(reply: httpx2.Response) -> bytes:
    body = bytearray()
    async for chunk in reply.aiter_bytes():
        body += chunk
        check_size(len(body))
    return bytes(body)
