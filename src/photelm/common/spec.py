"""The base of everything that a rig file describes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from photelm.common.errors import PhotelmError, suggest


class Spec(BaseModel):
    """An immutable, validated description. The docstring of a field becomes its comment in TOML."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        fields = cls.model_fields
        for key in given:
            if key not in fields:
                raise ValueError(f"there is no key {key!r}. {suggest(str(key), fields)}")
        # TOML has no null, so optional values are unset by a word.
        unset = {k for k, v in given.items() if fields[k].default is None and v in ("none", "auto")}
        return {key: None if key in unset else value for key, value in given.items()}


@contextmanager
def explained(where: str = "") -> Iterator[None]:
    """Turn a validation failure into one sentence that starts with the key at fault."""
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
