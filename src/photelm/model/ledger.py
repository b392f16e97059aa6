"""What one answer costs: photons, conversions, digital operations, time and energy."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from photelm.common.types import Shape
from photelm.model.feature_map import FeatureMap
from photelm.model.model import Model
from photelm.optics.engine.spectrum import LIGHT_SPEED
from photelm.readout import Readout
from photelm.rig import Rig
from photelm.simulation.panel import LitPixels

ASSUMED = {
    "liquid_crystal_frames_per_second": (60.0, "{:g} patterns a second"),
    "mirror_frames_per_second": (1e4, "{:,g} patterns a second"),
    "slm_watts": (10.0, "{:g} W for the SLM"),
    "pixels_read_per_second": (4e8, "{:.0e} pixels read in a second"),
    "joules_per_camera_pixel": (8e-9, "{:.0e} J to read a pixel"),
    "photodiode_bandwidth_hz": (1e9, "a bandwidth of {:.0e} Hz"),
    "electronics_joules_per_photodiode": (2e-12, "{:.0e} J to read a photodiode"),
    "comparator_seconds": (1e-9, "{:.0e} s for a comparison"),
    "operations_per_second": (1e10, "{:.0e} operations a second"),
    "joules_per_operation": (1e-11, "{:.0e} J for each operation"),
    "laser_wall_plug_efficiency": (0.2, "a laser that is {:.0%} efficient"),
}
"""What a ledger takes where the rig says nothing, and its words. They are round figures for a small laboratory."""


@dataclass(eq=False)
class Ledger:
    """The cost of one sample, from its encoded values to its answer. What cannot be known is None or missing.

    An operation is one multiply-add, addition, comparison or square root.

    Attributes:
        conversions: Readings of a pixel or a photodiode that become numbers.
        operations_to_show: That make the SLM's gray levels from the sample.
        operations_to_read: That make the answer from the readings.
        times: In s, by what takes them. They follow one another.
        energies: In J, likewise.
        assumed: Those of `ASSUMED` that went into it.
    """

    conversions: int
    operations_to_read: int
    operations_to_show: int | None = None
    sent_photons: float | None = None
    detected_photons: float | None = None
    times: dict[str, float] = field(default_factory=dict)
    energies: dict[str, float] = field(default_factory=dict)
    assumed: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Model, rig: Rig | None = None) -> Self:
        """For a model.

        Args:
            rig: That of the bench, if the model's frames were recorded on a known one.
        """
        front, setup = model.front, model.recorded_with
        cells = setup.encoding.cells if setup and setup.encoding else None
        if isinstance(front, FeatureMap):
            rig, cells = front.rig, front.encoding.cells
        frames = rig.camera.frames if rig else 1
        summed = len(front.positions) * (frames * front.binning**2 - 1)
        ledger = cls(frames * math.prod(front.pixels), summed + readout_operations(model.readout))
        if rig is None or front.exposure is None:
            return ledger
        shown = front.encoding.layout.size // math.prod(cells) if isinstance(front, FeatureMap) and cells else 1
        ledger.operations_to_show = None if cells is None else shown * showing_operations(rig, cells)
        ledger.add_light(rig, frames * front.exposure * rig.laser.power / rig.laser.photon_energy)
        if isinstance(front, FeatureMap) and front.lighting and ledger.sent_photons:
            share = front.lighting.detected or front.lighting.budget["camera"]
            ledger.detected_photons = ledger.sent_photons * share * rig.camera.quantum_efficiency
        ledger._add_devices(rig, frames * front.exposure, shown)
        ledger.times["computing"] = ledger.digital_operations / ledger.assume("operations_per_second")
        ledger.energies["computing"] = ledger.digital_operations * ledger.assume("joules_per_operation")
        return ledger

    @classmethod
    def of_photodiodes(cls, rig: Rig, photons: float, count: int, more_path: float) -> Self:
        """For light that arrives by itself, and whose brightest of `count` photodiodes is the answer.

        Args:
            photons: Sent.
            more_path: In m, beyond the rig's own.
        """
        ledger = cls(count, operations_to_read=0, operations_to_show=0)
        ledger.add_light(rig, photons, more_path)
        ledger.times["photodiodes"] = 1 / ledger.assume("photodiode_bandwidth_hz") + ledger.assume("comparator_seconds")
        ledger.energies["photodiodes"] = count * ledger.assume("electronics_joules_per_photodiode")
        return ledger

    def assume(self, name: str) -> float:
        """One of `ASSUMED`, which is noted as used."""
        return self.assumed.setdefault(name, ASSUMED[name][0])

    def add_light(self, rig: Rig, photons: float, more_path: float = 0.0) -> None:
        """Enter the sent photons, with their time of flight and the laser's energy."""
        self.sent_photons = photons
        self.times["flight"] = (sum(element.path_length for element in rig.elements) + more_path) / LIGHT_SPEED
        if rig.slm.is_scene:  # its light is there anyway
            return
        self.energies["laser"] = photons * rig.laser.photon_energy / self.assume("laser_wall_plug_efficiency")

    def _add_devices(self, rig: Rig, exposure: float, n_patterns: int) -> None:
        """The SLM, the exposure and the camera's reading overlap, so the slowest sets the time."""
        slm, camera = rig.slm, rig.camera
        reading = camera.frames / camera.frame_rate if camera.frame_rate else 0.0
        limits = {"exposure": exposure, "camera": reading or self.conversions / self.assume("pixels_read_per_second")}
        if slm.encoding not in ("field", "scene"):  # those are light already
            usual = "mirror_frames_per_second" if slm.has_mirrors else "liquid_crystal_frames_per_second"
            limits["SLM"] = n_patterns / (slm.frame_rate or self.assume(usual))
        slowest = max(limits, key=limits.__getitem__)
        self.times[slowest] = seconds = limits[slowest]
        if "SLM" in limits:
            self.energies["SLM"] = seconds * (slm.power_draw or self.assume("slm_watts"))
        drawn = seconds * (camera.power_draw or 0)
        self.energies["camera"] = drawn or self.conversions * self.assume("joules_per_camera_pixel")

    @property
    def digital_operations(self) -> int:
        """To show the sample and to read the answer, together."""
        return self.operations_to_read + (self.operations_to_show or 0)

    @property
    def seconds(self) -> float | None:
        """All `times` together."""
        return sum(self.times.values()) or None

    @property
    def joules(self) -> float | None:
        """All `energies` together."""
        return sum(self.energies.values()) or None

    def to_dict(self) -> dict[str, Any]:
        """As in result.json."""
        return vars(self) | {name: getattr(self, name) for name in ("digital_operations", "seconds", "joules")}


def readout_operations(readout: Readout) -> int:
    """A multiply-add for each weight that is not 0, and the scaling of each feature that any weight takes."""
    first = readout.weights if readout.hidden is None else readout.hidden[:-1]
    scaling = {"sqrt": int(first.any(axis=1).sum()), "sample": 4 * len(first)}.get(readout.scaling, 0)
    return scaling + int(np.count_nonzero(readout.weights)) + (0 if readout.hidden is None else first.size)


def showing_operations(rig: Rig, cells: Shape) -> int:
    """One for each different sum of a cell and its background, or comparison with a threshold. Copies are free."""
    if rig.slm.encoding in ("field", "scene"):
        return 0
    panel = LitPixels(rig.built(), cells)
    if not (panel.mask.any() or panel.carrier.any()):
        return 0
    blocks = panel.block_of if panel.mask.any() else [0 * own for own in panel.block_of]
    lines = [panel.cell_of[0], blocks[0]], [panel.cell_of[1], blocks[1], panel.carrier]
    return math.prod(int((np.unique(own, axis=1)[0] >= 0).sum()) for own in lines)
