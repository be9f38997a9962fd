"""Keeps one browser open and renders several pages at once, for any audit on its broker."""

import asyncio
import json
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter
from redis import RedisError

from render_extract.extract.model.capture import Capture
from render_extract.renderer.browser.process import Renderer
from render_extract.renderer.capturer import Capturer
from render_extract.renderer.options import Options, SetupError
from render_extract.renderer.secrets import Secrets
from render_extract.renderer.targets.parse import url_target
from render_extract.version import VERSION

from .protocol import BEAT_SECONDS, SILENCE_SECONDS, TASK, WORKERS, audit_key, connect, make_app, no_broker, replies_key

_OPTIONS = TypeAdapter(Options)
_REPLIES_KEPT_SECONDS = 600


class _Worker:
    def __init__(self, broker: str, own: Options, secrets: Secrets) -> None:
        self._broker, self._own, self._secrets = broker, own, secrets
        self._redis = connect(broker)
        self._renderer = Renderer(secrets)
        self._capturers: dict[str, Capturer] = {}
        self._open: list[tuple[str, int]] = []
        self._card = json.dumps({"id": uuid.uuid4().hex, "version": VERSION, "slots": own.concurrency})

    async def start(self) -> None:
        try:
            await self._redis.ping()
        except (RedisError, OSError) as error:
            raise SetupError(no_broker(self._broker, error)) from None
        await self._renderer.start(self._own)
        self._beating = asyncio.create_task(self._beat())

    async def stop(self) -> None:
        with suppress(AttributeError, RedisError, OSError):
            self._beating.cancel()
            await self._redis.zrem(WORKERS, self._card)
        await self._renderer.close()

    async def _beat(self) -> None:
        while True:
            with suppress(RedisError, OSError):  # Celery waits for the broker to come back, and so do we.
                now = (await self._redis.time())[0]
                await self._redis.zadd(WORKERS, {self._card: now})
                await self._redis.zremrangebyscore(WORKERS, 0, now - 10 * SILENCE_SECONDS)
                for audit, number in list(self._open):
                    await self._reply(audit, number)
                for audit in list(self._capturers):
                    if not await self._redis.exists(audit_key(audit)) and all(audit != busy for busy, _ in self._open):
                        await self._capturers.pop(audit).close()
            await asyncio.sleep(BEAT_SECONDS)

    async def _reply(self, audit: str, number: int, **content: str) -> None:
        pipe = self._redis.pipeline(transaction=False)
        pipe.rpush(replies_key(audit), json.dumps({"number": number, **content}))
        pipe.expire(replies_key(audit), _REPLIES_KEPT_SECONDS)
        await pipe.execute()

    async def job(self, audit: str, number: int, url: str, options: dict[str, Any], needs: list[str]) -> None:
        if not await self._redis.exists(audit_key(audit)):
            return
        self._open.append((audit, number))
        try:
            await self._reply(audit, number)
            await self._reply(audit, number, capture=(await self._capture(audit, url, options, needs)).dumps())
        except SetupError as error:
            await self._reply(audit, number, error=str(error))
        finally:
            self._open.remove((audit, number))

    async def _capture(self, audit: str, url: str, asked: dict[str, Any], needs: list[str]) -> Capture:
        if missing := [each for each in needs if each not in self._secrets.needed_for(url)]:
            raise SetupError(f"It has no {missing[0]}. It takes those from its own environment and --origin.")
        # Which program runs, and how safely, is never a message's to say. Nor can one name a file.
        options = replace(_OPTIONS.validate_python(asked), browser=self._own.browser, sandbox=self._own.sandbox)
        if audit not in self._capturers:
            self._capturers[audit] = Capturer(options, self._secrets, self._renderer)
        return await self._capturers[audit].capture(url_target(url), options)


def serve(broker: str, own: Options, secrets: Secrets, say: Callable[[str], None]) -> None:
    """Celery's threads hand their jobs to one event loop, which owns the browser."""
    app, worker, loop = make_app(broker), _Worker(broker, own, secrets), asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()

    def capture(**job: Any) -> None:
        asyncio.run_coroutine_threadsafe(worker.job(**job), loop).result()

    app.task(capture, name=TASK)
    try:
        asyncio.run_coroutine_threadsafe(worker.start(), loop).result()
        say(f"The worker is ready for {own.concurrency} pages at once.")
        alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
        app.Worker(pool="threads", concurrency=own.concurrency, loglevel="ERROR", quiet=True, **alone).start()
    finally:
        asyncio.run_coroutine_threadsafe(worker.stop(), loop).result()
