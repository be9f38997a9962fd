"""The command line."""

import gc
import sys
from importlib import import_module

import typer

from render_extract.errors import UsageError
from render_extract.renderer.options import SetupError

from .console import discard_stdout, say

_COMMANDS = {"check": "audit", "report": "report", "rules": "rules", "microdata": "microdata", "worker": "worker"}


def main() -> None:
    gc.set_threshold(50_000)  # Pages make many small objects and few cycles.
    for stream in (sys.stdout, sys.stderr):
        # A console shows what it can. Anything else gets UTF-8, whatever the locale.
        stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")  # type: ignore[union-attr]
    sys.exit(_run(sys.argv[1:] or ["--help"]) or (0 if sys.argv[1:] else 2))


def _run(arguments: list[str]) -> int:
    name = arguments.pop(0) if arguments[0] in _COMMANDS else None
    module = import_module(f"{__name__}.{_COMMANDS.get(name or '', 'audit')}")
    app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.command(
        help=module.HELP[name] if isinstance(module.HELP, dict) else module.HELP,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )(module.command)
    program = f"render-extract {name or ''}".strip()
    try:
        status = app(arguments, prog_name=program, standalone_mode=False, obj=name)
        sys.stdout.flush()
        return int(status or 0)
    except typer.TyperException as error:
        say(f"{error.format_message()} See `{program} --help`.")
        return 2
    except UsageError as error:
        say(str(error))
        return 2
    except SetupError as error:
        say(str(error))
        return 3
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except BrokenPipeError:
        discard_stdout()
        return 0
    except OSError as error:
        say(f"{error.filename or 'The output'} cannot be written: {error.strerror}.")
        return 3
