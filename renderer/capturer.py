"""Loads a target on this machine and returns its Capture.

A target is a URL, pasted HTML, a page in an archive or a file. Each kind has its own way of being loaded, with or
without a browser.
"""

import asyncio
import logging
import os
import re
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from render_extract.common.encodings import decode
from render_extract.common.errors import SetupError
from render_extract.extract.model.capture import Capture, Hop, Response, Visitor, dependencies_of
from render_extract.extract.model.limits import MAX_BYTES
from render_extract.extract.model.text import resolve
from render_extract.extract.model.vendors import AI_CRAWLERS, PREVIEW_CRAWLERS
from render_extract.extract.page import document_of
from render_extract.extract.syntaxes.parse import Document
from render_extract.extract.urls.origins import origin_of, without_password
from render_extract.renderer.archives.formats import HAR_START
from render_extract.renderer.browser.version import stated_version
from render_extract.renderer.net.faults import PageFault, internal_error, network_fault
from render_extract.renderer.net.private import PrivateGuard
from render_extract.renderer.net.refresh import first_refresh
from render_extract.renderer.net.responses import check_body, check_size
from render_extract.renderer.options import Options
from render_extract.renderer.retry import Attempt, Crash, Retry
from render_extract.renderer.targets.folder import Folder, base_path_of
from render_extract.renderer.targets.inputs import NO_NETWORK, WatchedFolder
from render_extract.renderer.targets.override import live_page
from render_extract.renderer.targets.parse import Target, as_page, may_be_a_capture, url_target
from render_extract.renderer.transport import Network, Pasted, Transport
from render_extract.secrets.credentials import Keyring, Secrets
from render_extract.secrets.detect import not_shown_by
from render_extract.secrets.redact import map_text

if TYPE_CHECKING:
    from render_extract.renderer.archives.archive import Archive
    from render_extract.renderer.archives.recorder import Recorder
    from render_extract.renderer.browser.process import BrowserProcess
    from render_extract.renderer.net.http import Http
    from render_extract.renderer.net.robots import Robots
    from render_extract.renderer.net.robots_txt import RobotsFile
    from render_extract.renderer.visit.rendering import Renderer, SharedBrowser

_END_TAG = re.compile(rb"</(?:body|html|BODY|HTML)>")
# Matches the attribute in <meta http-equiv="refresh">, with or without quotes.
_REFRESH_TAG = re.compile(rb"(?i)http-equiv\s*=\s*.?refresh")
_ROBOTS_SECONDS = 3
_MAX_REFRESH_HOPS = 8
_EXTRA_BYTES_FOR_A_CAPTURE = 8 * MAX_BYTES  # A saved capture holds the page in base64, and both views.
_log = logging.getLogger(__name__)


