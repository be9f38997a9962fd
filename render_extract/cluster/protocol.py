"""What a coordinator and its workers agree on. Every message is JSON, and none holds a secret.

A job goes out as a Celery task. Its worker answers on the audit's own Redis list: a beat every few seconds, then
the Capture. A job whose beats stop is sent again, which is much sooner than Celery's own redelivery.
"""

from celery import Celery
from redis.asyncio import Redis

from render_extract.errors import UsageError
from render_extract.extract.model.urls import origin_of, without_password
from render_extract.version import VERSION

TASK = "render_extract.capture"
QUEUE = f"render-extract:{VERSION}"  # A worker of another version never gets a job.
WORKERS = "render-extract:workers"
BEAT_SECONDS = 2
SILENCE_SECONDS = 12


def audit_key(audit: str) -> str:
    return f"render-extract:audit:{audit}"


def replies_key(audit: str) -> str:
    return f"render-extract:replies:{audit}"


def no_broker(broker: str, error: Exception) -> str:
    return f"The broker at {without_password(broker).partition('?')[0]} cannot be reached: {error}"


def connect(broker: str) -> Redis:
    return Redis.from_url(broker, socket_connect_timeout=5, socket_timeout=20)


def make_app(broker: str) -> Celery:
    if not (broker.startswith(("redis://", "rediss://")) and origin_of(broker.replace("redis", "http", 1))):
        raise UsageError("--broker takes a Redis URL, such as redis://localhost:6379/0. Percent-encode its password.")
    app = Celery("render-extract", broker=broker, set_as_current=False)
    app.conf.update(
        task_default_queue=QUEUE,
        task_serializer="json",
        accept_content=["json"],
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        worker_disable_prefetch=True,
        worker_enable_remote_control=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    return app
