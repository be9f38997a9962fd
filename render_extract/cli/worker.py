"""`render-extract worker`."""

from typing import Annotated

from typer import Option

from render_extract.errors import UsageError
from render_extract.extract.model.urls import origin_of
from render_extract.renderer.options import Options, default_concurrency

from .console import say
from .job import need_cluster
from .options import Browser, Concurrency, NoSandbox, read_secrets

HELP = """Render pages for audits that run elsewhere.

Secrets come from this process's own environment (RENDER_EXTRACT_HEADERS, _COOKIES, _AUTH, _STORAGE_STATE and _PROXY),
and go only to the origins named with --origin.

\b
Example:
  render-extract worker --broker redis://queue.internal:6379/0
"""


def command(
    broker: Annotated[
        str, Option(metavar="URL", envvar="RENDER_EXTRACT_BROKER", help="The Redis that the audits use.")
    ],
    origin: Annotated[
        list[str] | None,
        Option(metavar="URL", envvar="RENDER_EXTRACT_ORIGINS", help="An origin that may get the secrets. May repeat."),
    ] = None,
    concurrency: Concurrency = None,
    browser: Browser = None,
    no_sandbox: NoSandbox = False,
) -> None:
    secrets = read_secrets()
    if not all(map(origin_of, origin or ())):
        raise UsageError("--origin takes a web address, such as https://staging.example.com.")
    if secrets.are_sent and not origin:
        raise UsageError("There are secrets in the environment. Name the origins that may get them with --origin.")
    need_cluster()
    from render_extract.cluster.worker import serve

    own = Options(concurrency=concurrency or default_concurrency(), browser=browser, sandbox=not no_sandbox)
    serve(broker, own, secrets.bound_to(origin or ()), say)
