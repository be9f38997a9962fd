"""Rendering on other machines, through Celery and Redis. A local audit never imports this."""

from importlib.util import find_spec

from render_extract.errors import UsageError


def need_celery() -> None:
    """Raises UsageError unless the extra `cluster` is installed."""
    if find_spec("celery") is None:
        raise UsageError("--broker needs Celery. Install render-extract with its extra `cluster`.")
