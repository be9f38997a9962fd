"""`render-extract` and `render-extract check`: the same audit, as an answer and as a gate.

This module turns what the user wrote into a Job, and refuses every mistake before any page is loaded:

    arguments and settings ─▶ options   how pages are loaded
                              policy    what is asked of them
                              plan      which pages
                              outputs   where the reports go
"""

import re
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, get_args

from typer import Context

from render_extract.config import Settings, choice, load_settings
from render_extract.errors import SetupError, UsageError
from render_extract.extract.model.capture import Device
from render_extract.extract.model.urls import origin_of, without_password
from render_extract.extract.syntaxes.extras import Extra
from render_extract.renderer.options import Options
from render_extract.renderer.secrets import Secrets
from render_extract.renderer.targets.parse import Target, parse_target, url_target
from render_extract.reports.recognise import is_html_report
from render_extract.rules.baseline import Baseline
from render_extract.rules.policy import FAIL_ON, Policy
from render_extract.site.lists import read_list
from render_extract.site.plan import DEFAULT_DEPTH, App, Feed, Plan, Scope

from .arguments import SETTINGS_KEYS, Arguments, Many, takes_arguments, with_settings
from .captures import CaptureSaver
from .console import show_debug_log
from .job import Job
from .other_side import Reference
from .outputs import Outputs
from .overwriting import check_writable, must_spare
from .secrets import from_environment, read_secrets, trusted_origins


@takes_arguments
def audit(context: Context, **given: Any) -> int:
    """Show what JavaScript does to a page's structured data, and which script did it.

    \b
    Examples:
      render-extract https://shop.example.com/p/kettle
      render-extract saved.html --no-render --verbose
      render-extract shop.example.com --crawl --sample 20 --output report.html
      render-extract staging.example.com --crawl --compare www.example.com

    \b
    Other commands, each with its own --help:
      check      the same audit as a CI gate
      report     write a stored audit in any format
      rules      list the rules, or explain one
      microdata  pass a document through and list its microdata
      worker     render pages for an audit that runs elsewhere
    """
    return _carry_out(Arguments(**given), context, is_check=False)


@takes_arguments
def check(context: Context, **given: Any) -> int:
    """Audit pages as a CI gate. It exits 1 on a finding that fails the gate, and 3 if a page could not be audited.

    \b
    Examples:
      render-extract check dist/ --require-raw Product.offers.price
      render-extract check dist/ --baseline seo.json --update-baseline
      render-extract check dist/ --baseline seo.json --output junit.xml
    """
    return _carry_out(Arguments(**given), context, is_check=True)


def _carry_out(given: Arguments, context: Context, is_check: bool) -> int:
    settings = load_settings(given.config, SETTINGS_KEYS)
    arguments = with_settings(given, settings, context)
    if arguments.debug:
        show_debug_log()
    _check_targets(arguments)
    reference = Reference.parse(arguments.compare) if arguments.compare else None
    outputs = Outputs.plan(arguments.format, arguments.output, arguments.table, arguments.verbose)
    options = _options(arguments)
    policy = _policy(arguments, settings)
    listed = [url_target(text) for text in _read_urls(arguments.urls)] if arguments.urls else []
    sitemaps = [each if Path(each).is_file() else _address("--sitemap", each) for each in arguments.sitemap or ()]
    plan = _plan(arguments, listed, sitemaps, options.base_url)
    _protect_files(arguments, settings, plan, outputs, reference)
    addresses = _addresses(arguments, plan, listed, sitemaps)
    secrets = read_secrets(
        arguments.header or (), arguments.cookie or (), arguments.auth, arguments.storage_state, arguments.proxy
    )
    captures = CaptureSaver(arguments.save_capture, plan) if arguments.save_capture else None

    with ExitStack() as stack:
        folder = settings.path.parent if settings.path and not given.serve else None
        problem = _start_server(arguments, addresses, folder, stack)
        if arguments.feed and not problem:
            plan = replace(plan, feed=_open_feed(arguments.feed, addresses, options, secrets, stack))
        return Job(
            plan=plan,
            options=options,
            secrets=replace(secrets, origins=trusted_origins(secrets, addresses.named, addresses.others)),
            urls_with_logins=[url for url in (*addresses.named, *addresses.others, *sitemaps) if "@" in url],
            policy=policy,
            is_gate=is_check and not arguments.update_baseline,
            outputs=outputs,
            store=arguments.store,
            captures=captures,
            new_baseline=arguments.baseline if arguments.update_baseline else None,
            broker=arguments.broker,
            reference=reference,
            cannot_start=problem,
        ).carry_out()


