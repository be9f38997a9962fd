"""Settings from render-extract.toml, or from [tool.render-extract] in pyproject.toml."""

import os
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from .errors import UsageError, closest, unknown
from .rules.baseline import Baseline
from .rules.catalog import SEVERITIES
from .rules.policy import FAIL_ON, Policy, Section

_NEAR_MISSES = (".render-extract.toml", "render_extract.toml", "render-extract.toml.txt")
_LISTS = ("ignore", "ignore-paths", "require", "require-raw")
_SECTION_KEYS = (*_LISTS, "severity")


@dataclass(frozen=True)
class Settings:
    """A settings file. The first of its `sections` is its top level, and `run` holds that level's other keys."""

    path: Path | None = None
    sections: tuple[Section, ...] = ()
    run: dict[str, Any] = field(default_factory=dict)

    def beside(self, written: str | Path) -> Path:
        """A path that the file names, which is relative to the file. It is given relative to the working folder."""
        assert self.path is not None
        return Path(os.path.relpath(self.path.parent / written)) if not Path(written).is_absolute() else Path(written)


def load_policy(path: str | PathLike[str]) -> Policy:
    """The contracts, choices about rules and baseline in a settings file. Raises UsageError where it is wrong."""
    if not isinstance(path, str | PathLike):
        raise UsageError("load_policy takes the path of a settings file.")
    settings = load_settings(Path(path))
    with blaming(settings.path):
        baseline = settings.run.get("baseline")
        return Policy(
            pages=settings.sections,
            fail_on=choice("fail-on", settings.run.get("fail-on", "error"), FAIL_ON),
            baseline=Baseline.load(settings.beside(str(baseline))) if baseline else Baseline(),
        )


def load_settings(named: Path | None, run_keys: Collection[str] | None = None) -> Settings:
    """The named file, else the nearest in this folder or those above it, as far as a repository's root.

    With `run_keys`, any other key at the top level is refused.
    """
    if named:
        settings = _read(named, run_keys)
        if settings is None:
            raise UsageError(f"{named} has no [tool.render-extract] table.")
        return settings
    for folder in (Path.cwd(), *Path.cwd().parents):
        for path in (folder / "render-extract.toml", folder / "pyproject.toml"):
            settings = _read(path, run_keys) if path.is_file() else None
            if settings:
                return settings
        for name in _NEAR_MISSES:
            if (folder / name).is_file():
                raise UsageError(f"{folder / name} is not read under that name. Call it render-extract.toml.")
        if (folder / ".git").exists():
            break
    return Settings()


@contextmanager
def blaming(path: Path | None) -> Iterator[None]:
    """Have any mistake that is found name the file that it is in."""
    try:
        yield
    except (UsageError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"{path}: {error}") from None


def choice(kind: str, written: object, known: tuple[str, ...]) -> Any:
    """One of a few words, in any letter case."""
    word = str(written).strip().lower()
    if word not in known:
        raise UsageError(f"{unknown(kind, str(written), known)} It is one of: {', '.join(known)}.")
    return word


def _read(path: Path, run_keys: Collection[str] | None) -> Settings | None:
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not saved as UTF-8, which TOML requires.") from None
    with blaming(path):
        table = _our_table(text, is_pyproject=path.name == "pyproject.toml")
        if table is None:
            return None
        groups = table.pop("pages", [])
        if not isinstance(groups, list) or not all(isinstance(each, dict) and each.get("match") for each in groups):
            raise UsageError('Write each group of pages as [[pages]], with a key such as match = "/products/*".')
        if run_keys is not None:
            _check_keys(table, (*_SECTION_KEYS, *run_keys, "pages"))
        for group in groups:
            misplaced = next((key for key in group if key in (run_keys or ()) and key not in _SECTION_KEYS), None)
            if misplaced:
                raise UsageError(f'"{misplaced}" holds for the whole run, so it must come before the first [[pages]].')
            _check_keys(group, (*_SECTION_KEYS, "match"))
        run = {key: value for key, value in table.items() if key not in _SECTION_KEYS}
        return Settings(path, tuple(map(_section, [table, *groups])), run)


def _our_table(text: str, is_pyproject: bool) -> dict[str, Any] | None:
    if is_pyproject and "tool.render" not in text:
        return None
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise UsageError("It is nested too deeply.") from None
    tools = table.get("tool")
    if not isinstance(tools, dict) or not (is_pyproject or len(table) == 1):
        return None if is_pyproject else table
    if is_pyproject and not closest("render-extract", tools, 0.8):
        return None
    if not isinstance(tools.get("render-extract"), dict):
        raise UsageError("Its table must be [tool.render-extract].")
    return dict(tools["render-extract"])


def _check_keys(table: dict[str, Any], known: tuple[str, ...]) -> None:
    for key in table:
        if key in ("header", "cookie", "auth", "storage-state", "proxy", "broker"):
            raise UsageError(f'"{key}" may hold a secret, so it is no setting. Give it in the environment.')
        if key not in known:
            raise unknown("key", key, known)


def _section(table: dict[str, Any]) -> Section:
    severities = table.get("severity", {})
    if not isinstance(severities, dict):
        raise UsageError('"severity" is a table, such as { javascript-only = "warning" }.')
    return Section(
        match=_texts(table, "match") or ("*",),
        severity={rule: choice("severity", level, SEVERITIES) for rule, level in severities.items()},
        **{key.replace("-", "_"): _texts(table, key) for key in _LISTS},
    )


def _texts(table: dict[str, Any], key: str) -> tuple[str, ...]:
    written = table.get(key, [])
    values = written if isinstance(written, list) else [written]
    if not all(isinstance(value, str) for value in values):
        raise UsageError(f'"{key}" takes text in quotes, or a list of it.')
    return tuple(values)
