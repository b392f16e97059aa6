"""Train a rig's masks, plates and kernels for a problem."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.devices import Device
from photelm.common.errors import PhotelmError
from photelm.common.files import delete
from photelm.common.samples import spread_rows
from photelm.common.types import Array, Progress, no_progress
from photelm.data.downloads import data_folders
from photelm.evaluation import Inputs, Problem
from photelm.evaluation.scoring import kinds_to_try
from photelm.evaluation.seen import having_seen
from photelm.evaluation.sources import ReadoutKind
from photelm.nn import OpticalLayer
from photelm.nn.trainables import with_trainable_mask, with_values
from photelm.rig import Realization, Rig
from photelm.simulation import Reference
from photelm.simulation.lattice import Lattice
from photelm.training.conditioning import kernel_shapes, mask_damping
from photelm.training.descent import Descent, Learner, descend
from photelm.training.disturbances import Show, showing

_LIGHT_REWARD = 0.01  # loss that is saved by e times the light
_BUDGET = 1.5e12  # complex multiplications in the forward passes of a training whose length is not given
_MOST_STEPS = 3600
_STATE_LAYOUT = b"3"  # raise it when a checkpoint holds other things, so that older ones are not taken up


@dataclass(frozen=True, eq=False)
class TrainedOptics:
    """The outcome of `train_optics`.

    Attributes:
        untrained: The same rig at the start.
        descent: The learning curve, and the rows that were held out.
        epochs: The most that were allowed.
    """

    rig: Realization
    untrained: Realization
    descent: Descent
    epochs: int


def train_optics(
    rig: Rig,
    problem: Problem,
    inputs: Inputs,
    seed: int = 0,
    epochs: int | None = None,
    checkpoints: list[Path] | None = None,
    progress: Progress = no_progress,
    readout: ReadoutKind = "auto",
) -> TrainedOptics:
    """Train all that the rig's elements mark as trainable, and the SLM's mask if there is one or nothing else is.

    Each step sees shot noise, read noise, the SLM's gray levels, and a bench that is off by its tolerances.
    Behind a fan-out it sees saturation too, and the trained rig gets the `camera.saturation` that it was trained with.

    Args:
        epochs: The most passes over the training samples; by default, as many as take a few minutes.
        checkpoints: If given, the state is kept in the user's cache, where the same training finds it after a
            kill. The file is added to this list, for `forget`.
    """
    if epochs is not None and epochs < 1:
        raise PhotelmError(f"the number of epochs must be at least 1, not {epochs}.")
    cells, train = inputs.encoding.cells, problem.split.train
    plain = showing(inputs, disturbs=False)
    some = plain(train[spread_rows(len(train), 256)], None)
    rig = inputs.coded(rig, seed)
    start = with_trainable_mask(rig.built(seed, some), cells, may_shift=True)
    is_fanned_out = rig.camera.layout == "copies" and bool(Lattice.of(start, Reference(start, cells).path.steps))
    chooses_saturation = is_fanned_out and rig.camera.exposure is None and some.ndim == 3
    exposure = inputs.optics(start, seed).exposure if chooses_saturation else rig.camera.exposure
    device = Device("cpu") if inputs.device.is_numpy else inputs.device
    settings = {"camera.exposure": exposure} if chooses_saturation else None
    layer = OpticalLayer(start, cells, seed, settings=settings, tolerances=True)
    layer.to(device.torch_name)
    if not layer.trainables:
        cause = "its mirrors are only on or off, so they show no mask" if rig.slm.has_mirrors else "it has no SLM"
        raise PhotelmError(f"this rig has nothing to train: {cause}. Add an element of the kind phase-plate.")
    # Kernels are too few to need disturbances.
    show = showing(inputs, disturbs=not layer.compiled(0).reference.lands_on_pixels)
    learner = optical_learner(layer, show, device.put(plain(train[spread_rows(len(train), 1024)], None)))
    if "logistic" in kinds_to_try(problem, layer.n_features, readout):
        learner = replace(learner, readout="logistic")
    if epochs is None:
        affordable = _BUDGET / (layer.compiled(0).operator.cost * len(train))
        epochs = max(1, round(min(affordable, _MOST_STEPS * learner.batch_size / len(train), 100)))
    checkpoint = None
    if checkpoints is not None:
        identity = f"{start.to_dict()} {inputs.fingerprint(problem)} {problem.class_weights} {seed} {epochs} {device}"
        identity += learner.readout
        digest = hashlib.sha256(_STATE_LAYOUT + identity.encode() + problem.split.validation_folds().tobytes())
        folder = os.environ.get("PHOTELM_CHECKPOINTS") or data_folders("training")[-1]
        checkpoint = Path(folder) / f"{digest.hexdigest()[:24]}.pt"
        checkpoints.append(checkpoint)
    descent = descend(learner, problem, epochs, seed, checkpoint, progress)
    trained = with_values(start, cells, descent.values)
    if chooses_saturation and descent.has_helped and exposure is not None:
        # The mask's transmission is scaled to its peak, so the trained one passes more or less light than assumed.
        layer.set_values(descent.values)
        assumed, found = (own.light(some[:8]).sum().item() for own in (layer, OpticalLayer(trained, cells)))
        exposure *= assumed / found
        lighting = inputs.optics(trained.with_settings({"camera.exposure": exposure}), seed).lighting
        assert lighting is not None
        # Unlike an exposure, a saturated share means the same on a bench with another laser power.
        trained = trained.with_settings({"camera.saturation": min(round(lighting.saturated, 4), 0.95)})
    return TrainedOptics(having_seen(trained, problem.dataset, train), start, descent, epochs)


def forget(checkpoints: list[Path]) -> None:
    """Delete the stored states of trainings whose outcome is safe."""
    for checkpoint in checkpoints:
        delete(checkpoint)


def optical_learner(layer: OpticalLayer, show: Show, typical: Array) -> Learner:
    """The square roots of a layer's noisy counts, with a reward for light. `typical` are some of its patterns."""
    optics = layer.compiled(0)
    damping = mask_damping(optics, typical)

    def features(rows: Array, values: Mapping[str, Any], rng: np.random.Generator | None) -> tuple[Any, Any]:
        patterns, noise = optics.device.put(show(rows, rng)), rng or np.random.default_rng(rows[0])
        electrons, per_share = layer.expose(patterns, {**values, **damping}, noise, aligned=rng is None)
        # Where pixels saturate, more light would only mean more of that.
        reward = 0.0 if optics.lattice else _LIGHT_REWARD * (electrons.mean() / per_share + 1e-30).log()
        return (electrons + 0.375).sqrt(), -reward

    batch_size = 256 if optics.operator.cost < 3e6 else 64
    shapes = kernel_shapes(optics, typical[:: max(1, len(typical) // 256)], layer.values())
    return Learner(layer.trainables, features, layer.n_features, batch_size, optics.device, shapes)
