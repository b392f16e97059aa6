"""Why a set of features works, or does not."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from photelm import diagnostics
from photelm.common.archive import load_archive
from photelm.common.errors import PhotelmError
from photelm.common.samples import check_finite, spread_rows
from photelm.common.types import Array, Progress, no_progress
from photelm.data import Dataset
from photelm.data.dataset import Task
from photelm.data.feature_files import read_features
from photelm.data.source import Source
from photelm.diagnostics.geometry import singular_values
from photelm.diagnostics.kernels import normalized
from photelm.encoding import Encoded
from photelm.evaluation.metrics import Score
from photelm.evaluation.splits import Split, split_dataset
from photelm.model import FeatureMap, Model, excerpt
from photelm.readout import Scaling
from photelm.studies.diagnose.reread import read_excerpt
from photelm.studies.run.result import SOURCE
from photelm.studies.trial import Trial, score_rows

_PAIRED_SAMPLES = 1000


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """Statistics of up to a thousand samples, in order of target. Those that need inputs may be missing."""

    name: str
    simulated: bool
    targets: Array
    are_labels: bool
    features: Array
    inputs: Array | None
    kernel: Array
    theories: dict[str, diagnostics.KernelFit]
    distances: tuple[float, float] | None
    alignment: dict[str, float]
    separation: tuple[float, dict[str, float]] | None
    rank: tuple[float, float]
    spectrum: Array
    plane: Array
    by_feature_count: dict[int, Score]
    n_train: int

    @property
    def regime(self) -> tuple[str, str]:
        return diagnostics.regime(self.distances, self.separation and self.separation[0])

    def summary(self) -> dict[str, Any]:
        return {
            "format": 1,
            "simulated": self.simulated,
            "n_samples": len(self.targets),
            "regime": self.regime[0],
            "distance_preservation": self.distances and dict(zip(("pearson", "spearman"), self.distances, strict=True)),
            "kernel_fits": {
                name: {k: v for k, v in vars(fit).items() if k != "kernel"} for name, fit in self.theories.items()
            },
            "cka": self.alignment,
            "separation": self.separation and {"cohens_d": self.separation[0], "per_class": self.separation[1]},
            "effective_rank": self.rank[0],
            "participation_ratio": self.rank[1],
            "by_feature_count": [{"n_features": n, **score.values} for n, score in self.by_feature_count.items()],
        }


def diagnose(
    features: Array,
    targets: Array,
    inputs: Array | None = None,
    *,
    task: Task | None = None,
    is_test: Array | None = None,
    positions: Array | None = None,
    phase_depth: float = math.pi,
    scaling: Scaling = "sqrt",
    name: str = "features",
    simulated: bool = False,
    seed: int = 0,
    progress: Progress = no_progress,
) -> Diagnosis:
    """Diagnose `features` (samples, features) or frames (samples, rows, columns), and the `inputs` that made them.

    `positions` (features, 2) says where on the sensor each feature lies, for binning.
    """
    if positions is None:
        side = math.isqrt(features[0].size) if features.ndim == 2 else features.shape[-1]
        side = side if features.ndim > 2 or side**2 == features[0].size else features[0].size
        positions = np.column_stack(np.divmod(np.arange(features[0].size), side))
    features = features.reshape(len(features), -1)
    check_finite(features, "the features")
    dataset = Dataset(name, features, targets, task, is_test)
    are_labels = dataset.resolve_task()[0] == "classification"
    if len(features) < 10 or features.shape[1] < 3 or not np.ptp(features, axis=0).any():
        raise PhotelmError("diagnosing needs at least 10 samples of 3 or more features that vary.")
    if inputs is not None and len(inputs) != len(features):
        raise PhotelmError(f"there are {len(inputs):,} inputs for {len(features):,} samples. Give one for each.")
    rows = spread_rows(len(features), _PAIRED_SAMPLES)
    rows = rows[np.argsort(targets.reshape(len(targets), -1)[rows, 0], kind="stable")]
    unit, kernel = normalized(features[rows]), diagnostics.feature_kernel(features[rows])
    ideal = diagnostics.target_kernel(targets[rows], are_labels)
    alignment = {"features": diagnostics.cka(kernel, ideal)}
    progress("Diagnosing", 1, 4)
    theories, distances = {}, None
    if inputs is not None:
        inputs = inputs[rows].reshape(len(rows), -1).astype(float)
        check_finite(inputs, "the inputs")
        if inputs.min() < 0 or inputs.max() > 1:
            inputs = (inputs - inputs.min()) / (np.ptp(inputs) or 1)
        theories = diagnostics.fit_theories(kernel, inputs, phase_depth)
        distances = diagnostics.distance_preservation(inputs, unit)
        alignment["inputs"] = diagnostics.cka(inputs @ inputs.T, ideal)
    progress("Diagnosing", 2, 4)
    plane = diagnostics.embed_in_plane(unit, seed)
    progress("Diagnosing", 3, 4)
    split = split_dataset(dataset, seed)[0]
    return Diagnosis(
        name,
        simulated,
        targets[rows],
        are_labels,
        unit,
        inputs,
        kernel,
        theories,
        distances,
        alignment,
        diagnostics.class_separation(kernel, targets[rows]) if are_labels else None,
        diagnostics.effective_rank(features[rows]),
        singular_values(features[rows]),
        plane,
        _by_feature_count(dataset, split, positions, scaling),
        len(split.train),
    )


def diagnose_result(
    folder: Path, seed: int = 0, progress: Progress = no_progress, moved: dict[str, Any] | None = None
) -> Diagnosis:
    """Diagnose the samples that a result keeps, or else read them again. `moved` gives new places of its files."""
    model = Model.load(folder)
    if (folder / excerpt.FILE_NAME).is_file():
        kept = excerpt.Excerpt.load(folder / excerpt.FILE_NAME)
    elif (folder / SOURCE).is_file():
        stored = load_archive(folder / SOURCE, 1)
        source = Source(**stored["source"]).starting_at(folder)
        kept = read_excerpt(model, source.verified(moved or {}), source.options, *stored["rows"])
    else:
        raise PhotelmError(f"{folder} holds no samples, and its data came from no file. Train with --keep-samples.")
    front, features, phase_depth = model.front, kept.features, math.pi
    if isinstance(front, FeatureMap) and kept.inputs is not None:
        features = np.concatenate(list(front.stream(Encoded(kept.inputs), np.arange(len(kept.targets)))))
        phase_depth = front.rig.slm.phase_depth
    elif model.setup is not None:
        phase_depth = model.setup.rig.slm.phase_depth
    assert features is not None
    return diagnose(
        features,
        kept.targets,
        None if kept.inputs is None or np.iscomplexobj(kept.inputs) else kept.inputs,
        task="regression" if model.readout.classes is None else "classification",
        is_test=kept.is_test,
        positions=front.positions,
        phase_depth=phase_depth,
        scaling=model.readout.scaling,
        name=folder.resolve().name,
        simulated=front.simulated,
        seed=seed,
        progress=progress,
    )


def diagnose_file(path: Path, task: Task | None = None, seed: int = 0, progress: Progress = no_progress) -> Diagnosis:
    """Diagnose the features H in an array file, with targets y and perhaps inputs X."""
    return diagnose(*read_features(path), task=task, name=path.name, seed=seed, progress=progress)


def binned(features: Array, positions: Array, factor: int) -> Array:
    """The sums of features over squares that are `factor` times as wide as their spacing."""
    extent = np.ptp(positions, axis=0) + 1
    is_line = extent.min() == 1
    spacing = extent.prod() / len(positions) * factor**2
    cells = np.floor((positions - positions.min(axis=0)) / (spacing if is_line else math.sqrt(spacing)) + 1e-9)
    bins = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(bins, kind="stable")
    return np.add.reduceat(
        features[:, order], np.flatnonzero(np.diff(bins[order], prepend=-1)), axis=1, dtype=np.float32
    )


def _by_feature_count(dataset: Dataset, split: Split, positions: Array, scaling: Scaling) -> dict[int, Score]:
    def stream(features: Array, rows: Array) -> Iterator[Array]:
        yield features[rows]

    scores = {}
    for factor in (128, 64, 32, 16, 8, 4, 2, 1):
        features = binned(dataset.samples, positions, factor) if factor > 1 else dataset.samples.astype(np.float32)
        if features.shape[1] >= 3 and features.shape[1] not in scores:
            predicted = Trial(dataset, split).fit_and_predict(partial(stream, features), "", scaling)[1]
            scores[features.shape[1]] = score_rows(dataset, split.test, predicted)
    return scores
