"""Train a rig's readout on a data set, and test it."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from photelm.common.devices import Device
from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.types import Array, Progress, no_progress
from photelm.data import Dataset
from photelm.evaluation.copies import kept_in_memory
from photelm.evaluation.identifiers import without_identifiers
from photelm.evaluation.splits import Split, split_dataset
from photelm.model import Model, Result
from photelm.model.excerpt import Excerpt, excerpt_rows
from photelm.model.training import check_training_memory
from photelm.readout import ReadoutTrainer, Scaling
from photelm.rig import Rig
from photelm.studies.inputs import Inputs
from photelm.studies.trial import Trial, score_rows


def run(
    dataset: Dataset,
    rig: Rig,
    seed: int = 0,
    *,
    penalty: float | None = None,
    scaling: Scaling = "sqrt",
    cells: int | None = None,
    folds: int | None = None,
    repeats: int = 1,
    random_features: bool = False,
    class_weights: bool = True,
    use: Sequence[str] = (),
    keep_samples: bool = False,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> Result:
    """Simulate `rig` on every sample, train on the training samples alone, and score the test samples.

    With `folds`, every sample is tested once, by a model that has not seen it, and the model returned is
    trained on all samples. `repeats` builds the rig again from the following seeds, on the same split.
    `random_features` adds a digital extreme learning machine of equal width to the baselines.
    """
    started, chosen = time.perf_counter(), Device.named(device)
    if repeats < 1 or seed < 0:
        raise PhotelmError(f"`repeats` must be at least 1 and `seed` at least 0, not {repeats} and {seed}.")
    dataset = without_identifiers(replace(dataset, samples=kept_in_memory(dataset.samples)), use)
    splits, cells = split_dataset(dataset, seed, folds), cells or rig.slm.most_cells
    about = describe_data(dataset, splits, keep_samples)
    dataset = replace(dataset, task=dataset.resolve_task()[0])
    trials = [Trial(dataset, split, progress, class_weights) for split in splits]
    ReadoutTrainer(scaling, penalty, trials[0].classes)  # refuses bad options before any optics is built
    check_training_memory(rig.camera.n_features, dataset.targets[splits[0].train], trials[0].classes)

    def optical(trial: Trial, inputs: Inputs, seed: int, stage: str) -> tuple[Model, Array]:
        progress(stage, 0, 1)
        optics = inputs.optics(rig, seed)
        readout, predicted = trial.fit_and_predict(inputs.through(optics), stage, scaling, penalty)
        return Model(optics, readout), predicted

    predictions: dict[int | str, list[Array]] = defaultdict(list)
    for number, trial in enumerate(trials, start=1):
        inputs, fold = Inputs.fit(trial, seed, cells, chosen), f", fold {number}" * (folds is not None)
        for own_seed in reversed(range(seed, seed + repeats)):
            model, predicted = optical(trial, inputs, own_seed, f"Optical readout, seed {own_seed}{fold}")
            predictions[own_seed].append(predicted)
        predictions["constant"].append(trial.constant())
        predictions["linear"].append(trial.fit_and_predict(inputs.linear, f"Linear baseline{fold}")[1])
        if inputs.encoding.kind != "field":
            phases = inputs.cos_sin(rig.slm.phase_depth)
            predictions["cos_sin"].append(trial.fit_and_predict(phases, f"Cos and sin baseline{fold}")[1])
        if random_features:
            digital = inputs.random_features(rig.camera.n_features, seed)
            predictions["random_features"].append(trial.fit_and_predict(digital, f"Digital random features{fold}")[1])
    if folds is not None:
        trial = Trial(
            dataset,
            replace(splits[0], train=np.arange(len(dataset.targets)), test=np.arange(0)),
            progress,
            class_weights,
        )
        inputs = Inputs.fit(trial, seed, cells, chosen)
        model = optical(trial, inputs, seed, "Optical readout, all samples")[0]

    tested = np.concatenate([split.test for split in splits])
    scores = {
        key: score_rows(dataset, tested, np.concatenate(parts), splits[0].ties) for key, parts in predictions.items()
    }
    kept, is_test = excerpt_rows(splits[0].train, splits[0].test)
    lighting = model.feature_map.lighting
    about["notes"] += inputs.encoding.notes() + (lighting.notes() if lighting else [])
    return Result(
        model=model,
        data=about,
        n_train=len(trial.split.train),
        test_rows=np.sort(tested),
        truth=dataset.targets[np.sort(tested)],
        predicted=np.concatenate(predictions[seed])[np.argsort(tested)],
        score=scores[seed],
        baselines={name: score for name, score in scores.items() if isinstance(name, str)},
        repeats={own_seed: scores[own_seed] for own_seed in range(seed, seed + repeats)},
        folds=[score_rows(dataset, s.test, p) for s, p in zip(splits, predictions[seed], strict=True) if folds],
        excerpt=Excerpt(dataset.targets[kept], is_test, inputs=inputs.values(kept))
        if keep_samples or dataset.public
        else None,
        excerpt_rows=(kept, is_test),
        seconds=time.perf_counter() - started,
    )


def describe_data(dataset: Dataset, splits: list[Split], name_groups: bool = False) -> dict[str, Any]:
    """Name, split, credit, and what the user should know about the data."""
    task, reason = dataset.resolve_task()
    notes = [*dataset.notes, *[f"Taken as a {task}, since {reason}; --task overrides that."] * (dataset.task is None)]
    if task == "classification":
        labels = np.unique(dataset.targets)
        if len(labels) > max(50, len(dataset.targets) / 2):
            raise PhotelmError(
                f"there are {len(labels):,} labels for {len(dataset.targets):,} samples, such as {listed(labels, 3)}. "
                "Check --target and --task."
            )
        unseen = np.unique(np.concatenate([np.setdiff1d(labels, dataset.targets[split.train]) for split in splits]))
        notes += [f"Tested without having been trained on, and so always wrong: {listed(unseen)}."] * bool(len(unseen))
    split = splits[0]
    if dataset.groups is not None and len(splits) == 1 and (name_groups or dataset.public):
        notes.append(f"The groups that are tested: {listed(np.unique(dataset.groups[split.test]))}.")
    about = {
        "name": dataset.name,
        "split": split.description,
        "credit": dataset.credit,
        "notes": [*notes, *split.notes],
    }
    return about | {"public": dataset.public, "duplicates": split.n_copies, "test_samples_in_training": split.n_overlap}
