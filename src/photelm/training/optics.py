"""Train a rig's masks, plates and kernels for a problem."""

import hashlib
import math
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
from photelm.common.types import Array, Progress, Shape, no_progress
from photelm.data.downloads import data_folders
from photelm.evaluation import Inputs, Problem
from photelm.evaluation.seen import having_seen
from photelm.optics import Embedding
from photelm.rig import Realization, Rig
from photelm.simulation import Detector, Reference
from photelm.simulation.panel import LitPixels
from photelm.training.descent import Descent, Learner, descend
from photelm.training.disturbances import Show, showing
from photelm.training.gradients import MASK, DifferentiableOptics, even_out
from photelm.training.misalignment import misaligned

_FAINTEST = 0.2  # of the strongest mode's amplitude. Training drops fainter modes, which add about 1% of the light
_ELECTRONS = 2500  # per feature, on average, unless the rig fixes its exposure
_LIGHT_REWARD = 0.01  # loss that is saved by e times the light
_BUDGET = 1.5e12  # complex multiplications in the forward passes of a training whose length is not given
_MOST_STEPS = 3600
_STATE_LAYOUT = b"2"  # raise it when a checkpoint holds other things, so that older ones are not taken up
# In units of the tolerances. Each error meets both signs of each other. The shifts and the scale add up on a detector,
# so those three come with every combination of signs.
_CORNERS = np.array([(y, x, z, y * x, y * x * z) for y in (-1, 1) for x in (-1, 1) for z in (-1, 1)])
# The aligned bench comes first. Without those halfway, a mask would learn the corners and fail between them.
_BENCHES = [[0] * 5, *_CORNERS.tolist(), *(-_CORNERS / 2).tolist()]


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
    start = with_trainable_mask(rig.built(seed, some), cells)
    device = Device("cpu") if inputs.device.is_numpy else inputs.device
    benches = [DifferentiableOptics(start, cells, device, _FAINTEST)]
    moves = not benches[0].reference.lands_on_pixels
    benches += [DifferentiableOptics(misaligned(start, own, moves), cells, device, _FAINTEST) for own in _BENCHES[1:]]
    even_out(benches, device.put(plain(train[spread_rows(len(train), 1024)], None)))
    chooses_saturation = benches[0].saturates and rig.camera.exposure is None and some.ndim == 3
    exposed = start
    if chooses_saturation:
        exposed = start.with_settings({"camera.exposure": inputs.optics(start, seed).exposure})
    show = showing(inputs, disturbs=moves)  # kernels are too few to need disturbances
    learner = replace(optical_learner(exposed, benches, show, device), step_shapes=benches[0].step_shapes(some))
    if epochs is None:
        affordable = _BUDGET / (benches[0].cost * len(train))
        epochs = max(1, round(min(affordable, _MOST_STEPS * learner.batch_size / len(train), 100)))

    checkpoint = None
    if checkpoints is not None:
        identity = f"{start.to_dict()} {inputs.fingerprint(problem)} {problem.class_weights} {seed} {epochs} {device}"
        digest = hashlib.sha256(_STATE_LAYOUT + identity.encode() + problem.split.validation_folds().tobytes())
        folder = os.environ.get("PHOTELM_CHECKPOINTS") or data_folders("training")[-1]
        checkpoint = Path(folder) / f"{digest.hexdigest()[:24]}.pt"
        checkpoints.append(checkpoint)
    descent = descend(learner, problem, epochs, seed, checkpoint, progress)
    trained = with_values(start, benches[0].reference, descent.values)
    if chooses_saturation and descent.has_helped:
        # The mask's transmission is scaled to its peak, so the trained one passes more or less light than assumed.
        assumed = benches[0](some[:8], {name: device.put(value) for name, value in descent.values.items()})
        found = DifferentiableOptics(trained, cells, device, _FAINTEST)(some[:8], {})
        assert exposed.camera.exposure is not None
        exposure = exposed.camera.exposure * float(assumed.sum() / found.sum())
        lighting = inputs.optics(trained.with_settings({"camera.exposure": exposure}), seed).lighting
        assert lighting is not None
        # Unlike an exposure, a saturated share means the same on a bench with another laser power.
        trained = trained.with_settings({"camera.saturation": min(round(lighting.saturated, 4), 0.95)})
    return TrainedOptics(having_seen(trained, problem.dataset, train), start, descent, epochs)


