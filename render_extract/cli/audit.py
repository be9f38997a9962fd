"""`render-extract` and `render-extract check`: the same audit, as an answer and as a gate."""

import re
import sys
from pathlib import Path
from typing import Annotated, get_args

from typer import Argument, Context, Exit, Option

from render_extract.config import choice, load_config, section
from render_extract.errors import UsageError
from render_extract.extract.model.urls import origin_of, without_password
from render_extract.extract.syntaxes.extras import Extra
from render_extract.renderer.net.agents import PRESETS
from render_extract.renderer.options import Options, default_concurrency
from render_extract.renderer.targets.parse import parse_target, url_target
from render_extract.rules.baseline import Baseline
from render_extract.rules.policy import FAIL_ON, Policy
from render_extract.site.frontier import DEFAULT_DEPTH, Scope
from render_extract.site.lists import read_list
from render_extract.version import VERSION

from .job import Job
from .options import BaseUrl, Browser, Concurrency, CsvTable, Format, NoSandbox, Output, Verbose, read_secrets
from .outputs import Outputs, check_writable

HELP = {
    None: """Show what JavaScript does to a page's structured data, and which script did it.

    \b
    Examples:
      render-extract https://shop.example.com/p/kettle
      render-extract saved.html --no-render --verbose
      render-extract shop.example.com --crawl --sample 20 --output report.html

    \b
    Other commands, each with its own --help:
      check      the same audit as a CI gate
      report     write a stored audit in any format
      rules      list the rules, or explain one
      microdata  pass a document through and list its microdata
      worker     render pages for an audit that runs elsewhere
    """,
    "check": """Audit pages as a CI gate. It exits 1 on a finding that fails the gate, and 3 if a page could not be audited.

    \b
    Examples:
      render-extract check dist/ --require-raw Product.offers.price
      render-extract check dist/ --baseline seo.json --update-baseline
      render-extract check dist/ --baseline seo.json --output junit.xml
    """,
}
Many = list[str] | None


def _version(wanted: bool) -> None:
    if wanted:
        print(f"render-extract {VERSION}")
        raise Exit


