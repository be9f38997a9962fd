"""Settings from render-extract.toml, or from [tool.render-extract] in pyproject.toml."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import UsageError, closest, unknown
from .rules.catalog import SEVERITIES, rule_named
from .rules.contracts import checked_path
from .rules.policy import FAIL_ON, FailOn, Section

_SECTION_KEYS = ("ignore", "ignore-paths", "require", "require-raw", "severity")


@dataclass(frozen=True)
class Config:
    sections: tuple[Section, ...] = ()
    fail_on: FailOn | None = None
    baseline: Path | None = None


def load_config(named: Path | None) -> Config:
    """The named file, else the nearest in this folder or those above it, as far as a repository's root."""
    if named:
        if (config := _read(named)) is None:
            raise UsageError(f"{named} has no [tool.render-extract] table.")
        return config
    for folder in (Path.cwd(), *Path.cwd().parents):
        for path in (folder / "render-extract.toml", folder / "pyproject.toml"):
            if path.is_file() and (config := _read(path)):
                return config
        if (folder / ".git").exists():
            break
    return Config()


def _read(path: Path) -> Config | None:
    try:
        text = path.read_text("utf-8-sig")
        if path.name == "pyproject.toml" and "tool.render" not in text:
            return None
        table = tomllib.loads(text)
        if isinstance(tools := table.get("tool"), dict) and (len(table) == 1 or path.name == "pyproject.toml"):
            if path.name == "pyproject.toml" and not closest("render-extract", tools, 0.8):
                return None
            if not isinstance(tools.get("render-extract"), dict):
                raise UsageError("Its table must be [tool.render-extract].")
            table = tools["render-extract"]
        return _config(table, path.parent)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not saved as UTF-8, which TOML requires.") from None
    except (UsageError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"{path}: {error}") from None


def _config(table: dict[str, Any], folder: Path) -> Config:
    sections = [section(table, "fail-on", "baseline", "pages")]
    pages = table.get("pages", [])
    if not isinstance(pages, list) or not all(isinstance(each, dict) and "match" in each for each in pages):
        raise UsageError('Write each group of pages as [[pages]], with a key such as match = "/products/*".')
    baseline = _texts(table, "baseline")
    fail_on = choice("fail-on", table["fail-on"], FAIL_ON) if "fail-on" in table else None
    return Config(
        (*sections, *(section(each, "match") for each in pages)), fail_on, folder / baseline[0] if baseline else None
    )


def section(table: dict[str, Any], *other_keys: str) -> Section:
    for key in table:
        if key not in (*_SECTION_KEYS, *other_keys):
            if key in ("fail-on", "baseline"):
                raise UsageError(f'"{key}" holds for the whole run, so it must come before the first [[pages]].')
            raise unknown("key", key, (*_SECTION_KEYS, *other_keys))
    severities = table.get("severity", {})
    if not isinstance(severities, dict):
        raise UsageError('"severity" is a table, such as { javascript-only = "warning" }.')
    return Section(
        match=_texts(table, "match") or ("*",),
        ignore=tuple(rule_named(name).id for name in _texts(table, "ignore")),
        ignore_paths=tuple(map(checked_path, _texts(table, "ignore-paths"))),
        require=tuple(map(checked_path, _texts(table, "require"))),
        require_raw=tuple(map(checked_path, _texts(table, "require-raw"))),
        severity={rule_named(name).id: choice("severity", level, SEVERITIES) for name, level in severities.items()},
    )


def _texts(table: dict[str, Any], key: str) -> tuple[str, ...]:
    values = table.get(key, [])
    values = values if isinstance(values, list) else [values]
    if not all(isinstance(value, str) for value in values):
        raise UsageError(f'"{key}" takes text in quotes, or a list of it.')
    return tuple(values)


def choice(kind: str, written: object, known: tuple[str, ...]) -> Any:
    if (word := str(written).strip().lower()) not in known:
        raise UsageError(f"{unknown(kind, str(written), known)} It is one of: {', '.join(known)}.")
    return word