def forget(checkpoints: list[Path]) -> None:
    """Delete the stored states of trainings whose outcome is safe."""
    for checkpoint in checkpoints:
        delete(checkpoint)


def with_trainable_mask(rig: Realization, cells: Shape) -> Realization:
    """The rig with its embedding marked as trained, unless it has none and something else to train.

    Args:
        cells: (rows, columns) of the patterns.
    """
    reference = Reference(rig, cells)
    has_others = any(own.name != MASK for recipe in reference.path.recipes for own in recipe.inputs.values())
    has_slm = isinstance(reference.panel, LitPixels)
    if rig.slm.has_mirrors and not has_others:
        raise PhotelmError(
            "this rig has nothing to train: its mirrors are only on or off, so they show no mask, and a diffuser is "
            "as it was ground. Add an element of the kind phase-plate."
        )
    if not has_slm and not has_others:
        raise PhotelmError("this rig has no SLM and nothing else to train. Add an element of the kind phase-plate.")
    if rig.embedding.kind != "none" and has_slm:
        return rig.model_copy(update={"embedding": rig.embedding.model_copy(update={"kind": "trained"})})
    if has_others:
        return rig
    spare = 1.98 * math.pi - rig.slm.phase_depth  # with a mask no deeper than this, the phase never wraps
    embedding = Embedding(
        kind="noise", depth=spare if spare > 0.9 * math.pi else 2 * math.pi, block=rig.slm.macropixel or 1
    )
    flat = np.full_like(embedding.realize(rig.slm.pixels, np.random.default_rng(0)), 0.5)
    return with_trainable_mask(rig.model_copy(update={"embedding": embedding}).with_arrays({MASK: flat}), cells)


def with_values(rig: Realization, reference: Reference, values: Mapping[str, Array]) -> Realization:
    """The rig with trained values in place of its own.

    Args:
        values: By the names in `DifferentiableOptics.trainables`.
    """
    arrays = {name: value for name, value in values.items() if name in rig.arrays}
    if MASK in arrays and isinstance(reference.panel, LitPixels):
        mask = np.zeros_like(rig.arrays[MASK])
        is_bounded = math.isfinite(reference.panel.trainable_mask.high)
        mask[reference.panel.lit_blocks] = arrays[MASK] if is_bounded else arrays[MASK] % 1
        arrays[MASK] = mask
    fields = {name: value.tolist() for name, value in values.items() if name not in arrays}
    return rig.without_arrays().with_settings(fields).with_arrays({**rig.arrays, **arrays})


def optical_learner(rig: Realization, benches: list[DifferentiableOptics], show: Show, device: Device) -> Learner:
    """The square roots of noisy counts, with a reward for light.

    Args:
        benches: Its optics, first aligned and then misaligned. Each step takes one at random.
    """
    camera = rig.camera
    step = camera.full_well / camera.max_count  # electrons per count
    fixed_variance = camera.binning**2 * camera.read_noise**2 / camera.frames
    ceiling = math.inf  # the share of the laser's power that fills a pixel
    if camera.exposure is not None:
        ceiling = camera.full_well / Detector(rig, camera.exposure, 0).electrons_per_share

    def features(rows: Array, values: Mapping[str, Any], rng: np.random.Generator | None) -> tuple[Any, Any]:
        bench = benches[0 if rng is None else rng.integers(len(benches))]
        shares: Any = bench(show(rows, rng), values, ceiling)
        mean = shares.mean() + 1e-30
        if camera.exposure is None:  # it will be set to suit whatever light there is
            electrons = shares * (_ELECTRONS / mean)
            variance = electrons
        else:
            electrons = shares * (camera.full_well / ceiling)
            variance = electrons * camera.shot_noise / camera.frames + fixed_variance + step**2 / 12
        noise = (rng or np.random.default_rng(rows[0])).standard_normal(tuple(shares.shape), np.float32)
        noisy = electrons + (variance + 1e-3).sqrt() * device.put(noise)
        # Where pixels saturate, more light would only mean more of that.
        return (noisy.clamp(min=0) + 0.375).sqrt(), 0.0 if bench.saturates else -_LIGHT_REWARD * mean.log()

    batch_size = 256 if benches[0].cost < 3e6 else 64
    return Learner(benches[0].trainables, features, camera.n_features, batch_size, device)