# fmt: off
def command(
    context: Context,
    targets: Annotated[Many, Argument(metavar="TARGET", help="A URL, a saved HTML file, - for standard input, a build folder or a saved capture.")] = None,
    wanted_format: Format = None,
    output: Output = None,
    table: CsvTable = None,
    verbose: Verbose = False,
    save_capture: Annotated[Path | None, Option(metavar="PATH", help="Save what was seen, to audit again with no browser: a .json file, or a folder.")] = None,
    no_render: Annotated[bool, Option("--no-render", help="Read the raw HTML only, with no browser.")] = False,
    base_url: BaseUrl = None,
    extra: Annotated[Many, Option(metavar="SYNTAX", help="Also list microformats or dublincore.")] = None,
    timeout: Annotated[float | None, Option(min=0.1, max=86400, metavar="SECONDS", help="The deadline for one page. By default 20 s more than the window.")] = None,
    window: Annotated[float, Option(min=0, max=3600, metavar="SECONDS", help="How long the page is left to itself.")] = 10,
    real_time: Annotated[bool, Option("--real-time", help="Never skip time to run timers early.")] = False,
    wait_for: Annotated[str | None, Option(metavar="SELECTOR", help="Also wait until an element matches this CSS selector.")] = None,
    click: Annotated[Many, Option(metavar="SELECTOR", help="Afterwards click this, and report apart what appears. May repeat.")] = None,
    scroll: Annotated[bool, Option("--scroll", help="Afterwards scroll to the end, and report apart what appears.")] = False,
    device: Annotated[str, Option(metavar="KIND", help="desktop or mobile.")] = "desktop",
    user_agent: Annotated[str | None, Option(metavar="AGENT", help=f"Any text, or one of: {', '.join(PRESETS)}.")] = None,
    locale: Annotated[str | None, Option(metavar="TAG", help="The browser's language, such as de-DE.")] = None,
    header: Annotated[Many, Option(metavar="'NAME: VALUE'", help="Sent to the targets' origins only. Or RENDER_EXTRACT_HEADERS.")] = None,
    cookie: Annotated[Many, Option(metavar="NAME=VALUE", help="The same for a cookie. Or RENDER_EXTRACT_COOKIES.")] = None,
    auth: Annotated[str | None, Option(metavar="USER:PASSWORD", help="The same for basic auth. Or RENDER_EXTRACT_AUTH.")] = None,
    storage_state: Annotated[Path | None, Option(metavar="FILE", help="Playwright's storage state. Or RENDER_EXTRACT_STORAGE_STATE.")] = None,
    proxy: Annotated[str | None, Option(metavar="URL", help="A proxy. Or RENDER_EXTRACT_PROXY.")] = None,
    insecure: Annotated[bool, Option("--insecure", help="Accept a self-signed or expired certificate.")] = False,
    browser: Browser = None,
    no_sandbox: NoSandbox = False,
    concurrency: Concurrency = None,
    crawl: Annotated[bool, Option("--crawl", help="Audit the whole site, from its sitemaps and links.")] = False,
    sitemap: Annotated[Many, Option(metavar="URL", help="Audit a sitemap's pages. May repeat.")] = None,
    sitemap_origin: Annotated[str | None, Option(metavar="URL", help="Move the sitemaps' URLs onto this origin, such as staging.")] = None,
    urls: Annotated[str | None, Option(metavar="FILE", help="Audit the URLs in a list or a CSV file, or - for standard input.")] = None,
    include: Annotated[Many, Option(metavar="GLOB", help="Audit only found pages whose path matches, such as '/p/*'.")] = None,
    exclude: Annotated[Many, Option(metavar="GLOB", help="Leave out found pages whose path matches.")] = None,
    depth: Annotated[int, Option(min=0, metavar="N", help="Follow links at most this far.")] = DEFAULT_DEPTH,
    max_pages: Annotated[int | None, Option(min=1, metavar="N", help="Stop after this many pages. For a crawl it is 10,000 by default.")] = None,
    sample: Annotated[int | None, Option(min=1, metavar="N", help="Audit only this many found pages of each URL pattern.")] = None,
    pace: Annotated[float | None, Option(min=0.001, metavar="N", help="Pages a second for each host. By default 2, and no limit on loopback.")] = None,
    store: Annotated[Path | None, Option(metavar="FILE", help="Keep the queue and results here. The same command then resumes.")] = None,
    broker: Annotated[str | None, Option(metavar="URL", envvar="RENDER_EXTRACT_BROKER", show_envvar=False, help="Render on workers, through this Redis. Or RENDER_EXTRACT_BROKER.")] = None,
    fail_on: Annotated[str | None, Option(metavar="LEVEL", help="What fails `check`: error (the default), warning, note or never.")] = None,
    ignore: Annotated[Many, Option(metavar="RULE", help="Drop a rule's findings. May repeat.")] = None,
    require: Annotated[Many, Option(metavar="PATH", help="Every page must have this, such as Product.offers.price or og:image.")] = None,
    require_raw: Annotated[Many, Option(metavar="PATH", help="The same, in the HTML that the server sends.")] = None,
    baseline: Annotated[Path | None, Option(metavar="FILE", help="Pass this file's known findings, and fail on markup that it had and is lost.")] = None,
    update_baseline: Annotated[bool, Option("--update-baseline", help="Record today's state in the baseline.")] = False,
    config: Annotated[Path | None, Option(metavar="FILE", help="Instead of render-extract.toml or pyproject.toml.")] = None,
    _: Annotated[bool, Option("--version", callback=_version, is_eager=True, help="Show the version.")] = False,
) -> int:
    # fmt: on
    if not (targets or sitemap or urls):
        raise UsageError("Name a page to audit: a URL, a saved HTML file or a build folder.")
    if [*(targets or ()), urls].count("-") > 1:
        raise UsageError("Standard input can be read only once.")
    if not (user_agent or "").isascii() or not (user_agent or "").isprintable():
        raise UsageError("--user-agent takes one line of ASCII text.")
    if locale and not re.fullmatch(r"[a-zA-Z]{2,3}(?:[-_][a-zA-Z0-9]{2,8})*", locale):
        raise UsageError("--locale takes a language tag, such as de-DE.")
    outputs = Outputs.plan(wanted_format, output, table, verbose)
    secrets = read_secrets(header, cookie, auth, storage_state, proxy)
    options = Options(
        render=not no_render,
        base_url=base_url and without_password(_address("--base-url", base_url)),
        timeout=timeout or window + 20,
        concurrency=concurrency or default_concurrency(),
        window=window,
        skip_time=not real_time,
        wait_for=wait_for,
        click=tuple(click or ()),
        scroll=scroll,
        device=choice("device", device, ("desktop", "mobile")),
        user_agent=user_agent,
        locale=locale and locale.replace("_", "-"),
        insecure=insecure,
        browser=browser,
        sandbox=not no_sandbox,
        extras=tuple(choice("syntax", each, get_args(Extra)) for each in _split(extra)),
        links=crawl,
    )

    settings = load_config(config)
    baseline = baseline or settings.baseline
    if update_baseline:
        if baseline is None:
            raise UsageError("--update-baseline needs --baseline FILE.")
        check_writable(baseline)
    policy = Policy(
        (*settings.sections, section({"ignore": _split(ignore), "require": _split(require), "require-raw": _split(require_raw)})),
        choice("level", fail_on, FAIL_ON) if fail_on else settings.fail_on or "error",
        Baseline.load(baseline) if baseline and (baseline.exists() or not update_baseline) else Baseline(),
    )

    named = [target for text in targets or () for target in parse_target(text)]
    listed = [url_target(text) for text in _listed(urls)] if urls else []
    sitemaps = [each if Path(each).is_file() else _address("--sitemap", each) for each in sitemap or ()]
    onto = sitemap_origin and _address("--sitemap-origin", sitemap_origin)
    if crawl and not (listed or sitemaps or any(target.url or target.problem or target.in_build for target in named)):
        raise UsageError("--crawl needs a URL to start from. To audit saved pages, name their folder.")
    scope = Scope(crawl, tuple(map(without_password, sitemaps)), onto and origin_of(onto), tuple(include or ()), tuple(exclude or ()), depth, max_pages, sample)
    named = [
        target
        for target in named
        if not target.in_build or (scope.wants(target.route, target.name) and not outputs.wrote(target.file))
    ]
    outputs.must_spare([store, baseline, urls, save_capture, *sitemaps, *(target.file for target in named)])
    if save_capture and any(target.file and Path(target.file).resolve() == save_capture.resolve() for target in named):
        raise UsageError(f"The capture would overwrite {save_capture}, which is being audited.")
    if store:
        check_writable(store)
    own_urls = [*(target.url or "" for target in (*named, *listed)), *([onto] if onto else sitemaps)]
    return Job(
        named=named,
        listed=[target.name for target in listed],
        scope=scope,
        options=options,
        secrets=secrets.bound_to(own_urls),
        policy=policy,
        gate=context.obj == "check" and not update_baseline,
        outputs=outputs,
        store=store,
        save_capture=save_capture,
        new_baseline=baseline if update_baseline else None,
        pace=pace,
        broker=broker,
        in_flight=concurrency,
    ).carry_out()


def _split(values: Many) -> list[str]:
    return [each.strip() for value in values or () for each in value.rstrip(", ").split(",")]


def _address(option: str, text: str) -> str:
    if (url := url_target(text).url) is None:
        raise UsageError(f"{option} takes a web address, such as https://shop.example.com/.")
    return url


def _listed(name: str) -> list[str]:
    try:
        return read_list(sys.stdin.buffer.read(), "Standard input") if name == "-" else read_list(Path(name).read_bytes(), name)
    except OSError as error:
        raise UsageError(f"{name} cannot be read: {error.strerror}.") from None
