"""One page from target to result, with the second look that a failing build is owed."""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path

from render_extract.api import audit_capture
from render_extract.extract.model.capture import Capture
from render_extract.extract.page import html_of
from render_extract.extract.result import PageResult
from render_extract.extract.syntaxes.parse import Document
from render_extract.renderer.options import Options
from render_extract.renderer.targets.parse import CAPTURE_SUFFIX, Target
from render_extract.rules.catalog import RULES
from render_extract.rules.policy import Policy, fails
from render_extract.saving import replacing

from .pace import Pacer


@dataclass
class Auditor:
    """`save_to` is a folder, or a file if `save_as_file`."""

    capture: Callable[[Target, Options], Awaitable[Capture]]
    options: Options
    policy: Policy
    pacer: Pacer
    gate: bool = False
    save_to: Path | None = None
    save_as_file: bool = False
    saw_items: bool = False

    async def audit(self, target: Target) -> tuple[PageResult, list[str]]:
        """The result, and the page's links if they are wanted."""
        capture, page = await self._look(target, self.options)
        if self.gate and capture.settling and capture.settling.skipped_ms and self._fails_for_absence(page):
            capture, page = await self._look(target, replace(self.options, skip_time=False))
        self.saw_items |= page.has_items
        if self.save_to:
            await asyncio.to_thread(self._save, capture, self.save_to)
        return page, await asyncio.to_thread(_links, capture) if self.options.links and target.url and page.raw else []

    async def _look(self, target: Target, options: Options) -> tuple[Capture, PageResult]:
        if target.url:
            capture = await self.pacer.visit(target.url, lambda: self.capture(target, options))
        else:
            capture = await self.capture(target, options)
        if not options.render:
            return capture, audit_capture(capture, self.policy, options.extras)
        # Open pages need the event loop to answer their requests.
        return capture, await asyncio.to_thread(audit_capture, capture, self.policy, options.extras)

    def _fails_for_absence(self, page: PageResult) -> bool:
        may_be_bare_site = page.outcome == "ok" and not (
            page.has_items or self.saw_items or self.policy.baseline.knows_as_empty(page)
        )
        missing = (finding for finding in page.findings if RULES[finding.rule].absence and finding.view != "raw")
        return (may_be_bare_site and self.policy.fail_on != "never") or any(
            fails(each, self.policy.fail_on) for each in missing
        )

    def _save(self, capture: Capture, place: Path) -> None:
        if not self.save_as_file:
            readable = re.sub(r"[^A-Za-z0-9]+", "-", capture.url.rpartition("://")[2]).strip("-")[:80] or "stdin"
            place /= f"{readable}-{hashlib.sha256(capture.url.encode()).hexdigest()[:10]}{CAPTURE_SUFFIX}"
        with replacing(place) as file:
            file.write(capture.dumps())


def _links(capture: Capture) -> list[str]:
    if capture.rendered:
        return capture.rendered.links
    return Document(html_of(capture.response), capture.response.url).links if capture.response else []