class Capturer:
    """Loads one audit's pages, with one attempt for each call. Its Captures are not redacted.

    The browser and the HTTP client are started, and even imported, only when a target first needs them. With a
    `shared_browser`, it uses a browser that other audits share, and leaves that open. If `recorder` is set, it is given
    everything that the main visitor loads.
    """

    def __init__(self, options: Options, keyring: Keyring, shared_browser: "SharedBrowser | None" = None) -> None:
        self.options = options
        self.keyring = keyring
        self.guard = PrivateGuard(has_proxy=bool(keyring.secrets.proxy))
        self.recorder: Recorder | None = None

        self._network = Network(lambda: self.http, lambda: self.robots)
        self._shared_browser = shared_browser
        self._renderers: dict[Visitor, Renderer] = {}

    async def close(self) -> None:
        """Close whichever browsers and clients were started."""
        # A cached property appears here once it has been used. Reading the property would start what it stands for.
        started = vars(self)

        if "robots" in started:
            self.robots.close()
        if "anonymous_robots" in started:
            self.anonymous_robots.close()

        if self._shared_browser:
            for renderer in self._renderers.values():
                await renderer.close()
        elif "_browser" in started:
            await self._browser.close()

        if "_offline_browser" in started:
            await self._offline_browser.close()
        if "http" in started:
            await self.http.close()
        if "anonymous_http" in started:
            await self.anonymous_http.close()

    @cached_property
    def http(self) -> "Http":
        """The client for requests that need no browser."""
        from render_extract.renderer.net.http import Http

        return Http(self.options, self.keyring, self.guard, self.recorder)

    @cached_property
    def robots(self) -> "Robots":
        """The cache of robots.txt files."""
        from render_extract.renderer.net.robots import Robots

        return Robots(self.http.get)

    @cached_property
    def anonymous_http(self) -> "Http":
        """The client for images on other hosts. It has the proxy, and no secret that it could send."""
        from render_extract.renderer.net.http import Http

        keyring = Keyring(Secrets(proxy=self.keyring.secrets.proxy))
        # Some image hosts answer with a page of their own if HTML is asked for first.
        return Http(self.options, keyring, self.guard, self.recorder, accept="*/*")

    @cached_property
    def anonymous_robots(self) -> "Robots":
        """The cache of those hosts' robots.txt files."""
        from render_extract.renderer.net.robots import Robots

        return Robots(self.anonymous_http.get)

    @cached_property
    def _browser(self) -> "BrowserProcess":
        from render_extract.renderer.browser.process import BrowserProcess

        if self._shared_browser:
            return self._shared_browser.browser
        return BrowserProcess(self.options, self.keyring.secrets.has_cookies)

    @cached_property
    def _offline_browser(self) -> "BrowserProcess":
        from render_extract.renderer.browser.process import BrowserProcess

        return BrowserProcess(self.options, is_offline=True)

    @cached_property
    def _offline_renderer(self) -> "Renderer":
        """The renderer for the pages of archives. It has no secrets and no proxy, and looks up no host name."""
        from render_extract.renderer.visit.rendering import Renderer

        return Renderer(self._offline_browser, Keyring(Secrets()), PrivateGuard(has_proxy=True))

    @cached_property
    def _stated_browser_version(self) -> str | None:
        return stated_version(self.options)

    async def has_browser_version(self, version: str) -> bool:
        """Return whether pages are rendered with this version. The browser is opened only if that is in doubt."""
        if version == self._stated_browser_version:
            return True
        running = await self._browser.get()
        return version == running.browser.version

    def _renderer_for(self, visitor: Visitor) -> "Renderer":
        """Return this visitor's renderer, which is made on first use."""
        from render_extract.renderer.visit.rendering import Renderer

        # A server may send each visitor different scripts, so each has tabs and a cache of its own.
        if visitor not in self._renderers:
            is_main_visitor = visitor == self.options.visitor
            recorder = self.recorder if is_main_visitor else None
            tabs = self._shared_browser.tabs if self._shared_browser else None
            self._renderers[visitor] = Renderer(self._browser, self.keyring, self.guard, recorder, tabs)
        return self._renderers[visitor]

    async def capture(self, target: Target, attempt: Attempt) -> Capture:
        """Load a page once, and return its Capture.

        Raises Retry or Crash if the page should be loaded again, and SetupError if there is no browser. Any other
        fault is recorded in the Capture.
        """
        try:
            return await self._load(target, attempt)
        except (SetupError, Retry, Crash):
            raise
        except PageFault as raised:
            fault = raised
        except Exception as error:  # One page must never cost the whole audit.
            fault = internal_error(error)
        return failed_capture(target, attempt.options, fault)

    async def target_at(self, url: str, page: Target) -> Target:
        """Return the target for a URL in the same site, build folder or archive as `page`."""
        if page.archive:
            return Target(url, archive=page.archive, archived_url=url)
        if page.url:
            return url_target(url)
        return self.folder_of(page, b"", self.options).target_at(url)

    def folder_of(self, target: Target, body: bytes, options: Options) -> Folder:
        """Return the transport that answers the requests of a local file, whose content is `body`."""
        return Folder(target, body, options, self._network)

    async def _load(self, target: Target, attempt: Attempt) -> Capture:
        """Load a target in the way that its kind needs."""
        if target.problem:
            raise PageFault("bad-target", target.problem)
        if target.url and target.body is not None:
            return await self._from_pasted(without_password(target.url), target.body, attempt)
        if target.url:
            return await self._from_url(without_password(target.url), attempt)
        if target.archive:
            return await self._from_archive(target.archive, target, attempt)
        return await self._from_file(target, attempt)

    async def _from_url(self, url: str, attempt: Attempt) -> Capture:
        """Load a page from its server."""
        options = attempt.options
        if options.render:
            capture = await self._render(url, attempt, self._network)
        else:
            capture = await self.http.page(url, options.visitor)
        return await _with_context(capture, options, self._network)

    async def _from_pasted(self, url: str, body: bytes, attempt: Attempt) -> Capture:
        """Load pasted HTML as if the server had sent it for this URL, with the live page's headers."""
        check_size(len(body))
        check_body(body, {})

        live = await live_page(url, self.http)
        lines = _header_lines(live.headers)
        transport = Pasted(lambda: self.http, lambda: self.robots, url=url, body=body, lines=lines)
        if attempt.options.render:
            capture = await self._render(url, attempt, transport)
        else:
            capture = Capture(url, response=Response(url, 200, live.headers, body))

        doubt = live.doubt
        if live.restricts_scripts and capture.rendered and not Document(decode(body), url).is_static:
            doubt = "The live page has a Content-Security-Policy, which may stop scripts that ran here."
        capture = replace(capture, override=live.remark, override_doubt=doubt)
        return await _with_context(capture, attempt.options, transport)

    async def _from_archive(self, archive: "Archive", target: Target, attempt: Attempt) -> Capture:
        """Load a page from an archive, with no network."""
        from render_extract.renderer.archives.replay import Replay

        options = attempt.options
        if options.render:
            await archive.read_to_end()  # The page's scripts and data may be anywhere in the file.

        replay = Replay(archive, target.archived_url)
        if not options.device and not options.user_agent:
            options = replace(options, device=replay.device)

        if options.render:
            render_options = replace(options, links=options.links or archive.is_crawl)
            attempt = replace(attempt, options=render_options)
            capture = await self._offline_renderer.render(target.archived_url, attempt, replay)
        else:
            capture = replay.page()
        capture = await _with_context(capture, options, replay)

        archive_tokens = not_shown_by(target.name, replay.tokens)
        return replace(
            capture,
            url=target.name,
            server_tokens=[*capture.server_tokens, *archive_tokens],
            taken_at=replay.recorded_at or capture.taken_at,
        )

    async def _from_file(self, target: Target, attempt: Attempt) -> Capture:
        """Load a local file, which is either a page or a Capture that was saved earlier."""
        options = attempt.options
        body = _read_file(target)
        if may_be_a_capture(body) and not HAR_START.match(body):
            try:
                return Capture.loads(body)
            except ValueError as error:
                raise PageFault("bad-target", str(error)) from None

        body = _checked_page(body)
        folder = self.folder_of(target, body, options)
        transport: Transport = WatchedFolder(folder, attempt.inputs) if attempt.inputs else folder
        if options.render:
            capture = await self._render(folder.url, attempt, transport)
        else:
            capture = _unrendered_file(folder, body, options)
        capture = await _with_context(capture, options, transport)

        if not target.in_build and options.base_url:
            capture = _with_base_url(capture, folder, options.base_url)
        return _named_as_file(capture, target, options)

    async def _render(self, url: str, attempt: Attempt, transport: Transport) -> Capture:
        """Load a page in the browser, and check that its HTML arrived whole."""
        renderer = self._renderer_for(attempt.options.visitor)
        capture = await renderer.render(url, attempt, transport)

        response = capture.response
        if response is None:
            return capture

        is_from_server = transport.reply(response.url, "Document") is None
        if is_from_server and capture.rendered and await self._was_cut_off(response, attempt.options):
            return network_fault("INCOMPLETE").applied_to(capture)
        return capture

    async def _was_cut_off(self, response: Response, options: Options) -> bool:
        """Check whether the connection broke before the whole page had arrived."""
        if "content-length" in response.headers or _END_TAG.search(response.body):
            return False

        # The browser does not say that a stream broke, so a page with no length and no end tag is fetched again.
        again = await self.http.page(response.url, options.visitor)
        if again.passing:  # The second request met a transient fault.
            return True
        if again.response is None or again.response.status >= 300:
            return False
        return _END_TAG.search(again.response.body) is not None


