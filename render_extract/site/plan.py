"""What a run is asked to do, apart from how hard it works the machine and where its reports go."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

from render_extract.extract.model.exact_json import dumps
from render_extract.patterns import matches
from render_extract.renderer.net.agents import DEFAULT_DEVICE
from render_extract.renderer.options import Options
from render_extract.renderer.targets.parse import Target
from render_extract.rules.policy import Policy, Section

DEFAULT_MAX_PAGES = 10_000
DEFAULT_DEPTH = 100


@dataclass(frozen=True)
class Scope:
    """Which pages are looked for, and which of those are audited. `onto` is the origin that sitemaps are moved to."""

    crawl: bool = False
    sitemaps: tuple[str, ...] = ()
    onto: str | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    depth: int = DEFAULT_DEPTH
    max_pages: int | None = None
    sample: int | None = None

    def wants(self, path: str, url: str) -> bool:
        """Whether the globs let this page in."""
        is_included = not self.include or any(matches(glob, path, url) for glob in self.include)
        return is_included and not self.excludes(path, url)

    def excludes(self, path: str, url: str) -> bool:
        """Whether the user has said to keep away from this address."""
        return any(matches(glob, path, url) for glob in self.exclude)


@dataclass(frozen=True)
class Plan:
    """`named` are the targets of the command line, and `listed` the URLs of a list."""

    named: list[Target]
    listed: list[str] = field(default_factory=list)
    scope: Scope = field(default_factory=Scope)

    @property
    def finds_pages(self) -> bool:
        """Whether pages come from a list, a sitemap or links, so that the run may be long."""
        return bool(self.listed or self.scope.crawl or self.scope.sitemaps)

    @property
    def pages_of_builds(self) -> int:
        """How many of the targets are pages of a build folder."""
        return sum(target.in_build for target in self.named)


def fingerprint(plan: Plan, options: Options, policy: Policy, is_gate: bool) -> str:
    """The same for two commands that ask the same, however many pages they open at once and in which browser.

    Stores keep this, so its layout is a stored format: an option joins it only where it is not at its default.
    """
    loading = {
        "render": options.render,
        "base_url": options.base_url,
        "timeout": 0,
        "concurrency": 1,
        "window": float(options.window),
        "skip_time": options.skip_time,
        "wait_for": options.wait_for,
        "click": options.click,
        "scroll": options.scroll,
        "device": options.device or ("desktop" if options.user_agent else DEFAULT_DEVICE),
        "user_agent": options.user_agent,
        "locale": options.locale,
        "insecure": options.insecure,
        "browser": None,
        "sandbox": True,
        "extras": options.extras,
        "links": options.links,
    }
    judging = {
        "sections": [*map(_section, policy.pages), _section(policy)],
        "fail_on": policy.fail_on,
        "baseline": {"pages": policy.baseline.pages},
    }
    asked = [[target.name for target in plan.named], plan.listed, plan.scope, loading, judging, is_gate]
    return hashlib.sha256(dumps(asked).encode()).hexdigest()


def _section(section: Section | Policy) -> dict[str, Any]:
    names = ("ignore", "ignore_paths", "require", "require_raw", "severity")
    return {"match": getattr(section, "match", ["*"])} | {name: getattr(section, name) for name in names}
