"""Replace text throughout a Capture."""

import re
from dataclasses import is_dataclass, replace
from typing import Any

from render_extract.extract.model.capture import Capture


def rewrite(capture: Capture, replacements: dict[str, str]) -> Capture:
    if not replacements:
        return capture
    pattern = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    in_text, in_bytes = re.compile(pattern), re.compile(pattern.encode())

    def visit(value: Any) -> Any:
        if isinstance(value, str):
            return in_text.sub(lambda found: replacements[found[0]], value)
        if isinstance(value, bytes):
            return in_bytes.sub(lambda found: replacements[found[0].decode()].encode(), value)
        if isinstance(value, list):
            return [visit(each) for each in value]
        if isinstance(value, dict):
            return {key: visit(each) for key, each in value.items()}
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **visit(vars(value)))
        return value

    rewritten: Capture = visit(capture)
    return rewritten