def _check_targets(arguments: Arguments) -> None:
    if not arguments.names_pages:
        raise UsageError("Name a page to audit: a URL, a saved HTML file or a build folder. --help says more.")
    if [*(arguments.targets or ()), arguments.urls].count("-") > 1:
        raise UsageError("Standard input can be read only once.")


class _Addresses(NamedTuple):
    """The addresses that the user `named`, and `others` that came in a list or as a sitemap."""

    named: list[str]
    others: list[str]


def _addresses(arguments: Arguments, plan: Plan, listed: list[Target], sitemaps: list[str]) -> _Addresses:
    named = [target.url for target in plan.named if target.url]
    named += [_address("--origin", each) for each in arguments.origin or ()]
    others = [target.url for target in listed if target.url]
    if arguments.sitemap_origin:
        # The sitemaps' own origin is then production, which has no business with staging's secrets.
        named.append(_address("--sitemap-origin", arguments.sitemap_origin))
    else:
        others += sitemaps
    return _Addresses(named, others)


def _start_server(arguments: Arguments, addresses: _Addresses, folder: Path | None, stack: ExitStack) -> str | None:
    """Gives the problem if it does not come, and does not raise it, since CI still needs its reports."""
    if not arguments.serve:
        return None
    from .serving import serving

    try:
        stack.enter_context(serving(arguments.serve, _first_address(arguments, addresses), folder, arguments.timeout))
    except SetupError as error:
        return str(error)
    return None


def _open_feed(location: str, addresses: _Addresses, options: Options, secrets: Secrets, stack: ExitStack) -> Feed:
    """Its links' origins join the other `addresses`."""
    from .feed import opened_feed

    # A feed's own host is trusted as a named page's is, unless the user has said where secrets go.
    for_the_feed = replace(secrets, origins=list(filter(origin_of, addresses.named or [location])))
    feed, origins = stack.enter_context(opened_feed(location, options, for_the_feed))
    addresses.others.extend(origins)
    return feed


def _first_address(arguments: Arguments, addresses: _Addresses) -> str:
    """Where a server that we start has to answer."""
    first = next(filter(origin_of, [*addresses.named, *addresses.others, arguments.feed or ""]), None)
    if first is None:
        raise UsageError("--serve needs a target that the server answers, such as http://localhost:3000/.")
    return first


def _options(arguments: Arguments) -> Options:
    agents = arguments.user_agent or []
    if len(agents) > 1:
        raise UsageError("--user-agent is the one main visitor. To see what others get too, add --also-as VISITOR.")
    return Options(
        render=not arguments.no_render,
        base_url=_address("--base-url", arguments.base_url) if arguments.base_url else None,
        timeout=arguments.timeout,
        concurrency=arguments.concurrency,
        window=Options.window if arguments.window is None else arguments.window,
        skip_time=not arguments.real_time,
        wait_for=arguments.wait_for,
        click=arguments.click or (),
        scroll=arguments.scroll,
        device=choice("device", arguments.device, get_args(Device)) if arguments.device else None,
        user_agent=next(iter(agents), None),
        locale=arguments.locale,
        insecure=arguments.insecure,
        browser=arguments.browser,
        sandbox=not arguments.no_sandbox,
        extras=[choice("extra", each, get_args(Extra)) for each in _split(arguments.extra)],
        links=arguments.crawl or arguments.spa,
        pace=arguments.pace,
        also_as=_split(arguments.also_as),
        spa=arguments.spa,
    )


