"""The split of the named set `digits`."""

from importlib import import_module
from typing import Any

from photelm.common.folds import N_FOLDS, stratified_folds
from photelm.common.types import Array


def stratified_test_set(targets: Array, are_labels: bool, seed: int) -> Array:
    return stratified_folds(targets, N_FOLDS, seed) == 0  # type: ignore[no-any-return]


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(import_module("photelm.evaluation.splits"), name)
