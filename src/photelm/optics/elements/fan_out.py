"""A 4f relay whose pupil mask makes many copies of the pattern, each convolved with its own small kernel."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from array_api_compat import array_namespace
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field
from scipy.fft import fft2

from photelm.common.devices import as_type
from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Arrays, Shape
from photelm.common.units import Quantity
from photelm.optics.element import PITCH, Element
from photelm.optics.engine.path import LightPath
from photelm.optics.engine.sampling import Axis
from photelm.optics.engine.steps import FieldShape, Operation
from photelm.optics.engine.trainable import Trainable
from photelm.optics.parts.slm import SLM

Count = Annotated[int, Field(ge=1, le=64)]


class FanOut(Element):
    """It stands right after the SLM and right before the camera. Its taps are one SLM macropixel apart."""

    made_to_order = True

    kind: str = "fan-out"
    copies: tuple[Count, Count] = (8, 8)
    """[rows, columns] of copies, which lie side by side without overlapping."""
    size: int = Field(5, ge=1, le=15)
    """Taps across a kernel."""
    kernels: Literal["patches", "random"] = "patches"
    """'patches' draws them from whitened patches of training patterns; 'random' needs no data."""
    whitening: float = Field(0.1, gt=0, le=1e3)
    """For 'patches': directions with less than this share of the mean variance are not amplified."""
    bias: float = Field(0.0, ge=0, le=10)
    """Rms response of a kernel of unit length to a uniform field. At 0, a blank pattern stays dark."""
    focal_length: Annotated[float, Quantity("m", 1e-3, 20, "150 mm")] = 0.15
    """Of the first lens. It sets the scale of the pupil mask."""
    output_pitch: Annotated[float, PITCH] = 5.86e-6
    """Size of a macropixel's image, which must be one sensor pixel."""

    def facts(self) -> list[str]:
        return ["4f relay, {} by {} copies".format(*self.copies), f"{self.size} by {self.size} taps"]

    @property
    def copies_made(self) -> Shape:
        return self.copies

    def realize(self, wavelength: float, rng: np.random.Generator) -> Arrays:
        return self._finished(rng.standard_normal((self.copies[0] * self.copies[1], self.size**2)), rng)

    def adapted(self, arrays: Arrays, patterns: Array, rng: np.random.Generator) -> Arrays:
        if self.kernels == "random" or min(patterns.shape[1:]) < self.size or np.iscomplexobj(patterns):
            return arrays
        patches = sliding_window_view(patterns, (self.size, self.size), (1, 2)).reshape(-1, self.size**2).astype(float)
        patches -= patches.mean(axis=1, keepdims=True)
        contrast = np.linalg.norm(patches, axis=1)
        if not contrast.any():
            return arrays
        variances, directions = np.linalg.eigh(patches.T @ patches)
        whitened = directions / np.sqrt(np.maximum(variances, 0) + self.whitening * variances.mean()) @ directions.T
        drawn = patches[rng.choice(len(patches), 20 * len(arrays["kernels"]), p=contrast / contrast.sum())] @ whitened
        return self._finished(_most_unlike(drawn, len(arrays["kernels"])), rng)

    def pupil(self, arrays: Arrays, cells: Shape, oversampling: int = 1) -> Array:
        """One period (rows, columns) of the mask's complex transmission, with the optical axis at index 0.

        A period is wavelength * focal_length / macropixel wide, and it repeats across the pupil.

        Args:
            arrays: From `realize`.
            cells: (rows, columns) of the SLM's macropixels.
            oversampling: Samples the period this many times more finely than the kernels need.
        """
        kernels, spans = arrays["kernels"].reshape(*self.copies, self.size, self.size), np.add(cells, self.size - 1)
        spread = np.zeros((self.copies[0], spans[0], self.copies[1], spans[1]), complex)
        spread[:, : self.size, :, : self.size] = kernels[..., ::-1, ::-1].transpose(0, 2, 1, 3)
        flat = spread.reshape(self.copies[0] * spans[0], -1)
        return np.asarray(fft2(flat, [oversampling * count for count in flat.shape]) / self._peak(flat))

    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        if (
            path.steps
            or path.macropixels is None
            or any((s.ray != np.eye(2)).any() or s.axis.tilt for s in path.sections)
        ):
            raise PhotelmError(
                "it must be the first element, behind a field stop and an SLM with no carrier and nothing finer "
                "than its `macropixel`."
            )
        y, x = path.macropixels
        # The mask only shifts and adds, so the gaps between pixels merely scale the light of each macropixel.
        gaps = 1 / ((path.sections[0].axis.fill or 1) * (path.sections[1].axis.fill or 1))
        rows, columns = self.copies[0] * (y.count + self.size - 1), self.copies[1] * (x.count + self.size - 1)
        length = float(np.linalg.norm(self.pupil(arrays, (y.count, x.count))) * np.sqrt(gaps / (rows * columns)))

        def convolutions(kernels: Array) -> Convolutions:
            taps = kernels * (length / (kernels * kernels).sum() ** 0.5)  # a passive mask cannot make more light
            return Convolutions(as_type(taps, "float32"), self.copies, self.size)

        path = path.onto(y, x).trainable(convolutions, kernels=Trainable(arrays["kernels"], step=0.05 / self.size))
        return path.restarted(Axis(rows, self.output_pitch, fill=1.0), Axis(columns, self.output_pitch, fill=1.0))

    def check_end(self, path: LightPath, lands_on_pixels: bool) -> None:
        if not lands_on_pixels or not isinstance(path.steps[-1], Convolutions):
            y, x = (section.axis for section in path.sections)
            raise PhotelmError(
                "the camera must stand right behind the fan-out, centered, with one pixel per macropixel: "
                f"camera.pixels = {[y.count, x.count]}, camera.pixel_pitch = {y.pitch:g}."
            )

    def pictures(self, arrays: Arrays) -> dict[str, Array]:
        kernels = arrays["kernels"].reshape(*self.copies, self.size, self.size).transpose(0, 2, 1, 3)
        return {f"{self.name}'s kernels": kernels.reshape(self.copies[0] * self.size, -1)}

    def exports(self, arrays: Arrays, wavelength: float, slm: SLM) -> dict[str, Any]:
        group = slm.macropixel or 1
        cells = slm.active_area[0] // group, slm.active_area[1] // group
        mask = self.pupil(arrays, cells, oversampling=2).astype(np.complex64)
        period = wavelength * self.focal_length / (group * slm.pixel_pitch)
        return {"pupil.npz": {"format": 1, "transmission": mask, "period": period, "kernels": arrays["kernels"]}}

    def _finished(self, kernels: Array, rng: np.random.Generator) -> Arrays:
        if self.size > 1:
            kernels = kernels - kernels.mean(axis=1, keepdims=True)
        kernels = kernels / np.linalg.norm(kernels, axis=1, keepdims=True)
        signs = rng.choice([-1, 1], (len(kernels), 1))  # copies in step would pile up in one spot of the pupil
        return {"kernels": signs * (kernels + self.bias * rng.standard_normal((len(kernels), 1)) / self.size**2)}

    @staticmethod
    def _peak(spread: Array) -> float:
        """Above the greatest transmission anywhere in the pupil, between the samples too."""
        return 1.09 * float(np.abs(fft2(spread.astype(np.complex64), tuple(4 * np.array(spread.shape)))).max())