def _policy(arguments: Arguments, settings: Settings) -> Policy:
    path = arguments.baseline
    if arguments.update_baseline and path is None:
        raise UsageError("--update-baseline needs --baseline FILE.")
    is_new = arguments.update_baseline and path is not None and not path.exists()
    return Policy(
        ignore=_split(arguments.ignore),
        require=_contracts(arguments.require),
        require_raw=_contracts(arguments.require_raw),
        pages=settings.sections,
        fail_on=choice("level", arguments.fail_on or "error", FAIL_ON),
        baseline=Baseline.load(path) if path and not is_new else Baseline(),
    )


def _plan(arguments: Arguments, listed: list[Target], sitemaps: list[str], base_url: str | None) -> Plan:
    named = [target for text in arguments.targets or () for target in parse_target(text)]
    has_a_start = (
        listed or sitemaps or arguments.feed or any(target.url or target.problem or target.in_build for target in named)
    )
    if arguments.crawl and not has_a_start:
        raise UsageError("--crawl needs a URL to start from. To audit saved pages, name their folder.")
    scope = Scope(
        crawl=arguments.crawl,
        sitemaps=tuple(map(without_password, sitemaps)),
        onto=origin_of(_address("--sitemap-origin", arguments.sitemap_origin)) if arguments.sitemap_origin else None,
        include=tuple(arguments.include or ()),
        exclude=tuple(arguments.exclude or ()),
        depth=DEFAULT_DEPTH if arguments.depth is None else arguments.depth,
        max_pages=arguments.max_pages,
        sample=arguments.sample,
    )

    def is_wanted(target: Target) -> bool:
        if not target.in_build:
            return True
        is_earlier_report = target.file is not None and is_html_report(Path(target.file))
        return scope.wants_file(target, base_url) and not is_earlier_report

    app = App.of(named, base_url) if arguments.spa else None
    return Plan(list(filter(is_wanted, named)), [target.name for target in listed], scope, app)


def _protect_files(
    arguments: Arguments, settings: Settings, plan: Plan, outputs: Outputs, reference: Reference | None
) -> None:
    """Nothing that is written may replace something that is read, or anything else that is written."""
    new_baseline = arguments.baseline if arguments.update_baseline else None
    written = list(filter(None, [*outputs.files, arguments.save_capture, arguments.store, new_baseline]))
    read = [
        *(target.file for target in plan.named),
        *plan.scope.sitemaps,
        arguments.urls,
        arguments.feed,
        *([reference.store, *(target.file for target in reference.targets)] if reference else ()),
        arguments.storage_state or from_environment("STORAGE_STATE"),
        None if new_baseline else arguments.baseline,
        settings.path,
    ]
    must_spare(written, read)
    for path in filter(None, [arguments.store, new_baseline]):
        check_writable(path)


def _split(values: Many) -> list[str]:
    """An option that may repeat also takes a list with commas."""
    return [each.strip() for value in values or () for each in value.rstrip(", ").split(",")]


def _contracts(values: Many) -> list[str]:
    """The same, but a value may itself hold a comma."""
    contracts = []
    for value in values or ():
        paths, *value_part = re.split(r"(?==|[<>][\d.]+,\d)", value, maxsplit=1)
        *first, last = _split([paths])
        contracts += [*first, last + "".join(value_part)]
    return contracts


def _address(option: str, text: str) -> str:
    url = url_target(text).url
    if url is None:
        raise UsageError(f"{option} takes a web address, such as https://shop.example.com/.")
    return url


def _read_urls(name: str) -> list[str]:
    if name == "-":
        return read_list(sys.stdin.buffer.read(), "Standard input")
    try:
        return read_list(Path(name).read_bytes(), name)
    except OSError as error:
        raise UsageError(f"{name} cannot be read: {error.strerror}.") from None