def failed_capture(target: Target, options: Options, fault: PageFault) -> Capture:
    """Return the Capture of a page of which nothing was seen, because of this fault."""
    capture = fault.applied_to(Capture(target.name))
    if target.file or target.in_build:
        # A file keeps its path, or it would count as gone.
        return _named_as_file(capture, target, options)
    return capture


def offline_folder_of(target: Target, options: Options) -> Folder:
    """Return the folder that a file's load would be answered from, with no network behind it. Raises PageFault."""
    body = _checked_page(_read_file(target))
    return Folder(target, body, options, NO_NETWORK)


def as_if_just_loaded(capture: Capture, target: Target, options: Options) -> Capture:
    """Return an earlier Capture of a build's page, with the present time and with the file's present name."""
    capture = replace(capture, taken_at=_now())
    return _named_as_file(capture, target, options)


def _checked_page(content: bytes) -> bytes:
    """Return a file's content as a page. Raises PageFault if it is too large, or is no HTML."""
    body = as_page(content)
    check_size(len(body))
    check_body(body, {})
    return body


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _header_lines(headers: dict[str, str]) -> list[tuple[str, str]]:
    """Return headers as (name, value) pairs, with one pair for each line of a value."""
    lines = []
    for name, value in headers.items():
        for line in value.splitlines():
            lines.append((name, line))
    return lines


def _with_base_url(capture: Capture, folder: Folder, base_url: str) -> Capture:
    """Replace the origin that a saved page was served from with that of --base-url, throughout its Capture."""
    shown_origin = origin_of(base_url)
    capture = map_text(capture, lambda text: text.replace(folder.origin, shown_origin))

    was_redirected = any(hop.followed for hop in capture.hops)
    return replace(capture, base_url=None if was_redirected else base_url)


