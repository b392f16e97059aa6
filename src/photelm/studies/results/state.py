"""A result's own fields in result.npz, from which `Result.load` makes the same result again."""

from pathlib import Path
from typing import Any, TypeVar, get_origin

import numpy as np
from cattrs import Converter
from cattrs.preconf.json import make_converter

from photelm.common.archive import load_archive, save_archive
from photelm.common.errors import PhotelmError
from photelm.common.spec import Spec
from photelm.common.types import Array
from photelm.rig import Rig

FORMAT = 3
FILE_NAME = "result.npz"
T = TypeVar("T")


def save_state(result: object, folder: Path) -> None:
    """Write the fields of a dataclass.

    They may hold numbers, text, arrays, specs, and containers or dataclasses of those. An object whose
    class has a `FILE_NAME`, such as a model, goes into that file through its own `save`.
    """
    save_archive(folder / FILE_NAME, {"format": FORMAT, "fields": _converter(folder).unstructure(result)})


def load_state(kind: type[T], folder: Path) -> T:
    """Read what `save_state` wrote. Only the classes that `kind` names in its annotations are ever made."""
    fields = load_archive(folder / FILE_NAME, FORMAT)["fields"]
    try:
        return _converter(folder).structure(fields, kind)
    except (KeyError, TypeError) as cause:
        raise PhotelmError(f"{folder / FILE_NAME} is damaged ({cause!r}). Run the study again.") from None


def _converter(folder: Path) -> Converter:
    converter = make_converter(detailed_validation=False)

    def teach(applies: Any, to_tree: Any, from_tree: Any) -> None:
        converter.register_unstructure_hook_func(applies, to_tree)
        converter.register_structure_hook_func(applies, from_tree)

    def in_own_file(value: Any) -> str:
        value.save(folder / value.FILE_NAME)
        return str(value.FILE_NAME)

    teach(_is_array, lambda array: array, lambda array, _: array)
    teach(_is_spec, lambda spec: spec.model_dump(mode="json"), lambda fields, kind: kind.model_validate(fields))
    teach(
        lambda kind: kind is Rig,
        lambda rig: rig.with_files_in(folder).to_dict(),
        lambda fields, _: Rig.from_stored(fields, folder),
    )
    teach(lambda kind: hasattr(kind, "FILE_NAME"), in_own_file, lambda _, kind: kind.load(folder / kind.FILE_NAME))
    return converter


def _is_array(kind: Any) -> bool:
    return kind == Array or np.ndarray in (kind, get_origin(kind))


def _is_spec(kind: Any) -> bool:
    return isinstance(kind, type) and get_origin(kind) is None and issubclass(kind, Spec)
