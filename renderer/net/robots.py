"""robots.txt as RFC 9309 and Google read it, fetched once for each origin."""

import asyncio
import re
from collections.abc import Awaitable, Callable

from protego import Protego

from render_extract.extract.model.capture import Capture
from render_extract.extract.model.text import resolve
from render_extract.extract.model.urls import origin_of
from render_extract.renderer.net.faults import is_transient_status

_MAX_BYTES = 500 * 1024
_TRIES = 3
_AGENT_LINE = re.compile(r"(?im)^[ \t]*user[- ]?agent[ \t]*[: \t][ \t]*(\*(?![^\s#])|[a-z_-]*).*$")


class RobotsFile:
    """One origin's rules. Where it could not be read, `problem` says why, and a crawler must take all as disallowed."""

    def __init__(self, content: bytes = b"", problem: str | None = None) -> None:
        self.problem = problem
        self._text = "\n".join(content[:_MAX_BYTES].decode("utf-8-sig", "replace").splitlines())
        self._rules: dict[str, Protego] = {}

    def allows(self, url: str, agent: str) -> bool:
        """Whether this agent, such as `Googlebot`, may fetch the address."""
        return not self._text or self._rules_for(agent).can_fetch(url, agent)

    def crawl_delay(self, agent: str) -> float | None:
        """The seconds that the site asks this agent to leave between requests."""
        return self._rules_for(agent).crawl_delay(agent)

    def sitemaps(self, origin: str) -> list[str]:
        """The sitemaps that it names. A relative one is on its own origin."""
        addresses = (resolve(f"{origin}/", written) for written in self._rules_for("*").sitemaps)
        return [url for url in addresses if origin_of(url)]

    def _rules_for(self, agent: str) -> Protego:
        """A group is an agent's if it gives that very name, with any version after it. Protego goes by prefix."""

        def exact(line: re.Match[str]) -> str:
            is_ours = line[1].lower() in ("*", agent.lower())
            return f"User-agent: {line[1] if is_ours else 'somebody-else'}"

        if agent not in self._rules:
            self._rules[agent] = Protego.parse(_AGENT_LINE.sub(exact, self._text))
        return self._rules[agent]


class Robots:
    """Every origin's robots.txt, each fetched when it is first asked for."""

    def __init__(self, fetch: Callable[[str], Awaitable[Capture]]) -> None:
        self._fetch = fetch
        self._files: dict[str, asyncio.Task[RobotsFile]] = {}

    async def of(self, url: str) -> RobotsFile:
        """The file that governs this address."""
        origin = origin_of(url)
        if origin not in self._files:
            self._files[origin] = asyncio.create_task(self._read(origin))
        return await asyncio.shield(self._files[origin])

    def close(self) -> None:
        """Give up on the files that are still on their way."""
        for task in self._files.values():
            task.cancel()

    async def _read(self, origin: str) -> RobotsFile:
        for attempt in range(_TRIES):
            await asyncio.sleep(attempt / 2)
            capture = await self._fetch(f"{origin}/robots.txt")
            response = capture.response
            if capture.outcome != "ok" or response is None:
                problem = capture.reason
                if not capture.passing:
                    break
            elif is_transient_status(response.status):
                problem = f"The server answered {response.status}."
            else:
                return RobotsFile(response.body if response.status < 300 else b"")
        return RobotsFile(problem=problem)
