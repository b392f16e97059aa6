"""From samples to camera features: a fitted encoding in front of a built rig."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from photelm.common.devices import NUMPY, Device
from photelm.common.resources import BLOCK_VALUES, check_seed, require_memory
from photelm.common.samples import Samples, take
from photelm.common.types import Array, Shape
from photelm.encoding import Encoded, Encoding
from photelm.optics import Element
from photelm.rig import Realization, Rig
from photelm.simulation import Detector, Optics, Reference, Simulator, choose_exposure
from photelm.simulation.exposure import exposure_for, lit_pixels
from photelm.simulation.simulator import Replay

_TRIAL_VALUES = 2**20
_MUCH_DARK = 1 / 3  # a round beam that fills a square region leaves 21% of it dark


@dataclass(frozen=True)
class Lighting:
    """What the camera saw of the training samples on which its exposure was set."""

    budget: dict[str, float]
    """The share of the laser's power left after each part."""
    saturated: float
    """The share of the lit pixels at the highest count."""
    histogram: list[int] = field(repr=False)
    """Sensor pixels in up to 256 equal ranges of counts."""
    dark: float = 0.0
    """The share of the features that have no lit pixel. Models of format 1 did not record it."""
    detected: float | None = None
    """The mean share of the laser's power on the features' pixels. Models of formats 1 and 2 did not record it."""

    def notes(self) -> list[str]:
        """Sentences on what is wrong with the lighting, each with its remedy; none if it is sound."""
        if self.dark < _MUCH_DARK:
            return []
        return [
            f"{self.dark:.0%} of the camera's features are dark, so they add little but noise. Fit the camera's "
            "region to the beam with camera.pixel_pitch, camera.pixels and camera.offset, or widen the beam."
        ]


