"""Why a set of features works, or does not."""

from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.progress import ProgressBar
from photelm.common.types import Progress
from photelm.data.dataset import Task
from photelm.data.feature_files import read_features
from photelm.studies.arguments import Data, Targets, dataset_of, is_path, names_of
from photelm.studies.diagnose.result import Diagnosis
from photelm.studies.diagnose.samples import Examined, samples_of
from photelm.studies.diagnose.statistics import diagnosis_of
from photelm.studies.fit.study import inputs_of
from photelm.studies.results import Result


def diagnose(
    source: Path | Result | Any,
    *,
    data: Data | None = None,
    test: Data | None = None,
    labels: str | Path | Any | None = None,
    target: Targets | None = None,
    task: Task | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Diagnosis:
    """Explain a result: distances, kernels, class separation, rank.

    Args:
        source: The folder of a result, or a file with features H, targets y and perhaps inputs X. In Python also a
            result, features (samples, ...), a pair (features, targets) or a triple (features, targets, inputs).
        data: The result's data, if it has moved. In Python also the data that it was trained on in memory.
        test: Likewise its test data.
        labels: Likewise its labels.
        target: The array of a file that holds the targets. In Python also the targets, or a data frame's column.
        task: For a file or arrays; by default it is inferred from the targets.
        seed: Fixes t-SNE and, for a file or arrays, the split.
        progress: Is told each stage and how far it is; by default a bar shows that.

    Returns:
        The statistics, with their tables and figures.
    """
    progress = progress or ProgressBar()
    path = Path(source).expanduser() if isinstance(source, str | Path) else None
    if isinstance(source, Result):
        examined = samples_of(source, source.folder_name, *inputs_of(data, labels, target, test, None))
    elif path is not None and not path.is_file():
        examined = samples_of(Result.load(path), path.resolve().name, *inputs_of(data, labels, target, test, None))
    elif data is not None or test is not None or is_path(labels):
        raise PhotelmError("--data, --test and --labels say where a result's data is. Leave them out for features.")
    elif path is not None:
        examined = Examined(path.name, *read_features(path, names_of(target)), task=task)
    else:
        examined = _in_memory(source, labels if target is None else target, task)
    return diagnosis_of(examined, seed, progress)


def _in_memory(source: Any, target: Any, task: Task | None) -> Examined:
    inputs = None
    if isinstance(source, tuple) and len(source) == 3:
        source, inputs = source[:2], np.asarray(source[2])
    dataset = dataset_of(source, target, task=task)[0]
    return Examined("features", np.asarray(dataset.samples), dataset.targets, inputs, dataset.task, dataset.is_test)
