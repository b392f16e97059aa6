"""Train a readout on frames that were measured."""

import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.resources import BLOCK_VALUES
from photelm.common.types import Array, Progress
from photelm.data import Dataset
from photelm.evaluation.copies import digests
from photelm.evaluation.recording_order import blocks_in_time
from photelm.evaluation.splits import split_dataset
from photelm.model import Model
from photelm.model.excerpt import Excerpt, excerpt_rows
from photelm.model.frame_map import FrameMap
from photelm.model.training import check_training_memory
from photelm.readout import ReadoutTrainer, Scaling
from photelm.rig import Rig
from photelm.studies.run.result import Result
from photelm.studies.run.study import describe_data
from photelm.studies.trial import Trial, score_rows


def fit_features(
    dataset: Dataset,
    front: FrameMap,
    blocks: Iterable[tuple[Array, Array]],
    inputs: Array | None,
    facts: dict[str, Any],
    progress: Progress,
    *,
    seed: int = 0,
    folds: int | None = None,
    penalty: float | None = None,
    scaling: Scaling = "sqrt",
    class_weights: bool = True,
    shuffled: bool = False,
    keep_samples: bool = False,
) -> Result:
    started, count = time.perf_counter(), len(dataset.targets)
    are_labels = dataset.resolve_task()[0] == "classification"
    classes = np.unique(dataset.targets) if are_labels else None
    ReadoutTrainer(scaling, penalty, classes)  # refuses bad options before any frame is read
    check_training_memory(len(front.positions), dataset.targets, classes)
    with tempfile.TemporaryFile() as scratch:
        # The frames are read once, in their own order; training then takes their features in any order.
        row_bytes, done, checksums = 4 * len(front.positions), 0, np.empty(count, np.uint64)
        for places, block in blocks:
            checksums[places], done = digests(block), done + len(block)
            for place, row in zip(places.tolist(), block.astype(np.float32, copy=False), strict=True):
                scratch.seek(place * row_bytes)
                scratch.write(row.tobytes())
            progress("Reading", done, count)
        if (checksums == checksums[0]).all():
            raise PhotelmError(
                "all frames are the same: dark, saturated or frozen. Check the region and the recording."
            )

        def stored(rows: Array) -> Array:
            features = np.empty((len(rows), len(front.positions)), np.float32)
            for row, place in zip(features, rows.tolist(), strict=True):
                scratch.seek(place * row_bytes)
                scratch.readinto(row.data)
            return features

        def stream(read: Any, rows: Array) -> Iterator[Array]:
            size = max(1, BLOCK_VALUES // len(front.positions))
            return (
                read(rows[start : start + size]).astype(np.float32, copy=False) for start in range(0, len(rows), size)
            )

        is_divided = dataset.groups is not None or (dataset.is_test is not None and folds is None)
        stretches = None if shuffled or is_divided else blocks_in_time(dataset.targets, are_labels, stored, folds)
        if inputs is None:
            splits = split_dataset(dataset, seed, folds, checksums, stretches)
        else:  # two frames of one input differ by noise alone
            splits = split_dataset(replace(dataset, samples=inputs), seed, folds)
        about = describe_data(dataset, splits, keep_samples) | facts
        if dataset.groups is not None and "split" in facts:
            about["split"] = "the recording's own, by whole groups"  # format 1 names them
        dataset = replace(dataset, task=dataset.resolve_task()[0])
        trials = [Trial(dataset, split, progress, class_weights) for split in splits]
        fits = [trial.fit_and_predict(partial(stream, stored), "Readout", scaling, penalty) for trial in trials]
        final = (
            replace(trials[0], split=replace(splits[0], train=np.arange(count), test=np.arange(0)))
            if folds
            else trials[0]
        )
        readout = final.fit(partial(stream, stored), "Readout, all samples", scaling, penalty) if folds else fits[0][0]
        kept, is_test = excerpt_rows(splits[0].train, splits[0].test)
        excerpt = Excerpt(dataset.targets[kept], is_test, None if inputs is None else inputs[kept], stored(kept))
    tested, predicted = np.concatenate([split.test for split in splits]), np.concatenate([own for _, own in fits])
    score = score_rows(dataset, tested, predicted, splits[0].ties)
    baselines = {"constant": score_rows(dataset, tested, np.concatenate([trial.constant() for trial in trials]))}
    if inputs is not None:
        linear = [trial.fit_and_predict(partial(stream, inputs.__getitem__), "Linear baseline")[1] for trial in trials]
        baselines["linear"] = score_rows(dataset, tested, np.concatenate(linear))
        phases = Rig.from_toml(facts["rig"]).slm.phase_depth * inputs.astype(np.float32)
        light = partial(stream, np.hstack([np.cos(phases), np.sin(phases)]).__getitem__)
        cos_sin = [trial.fit_and_predict(light, "Cos and sin baseline")[1] for trial in trials]
        baselines["cos_sin"] = score_rows(dataset, tested, np.concatenate(cos_sin))
    return Result(
        model=Model(front, readout),
        data=about,
        n_train=len(final.split.train),
        test_rows=np.sort(tested),
        truth=dataset.targets[np.sort(tested)],
        predicted=predicted[np.argsort(tested)],
        score=score,
        baselines=baselines,
        repeats={seed: score},
        folds=[score_rows(dataset, split.test, own) for split, (_, own) in zip(splits, fits, strict=True) if folds],
        excerpt=excerpt if keep_samples or dataset.public else None,
        excerpt_rows=(kept, is_test),
        seconds=time.perf_counter() - started,
    )
