"""What a link's detectors see: the receiver's, and those of its rivals."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from photelm.common.devices import NUMPY, Device
from photelm.common.errors import PhotelmError
from photelm.common.resources import for_each_batch, require_memory
from photelm.common.types import Array, Progress
from photelm.encoding.fields import FieldEncoding
from photelm.model import FeatureMap
from photelm.rig import Rig
from photelm.simulation import Detector, Simulator
from photelm.studies.link.alphabets import Alphabet
from photelm.studies.link.detectors import detected
from photelm.studies.link.light import Light, passed_shares
from photelm.studies.link.rivals import KINDS, SIDE, Rival, binned
from photelm.studies.link.single_mode import SINGLE_MODES, coupled_light
from photelm.studies.link.transmissions import TRACKER_PASSES, Arrival, Transmissions

TRACKED = "_tip_tilt"
"""Ends the name of whatever stands behind a tip-tilt mirror."""
_HEADROOM = 4  # in amplitude, for scintillation, where no SLM limits it
_FRAMES_AT_ONCE = 96  # few enough to stay in the cache
_NONE: Mapping[str, Any] = MappingProxyType({})
_DIM = 1e5  # photons per symbol, below which a rival's camera may do better with fewer, larger pixels


@dataclass(frozen=True, eq=False)
class Example:
    """The last symbol on its way through one screen.

    Attributes:
        screen: (y, x) the phase of the first layer, in rad.
        field: (y, x) the complex amplitude at the receiver.
        frame: (rows, columns) the camera's counts.
    """

    screen: Array
    field: Array
    frame: Array


@dataclass(frozen=True, eq=False)
class Front:
    """What stands in the receiver's place, with what is sent to it.

    Attributes:
        sensor: From fields (frames, y, x) to shares of the sent power (frames, detectors).
        is_tracked: Whether it stands behind a tip-tilt mirror.
        ceiling: The share at which a detector saturates.
    """

    alphabet: Alphabet
    sensor: Callable[[Array], Array]
    is_tracked: bool
    ceiling: float = math.inf


@dataclass(frozen=True, eq=False)
class Receivers:
    """The receiver and its rivals behind one aperture, with the same photons and the same kind of detector.

    Attributes:
        alphabet: The receiver's.
        tip_tilt: Whether a tip-tilt mirror stands in front of it.
        sent_share: The sent power, over the power of the rig's laser.
        photons: Sent per symbol.
        fronts: The marks, and each kind of rival without a tip-tilt mirror and with one.
        are_plain: Whether the rivals are untuned, and get the receiver's alphabet.
    """

    optics: FeatureMap
    alphabet: Alphabet
    tip_tilt: bool
    sent_share: float
    photons: float
    fronts: dict[str, Front]
    are_plain: bool

    @classmethod
    def sized_for(
        cls,
        sent: Transmissions,
        rig: Rig,
        photons: float | None,
        tip_tilt: bool,
        rivals: Mapping[str, Rival],
        marks: Mapping[str, Front],
        device: Device,
    ) -> Self:
        """Build them all on the trial screens.

        Args:
            photons: Sent per symbol; None for as many as fill the camera's range.
            rivals: By kind, those that are tuned.
        """
        clean, trial = sent.undisturbed, sent.trial.tracked(tip_tilt).frames(sent.alphabet)
        if rig.slm.encoding == "field":
            peak = max(float(np.abs(clean).max()) * _HEADROOM, 1.5 * float(np.abs(trial).max()))
            sent_share = 1 / (peak**2 * clean[0].size)
        else:  # an SLM shapes the whole of the laser's beam, which then stands for the light that arrives
            peak, sent_share = float(np.abs(clean).max()), 1 / _mean_power(trial)
        # A well that is sized for very many photons could not be filled by the laser in any trial exposure.
        well = rig.camera.full_well
        shallow = rig if photons is None else _with_well(rig, min(well, rig.camera.max_count))
        optics = FeatureMap.fit(shallow, FieldEncoding.of(clean.shape[1:], peak), trial, sent.seed, device=device)
        if any(step.takes_watts for step in optics.simulator.optics.operator.steps):
            raise PhotelmError("a link scales one frame to every number of photons, so its optics must be linear.")
        assert optics.exposure is not None
        per_second = rig.laser.power * sent_share / rig.laser.photon_energy
        if photons is not None:
            optics = replace(optics, rig=_with_well(optics.rig, well), exposure=photons / per_second)
        fronts = dict(marks)
        for ending, kind in product(("", TRACKED), KINDS):
            rival = rivals.get(kind) or Rival.plain(
                kind, sent.alphabet, sent.trial.tracked(bool(ending)).frames(sent.alphabet)
            )
            fronts[kind + ending] = Front(rival.alphabet, rival.sensor(sent.calm.frames(rival.alphabet)), bool(ending))
        photons = photons or per_second * float(optics.exposure or 0)
        return cls(optics, sent.alphabet, tip_tilt, sent_share, photons, fronts, not rivals)

    def light(self, arrival: Arrival) -> dict[str, Array]:
        """Shares of the sent power: (frames, rows, columns) for the "receiver", and (frames, detectors) for fronts."""
        encoding, count = self.optics.encoding, len(self.alphabet.names)
        patterns = np.empty((len(arrival.fields) * count, *encoding.cells), np.complex64)
        seen: dict[int, dict[str, Array]] = {}

        def show(screens: slice) -> None:
            some = Arrival(arrival.screen, arrival.fields[screens], arrival.gaussian[screens])
            behind = some, some.tracked()
            fields = cache(lambda alphabet, is_tracked: behind[is_tracked].frames(alphabet))
            own = encoding.patterns(encoding.values(fields(self.alphabet, self.tip_tilt)))
            patterns[screens.start * count : screens.stop * count] = own
            seen[screens.start] = {
                name: own.sensor(fields(own.alphabet, own.is_tracked)) for name, own in self.fronts.items()
            }

        for_each_batch(show, len(arrival.fields), max(1, _FRAMES_AT_ONCE // count))
        receiver = self.optics.simulator.optics(patterns) / np.float32(self.sent_share)
        return {"receiver": receiver} | joined([seen[start] for start in sorted(seen)])

    def light_at(self, sent: Transmissions, level: int) -> dict[str, Array]:
        """As `light`, for all frames of one strength."""
        return joined([self.light(arrival) for arrival in sent.arrivals(level)])

    def counts(self, light: Mapping[str, Array], ids: Array, photons: float | None = None) -> dict[str, Array]:
        """(frames, features) what each detects. In dim light, the cameras also come with the ending "_coarse".

        Args:
            ids: (frames,) whole numbers that fix the noise.
            photons: Sent per symbol, in place of the study's. The camera's gain then follows the light.
        """
        simulator = self.optics.simulator if photons is None else self._simulator_with(photons)
        counts = {"receiver": simulator.features_from(light["receiver"] * np.float32(self.sent_share), ids)}
        photons, camera = photons or self.photons, self.optics.rig.camera
        for name, front in self.fronts.items():
            full = front.ceiling * photons * camera.quantum_efficiency
            counts[name] = np.minimum(detected(light[name], photons, camera, ids, self.optics.seed, name), full)
            if photons < _DIM and self.are_plain and name.startswith(("lens", "astigmatic")):
                coarse = binned(light[name], SIDE // 2)
                counts[f"{name}_coarse"] = detected(coarse, photons, camera, ids, self.optics.seed, f"{name}_coarse")
        return counts

    def _simulator_with(self, photons: float) -> Simulator:
        optics, camera = self.optics, self.optics.rig.camera
        assert optics.exposure is not None
        share = photons / self.photons
        rig = _with_well(optics.rig, max(camera.max_count, share * camera.full_well))
        return Simulator(optics.simulator.optics, Detector(rig, share * optics.exposure, optics.seed))


@dataclass(frozen=True, eq=False)
class Frames:
    """Readings with one row for each frame, in the order of `Transmissions.labels`.

    Attributes:
        ports: (frames, modes) the share of the sent power in each of a sorter's ports, free of noise.
        coupled: (screens, 1) for one Gaussian beam, from `coupled_light`.
        test_light: (test frames, rows, columns) the share of the sent power on each sensor pixel.
        light: How much is sent, and where it goes.
    """

    receivers: Receivers
    counts: dict[str, Array]
    ports: Array
    coupled: dict[str, Array]
    test_light: Array
    light: Light
    examples: list[Example]


def record_frames(
    sent: Transmissions,
    rig: Rig,
    progress: Progress,
    photons: float | None = None,
    tip_tilt: bool = False,
    ao_order: int = 4,
    rivals: Mapping[str, Rival] = _NONE,
    marks: Mapping[str, Front] = _NONE,
    device: Device = NUMPY,
) -> Frames:
    """Show every field to the receiver and to its rivals.

    Args:
        photons: Sent per symbol; None for as many as fill the camera's range.
    """
    count, n_test, camera = len(sent.is_test), int(sent.is_test.sum()), rig.camera
    values = count * (2 * camera.n_features + 6 * SIDE**2) + 2 * n_test * math.prod(camera.pixels)
    require_memory(4 * values, f"holding {count:,} frames", "Use fewer screens, strengths or features.")
    progress("Frames", 0, count)
    receivers, calm = Receivers.sized_for(sent, rig, photons, tip_tilt, rivals, marks, device), sent.calm
    simulator = receivers.optics.simulator
    counts: dict[str, Array] = {}
    ports, coupled, tested = [], [], []
    examples: list[Example] = []
    done, arrived = 0, 0.0
    for level in range(len(sent.r0s)):
        for arrival in sent.arrivals(level):
            light, fields = receivers.light(arrival), arrival.frames(sent.alphabet)
            rows = np.arange(done, done + len(light["ports"]))
            for name, block in receivers.counts(light, rows).items():
                if name not in counts:
                    counts[name] = np.empty((count, block.shape[1]), np.float32)
                counts[name][rows] = block
            ports.append(light["ports"])
            coupled.append(coupled_light(arrival.gaussian, calm.gaussian[0], ao_order))
            tested.append(light["receiver"][sent.is_test[rows]])
            arrived += _mean_power(fields) * len(rows) / count
            if len(examples) == level:
                last = [sent.n_symbols - 1]
                power = light["receiver"][last] * np.float32(receivers.sent_share)
                frame = simulator.detector.counts(power, rows[last])[0]
                examples.append(Example(arrival.screen, fields[last][0], frame))
            done += len(rows)
            progress("Frames", done, count)

    test_light, single = np.concatenate(tested), joined(coupled)
    passed = {"aperture": arrived} | ({"tracker": TRACKER_PASSES} if tip_tilt else {})
    passed |= passed_shares(receivers.optics, sent.trial.tracked(tip_tilt).frames(sent.alphabet))
    on_camera = float(test_light.sum(axis=(1, 2)).mean())
    single_budgets = {name: _single_mode_budget(single, name, _mean_power(calm.gaussian)) for name in SINGLE_MODES}
    still = _mean_power(calm.frames(sent.alphabet))
    budget = Light(receivers.photons, rig.laser.photon_energy, on_camera, passed, still, single_budgets)
    return Frames(receivers, counts, np.concatenate(ports), single, test_light, budget, examples)


def joined(blocks: list[dict[str, Array]]) -> dict[str, Array]:
    """Each name's rows from all blocks."""
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def as_shares(powers: Array) -> Array:
    """Each row divided by its sum.

    Args:
        powers: (frames, ports) in any unit.
    """
    return np.asarray(powers / np.maximum(powers.sum(axis=1, keepdims=True), 1e-30))


def _mean_power(fields: Array) -> float:
    return float(np.vdot(fields, fields).real / math.prod(fields.shape[:-2]))


def _with_well(rig: Rig, electrons: float) -> Rig:
    return rig.without_arrays().with_settings({"camera.full_well": electrons}).with_arrays(rig.arrays)


def _single_mode_budget(coupled: Mapping[str, Array], name: str, still: float) -> dict[str, float]:
    arrived = float(coupled["aperture"].mean())
    fiber = float(coupled[name].mean()) / (arrived * TRACKER_PASSES)
    return {"still air": still, "aperture": arrived, "tracker": TRACKER_PASSES, "fiber": fiber}
