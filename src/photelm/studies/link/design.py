"""Design a link's receiver and its alphabet, and beside them the marks that they are held to."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from photelm.common.devices import NUMPY, Device
from photelm.common.types import Array, Progress
from photelm.rig import Rig
from photelm.simulation import Optics as CompiledOptics
from photelm.studies.link.alphabets import Alphabet
from photelm.studies.link.climbing import Choice, climb
from photelm.studies.link.frames import Front
from photelm.studies.link.learning import BATCH, Learned, Lesson, Optics
from photelm.studies.link.light import with_sized_launch
from photelm.studies.link.modal import ModalChannel, turnable
from photelm.studies.link.plates import with_plates
from photelm.studies.link.prepared import Prepared, Training
from photelm.studies.link.transmissions import Transmissions
from photelm.studies.link.transmitter import Transmitter
from photelm.studies.link.tuning import tuned_rivals

_STEPS = 2400  # for up to 16 symbols
_TRIAL_SHARE = 1 / 8  # of the steps, for each design that is tried
_TYPICAL_FRAMES = 512
_SIDES = (2, 3, 4, 5, 6, 7, 8, 10, 12, 16)
# As in `with_plates`.
_PLATES: dict[str, tuple[float, ...]] = {
    "gap": (0.2, 0.4, 0.8, 1.6, 3.2),
    "field": (0.6, 0.8, 1.0, 1.3, 1.7),
    "room": (1.5, 2, 2.7),
    "detail": (1.7, 2.5, 3.6),
}
_PLATES_START = {"gap": 0.8, "field": 1.0, "room": 2, "detail": 2.5}
# Factors on the core and on the camera's field; its side; and what saturates a detector, over its mean light.
_FIBER: dict[str, tuple[Any, ...]] = {
    "keeps_polarization": (False, True),
    "core": (0.16, 0.25, 0.4, 0.63, 1, 1.6),
    "field": (0.7, 1, 1.4, 2),
    "side": _SIDES,
    "full": (math.inf, 8, 4, 2, 1),
}


@dataclass(frozen=True)
class Brief:
    """What is to be designed.

    Attributes:
        epochs: The passes over the training frames; None for a fixed number of steps.
        chooses_detectors: Whether their number is open.
        has_marks: Whether an ideal unitary and the rig's own optics are trained too.
        readout: "logistic" or "network".
        photons: Sent per symbol.
    """

    n_plates: int
    epochs: int | None
    chooses_detectors: bool
    has_marks: bool
    readout: str
    photons: float
    device: Device = NUMPY


def designed(
    sent: Transmissions, rig: Rig, brief: Brief, transmitter: Transmitter | None, has_start: bool, progress: Progress
) -> Prepared:
    """Train behind a tip-tilt mirror, over all strengths. No test screen is used.

    Args:
        transmitter: If given, the alphabet is learned from its beams, and the rivals' are tuned.
        has_start: Whether that begins with the alphabet of `sent`, rather than with the best simple one.
    """
    if transmitter is None:
        sent = turnable(sent)
    modal, rivals, start = ModalChannel.of(sent, progress), {}, sent.alphabet
    if transmitter is not None:
        rivals = tuned_rivals(sent, modal, transmitter, brief.photons, rig.camera, progress)
        start = start if has_start else rivals["lens"].alphabet
    device = Device.named("torch") if brief.device.is_numpy else brief.device
    lesson = Lesson(sent, modal, brief.photons, rig.camera, brief.readout, transmitter is not None, progress, device)
    steps = round(_STEPS * math.sqrt(max(1, sent.n_symbols / 16)))
    if brief.epochs is not None:
        steps = math.ceil(brief.epochs * int(np.sum(~sent.is_test)) / BATCH)
    designer = Designer(lesson, rig, start, steps)

    receiver, choice = designer.receiver(brief.n_plates, brief.chooses_detectors)
    optics = Optics.of_rig(receiver, modal.modes, brief.n_plates > 0, device)
    learned = designer.trained(optics, "Training the link")
    name = "plates" if brief.n_plates else "fiber"
    marks, validation, choices = {}, {name: learned.accuracy}, {name: choice}
    if brief.has_marks:
        marks["unitary"], validation["unitary"] = designer.unitary(optics, learned)
    if brief.has_marks and brief.n_plates:
        marks["fiber"], validation["fiber"], choices["fiber"] = designer.fiber()
    training = Training(name, validation, len(modal.modes), modal.kept_power, choices)
    return Prepared(
        sent.sending(designer.alphabet_of(learned)), receiver.with_arrays(learned.values), rivals, marks, training
    )


@dataclass(frozen=True, eq=False)
class Designer:
    """Tries designs briefly, and trains the one that validates best.

    Attributes:
        rig: Gives the laser, the detectors, and the optics that the plates are to replace.
        start: The alphabet to begin with.
        steps: Of a whole training.
    """

    lesson: Lesson
    rig: Rig
    start: Alphabet
    steps: int

    def trained(self, optics: Optics, stage: str) -> Learned:
        """A whole training."""
        return self.lesson.learn(optics, self._mixing, self.steps, stage)

    def receiver(self, n_plates: int, chooses_detectors: bool) -> tuple[Rig, Choice]:
        """The built receiver before its training, and its sizes. With no plates, it is the rig's own optics."""
        modes, seed, typical = self.lesson.modal.modes, self.lesson.sent.seed, self._typical()
        if not n_plates:
            return self.rig.built(seed), {}

        def built(choice: Choice) -> Rig:
            n_detectors = choice["side"] ** 2 if chooses_detectors else self.rig.camera.n_features
            return with_plates(
                self.rig, typical, n_plates, n_detectors, **{name: choice[name] for name in _PLATES}
            ).built(seed)

        options = {"side": _SIDES} | _PLATES if chooses_detectors else _PLATES
        start = _PLATES_START | ({"side": self._side} if chooses_detectors else {})
        choice = self._chosen(
            lambda own: Optics.of_rig(built(own), modes, True, self.lesson.device), options, start, "Trying plates"
        )
        return built(choice), choice

    def unitary(self, receiver: Optics, learned: Learned) -> tuple[Front, float]:
        """The best lossless mixing in front of the same detectors, which begins as the trained receiver."""
        modes = self.lesson.modal.modes
        optics = Optics.unitary(receiver, learned.values, len(modes), self.lesson.device)
        found = self.lesson.learn(optics, learned.mixing, self.steps, "Training an ideal unitary")
        return Front(self.alphabet_of(found), found.unitary_sensor(modes, optics.n_detectors), True), found.accuracy

    def fiber(self) -> tuple[Front, float, Choice]:
        """The rig's own optics at its best: without a polarizer, and with the core and the camera that suit it."""
        rig, modes, seed, typical = self.rig, self.lesson.modal.modes, self.lesson.sent.seed, self._typical()
        elements = [own for own in rig.to_dict()["elements"] if own["kind"] != "polarizer"]
        rig = rig.with_settings({"elements": elements})
        first = rig.elements[0] if rig.elements else None
        has_core = first is not None and "core_diameter" in dict(first) and not rig.arrays_of(first.name)
        arriving = float(np.vdot(typical, typical).real) / len(typical)

        def built(choice: Choice) -> Rig:
            width = rig.camera.pixels[1] * rig.camera.pixel_pitch * choice["field"] * choice["core"]
            camera = {"pixels": [choice["side"]] * 2, "pixel_pitch": width / choice["side"], "binning": 1}
            camera |= {"layout": "grid", "regions": [1, 1], "region_step": 0, "features": choice["side"] ** 2}
            changed = rig.with_settings({f"camera.{key}": value for key, value in camera.items()})
            if first is not None and has_core:
                glass = {"core_diameter": dict(first)["core_diameter"] * choice["core"]}
                glass |= {"polarization_mixing": 0} if choice["keeps_polarization"] else {}
                changed = changed.with_settings({f"{first.name}.{key}": value for key, value in glass.items()})
                changed = with_sized_launch(changed, typical)
            return changed.built(seed)

        def optics_for(choice: Choice) -> Optics:
            ceiling = choice["full"] * arriving / choice["side"] ** 2
            return replace(Optics.of_rig(built(choice), modes, False, self.lesson.device), ceiling=ceiling)

        options = _FIBER | ({} if has_core else {"core": (1,), "keeps_polarization": (False,)})
        start: Choice = {"keeps_polarization": has_core, "core": 0.4 if has_core else 1, "field": 1.4}
        start |= {"side": self._side, "full": math.inf}
        choice = self._chosen(optics_for, options, start, "Trying fibers")
        optics, chosen = optics_for(choice), built(choice)
        found = self.trained(optics, "Training for the fiber")
        sensor = partial(_light_of, CompiledOptics.compile(chosen, (modes.shape[1], modes.shape[2])))
        facts = {"detectors": choice["side"] ** 2, "field": choice["field"]}
        if first is not None and has_core:
            facts["core_diameter"] = dict(first)["core_diameter"] * choice["core"]
            facts["keeps_polarization"] = choice["keeps_polarization"]
        if choice["full"] < math.inf:
            facts["saturation_over_mean"] = choice["full"]
        return Front(self.alphabet_of(found), sensor, True, optics.ceiling), found.accuracy, facts

    def _chosen(
        self, optics_for: Callable[[Choice], Optics], options: dict[str, Any], start: Choice, stage: str
    ) -> Choice:
        steps = math.ceil(_TRIAL_SHARE * self.steps)
        return climb(
            lambda own: self.lesson.learn(optics_for(own), self._mixing, steps, stage).loss, options, [start], 1
        )[0]

    @property
    def _side(self) -> int:
        """Of the array of detectors to begin with. Each detector adds its read noise, so few are best."""
        return next((side for side in _SIDES if side**2 >= 1.4 * len(self.start.names)), _SIDES[-1])

    @property
    def _mixing(self) -> Array:
        return np.eye(len(self.start.names), dtype=np.complex64) if self.start.mixing is None else self.start.mixing

    def alphabet_of(self, learned: Learned) -> Alphabet:
        """The alphabet that a training has left."""
        if not self.lesson.learns_alphabet:
            return self.start
        return Alphabet.numbered("Learned fields", len(learned.mixing), learned.mixing)

    def _typical(self) -> Array:
        """(count, y, x) some of the first alphabet's fields behind the tip-tilt mirror."""
        sent, modal = self.lesson.sent, self.lesson.modal
        rng = np.random.default_rng([sent.seed, 4])
        rows = rng.choice(np.flatnonzero(~sent.is_test), _TYPICAL_FRAMES)
        return np.tensordot(
            modal.arriving(self._mixing[sent.labels.mode[rows]], sent.labels.screen[rows], rng), modal.modes, 1
        )


def _light_of(optics: CompiledOptics, fields: Array) -> Array:
    """(frames, detectors) shares of the sent power. A rig takes amplitudes of at most 1, and is linear."""
    peak = 1.001 * float(np.abs(fields).max()) or 1.0
    return np.asarray(optics(fields / peak).reshape(len(fields), -1) * np.float32((peak * fields.shape[-1]) ** 2))
