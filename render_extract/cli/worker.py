"""`render-extract worker`."""

from dataclasses import replace
from typing import Annotated

from typer import Option

from render_extract.errors import UsageError
from render_extract.renderer.options import Options
from render_extract.renderer.redact import Redactor
from render_extract.renderer.secrets import Keyring
from render_extract.session.slots import most_pages

from .arguments import Browser, Concurrency, Debug, NoSandbox
from .console import redact_debug_log, say, show_debug_log
from .job import need_cluster
from .secrets import read_secrets


def worker(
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
    debug: Debug = False,
) -> None:
    """Render pages for audits that run elsewhere.

    Secrets come from this process's own environment (RENDER_EXTRACT_HEADERS, _COOKIES, _AUTH, _STORAGE_STATE and
    _PROXY), and go only to the origins named with --origin.

    \b
    Example:
      render-extract worker --broker redis://queue.internal:6379/0
    """
    if debug:
        show_debug_log()
    secrets = replace(read_secrets(), origins=origin or ())
    if secrets.are_for_sites and not origin:
        raise UsageError("There are secrets in the environment. Name the origins that may get them with --origin.")
    need_cluster()
    from render_extract.cluster.worker import serve

    keyring = Keyring(secrets)
    keyring.trust(secrets.origins)
    redact_debug_log(Redactor(keyring).redact)
    serve(
        broker, Options(concurrency=concurrency or most_pages(), browser=browser, sandbox=not no_sandbox), secrets, say
    )
