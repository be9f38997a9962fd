"""From a target to its Capture, by whichever way the target needs."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import urlsplit

from render_extract.extract.model.capture import Capture, Response
from render_extract.extract.model.limits import MAX_BYTES
from render_extract.extract.model.urls import origin_of, without_password
from render_extract.renderer.net.faults import PageFault, network_fault, own_fault
from render_extract.renderer.net.responses import check_body, check_size
from render_extract.renderer.options import Options, SetupError
from render_extract.renderer.rewrite import rewrite
from render_extract.renderer.secrets import Secrets
from render_extract.renderer.targets.files import serve
from render_extract.renderer.targets.parse import Target

if TYPE_CHECKING:
    from render_extract.renderer.browser.process import Renderer
    from render_extract.renderer.net.http import Http
    from render_extract.renderer.net.robots import Robots

_FILE_ORIGIN = "http://localhost"  # Stands for the loopback port, which differs from run to run.
_IS_CAPTURE = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"')
_END_TAG = re.compile(rb"</(?:body|html|BODY|HTML)>")
_ROBOTS_SECONDS = 3


class Capturer:
    """The browser and the HTTP client start, and are imported, when a target first needs them."""

    def __init__(self, options: Options, secrets: Secrets, shared: "Renderer | None" = None) -> None:
        self.options, self.secrets, self._shared = options, secrets, shared
        self._redactions = secrets.redactions()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if "renderer" in vars(self):
            await self.renderer.close()
        if "http" in vars(self):
            await self.http.close()

    @cached_property
    def renderer(self) -> "Renderer":
        from render_extract.renderer.browser.process import Renderer

        return Renderer(self.secrets)

    @cached_property
    def http(self) -> "Http":
        from render_extract.renderer.net.http import Http

        return Http(self.options, self.secrets)

    @cached_property
    def robots(self) -> "Robots":
        from render_extract.renderer.net.robots import Robots

        return Robots(self.http)

    async def capture(self, target: Target, options: Options | None = None) -> Capture:
        """Raises SetupError where there is no browser. Any other fault is in the Capture."""
        options = options or self.options
        if target.problem:
            return Capture(target.name, "failed", target.problem)
        try:
            capture = await (
                self._from_url(without_password(target.url), options)
                if target.url
                else self._from_file(target, options)
            )
        except PageFault as fault:
            capture = fault.applied_to(Capture(target.name, file=target.file and target.name))
        except SetupError:
            raise
        except Exception as error:  # One page must never cost the whole audit.
            capture = Capture(target.name, "failed", own_fault(error), file=target.file and target.name)
        return rewrite(capture, self._redactions)

    async def _from_url(self, url: str, options: Options) -> Capture:
        return await (self._render(url, options) if options.render else self.http.page(url))

    async def _render(self, url: str, options: Options) -> Capture:
        capture = await (self._shared or self.renderer).render(url, options)
        if capture.response and capture.rendered and await self._was_cut_off(capture.response):
            return network_fault("INCOMPLETE").applied_to(capture)
        sources = [step.source for step in capture.steps if step.source]
        scripts = {script for source in sources for script in source.chain}
        denied = []
        with suppress(TimeoutError):
            async with asyncio.timeout(_ROBOTS_SECONDS):
                for script in sorted(scripts - {capture.response.url if capture.response else url}):
                    if origin_of(script) and not (await self.robots.of(script)).rules.can_fetch(script, "Googlebot"):
                        denied.append(script)
        return replace(capture, denied_scripts=denied)

    async def _was_cut_off(self, response: Response) -> bool:
        """The browser does not say that a stream broke, so one with no length and no end tag is fetched again."""
        if "content-length" in response.headers or _END_TAG.search(response.body):
            return False
        again = await self.http.page(response.url)
        return again.passing or bool(
            again.response and again.response.status < 300 and _END_TAG.search(again.response.body)
        )

    async def _from_file(self, target: Target, options: Options) -> Capture:
        body = _read(target)
        if _IS_CAPTURE.match(body):
            try:
                return Capture.loads(body)
            except ValueError as error:
                raise PageFault(str(error)) from None
        check_size(len(body))
        check_body(body, {})
        origin = origin_of(options.base_url or "") or _FILE_ORIGIN
        if options.render:
            async with serve(target, body) as local:
                capture = rewrite(await self._render(local + target.route, options), {local: origin})
        else:
            capture = Capture(target.name, response=Response(origin + target.route, 200, {}, body))
        base_url = options.base_url
        if base_url and target.in_build:
            base_url = origin + urlsplit(base_url).path.rstrip("/") + target.route
        moved = any(hop.followed for hop in capture.hops)
        path = target.route if target.in_build else "/" + Path(target.name).as_posix().lstrip("/")
        return replace(
            capture, url=target.name, file=target.file and target.name, path=path, base_url=None if moved else base_url
        )


def _read(target: Target) -> bytes:
    if target.file is None:
        return target.body or b""
    try:
        with open(target.file, "rb") as file:
            body = file.read(MAX_BYTES + 1)
            return body + file.read(8 * MAX_BYTES) if _IS_CAPTURE.match(body) else body
    except OSError as error:
        raise PageFault(f"The file cannot be read: {error.strerror}.") from None
