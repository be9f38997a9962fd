"""The one description of an audit's options. The command line and the settings file are both read from it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from typer import Argument, Context, Exit, Option

from render_extract.config import Settings, blaming
from render_extract.errors import UsageError
from render_extract.renderer.net.agents import PRESETS
from render_extract.reports import FORMATS
from render_extract.version import VERSION

_PAGES = "Which pages"
_BESIDE = "Comparing"
_REPORTS = "Reports"
_GATE = "The gate"
_WAITING = "Waiting and interacting"
_VISITOR = "Who visits"
_SECRETS = "Logins and other secrets"
_RUNNING = "Speed, the browser and long runs"


def _option(group: str, metavar: str, text: str, *names: str, **more: Any) -> Any:
    return Option(*names, metavar=metavar, help=text, rich_help_panel=group, show_default=False, **more)


def _flag(group: str, name: str, text: str, *short: str) -> Any:
    return _option(group, " ", text, name, *short)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"render-extract {VERSION}")
        raise Exit


Many = list[str] | None
# fmt: off
Format = Annotated[str | None, _option(_REPORTS, "FORMAT", f"For standard output: {', '.join(FORMATS)}.", "--format")]
Output = Annotated[list[Path] | None, _option(_REPORTS, "FILE", "Also write a report here. The extension picks the format. May repeat.", "--output", "-o")]
CsvTable = Annotated[str | None, _option(_REPORTS, "NAME", "What CSV holds: pages, changes, findings, products, differences, visitors or feed. A file's name can say it too.", "--table")]
Verbose = Annotated[bool, _flag(_REPORTS, "--verbose", "Print every page, with the data itself.", "-v")]
Debug = Annotated[bool, _flag(_REPORTS, "--debug", "Log what it waits for and decides, with tracebacks, on standard error.")]
Browser = Annotated[str | None, _option(_RUNNING, "PATH", "The Chromium to run. Or RENDER_EXTRACT_BROWSER.", "--browser")]
NoSandbox = Annotated[bool, _flag(_RUNNING, "--no-sandbox", "Turn Chromium's sandbox off, where it cannot start.")]
Concurrency = Annotated[int | None, _option(_RUNNING, "N", "Pages at once. By default it follows the machine and the site.", "--concurrency", min=1)]
BaseUrl = Annotated[str | None, _option(_PAGES, "URL", "Where a build folder is deployed, or what a saved page's URLs resolve against.", "--base-url")]


@dataclass(frozen=True)
class Arguments:
    """What the user asked for, as they wrote it. None and False stand for what they did not say."""

    targets: Annotated[Many, Argument(metavar="TARGET", show_default=False, help="A URL, a saved HTML file, - for standard input, a build folder or a saved capture.")] = None

    crawl: Annotated[bool, _flag(_PAGES, "--crawl", "Audit the whole site, from its sitemaps and links.")] = False
    sitemap: Annotated[Many, _option(_PAGES, "URL", "Audit a sitemap's pages. May repeat.")] = None
    sitemap_origin: Annotated[str | None, _option(_PAGES, "URL", "Move the sitemaps' URLs onto this origin, such as staging.")] = None
    urls: Annotated[str | None, _option(_PAGES, "FILE", "Audit the URLs in a list or a CSV file, or - for standard input.", "--urls")] = None
    include: Annotated[Many, _option(_PAGES, "GLOB", "Audit only found pages whose path matches, such as '/p/*'.")] = None
    exclude: Annotated[Many, _option(_PAGES, "GLOB", "Leave out found pages whose path matches.")] = None
    sample: Annotated[int | None, _option(_PAGES, "N", "Audit only this many found pages of each URL pattern.", min=1)] = None
    max_pages: Annotated[int | None, _option(_PAGES, "N", "Stop after this many pages. For a crawl it is 10,000 by default.", min=1)] = None
    depth: Annotated[int | None, _option(_PAGES, "N", "Follow links at most this far. 100 by default.", min=0)] = None
    base_url: BaseUrl = None
    spa: Annotated[bool, _flag(_PAGES, "--spa", "The build folder is a single-page app: index.html answers any path, and its links lead to the pages.")] = False
    serve: Annotated[str | None, _option(_PAGES, "COMMAND", "Start the targets' server with this shell command, and stop it afterwards.")] = None

    compare: Annotated[str | None, _option(_BESIDE, "OTHER", "Say what differs from this earlier or live side: a URL, a build folder, a saved page or a store.")] = None
    also_as: Annotated[Many, _option(_BESIDE, "VISITOR", "Also load each page as desktop, mobile or a crawler such as googlebot or gptbot. May repeat.")] = None
    feed: Annotated[str | None, _option(_BESIDE, "FILE_OR_URL", "Audit a Merchant Center feed's landing pages, and hold them to it.")] = None

    format: Format = None
    output: Output = None
    table: CsvTable = None
    verbose: Verbose = False
    extra: Annotated[Many, _option(_REPORTS, "NAME", "Also list microformats, dublincore, the whole rdfa graph, or the scripts' state.")] = None
    save_capture: Annotated[Path | None, _option(_REPORTS, "PATH", "Save what was seen, to audit again with no browser: a .json file, or a folder.")] = None
    debug: Debug = False

    fail_on: Annotated[str | None, _option(_GATE, "LEVEL", "What fails `check`: error (the default), warning, note or never.")] = None
    ignore: Annotated[Many, _option(_GATE, "RULE", "Drop a rule's findings. May repeat.")] = None
    require: Annotated[Many, _option(_GATE, "PATH", "Every page must have this, such as og:image, 'Product.offers.price>0' or Product.offers.priceCurrency=EUR.")] = None
    require_raw: Annotated[Many, _option(_GATE, "PATH", "The same, in the HTML that the server sends.")] = None
    baseline: Annotated[Path | None, _option(_GATE, "FILE", "Pass this file's known findings, and fail on markup that it had and is lost.")] = None
    update_baseline: Annotated[bool, _flag(_GATE, "--update-baseline", "Record today's state in the baseline.")] = False
    config: Annotated[Path | None, _option(_GATE, "FILE", "Settings, instead of render-extract.toml or pyproject.toml.")] = None

    no_render: Annotated[bool, _flag(_WAITING, "--no-render", "Read the raw HTML only, with no browser.")] = False
    window: Annotated[float | None, _option(_WAITING, "SECONDS", "How long the page is left to itself. 10 by default.", min=0, max=3600)] = None
    timeout: Annotated[float | None, _option(_WAITING, "SECONDS", "The deadline for one page, by the wall clock. By default 20 s more than the window.", min=0.1, max=86400)] = None
    real_time: Annotated[bool, _flag(_WAITING, "--real-time", "Run no timer early, and wait out the whole window.")] = False
    wait_for: Annotated[str | None, _option(_WAITING, "SELECTOR", "Also wait until an element matches this CSS selector.")] = None
    click: Annotated[Many, _option(_WAITING, "SELECTOR", "Afterwards click this, and report apart what appears. May repeat.")] = None
    scroll: Annotated[bool, _flag(_WAITING, "--scroll", "Afterwards scroll to the end, and report apart what appears.")] = False

    device: Annotated[str | None, _option(_VISITOR, "KIND", "mobile (the default) or desktop.")] = None
    user_agent: Annotated[Many, _option(_VISITOR, "AGENT", f"Any text, or one of: {', '.join(PRESETS)}.")] = None
    locale: Annotated[str | None, _option(_VISITOR, "TAG", "The browser's language, such as de-DE.")] = None

    header: Annotated[Many, _option(_SECRETS, "'NAME: VALUE'", "A header to send. Or RENDER_EXTRACT_HEADERS.")] = None
    cookie: Annotated[Many, _option(_SECRETS, "NAME=VALUE", "A cookie to send. Or RENDER_EXTRACT_COOKIES.")] = None
    auth: Annotated[str | None, _option(_SECRETS, "USER:PASSWORD", "Basic auth. Or RENDER_EXTRACT_AUTH.")] = None
    storage_state: Annotated[Path | None, _option(_SECRETS, "FILE", "Playwright's storage state. Or RENDER_EXTRACT_STORAGE_STATE.")] = None
    origin: Annotated[Many, _option(_SECRETS, "URL", "Where secrets go, beside the targets' own origins. May repeat.")] = None
    proxy: Annotated[str | None, _option(_SECRETS, "URL", "A proxy. Or RENDER_EXTRACT_PROXY.")] = None
    insecure: Annotated[bool, _flag(_SECRETS, "--insecure", "Accept a self-signed or expired certificate.")] = False

    concurrency: Concurrency = None
    pace: Annotated[float | None, _option(_RUNNING, "N", "Pages a second for each host. By default 2, and no limit on loopback.", min=0.001)] = None
    store: Annotated[Path | None, _option(_RUNNING, "FILE", "Keep the queue and results here. The same command resumes, and tries failed pages again.")] = None
    broker: Annotated[str | None, _option(_RUNNING, "URL", "Render on workers, through this Redis. Or RENDER_EXTRACT_BROKER.", envvar="RENDER_EXTRACT_BROKER", show_envvar=False)] = None
    browser: Browser = None
    no_sandbox: NoSandbox = False

    version: Annotated[bool, Option("--version", metavar=" ", callback=_show_version, is_eager=True, help="Show the version.")] = False
    # fmt: on

    @property
    def names_pages(self) -> bool:
        """Whether anything is there to audit."""
        return bool(self.targets or self.sitemap or self.urls or self.feed)


_NO_SETTINGS = {"header", "cookie", "auth", "storage_state", "proxy", "broker", "config", "version", "update_baseline"}
SETTINGS_KEYS = [each.name.replace("_", "-") for each in fields(Arguments) if each.name not in _NO_SETTINGS]
# These say which pages are audited, or what is run or sent for them. They hold only for the file's own targets.
_FOR_OWN_TARGETS = {"targets", "sitemap", "sitemap_origin", "urls", "feed", "serve", "spa", "compare", "store", "origin", "browser"}
_FILES_OR_ADDRESSES = {"targets", "sitemap", "urls", "feed", "compare"}


def takes_arguments(command: Callable[..., int]) -> Callable[..., int]:
    """Show Typer every field of Arguments as a parameter of this command, which takes them as keywords."""
    context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=Context)
    signature = inspect.signature(Arguments)
    command.__signature__ = signature.replace(parameters=[context, *signature.parameters.values()])  # type: ignore[attr-defined]
    command.__annotations__ = {"context": Context, **get_type_hints(Arguments, include_extras=True)}
    return command


def with_settings(arguments: Arguments, settings: Settings, context: Context) -> Arguments:
    """The arguments, with the settings' values for all that the command line leaves unsaid."""
    parameters = {parameter.name: parameter for parameter in context.command.params}
    defaults = Arguments()
    filled = {}
    for key, written in settings.run.items():
        name = key.replace("-", "_")
        with blaming(settings.path):
            value = _checked(key, written, parameters[name], context)
        is_unsaid = getattr(arguments, name) is getattr(defaults, name)
        if is_unsaid and not (arguments.names_pages and name in _FOR_OWN_TARGETS):
            filled[name] = _beside_the_file(name, value, settings)
        elif name == "output":  # The Action asks for reports of its own, which must not cost the team theirs.
            filled[name] = list(dict.fromkeys([*(arguments.output or ()), *_beside_the_file(name, value, settings)]))
    if not {"targets", "sitemap", "urls", "feed"} & filled.keys():
        filled.pop("serve", None)
    return replace(arguments, **filled)


def _checked(key: str, written: object, parameter: Any, context: Context) -> Any:
    """A setting's value, held to its option's type and range."""
    from pydantic import TypeAdapter, ValidationError
    from typer import BadParameter

    is_list = parameter.multiple or parameter.nargs == -1
    value = [written] if is_list and not isinstance(written, list) else written
    try:
        value = TypeAdapter(get_type_hints(Arguments)[parameter.name]).validate_python(value)
        parameter.process_value(context, value)
    except ValidationError as error:
        raise UsageError(f'"{key}": {error.errors()[0]["msg"]}.') from None
    except BadParameter as error:
        raise UsageError(f'"{key}": {error.message}') from None
    return value


def _beside_the_file(name: str, value: Any, settings: Settings) -> Any:
    """A path in a settings file is relative to that file."""
    if isinstance(value, list):
        return [_beside_the_file(name, each, settings) for each in value]
    if isinstance(value, Path):
        return settings.beside(value)
    if name in _FILES_OR_ADDRESSES and "://" not in value and settings.beside(value).exists():
        return str(settings.beside(value))
    return value
