"""A 4f relay whose pupil mask makes many copies of the pattern, each convolved with its own small kernel."""

import math
from functools import lru_cache
from typing import Annotated, Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field
from scipy.fft import fft2

from photelm.common.devices import as_type
from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Arrays, Shape
from photelm.common.units import Quantity
from photelm.optics.drawing import with_unit
from photelm.optics.element import Element
from photelm.optics.engine.convolutions import Convolutions, copy_size
from photelm.optics.engine.path import LightPath
from photelm.optics.engine.sampling import Axis
from photelm.optics.engine.trainable import Trainable
from photelm.optics.parts.slm import SLM
from photelm.optics.quantities import PITCH

Count = Annotated[int, Field(ge=1, le=64)]
_OVERSAMPLING = 2  # of the mask that is made. Coarser pixels would dim the outer copies by more than half
_SOURCES = 32  # the samples that lend a patch to each kernel
_NOISE = 0.3  # keeps a kernel apart even from a patch that all of them share


class FanOut(Element):
    """It stands right after the SLM and right before the camera. Its taps are one SLM macropixel apart."""

    made_to_order = True

    kind: str = "fan-out"
    copies: tuple[Count, Count] = (8, 8)
    """[rows, columns] of copies, which lie side by side without overlapping."""
    size: int = Field(5, ge=1, le=15)
    """Taps across a kernel."""
    kernels: Literal["patches", "random"] = "patches"
    """'patches' averages whitened patches of many training patterns, and keeps none; 'random' needs no data."""
    whitening: float = Field(0.1, gt=0, le=1e3)
    """For 'patches': directions with less than this share of the mean variance are not amplified."""
    bias: float = Field(0.0, ge=0, le=10)
    """Rms response of a kernel of unit length to a uniform field. At 0, a blank pattern stays dark."""
    tiles: int = Field(1, ge=1, le=8)
    """The pattern is this many tiles side by side, such as three colors. A kernel has a square of taps on each."""
    complex_taps: bool = False
    """Whether a tap has any phase, rather than only a sign."""
    focal_length: Annotated[float, Quantity("m", 1e-3, 20, "150 mm")] = 0.15
    """Of the first lens. It sets the scale of the pupil mask."""
    output_pitch: Annotated[float, PITCH] = 5.86e-6
    """Size of a macropixel's image, which must be one sensor pixel."""

    def facts(self) -> list[str]:
        taps = f"{self.size} by {self.size} taps"
        if self.tiles > 1:
            taps += f" on {self.tiles} tiles"
        return ["4f relay, {} by {} copies".format(*self.copies), taps]

    @property
    def copies_made(self) -> Shape:
        return self.copies

    @property
    def _parts(self) -> int:
        """The array "kernels" holds the real parts of all kernels, and below them any imaginary parts."""
        return 2 if self.complex_taps else 1

    def realize(self, wavelength: float, rng: np.random.Generator) -> Arrays:
        count = self._parts * self.copies[0] * self.copies[1]
        return self._finished(rng.standard_normal((count, self.tiles * self.size**2)), rng)

    def adapted(self, arrays: Arrays, patterns: Array, rng: np.random.Generator) -> Arrays:
        tiles = np.stack(np.split(patterns[..., : self.tiles * (patterns.shape[2] // self.tiles)], self.tiles, 2), 1)
        if self.kernels == "random" or min(tiles.shape[2:]) < self.size or np.iscomplexobj(patterns):
            return arrays
        windows = sliding_window_view(tiles, (self.tiles, self.size, self.size), (1, 2, 3))
        patches = windows.reshape(-1, self.tiles * self.size**2).astype(float)
        patches -= patches.mean(axis=1, keepdims=True)
        contrast = np.linalg.norm(patches, axis=1)
        if not contrast.any():
            return arrays
        variances, directions = np.linalg.eigh(patches.T @ patches)
        variances = np.maximum(variances, 0)
        gains = 1 / np.sqrt(variances + self.whitening * variances.mean())
        whitened = patches @ (directions * gains @ directions.T)
        count = len(arrays["kernels"])
        drawn = _most_unlike(whitened[rng.choice(len(patches), 20 * count, p=contrast / contrast.sum())], count)
        # A result is shared, so no kernel may be a patch: it is a mean of many, plus noise with their covariance.
        means = _mean_of_best_matches(drawn, whitened.reshape(len(patterns), -1, len(gains)))
        noise = rng.standard_normal(means.shape) * (gains * np.sqrt(variances)) @ directions.T
        return self._finished(means + _NOISE * noise / np.linalg.norm(noise, axis=1, keepdims=True), rng)

    def pupil(self, arrays: Arrays, cells: Shape, oversampling: int = 1) -> Array:
        """One period (rows, columns) of the mask's complex transmission, with the optical axis at index 0.

        A period is wavelength * focal_length / macropixel wide, and it repeats across the pupil.

        Args:
            arrays: From `realize`.
            cells: (rows, columns) of the SLM's macropixels.
            oversampling: Samples the period this many times more finely than the kernels need.
        """
        spread = self._spread(arrays["kernels"], cells)
        spectrum = fft2(spread, [oversampling * count for count in spread.shape])
        return np.asarray(spectrum / _peak(self, arrays["kernels"].astype(float).tobytes(), cells))

    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        path.require_wavelength()
        if (
            path.steps
            or path.macropixels is None
            or any((s.ray != np.eye(2)).any() or s.axis.tilt for s in path.sections)
        ):
            raise PhotelmError(
                "it must be the first element, behind a field stop and an SLM with no carrier and nothing finer "
                "than its `macropixel`, and laser.directions must be []."
            )
        y, x = path.macropixels
        if x.count % self.tiles:
            raise PhotelmError(f"the SLM's {x.count} macropixels across are no whole number of its {self.tiles} tiles.")
        # The mask only shifts and adds, so the gaps between pixels merely scale the light of each macropixel.
        gaps = 1 / ((path.sections[0].axis.fill or 1) * (path.sections[1].axis.fill or 1))
        peak = _peak(self, arrays["kernels"].astype(float).tobytes(), (y.count, x.count))
        length = float(np.linalg.norm(arrays["kernels"]) / peak * np.sqrt(gaps))

        def convolutions(kernels: Array) -> Convolutions:
            taps = kernels * (length / (kernels * kernels).sum() ** 0.5)  # a passive mask cannot make more light
            taps = as_type(taps, "float32").reshape(self._parts, -1, kernels.shape[1])
            return Convolutions(taps, self.copies, self.size, self.tiles)

        step = 0.2 / self.size
        path = path.onto(y, x).trainable(convolutions, kernels=Trainable(arrays["kernels"], step=step))
        rows, columns = np.multiply(self.copies, copy_size((y.count, x.count), self.size, self.tiles)).tolist()
        return path.restarted(Axis(rows, self.output_pitch, fill=1.0), Axis(columns, self.output_pitch, fill=1.0))

    def check_end(self, path: LightPath, lands_on_pixels: bool) -> None:
        if not lands_on_pixels or not path.steps[-1].makes_copies:
            y, x = (section.axis for section in path.sections)
            raise PhotelmError(
                "the camera must stand right behind the fan-out, centered, with one pixel per macropixel: "
                f"camera.pixels = {[y.count, x.count]}, camera.pixel_pitch = {y.pitch:g}."
            )

    def pictures(self, arrays: Arrays) -> dict[str, Array]:
        kernels = self._squares(arrays["kernels"]).real.transpose(0, 3, 1, 2, 4)
        return {f"{self.name}'s kernels": kernels.reshape(self.copies[0] * self.size, -1)}

    def finest_feature(self, wavelength: float, slm: SLM) -> float:
        return self._period(wavelength, slm) / (_OVERSAMPLING * max(self._image_size(slm)))

    def demands(self, slm: SLM) -> list[tuple[str, str]]:
        focal_length = self.focal_length * self.output_pitch / _macropixel_pitch(slm)
        to_corner = self.output_pitch * math.hypot(*self._image_size(slm)) / 2
        field = math.degrees(math.atan(to_corner / focal_length))
        lens = with_unit(float(f"{focal_length:.3g}"))
        return [("Second lens", f"a focal length of {lens}, and sharp out to {field:.1f} degrees off its axis")]

    def exports(self, arrays: Arrays, wavelength: float, slm: SLM) -> dict[str, Any]:
        mask = self.pupil(arrays, _macropixels(slm), _OVERSAMPLING).astype(np.complex64)
        period = self._period(wavelength, slm)
        kernels = self._squares(arrays["kernels"]).reshape(self.copies[0] * self.copies[1], -1)
        return {"pupil.npz": {"format": 1, "transmission": mask, "period": period, "kernels": kernels}}

    def _period(self, wavelength: float, slm: SLM) -> float:
        """Of the mask, in m."""
        return wavelength * self.focal_length / _macropixel_pitch(slm)

    def _image_size(self, slm: SLM) -> Shape:
        """(rows, columns) of the sensor pixels that all copies cover."""
        height, width = copy_size(_macropixels(slm), self.size, self.tiles)
        return self.copies[0] * height, self.copies[1] * width

    def _finished(self, kernels: Array, rng: np.random.Generator) -> Arrays:
        if kernels.shape[1] > 1:
            kernels = kernels - kernels.mean(axis=1, keepdims=True)
        kernels = kernels / np.linalg.norm(kernels, axis=1, keepdims=True)
        signs = rng.choice([-1, 1], (len(kernels), 1))  # copies in step would pile up in one spot of the pupil
        return {"kernels": signs * (kernels + self.bias * rng.standard_normal((len(kernels), 1)) / kernels.shape[1])}

    def _squares(self, kernels: Array) -> Array:
        """(rows of copies, columns of copies, tiles, size, size) the taps, real or complex."""
        parts = kernels.reshape(self._parts, *self.copies, self.tiles, self.size, self.size)
        return np.asarray(parts[0] + 1j * parts[1] if self.complex_taps else parts[0])

    def _spread(self, kernels: Array, cells: Shape) -> Array:
        """(rows, columns) the image of one macropixel, in which every kernel appears mirrored."""
        height, width = copy_size(cells, self.size, self.tiles)
        spread = np.zeros((self.copies[0], height, self.copies[1], width), np.complex64)
        for tile, squares in enumerate(self._squares(kernels)[:, :, ::-1, ::-1, ::-1].transpose(2, 0, 3, 1, 4)):
            left = tile * cells[1] // self.tiles
            spread[:, : self.size, :, left : left + self.size] += squares
        return spread.reshape(self.copies[0] * height, -1)


def _macropixels(slm: SLM) -> Shape:
    side = slm.macropixel or 1
    return slm.active_area[0] // side, slm.active_area[1] // side


def _macropixel_pitch(slm: SLM) -> float:
    return (slm.macropixel or 1) * slm.pixel_pitch


@lru_cache(maxsize=4)
def _peak(fan_out: FanOut, kernels: bytes, cells: Shape) -> float:
    """Above the greatest transmission anywhere in the pupil, between the samples too. It takes long, so it is kept."""
    spread = fan_out._spread(np.frombuffer(kernels), cells)
    return 1.09 * float(np.abs(fft2(spread, tuple(4 * np.array(spread.shape)))).max())


def _most_unlike(candidates: Array, count: int) -> Array:
    """Each next kernel is the one least like those chosen so far, whatever its sign."""
    unit = candidates / np.linalg.norm(candidates, axis=1, keepdims=True)
    chosen, likeness = [0], np.zeros(len(unit))
    for _ in range(count - 1):
        likeness = np.maximum(likeness, np.abs(unit @ unit[chosen[-1]]))
        chosen.append(int(likeness.argmin()))
    return np.asarray(unit[chosen])


def _mean_of_best_matches(kernels: Array, patches: Array) -> Array:
    """(kernels, taps) for each kernel, the mean of the `patches` (samples, places, taps) that are most like it.

    Each sample gives at most one patch, whose weight is 1 / _SOURCES however few samples there are.
    """
    unit = patches / np.maximum(np.linalg.norm(patches, axis=2, keepdims=True), 1e-6)
    every = np.arange(len(kernels))
    places, matches = [], []
    for sample in unit:
        likeness = kernels @ sample.T
        places.append(np.abs(likeness).argmax(axis=1))
        matches.append(likeness[every, places[-1]])
    samples = np.argsort(-np.abs(matches), axis=0)[:_SOURCES]
    best = unit[samples, np.array(places)[samples, every]]
    signs = np.sign(matches)[samples, every, None]
    return np.asarray((signs * best).sum(axis=0) / _SOURCES)
