"""The inputs that belong to measured features, so that `fit` can score baselines without optics."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from photelm.common.errors import PhotelmError
from photelm.common.stored_arrays import ARRAY_SUFFIXES
from photelm.data.containers import array_names
from photelm.data.containers.arrays import ArrayFile
from photelm.data.loading import load, load_samples, locate, reading_of
from photelm.data.roles import Roles, is_path
from photelm.studies.fit.measured import Measured

_USUAL_NAMES = ("inputs", "patterns", "X", "images")


def with_inputs(measured: Measured, frames: Any, given: Any, roles: Roles) -> Measured:
    """The measured features, with the inputs that the user gives or that their file holds beside them."""
    dataset, key = measured.dataset, None
    if is_path(frames) and (path := locate(frames)[0]).suffix.lower() in ARRAY_SUFFIXES:
        file = ArrayFile(path, replace(reading_of(frames, roles, measured=True), part="train"))
        names = (
            (given,) if isinstance(given, str) else _USUAL_NAMES if given is None and not dataset.image_shape else ()
        )
        found = (name for name in names if array_names.matching(file.arrays, name, "train"))
        key = next((name for name in found if file.find(name) is not file.stored), None)
    if key is None and given is None:
        return measured
    if key is None and isinstance(given, str) and not Path(given).expanduser().exists():
        raise PhotelmError(f"--inputs {given} is no file, and no other array beside the frames.")
    try:
        samples = (
            load_samples(given)[0] if key is None else load(frames, replace(roles, key=key, test_key=None)).samples
        )
        if len(samples) != len(dataset.targets):
            raise PhotelmError(
                f"there are {len(samples):,} inputs for {len(dataset.targets):,} frames, test frames included."
            )
    except PhotelmError as cause:
        if given is not None:
            raise
        note = f"The array {key} gives no baselines, since {cause}"
        return replace(measured, dataset=replace(dataset, notes=(*dataset.notes, note)))
    role = f"the inputs for the baselines are {key or 'given'}"
    return replace(measured, samples=samples, dataset=replace(dataset, roles=(*dataset.roles, role)))