@dataclass(frozen=True, eq=False, repr=False)
class FeatureMap:
    """Everything in front of the readout.

    Attributes:
        exposure: In s.
        lighting: What the camera saw when the exposure was set.
        compiled: The rig's optics, if that is compiled already.
    """

    encoding: Encoding
    rig: Realization
    exposure: float | None
    seed: int
    lighting: Lighting | None = None
    device: Device = NUMPY
    shown: str = ""
    """A digest of the training patterns on which it was built, if it was built in this process."""
    made_from: str = ""
    """The `optics_key` of the rig before it was built."""
    compiled: Optics | None = None
    carried: str | None = None
    """The digest of the arrays that the rig came with, if it was built in this process."""
    simulated = True

    @classmethod
    def fit(
        cls,
        rig: Rig,
        encoding: Encoding,
        samples: Samples,
        seed: int,
        like: "FeatureMap | None" = None,
        device: Device = NUMPY,
    ) -> Self:
        """Build the rig, check that light arrives, and freeze the exposure on some of the training `samples`.

        Args:
            encoding: Turns samples into patterns; it is fitted already.
            samples: Training samples, of which up to 256 are shown.
            like: An earlier map. Its compiled optics is used again if it has the same optics, cells
                and seed, and no element of it was adapted to other patterns. Otherwise the arrays of its
                unchanged elements still are.
        """
        check_seed(seed)
        pixels = math.prod(rig.camera.pixels)
        require_memory(400 * pixels, f"a frame of {pixels:,} pixels", "Read fewer camera pixels.")
        patterns = encoding.patterns(
            encoding.values(take(samples, np.random.default_rng(seed).permutation(len(samples))[:256]))
        )
        rig = rig.coded_for(patterns)
        shown = hashlib.blake2b(patterns.tobytes()).hexdigest()
        if like and like.shown != shown and any(map(_adapts, rig.elements)):
            like = None
        if like and (like.made_from, like.encoding.cells, like.seed) == (rig.optics_key(), encoding.cells, seed):
            built = rig.with_arrays(like.rig.without_arrays("camera").arrays).built(seed)
            optics = like.simulator.optics
        else:
            drawn = like._drawn_for(rig, seed) if like else {}
            like, built = None, rig.with_arrays(drawn).built(seed, patterns)
            optics = Optics.compile(built, encoding.cells, device=device)
        # Fewer trial frames are taken where each is large, on the sensor or on its way there.
        patterns = patterns[
            : max(16, min(_TRIAL_VALUES // pixels, 16 * optics.operator.batch_size // device.batch_factor))
        ]
        known = like.lighting if like and like.shown == shown else None
        budget = known.budget if known else optics.light_budget(patterns)
        simulator = Replay(optics, Detector(built, rig.camera.exposure, seed), optics(patterns))
        lit = lit_pixels(simulator, patterns)
        read = simulator.power.reshape(len(patterns), -1)[:, np.unique(built.pooling.feature_pixels)]
        detected, photons = float(read.sum(dtype=float)) / len(patterns), rig.camera.photons
        if photons is not None and rig.camera.exposure is None:
            per_second = rig.camera.frames * detected * simulator.at(1.0).detector.electrons_per_share
            simulator = simulator.at(exposure_for(photons, per_second))
        simulator, frames = choose_exposure(simulator, patterns, lit, is_set=photons is not None)
        top = rig.camera.max_count
        histogram = np.histogram(frames, bins=min(top + 1, 256), range=(0, top + 1))[0]
        saturated = float(np.mean(frames[:, lit] >= top))
        dark = float(np.mean(~lit.ravel()[built.pooling.feature_pixels].any(axis=1)))
        lighting = Lighting(budget, saturated, histogram.tolist(), dark, detected)
        origin = shown, rig.optics_key(), optics, rig.arrays.digest
        return cls(encoding, built, simulator.exposure, seed, lighting, device, *origin)

    def _drawn_for(self, rig: Rig, seed: int) -> dict[str, Array]:
        """The arrays of the elements that another rig would draw just as this one did."""
        if (seed, rig.laser.wavelength, rig.arrays.digest) != (self.seed, self.rig.laser.wavelength, self.carried):
            return {}
        same = [element.name for element in rig.elements if element in self.rig.elements and not _adapts(element)]
        return {f"{name}/{key}": array for name in same for key, array in self.rig.arrays_of(name).items()}

    def notes(self, values: Array) -> list[str]:
        """Sentences for a result, on how the samples were shown and lit.

        Args:
            values: (samples, values) a few encoded ones.
        """
        notes = [*self.encoding.notes(), *(self.lighting.notes() if self.lighting else [])]
        if self.rig.laser.peak_power is None and all(element.is_linear for element in self.rig.elements):
            return notes
        reference = self.simulator.optics.reference
        if not any(step.takes_watts for step in reference.path.steps):
            return [*notes, "laser.peak_power has no effect, since no element is nonlinear in the light."]
        weak = Reference(self.rig.with_settings({"laser.peak_power": 1e-18, "laser.pulse": "flat"}), reference.cells)
        frames, linear = (own.power(self.encoding.patterns(values)) for own in (reference, weak))
        change = np.linalg.norm(frames - linear) / np.linalg.norm(linear)
        return [
            *notes,
            f"The nonlinearity changes the frames by {change:.1%} rms. It follows laser.peak_power, "
            "whose pulses the cost leaves out: that counts only laser.power, which reaches the camera.",
        ]

    def at(self, exposure: float | None) -> Self:
        """The same map at another exposure.

        Args:
            exposure: In s.
        """
        return replace(self, exposure=exposure)

    @property
    def positions(self) -> Array:
        """(features, 2) the row and column of each feature's first sensor pixel."""
        return self.rig.arrays["camera/corners"]

    @property
    def pixels(self) -> Shape:
        """(rows, columns) of a frame."""
        return self.rig.camera.pixels

    @property
    def binning(self) -> int:
        """The side, in pixels, of the square that a feature sums."""
        return self.rig.camera.binning

    @property
    def gives_bytes(self) -> bool:
        """Whether the features are whole numbers from 0 to 255 in NumPy, and noisy enough to round their roots."""
        camera = self.rig.camera
        # Rounding merges pairs of the highest counts, which shot noise of a count or more cannot tell apart anyway.
        is_noisy = camera.shot_noise and camera.full_well <= 255**2
        return self.device.is_numpy and camera.frames == 1 and camera.max_count * camera.binning**2 <= 255 and is_noisy

    @property
    def feature_pixels(self) -> Array:
        """(features, binning^2) each feature's pixels, as indices into a flattened frame."""
        return self.rig.pooling.feature_pixels

    @cached_property
    def simulator(self) -> Simulator:
        """The rig's optics and camera. The optics is compiled on first use."""
        optics = self.compiled or Optics.compile(self.rig, self.encoding.cells, device=self.device)
        return Simulator(optics, Detector(self.rig, self.exposure, self.seed))

    def stream(self, samples: Samples, rows: Array | None = None, times: Array | None = None) -> Iterator[Array]:
        """Features (block, features), block by block, on the device.

        Given `rows`, those samples are shown in that order, and each exposure has the noise of its row
        number. Otherwise all are shown and the noise follows from a sample's content, so that one
        sample always gets one answer.

        Args:
            rows: (rows,) which of them to show; by default all.
            times: When each row of the samples is shown, in s, if the rig drifts.
        """
        if rows is None and not isinstance(samples, Encoded):
            self.encoding.check(samples)
        size = max(
            2,
            BLOCK_VALUES
            * min(self.device.batch_factor, 4)
            // max(self.rig.camera.n_features, self.encoding.layout.size),
        )
        for start in range(0, len(samples if rows is None else rows), size):
            block = slice(start, start + size)
            values = self.encoding.values(take(samples, block if rows is None else rows[block]))
            ids = _content_ids(values) if rows is None else rows[block]
            yield self.simulator.features(self.encoding.patterns(values), ids, None if times is None else times[ids])

    def __repr__(self) -> str:
        return f"FeatureMap({self.encoding.kind} encoding, rig {self.rig.name!r}, {len(self.positions):,} features)"

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "simulator"} | {"compiled": None}


def _adapts(element: Element) -> bool:
    """Whether the element's arrays may depend on the training patterns."""
    return type(element).adapted is not Element.adapted


def _content_ids(values: Array) -> Array:
    rows = np.ascontiguousarray(values + np.float32(0))  # adding zero turns -0.0 into 0.0
    return np.frombuffer(b"".join(hashlib.blake2b(row.data, digest_size=8).digest() for row in rows), "<u8")
