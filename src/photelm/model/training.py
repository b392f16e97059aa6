"""Feed a stream of features to a readout."""

from collections.abc import Iterable

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import require_memory
from photelm.common.types import Array, Progress, no_progress
from photelm.readout import Readout, ReadoutTrainer

_WORKING_MEMORY = 4e8  # bytes for the blocks in flight


def check_training_memory(n_features: int, targets: Array, classes: Array | None) -> None:
    """Refuse, before any of it is done, a training that cannot fit."""
    n_targets = targets.size // len(targets) if classes is None else len(classes)
    require_memory(
        ReadoutTrainer.memory_needed(len(targets), n_features, n_targets) + _WORKING_MEMORY,
        f"training {n_targets:,} outputs on {len(targets):,} samples of {n_features:,} features",
        "Use fewer features.",
    )


def train_readout(
    trainer: ReadoutTrainer,
    blocks: Iterable[Array],
    targets: Array,
    folds: Array | None = None,
    progress: Progress = no_progress,
    stage: str = "Training",
) -> Readout:
    """The readout for feature `blocks` that arrive in the order of `targets` and `folds`."""
    if folds is not None and len(folds) != len(targets):
        raise PhotelmError(f"there are {len(folds)} fold numbers for {len(targets)} samples. Give one for each.")
    total = len(targets) + max(1, len(targets) // 4)  # the solve at the end takes its share of the time
    progress(stage, 0, total)
    for features in blocks:
        rows = slice(trainer.count, trainer.count + len(features))
        trainer.add(features, targets[rows], None if folds is None else np.asarray(folds)[rows])
        progress(stage, trainer.count, total)
    readout = trainer.finish()
    progress(stage, total, total)
    return readout
