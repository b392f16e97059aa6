"""Gradient descent on a link's two ends: the alphabet, and whatever optics stands in front of the detectors."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from photelm.common.devices import Device, to_numpy
from photelm.common.pytorch import torch
from photelm.common.types import Array, Progress
from photelm.nn import OpticalLayer
from photelm.optics import Camera, Trainable
from photelm.optics.engine.steps import require_linear
from photelm.rig import Rig
from photelm.studies.link.modal import ModalChannel
from photelm.studies.link.rivals import Sensor
from photelm.studies.link.transmissions import Transmissions
from photelm.training.descent import Learner, descend

BATCH = 256
_ALPHABET, _UNITARY = "alphabet", "unitary"
_PLATE_STEP, _ALPHABET_STEP, _UNITARY_STEP = 0.15, 0.015, 0.003


@dataclass(frozen=True, eq=False)
class Optics:
    """What stands between the modes of a `ModalChannel` and the detectors.

    Attributes:
        light: Takes amplitudes (frames, modes) and the trained values, and gives shares (frames, detectors).
        ceiling: The share of the sent power at which a detector saturates.
    """

    light: Callable[[Any, Mapping[str, Any]], Any]
    n_detectors: int
    trainables: dict[str, Trainable]
    ceiling: float = math.inf

    @classmethod
    def of_rig(cls, rig: Rig, modes: Array, trains_plates: bool, device: Device) -> Self:
        """A built rig. Only the few modes (modes, y, x) pass through it, and each frame is a sum of those."""
        layer = OpticalLayer(rig, (modes.shape[1], modes.shape[2]), trainable=trains_plates)
        layer.to(device.torch_name)
        optics = layer.compiled(0)
        require_linear(optics.reference.path.steps, "training a receiver")
        shown = device.put(modes * modes.shape[1])
        fixed = None if trains_plates else optics.fields(shown)

        def light(amplitudes: Any, values: Mapping[str, Any]) -> Any:
            fields = optics.fields(shown, values) if fixed is None else fixed
            return optics.operator.sensor((amplitudes @ fields.reshape(len(fields), -1)).reshape(-1, *fields.shape[1:]))

        trainables = {name: replace(own, step=_PLATE_STEP) for name, own in layer.trainables.items()}
        return cls(light, rig.camera.n_features, trainables)

    @classmethod
    def unitary(cls, like: "Optics", values: Mapping[str, Array], n_modes: int, device: Device) -> Self:
        """Any lossless mixing of the modes, with several outputs on each detector and others that are thrown away.

        Args:
            like: Optics that it starts out as, with its trained `values`.
        """
        forms, n_detectors = like._forms(values, n_modes, device), like.n_detectors
        powers, modes = np.linalg.eigh(forms)
        each = min(n_modes, 2 * math.ceil(n_modes / n_detectors) + 2)
        detected = np.hstack(list(modes[..., -each:] * np.sqrt(powers[:, None, -each:].clip(0))))
        left, rest = np.linalg.eigh(np.eye(n_modes) - detected @ detected.conj().T)
        start = np.hstack([rest * np.sqrt(left.clip(1e-4)), detected])

        def light(amplitudes: Any, values: Mapping[str, Any]) -> Any:
            parts = torch.view_as_real(amplitudes @ _detected_part(values[_UNITARY]))
            return parts.square().reshape(len(parts), n_detectors, -1).sum(2)

        return cls(light, n_detectors, {_UNITARY: Trainable(_parts_of(start), _UNITARY_STEP)})

    def _forms(self, values: Mapping[str, Array], n_modes: int, device: Device) -> Array:
        """(detectors, modes, modes) the matrices Q with which amplitudes a give a detector the light a Q a*."""
        tensors, unit = (
            {name: device.put(value) for name, value in values.items()},
            np.eye(n_modes, dtype=np.complex64),
        )
        with torch.no_grad():  # pairs of modes in phase and in quadrature, as in an interferometer
            pairs = ((unit[:, None] + turn * unit).reshape(-1, n_modes) for turn in (1, 1j))
            real, imaginary = (
                to_numpy(self.light(device.put(own), tensors)).T.reshape(-1, n_modes, n_modes) for own in pairs
            )
        alone = real.diagonal(axis1=1, axis2=2) / 4
        return np.asarray((real + 1j * imaginary - (1 + 1j) * (alone[:, :, None] + alone[:, None])) / 2)


@dataclass(frozen=True, eq=False)
class Learned:
    """The outcome of one descent.

    Attributes:
        values: Of the optics' trainables.
        mixing: (symbols, beams) the alphabet.
        loss: The cross entropy on validation screens.
        accuracy: The share of right frames there.
    """

    values: dict[str, Array]
    mixing: Array
    loss: float
    accuracy: float

    def unitary_sensor(self, modes: Array, n_detectors: int) -> Sensor:
        """What `Optics.unitary` has become, for true fields."""
        matrix = (
            modes.reshape(len(modes), -1).conj().T @ _detected_part(torch.from_numpy(self.values[_UNITARY])).numpy()
        )
        return Sensor(
            lambda fields: fields.reshape(len(fields), -1) @ matrix,
            lambda own: np.sum(np.abs(own.reshape(len(own), n_detectors, -1)) ** 2, axis=2),
        )


@dataclass(frozen=True, eq=False)
class Lesson:
    """What all descents on one link share.

    Attributes:
        photons: Sent per symbol.
        camera: Gives the detectors' efficiency and noise.
        readout: "logistic" or "network".
        device: One of PyTorch's.
    """

    sent: Transmissions
    modal: ModalChannel
    photons: float
    camera: Camera
    readout: str
    learns_alphabet: bool
    progress: Progress
    device: Device

    def learn(self, optics: Optics, mixing: Array, steps: int, stage: str) -> Learned:
        """Train over all strengths, starting from an alphabet (symbols, beams). No test screen is used."""
        labels, problem = self.sent.labels, self.sent.problem()
        electrons, read_noise = self.photons * self.camera.quantum_efficiency, self.camera.read_noise
        trainables, given = dict(optics.trainables), self.device.put(mixing.astype(np.complex64))
        if self.learns_alphabet:
            trainables[_ALPHABET] = Trainable(_parts_of(mixing), _ALPHABET_STEP)

        def features(rows: Array, values: Mapping[str, Any], rng: np.random.Generator | None) -> tuple[Any, Any]:
            symbols = _of_equal_power(values[_ALPHABET]) if self.learns_alphabet else given
            amplitudes = self.modal.arriving(symbols[self.device.put(labels.mode[rows])], labels.screen[rows], rng)
            mean = electrons * optics.light(amplitudes, values)
            normal = self.device.put((rng or np.random.default_rng(rows)).standard_normal(mean.shape, np.float32))
            roots = (mean + read_noise + 0.4).sqrt()
            roots = roots + (mean + read_noise**2 + 1e-3).sqrt() / (2 * roots) * normal
            return roots.clamp(max=math.sqrt(electrons * optics.ceiling + read_noise + 0.4)), 0.0

        learner = Learner(trainables, features, optics.n_detectors, BATCH, self.device, readout=self.readout)
        found = descend(
            learner, problem, steps * BATCH / len(problem.split.train), self.sent.seed, None, self.progress, stage
        )
        best, values = min(found.curve, key=lambda check: check.loss), dict(found.values)
        if self.learns_alphabet:
            mixing = _of_equal_power(torch.from_numpy(values.pop(_ALPHABET))).numpy()
        return Learned(values, mixing, best.loss, best.validation)


def _of_equal_power(parts: Any) -> Any:
    """(symbols, beams) complex rows of unit length, from their real and imaginary parts."""
    return torch.view_as_complex(parts / parts.square().sum((1, 2), keepdim=True).sqrt())


def _parts_of(matrix: Array) -> Array:
    return np.stack([matrix.real, matrix.imag], axis=-1)


def _detected_part(parts: Any) -> Any:
    """The given rows, made orthonormal by Gram and Schmidt's method, without their first square of outputs."""
    rows = torch.view_as_complex(parts)
    return torch.linalg.solve_triangular(torch.linalg.cholesky(rows @ rows.mH), rows[:, len(rows) :], upper=False)
