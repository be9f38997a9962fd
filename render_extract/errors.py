"""Mistakes in what the user asked for."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(Exception):
    """Wrong usage or configuration. The message is one line for the user."""


def closest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    names = {name.lower(): name for name in known}
    return next((names[each] for each in get_close_matches(word.lower()[:80], names, 1, cutoff)), None)


def unknown(kind: str, word: str, known: Iterable[str]) -> UsageError:
    suggestion = closest(word, known)
    return UsageError(f'Unknown {kind} "{word}".' + (f' Did you mean "{suggestion}"?' if suggestion else ""))
