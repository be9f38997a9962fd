"""One module for each format. Each writes a page at a time, so memory does not grow with the site."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TextIO

from .report import Report

FORMATS = ("text", "json", "jsonl", "csv", "html", "markdown", "junit", "sarif", "github")
EXTENSIONS = {
    ".sarif.json": "sarif",
    ".sarif": "sarif",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".txt": "text",
    ".csv": "csv",
    ".html": "html",
    ".htm": "html",
    ".md": "markdown",
    ".xml": "junit",
    ".xlsx": "xlsx",  # Only ever a file.
}


def format_of(path: Path) -> str | None:
    """The format that a file's name asks for, if it names one."""
    return next((name for extension, name in EXTENSIONS.items() if path.name.lower().endswith(extension)), None)


def write(name: str, report: Report, out: TextIO) -> None:
    """Write a report in the format of this name."""
    writer: Callable[[Report, TextIO], None] = import_module(f"{__name__}.{name}").write
    writer(report, out)