def _named_as_file(capture: Capture, target: Target, options: Options) -> Capture:
    """Return the Capture of a local file, with the file's name and path in place of the URL that it was loaded at."""
    route = None
    if target.in_build:
        base_path = base_path_of(options.base_url)
        path = base_path + target.route
        if base_path:
            route = target.route
    else:
        path = "/" + Path(target.name).as_posix().lstrip("/")

    file = target.name if target.file else None
    return replace(capture, url=target.name, file=file, path=path, route=route)


async def _with_context(capture: Capture, options: Options, transport: Transport) -> Capture:
    """Return the Capture with its time and visitor, and with what robots.txt denies to each crawler."""
    capture = replace(capture, visitor=options.visitor, taken_at=_now())
    if capture.outcome != "ok" or capture.response is None or capture.response.status >= 300:
        return capture

    page_url = capture.response.url
    dependencies = sorted(dependencies_of(capture.steps) - {page_url})
    origins = {origin_of(url) for url in (page_url, *dependencies)} - {""}
    files = await _read_robots_files(origins, page_url, transport)

    denied_scripts = []
    for url in dependencies:
        robots = files.get(origin_of(url))
        if robots and not robots.allows(url, "Googlebot"):
            denied_scripts.append(url)
    capture = replace(capture, denied_scripts=denied_scripts, robots_unread=sorted(origins - files.keys()))

    robots = files.get(origin_of(page_url))
    if robots is None:
        if not origin_of(page_url):
            return capture
        note = "Its robots.txt could not be read, so it is not known which crawlers may fetch the page."
        return replace(capture, notes=[*capture.notes, note])
    blocked = [name for name in AI_CRAWLERS + PREVIEW_CRAWLERS if not robots.allows(page_url, name)]
    return replace(capture, is_denied=not robots.allows(page_url, "Googlebot"), blocked_crawlers=blocked)


async def _read_robots_files(origins: set[str], page_url: str, transport: Transport) -> dict[str, "RobotsFile"]:
    """Return the robots.txt of each origin that gives it in time, beginning with the page's own."""
    files = {}
    try:
        async with asyncio.timeout(_ROBOTS_SECONDS):
            for origin in sorted(origins, key=lambda origin: (origin != origin_of(page_url), origin)):
                robots = await transport.robots(f"{origin}/")
                if not robots.problem:
                    files[origin] = robots
    except TimeoutError:
        _log.debug("%s: a robots.txt was too slow to wait for", page_url)
    return files


def _unrendered_file(folder: Folder, body: bytes, options: Options) -> Capture:
    """Return the Capture of a file without using a browser."""
    response = Response(folder.url, 200, {}, body)
    capture = Capture(folder.url, response=response)
    if not folder.is_build:
        return capture

    # A static build writes a redirect as a page with a refresh tag, so such tags are followed.
    while len(capture.hops) < _MAX_REFRESH_HOPS:
        destination = _refresh_destination(response, options)
        if destination is None:
            break

        hop = Hop(response.url, destination, "refresh")
        capture = replace(capture, hops=[*capture.hops, hop])
        try:
            folder.check_navigation(destination)
        except PageFault as fault:
            return fault.applied_to(capture)

        reply = folder.reply(destination, "Document")
        assert reply is not None
        response = Response(destination, reply.status, {}, reply.body)
        capture = replace(capture, response=response)
    return capture


def _refresh_destination(response: Response, options: Options) -> str | None:
    """Return the URL that a page's refresh tag leads to, or None if it has none that comes in time to be followed."""
    if not _REFRESH_TAG.search(response.body):
        return None

    document = document_of(response)
    refresh = first_refresh(document.refreshes)
    if refresh is None or not refresh.url or refresh.delay_ms > options.redirect_cutoff_ms:
        return None
    return resolve(document.tree.base, refresh.url)


def _read_file(target: Target) -> bytes:
    """Return a target's content. A file that is too large is read only just past the limit."""
    if target.file is None:
        return target.body or b""

    try:
        with open(target.file, "rb") as file:
            # Asking for the whole limit sets that much memory aside, which is slow. A device has no size.
            size = os.fstat(file.fileno()).st_size
            is_within_limit = 0 < size <= MAX_BYTES
            body = file.read() if is_within_limit else file.read(MAX_BYTES + 1)

            if may_be_a_capture(body):
                body += file.read(_EXTRA_BYTES_FOR_A_CAPTURE)
            return body
    except OSError as error:
        raise PageFault("bad-target", f"The file cannot be read: {error.strerror}.") from None
