"""What is to be recorded: the samples, their order and the rig. No device is needed to decide that."""

import hashlib
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.samples import Samples, spread_rows
from photelm.common.types import Array, Arrays, Progress, no_progress
from photelm.encoding import Encoding
from photelm.evaluation import Inputs, Problem
from photelm.lab import BenchFile
from photelm.model import Model
from photelm.model.setup import Setup
from photelm.rig import Rig
from photelm.rig.array_files import files_of


@dataclass(frozen=True, eq=False)
class Plan:
    """All that decides what a recording holds, apart from the bench.

    Attributes:
        rig: What stands on the table, with the arrays that it was given.
        order: (samples,) their numbers, in the order of showing.
        columns: Targets, split and groups in that order, as far as there are any.
        facts: What the recording says about the data.
        fingerprint: Changes with the data, so that no other data goes on with the recording.
        seed: Of the order and the mask.
        model: The model that the bench must match, if the samples are to be predicted.
        keep_frames: Whether whole frames are stored beside the features.
    """

    rig: Rig
    inputs: Inputs
    order: Array
    columns: Arrays
    facts: dict[str, Any]
    fingerprint: str
    seed: int
    model: Model | None = None
    keep_frames: bool = False

    def rig_to_show(self) -> Rig:
        """The rig, with arrays for the parts that are made to order. They suit the data, as in `run`."""
        rig = self.inputs.coded(self.rig, self.seed)
        missing = [element.name for element in rig.elements if element.made_to_order]
        missing = [name for name in missing if not rig.arrays_of(name)]
        if not missing:
            return rig
        built = self.inputs.optics(rig, self.seed).rig
        others = [element.name for element in rig.elements if element.name not in missing]
        return rig.with_arrays(built.without_arrays("camera", "embedding", *others).arrays)


def training_plan(problem: Problem, rig: Rig, seed: int, samples: int | None, progress: Progress = no_progress) -> Plan:
    """Every sample once, with its target, in a shuffled order.

    Args:
        seed: Fixes the order, the encoding and what the rig leaves to chance.
    """
    chosen = problem.shrunk(samples)
    # The encoding sees all training samples, so that a part of the data is shown as `run` shows the whole.
    rig = rig.suited_to(problem.dataset.samples)
    inputs = Inputs.fit(problem, seed, rig.slm.most_cells, progress=progress, color=rig.slm.color)
    dataset = problem.dataset
    order = np.random.default_rng(seed).permutation(chosen.rows)
    labels, targets = np.zeros(0), dataset.targets[order]
    if targets.dtype.kind == "U":
        labels, targets = np.unique(targets, return_inverse=True)
    columns = {"targets": targets, "is_test": np.isin(order, chosen.split.test)}
    if dataset.groups is not None:
        columns["groups"] = np.unique(dataset.groups[order], return_inverse=True)[1]
    facts = asdict(problem.facts())
    facts |= {"notes": [*facts["notes"], *inputs.encoding.notes()], "task": dataset.task, "labels": labels.tolist()}
    return Plan(rig, inputs, order, columns, facts, inputs.fingerprint(chosen), seed)


def prediction_plan(model: Model, data: Samples, notes: list[str], rig: Rig, seed: int, samples: int | None) -> Plan:
    """New samples without targets, encoded as the model's own were.

    Args:
        model: From `fit` on a recording, or from `run`.
        seed: Fixes the order, and the mask unless the rig carries one.
    """
    if not len(data) or (samples is not None and samples < 1):
        raise PhotelmError("there are no samples to record. Give at least one.")
    encoding = setup_for(model)[1]
    rows = np.arange(len(data))[spread_rows(len(data), samples or len(data))]
    inputs = Inputs(encoding, data, rows)
    digest = hashlib.sha256(rows.tobytes())
    for block in inputs.blocks(rows):
        digest.update(block.tobytes())
    notes = [*notes, *encoding.remarks(data)]
    facts = {"name": "", "split": "", "credit": "", "task": None, "labels": [], "notes": notes}
    order = np.random.default_rng(seed).permutation(rows)
    return Plan(rig, inputs, order, {}, facts, digest.hexdigest(), seed, model)


def setup_for(model: Model) -> tuple[Setup, Encoding]:
    """How a model's samples were put on the SLM. A model that does not know is refused."""
    setup = model.setup
    if setup is None or setup.encoding is None:
        raise PhotelmError(
            "the model does not know how samples were put on the SLM: it was fitted to plain frames, an exported file "
            "or a recording of format 1. Fit a recording's own folder; one of format 1 must be recorded again."
        )
    return setup, setup.encoding


def with_features_of(twin: Rig, rig: Rig) -> Rig:
    """The rig, reading the twin's features. With another camera it stays as it is, and the model then refuses it."""
    if (rig.camera.pixels, rig.camera.binning) != (twin.camera.pixels, twin.camera.binning):
        return rig
    corners = twin.arrays["camera/corners"]
    if len(corners) != rig.camera.n_features:
        rig = rig.with_settings({"camera.features": len(corners)})
    return rig.with_arrays({"camera/corners": corners})


def bench_for(setup: Setup, bench: BenchFile) -> BenchFile:
    """The bench, reading the model's region of the sensor. One that would open the model's files is refused."""
    for element in setup.rig.elements:
        is_needed = bench.is_virtual or element.made_to_order
        if is_needed and files_of(element) and not setup.rig.arrays_of(element.name):
            raise PhotelmError(
                f"the model's {element.name} comes from a file, and the model does not hold its content. "
                "No file that a model names is opened. Record on the bench that the model was trained on."
            )
    known = {"corner": setup.corner and tuple(setup.corner), "placement": setup.placement}
    unset = {name: value for name, value in known.items() if getattr(bench.camera, name) is None}
    return bench.model_copy(update={"camera": bench.camera.model_copy(update=unset)})
