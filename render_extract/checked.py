"""Holds the fields of a dataclass to their annotations, so that a wrong argument is refused where it is given."""

from dataclasses import fields
from functools import cache
from typing import TYPE_CHECKING, Any, get_type_hints

from .errors import UsageError

if TYPE_CHECKING:
    from pydantic import TypeAdapter


def check_fields(instance: Any) -> None:
    """Call this from `__post_init__`. Lists become tuples. No message repeats a value, which may be a secret."""
    for field in fields(instance):
        value = getattr(instance, field.name)
        if field.init and value is not field.default and value != {}:
            checked = _checked(type(instance), field.name, value)
            object.__setattr__(instance, field.name, tuple(checked) if isinstance(checked, list) else checked)


def _checked(owner: Any, name: str, value: object) -> object:
    from pydantic import ValidationError

    try:
        return _adapter(owner, name).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]
        advice = (
            "Give a list, even of one"
            if problem["type"] == "sequence_str" and isinstance(value, str)
            else problem["msg"]
        )
        raise UsageError(f"Wrong {name} in {owner.__name__}. {advice}.") from None


@cache
def _adapter(owner: Any, name: str) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(get_type_hints(owner, include_extras=True)[name])