@dataclass(frozen=True, eq=False, repr=False)
class Convolutions(Operation):
    """Real `taps` (copies, size^2), each slid over the whole field. The results are laid side by side.

    Attributes:
        taps: (copies, size^2) the kernels.
        copies: (rows, columns) in which the results are laid out.
        size: Taps across a kernel.
    """

    taps: Array
    copies: Shape
    size: int

    def __call__(self, fields: Array) -> Array:
        xp, (batch, _, height, width), rim = array_namespace(fields), fields.shape, self.size - 1
        padded = xp.zeros((batch, 2, height + 2 * rim, width + 2 * rim), dtype=self.taps.dtype, device=fields.device)
        padded[:, 0, rim : rim + height, rim : rim + width] = xp.real(fields[:, 0, ...])
        padded[:, 1, rim : rim + height, rim : rim + width] = xp.imag(fields[:, 0, ...])
        shifted = [padded[..., i : i + height + rim, j : j + width + rim] for i, j in np.ndindex(self.size, self.size)]
        slid = self.taps @ xp.reshape(xp.stack(shifted, axis=2), (batch, 2, self.size**2, -1))
        tiles = xp.reshape(slid, (batch, 2, *self.copies, height + rim, width + rim))
        # Real and imaginary parts go on as two channels: only the camera follows, and it adds their squares.
        parts: Array = xp.reshape(xp.permute_dims(tiles, (0, 1, 2, 4, 3, 5)), (batch, *self.shape((1, height, width))))
        return parts

    def shape(self, before: FieldShape) -> FieldShape:
        return 2, self.copies[0] * (before[1] + self.size - 1), self.copies[1] * (before[2] + self.size - 1)


def _most_unlike(candidates: Array, count: int) -> Array:
    """Each next kernel is the one least like those chosen so far, whatever its sign."""
    unit = candidates / np.linalg.norm(candidates, axis=1, keepdims=True)
    chosen, likeness = [0], np.zeros(len(unit))
    for _ in range(count - 1):
        likeness = np.maximum(likeness, np.abs(unit @ unit[chosen[-1]]))
        chosen.append(int(likeness.argmin()))
    return np.asarray(unit[chosen])
