"""The base of everything that a rig file describes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator
from pydantic.fields import FieldInfo

from photelm.common.errors import PhotelmError, suggest

UNSET_WORDS = ("none", "auto")
"""TOML and the command line have no null, so an optional value is unset by one of these."""


class TypedWord(str):
    """One of UNSET_WORDS, as typed in a file or a setting. It unsets even a field that could hold it as text."""


class FileName(str):
    """A file's bare name. JSON and TOML store only that, while a Spec made from it still finds the file."""

    path: Path


def as_typed(value: Any) -> Any:
    """The value, marked as a TypedWord if it is one of UNSET_WORDS."""
    return TypedWord(value) if isinstance(value, str) and value in UNSET_WORDS else value


def map_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of `value` with `change` applied to everything inside it.

    Args:
        change: Is given each value that is none of those, and returns what takes its place.
    """
    if isinstance(value, BaseModel):
        return value.model_copy(update=map_leaves(dict(value), change))
    if isinstance(value, dict):
        return {key: map_leaves(item, change) for key, item in value.items()}
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(map_leaves(item, change) for item in value)
    return change(value)


def means_unset(field: FieldInfo, value: Any) -> bool:
    """Whether `value` stands for None in this field."""
    if not isinstance(value, str) or value not in UNSET_WORDS:
        return False
    if isinstance(value, TypedWord) and field.default is None:
        return True
    return _can_hold(field, None) and not _can_hold(field, str(value))


def _can_hold(field: FieldInfo, value: str | None) -> bool:
    annotation: Any = field.annotation
    try:
        return bool(TypeAdapter(annotation).validate_python(value) == value)
    except ValidationError:
        return False


def _with_whole_paths(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_whole_paths(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_whole_paths(item) for item in value]
    return str(value.path) if isinstance(value, FileName) else value


class Spec(BaseModel):
    """An immutable, validated description. The docstring of a field becomes its comment in TOML."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    adjustable: ClassVar[tuple[str, ...]] = ()
    """The fields of a rig's part that can change while its arrays stay valid."""

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = cls.model_fields
        for key in given:
            if key not in fields:
                raise ValueError(f"there is no key {key!r}. {suggest(str(key), fields)}")
        checked: dict[str, Any] = {}
        for key, value in given.items():
            if means_unset(fields[key], value):
                checked[key] = None
            elif isinstance(value, TypedWord):
                checked[key] = str(value)
            else:
                checked[key] = _with_whole_paths(value)
        return checked


@contextmanager
def explained(where: str = "") -> Iterator[None]:
    """Turn a validation failure into one sentence that starts with the key at fault.

    Args:
        where: The part of the rig that is being checked, which goes before the key.
    """
    try:
        yield
    except ValidationError as failure:
        first = failure.errors()[0]
        cause = first.get("ctx", {}).get("error")
        if isinstance(cause, PhotelmError):
            raise cause from None
        key = ".".join(str(part) for part in (where, *first["loc"]) if part != "") or "rig"
        if cause is not None:
            reason = str(cause)
        elif first["type"] == "missing":
            reason = "a value is required"
        else:
            reason = f"{first['msg'][0].lower()}{first['msg'][1:]}, not {first['input']!r}"
        raise PhotelmError(f"{key}: {reason}{'' if reason.endswith(('.', '?')) else '.'}") from None
