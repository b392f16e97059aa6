"""Phase plates that are trained to sort turbulent light onto a few detectors, alone or in front of the fiber."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from photelm.common.devices import Device
from photelm.common.errors import PhotelmError
from photelm.common.resources import require_memory
from photelm.common.samples import spread_rows
from photelm.common.types import Array, Progress
from photelm.optics import Trainable
from photelm.optics.engine.steps import require_linear
from photelm.rig import Rig
from photelm.simulation import Optics
from photelm.studies.link.detectors import detected
from photelm.studies.link.frames import shown
from photelm.studies.link.light import encircling
from photelm.studies.link.readouts import train_readout
from photelm.studies.link.transmissions import Transmissions

DESIGNS = {"plates": "Plates alone", "plates_and_fiber": "Plates in front of the rig's own optics"}
_PIXELS = 32  # along each side of a plate
_ROOM = 1.25  # a plate's width over the window's
_GAP = 0.3  # between plates, over the distance in which the finest detail crosses half a plate
_KEPT_POWER, _MOST_FIELDS = 0.98, 96  # of the basis
_BATCH = 128
_MUCH_LIGHT = 1e5  # photons per symbol in training, if the study gives none
_JUDGED_FRAMES = 4000


@dataclass(frozen=True)
class Training:
    """Which design was built, and why.

    Attributes:
        chosen: The one of `DESIGNS` that validated best.
        validation: Each design's share of right frames, on training screens that the descent did not use.
        basis_fields: How many fields spanned the arriving light in training.
        basis_power: The share of the light that they hold.
    """

    chosen: str
    validation: dict[str, float]
    basis_fields: int
    basis_power: float


def train_receiver(
    sent: Transmissions, rig: Rig, photons: float | None, n_plates: int, epochs: int, progress: Progress
) -> tuple[Rig, Training]:
    """Train both designs behind a tip-tilt mirror, over all strengths. No test screen is used.

    Args:
        rig: Gives the laser, the detectors, their number, and the optics of the second design.
        photons: Sent per symbol; None for plenty.

    Returns:
        The better design with its trained arrays, and how both did.
    """
    from photelm.training import descent  # noqa: F401  (without PyTorch, say so before the long work)

    if not (1 <= n_plates <= 16 and 1 <= epochs <= 1000):
        raise PhotelmError(f"give from 1 to 16 plates and from 1 to 1,000 epochs, not {n_plates} and {epochs}.")
    if rig.slm.encoding != "field" or rig.camera.n_features > 256:
        raise PhotelmError("--train-optics needs a rig without an SLM, such as `link`, and at most 256 features.")
    photons, problem = photons or _MUCH_LIGHT, sent.problem()
    size, blocks = sent.path.window.count, []
    require_memory(16 * len(sent.is_test) * size**2, "holding the fields", "Use fewer screens or strengths.")
    for level in range(len(sent.r0s)):
        for arrival in sent.arrivals(level):
            blocks.append(shown(arrival.fields, tip_tilt=True))
            progress("Screens", sum(map(len, blocks)), len(sent.is_test))
    fields = np.concatenate(blocks)
    some = problem.split.train[spread_rows(len(problem.split.train), _JUDGED_FRAMES)]
    basis, basis_power = _basis(fields[some], sent.seed)
    coefficients = fields.reshape(len(fields), -1) @ basis.reshape(len(basis), -1).conj().T

    trained, validation = {}, {}
    for design in DESIGNS:
        start = _with_plates(rig, n_plates, design == "plates", fields[some[::10]]).built(sent.seed)
        trained[design], held_out = _descend(
            sent, start, basis, coefficients, photons, epochs, progress, DESIGNS[design]
        )
        # The designs are compared in the full simulation, of the true fields.
        rows = np.union1d(some, held_out)
        peak = 1.001 * np.abs(fields[rows]).max()
        power = Optics.compile(trained[design], (size, size))(fields[rows] / peak) * (peak * size) ** 2
        counts = np.zeros((len(fields), start.camera.n_features), np.float32)
        counts[rows] = detected(start.pooling(power), photons, rig.camera, rows, sent.seed, design)
        readout = train_readout(problem.on_rows(np.setdiff1d(some, held_out), held_out), counts, "sqrt")
        right = readout.scores(counts[held_out]).argmax(axis=1) == sent.labels.mode[held_out]
        validation[design] = float(right.mean())
    chosen = max(validation, key=validation.__getitem__)
    return trained[chosen], Training(chosen, validation, len(basis), basis_power)


def _basis(fields: Array, seed: int) -> tuple[Array, float]:
    """The few orthonormal fields (count, y, x) that hold most of the light, and their share of it."""
    flat, rng = fields.reshape(len(fields), -1), np.random.default_rng(seed)
    # Subspace iteration from random mixtures of the fields (Halko, Martinsson and Tropp, 2011).
    span = rng.standard_normal((_MOST_FIELDS + 16, len(flat)), np.float32) @ flat
    span = np.linalg.qr(((flat @ span.conj().T).conj().T @ flat).T)[0].T
    _, sizes, mixtures = np.linalg.svd(flat @ span.conj().T, full_matrices=False)
    held = np.cumsum(sizes**2) / np.vdot(flat, flat).real
    count = min(int(np.searchsorted(held, _KEPT_POWER)) + 1, _MOST_FIELDS, len(held))
    return (mixtures[:count] @ span).reshape(count, *fields.shape[1:]), float(held[count - 1])


def _with_plates(rig: Rig, n_plates: int, alone: bool, fields: Array) -> Rig:
    """The rig before training. Its plates start as a row of lenses that keeps the beam as wide as it arrives."""
    wavelength, width = rig.laser.wavelength, rig.slm.active_area[1] * rig.slm.pixel_pitch
    pitch, size = _ROOM * width / _PIXELS, fields.shape[-1]
    gap = float(f"{_GAP * _PIXELS * pitch**2 / wavelength:.2g}")
    elements: list[Any] = []
    for number in range(1, n_plates + 1):
        elements.append(
            {"kind": "phase-plate", "name": f"plate-{number}", "pixels": [_PIXELS] * 2, "pixel_pitch": pitch}
        )
        elements.append({"kind": "free-space", "name": f"after-plate-{number}", "distance": gap})
    settings = {"elements": elements if alone else [*elements, *rig.to_dict()["elements"]]}
    if alone:
        side = math.ceil(math.sqrt(rig.camera.n_features))
        camera = {
            "pixels": [side] * 2,
            "pixel_pitch": _ROOM * width / side,
            "binning": 1,
            "layout": "grid",
            "offset": [0, 0],
        }
        camera |= {"regions": [1, 1], "region_step": 0, "features": rig.camera.n_features}
        settings |= {f"camera.{key}": value for key, value in camera.items()}  # type: ignore[misc]

    radius = encircling(fields, (np.arange(size) - (size - 1) / 2) * width / size)
    angle = wavelength * max(encircling(np.fft.fft2(fields), np.fft.fftfreq(size, width / size)), 1 / width)
    focal_length = (gap**2 / 4 + (radius / angle) ** 2) / gap
    x = (np.arange(_PIXELS) - (_PIXELS - 1) / 2) * pitch
    lens = -np.pi * (x[:, None] ** 2 + x**2) / (wavelength * focal_length)
    phases = {f"plate-{number}/phase": lens for number in range(2, n_plates + 1)}
    # The first is astigmatic too, since a round optics cannot tell l from -l.
    phases["plate-1/phase"] = lens / 2 + np.pi * angle / (2 * radius * wavelength) * (x[:, None] ** 2 - x**2)
    kept = {} if alone else rig.without_arrays("camera").arrays
    arrays = {**kept, **{name: phase.astype(np.float32) for name, phase in phases.items()}}
    return rig.without_arrays().with_settings(settings).with_arrays(arrays)


def _on_pixels(rig: Rig) -> Rig:
    """The rig with a flat plate on its camera, whose light is then summed and need not be integrated: far quicker."""
    camera = rig.camera
    parts = math.ceil(_PIXELS / max(camera.pixels))
    pixels, pitch = [parts * count for count in camera.pixels], camera.pixel_pitch / parts
    plate = {
        "kind": "phase-plate",
        "name": "on-camera",
        "pixels": pixels,
        "pixel_pitch": pitch,
        "offset": camera.offset,
    }
    settings = {"camera.pixels": pixels, "camera.pixel_pitch": pitch, "camera.binning": parts * camera.binning}
    changed = rig.without_arrays().with_settings(settings | {"elements": [*rig.to_dict()["elements"], plate]})
    return changed.with_arrays(rig.without_arrays("camera").arrays).built()


def _descend(
    sent: Transmissions,
    rig: Rig,
    basis: Array,
    coefficients: Array,
    photons: float,
    epochs: int,
    progress: Progress,
    stage: str,
) -> tuple[Rig, Array]:
    """The rig with trained plates, and the training frames that were held out."""
    from photelm.common.pytorch import torch
    from photelm.nn import OpticalLayer
    from photelm.training.descent import Learner, descend

    device, camera, n_modes = Device.named("torch"), rig.camera, len(sent.channel.modes)
    layer = OpticalLayer(_on_pixels(rig), (basis.shape[1], basis.shape[2]))
    optics = layer.compiled()
    require_linear(optics.reference.path.steps, "training a receiver")
    plates = {name: replace(own, step=0.15) for name, own in layer.trainables.items() if name.startswith("plate-")}
    fixed = {name: value.detach() for name, value in layer.values().items()}
    # The air has no preferred direction, so a quarter turn of every field is as likely as the field itself.
    turned = [np.ascontiguousarray(np.rot90(basis, turns, (1, 2))) * basis.shape[1] for turns in range(4)]
    electrons = photons * camera.quantum_efficiency
    typical = math.sqrt(electrons * np.mean(np.abs(coefficients[~sent.is_test]) ** 2) * len(basis) / camera.n_features)
    head = {"weights": Trainable(np.zeros((camera.n_features, n_modes), np.float32), 0.1)}
    head["biases"] = Trainable(np.zeros(n_modes, np.float32), 0.1)

    def features(rows: Array, values: Mapping[str, Any], rng: np.random.Generator | None) -> tuple[Any, Any]:
        # Only the few fields of the basis are propagated, and each frame is a sum of them.
        fields = optics.fields(device.put(turned[0 if rng is None else rng.integers(4)]), fixed | dict(values))
        sums = device.put(coefficients[rows]) @ fields.reshape(len(fields), -1)
        mean: Any = electrons * optics.operator.sensor(sums.reshape(len(rows), *fields.shape[1:]))
        normal = device.put((rng or np.random.default_rng(rows)).standard_normal(mean.shape, np.float32))
        roots = (mean + camera.read_noise + 0.4).sqrt()
        roots = roots + (mean + camera.read_noise**2 + 1e-3).sqrt() / (2 * roots) * normal
        scores = (roots - roots.mean(0)) / typical @ values["weights"] + values["biases"]
        # The plates learn from the cross entropy alone: least squares would mask the inner modes.
        return scores.detach().softmax(1), torch.nn.functional.cross_entropy(scores, device.put(sent.labels.mode[rows]))

    learner = Learner(plates | head, features, n_modes, _BATCH, device)
    found = descend(learner, sent.problem(), epochs, sent.seed, progress=progress, stage=stage)
    return rig.with_arrays({**rig.arrays, **{name: found.values[name] for name in plates}}), found.held_out
