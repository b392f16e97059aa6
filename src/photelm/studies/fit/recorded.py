"""Features from a recording, perhaps with a second one to test on."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.own_files import is_recording
from photelm.common.types import Array
from photelm.data import Dataset
from photelm.data.joining import joined
from photelm.data.loading import load
from photelm.data.recording import Recording
from photelm.data.roles import Roles, is_path
from photelm.encoding.images import ImageEncoding
from photelm.model import Model
from photelm.model.frame_map import FrameMap
from photelm.readout import Readout
from photelm.studies.bench.exported_setup import exported_setup
from photelm.studies.bench.matching import doubts, match_export, match_model, recorded_setup
from photelm.studies.fit.measured import Measured


def as_recording(given: object) -> Recording | None:
    """The recording that the user means, or None for any other data.

    Args:
        given: A `Recording`, a path or anything else.
    """
    if isinstance(given, Recording):
        return given
    if is_path(given) and is_recording(Path(str(given)).expanduser()):
        return Recording(Path(str(given)).expanduser())
    return None


def measured_recording(recording: Recording, roles: Roles) -> Measured:
    """A recording's corrected features. With a second recording, the first one's training samples and its test samples.

    Args:
        roles: They may name a second recording as the test set, and that one's labels.
    """
    if "targets" not in recording:
        raise PhotelmError(
            f"{recording.path} was recorded for a model, and holds no targets. Give it to `photelm predict`, "
            "or to `fit` as --test with --test-labels."
        )
    dataset, setup, facts = _dataset(recording), recorded_setup(recording), recording.facts
    camera, corners = setup.rig.camera, recording["corners"][:]
    front = FrameMap(camera.pixels, corners, camera.binning, recording["darks"][0], setup.exposure, facts["simulated"])
    saturated = float(recording["saturated"][: recording.done].mean())
    # Format 1 names the groups in its description of the split.
    split = facts["split"] if dataset.groups is None else "the recording's own, by whole groups"
    measured = Measured(dataset, front, recording.corrected, setup, _inputs(recording), split, saturated)
    if roles.test is None:
        return measured
    test = as_recording(roles.test)
    if test is None:
        raise PhotelmError("a recording is tested on another recording. Make one with `photelm record DATA --model`.")
    labeled = Roles(target=roles.test_target, labels=roles.test_labels, task=dataset.resolve_task()[0])
    return _tested_on(measured, test, _dataset(test, labeled))


def with_exported_setup(measured: Measured, data: Any, test: Any) -> Measured:
    """Features of an exported recording keep its setup, and an exported test set must match that.

    Args:
        test: Likewise a separate test set, or None.
    """
    wanted, found = exported_setup(data), exported_setup(test)
    if wanted is None:
        return measured
    first = replace(measured, front=replace(measured.front, exported=wanted.to_tree()))
    if found is None:
        return first
    dataset = replace(first.dataset, notes=(*first.dataset.notes, *doubts(wanted, found)))
    assert dataset.is_test is not None
    gains = np.where(dataset.is_test, match_export(wanted, found, str(test)), 1).astype(np.float32)

    def blocks() -> Iterator[tuple[Array, Array]]:
        return ((rows, features * gains[rows, None]) for rows, features in first.blocks())

    return replace(first, dataset=dataset, blocks=blocks)


def with_inputs_as_targets(measured: Measured) -> Measured:
    """A reconstruction of the images that the SLM showed, unless the recording has target images of its own."""
    if measured.dataset.image_shape:
        return measured
    encoding = measured.setup.encoding if measured.setup else None
    if measured.inputs is None or not isinstance(encoding, ImageEncoding):
        raise PhotelmError(
            "the recording does not say that its inputs were images. Record them with --task reconstruction."
        )
    shape = encoding.picture(measured.inputs[0]).shape
    dataset = replace(measured.dataset, targets=measured.inputs, task="reconstruction", image_shape=shape)
    return replace(measured, dataset=dataset)


def _dataset(recording: Recording, roles: Roles | None = None) -> Dataset:
    notes, facts, targets = recording.notes(), recording.facts, recording.column("targets")
    if roles is not None and roles.labels is not None:
        targets = load(np.arange(recording.total), roles).targets
        if len(targets) != recording.total:
            raise PhotelmError(f"some samples of {recording.path} have no label. Give one for each.")
        targets = targets[np.argsort(np.argsort(recording["order"][:]))[: recording.done][recording.rows]]
    if targets is None:
        raise PhotelmError(f"{recording.path} holds no targets. Give them with --test-labels.")
    return Dataset(
        facts["name"],
        np.arange(len(targets)),
        targets,
        facts["task"] if roles is None else roles.task,
        recording.column("is_test"),
        recording.column("groups"),
        facts["credit"],
        tuple(notes),
        facts["public"],
        tuple(facts["image_shape"]),
        is_shuffled=True,  # `record` mixes the samples
    )


def _inputs(recording: Recording) -> Array | None:
    if "inputs" not in recording:
        return None
    return np.asarray(recording["inputs"][: recording.done][recording.rows], np.float32)


def _tested_on(first: Measured, test: Recording, labeled: Dataset) -> Measured:
    untrained = Model(first.front, cast(Readout, None), first.setup)  # only its setup is compared
    least = test.facts["bench"]["camera"]["least_correlation"]
    gain = match_model(untrained, recorded_setup(test), None, next(test.corrected())[1], least, str(test.path))
    # The encoding was fitted to the first recording's training samples, so only those are trained on.
    train, held = first.dataset.part(is_test=False), labeled.part(is_test=True)

    def blocks() -> Iterator[tuple[Array, Array]]:
        parts = ((first.blocks(), train.samples, 0, 1.0), (test.corrected(), held.samples, len(train.samples), gain))
        for source, wanted, start, factor in parts:
            for rows, features in source:
                kept = np.isin(rows, wanted)
                yield start + np.searchsorted(wanted, rows[kept]), features[kept] * factor

    inputs, later = None, _inputs(test)
    if first.inputs is not None and later is not None:
        inputs = np.concatenate([first.inputs[train.samples], later[held.samples]])
    dataset = joined(train, held, train.resolve_task()[0])
    return replace(first, dataset=dataset, blocks=blocks, inputs=inputs, split="a second recording")
