"""The camera: from light to counts after EMVA 1288, and from counts to features."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Literal, Self

import numpy as np
from array_api_compat import array_namespace
from pydantic import Field, model_validator
from scipy.special import ndtri

from photelm.common.devices import Device, as_type, look_up
from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Shape
from photelm.common.units import Quantity
from photelm.optics.drawing import HOUSING, Box, Part, Symbol, with_unit
from photelm.optics.engine.sampling import Axis
from photelm.optics.parts import noise
from photelm.optics.parts.counting import counting_loop, with_noise
from photelm.optics.parts.slm import FrameRate, Pixels, PowerDraw
from photelm.optics.quantities import PITCH, PLANCK_TIMES_C, Offset

EXPOSURE = Quantity("s", 1e-12, 100, "2 ms")
_RESOLVED_ELECTRONS = 10  # per count; a coarser step hides the difference between Poisson and Gaussian


class Camera(Part):
    """A monochrome sensor, and the way in which its pixels are summed into features."""

    adjustable = (
        *("pixel_pitch", "offset", "defocus", "region_step", "rotation", "mirrored", "magnification"),
        *("device", "frame_rate", "power_draw", "photons"),
        *("exposure", "saturation", "quantum_efficiency", "full_well", "shot_noise"),
        *("read_noise", "bit_depth", "black_level", "gamma", "frames", "shortcut"),
    )

    pixels: tuple[Pixels, Pixels] = (64, 64)
    """[rows, columns] of the region that is read."""
    pixel_pitch: Annotated[float, PITCH] = 5.86e-6
    """Size of a sensor pixel, which integrates the light over its whole area."""
    offset: tuple[Offset, Offset] = (0.0, 0.0)
    """Center of the region, as [y, x] from the optical axis."""
    defocus: Annotated[float, Quantity("m", -1, 1, "0.2 mm")] = 0.0
    """How far the sensor stands behind the end of the last element."""
    rotation: Annotated[float, Quantity("rad", -2 * math.pi, 2 * math.pi, "2 deg")] = 0.0
    """By which the sensor is turned about the region's center, from x toward y."""
    mirrored: bool = False
    """Whether the columns run backward, as behind a mirror. With a rotation of pi, the rows do instead."""
    magnification: float = Field(1.0, ge=0.1, le=10)
    """How much larger the picture on the sensor is than the elements make it."""
    regions: tuple[Pixels, Pixels] = (1, 1)
    """[rows, columns] of separate, equal regions of the sensor. A frame of `pixels` holds them side by side."""
    region_step: Annotated[int, Field(ge=0, le=8192)] = 0
    """Sensor pixels from the start of one region to the start of the next."""
    exposure: Annotated[float | None, EXPOSURE] = None
    """Exposure time; unset, it is chosen on training samples to reach `saturation` and then frozen."""
    photons: Annotated[float | None, Field(gt=0, le=1e18)] = None
    """In place of `saturation`: the exposure is chosen so that a sample's features detect this many on average."""
    saturation: float = Field(0.01, ge=0, le=0.95)
    """Share of the lit pixels that the chosen exposure saturates. Those that the beam misses do not count."""
    quantum_efficiency: float = Field(0.7, gt=0, le=1)
    """Electrons per photon."""
    full_well: float = Field(30_000, ge=1)
    """Electrons at which a pixel saturates, at the highest count."""
    shot_noise: bool = True
    """Whether photons arrive at random."""
    read_noise: float = Field(7.0, ge=0)
    """Standard deviation in electrons."""
    bit_depth: int = Field(8, ge=1, le=24)
    """Bits per sensor pixel."""
    black_level: float = Field(0.0, ge=0)
    """Counts without light."""
    gamma: float = Field(1.0, ge=0.2, le=5)
    """The counts above the black level go as the light to this power. Video cameras have about 0.45."""
    frames: int = Field(1, ge=1, le=1000)
    """Frames averaged per sample."""
    binning: Pixels = 1
    """Side of the square of pixels that is summed into one feature, after noise and saturation."""
    layout: Literal["grid", "patches", "copies"] = "grid"
    """'grid' for squares that touch; 'patches' for scattered ones; 'copies' behind a fan-out."""
    stride: Pixels = 1
    """For 'copies': the step between squares, which may overlap. They are centered on each copy."""
    shortcut: bool = False
    """For 'copies': simulate only the pixels that are summed. The noise has the same statistics, and other values."""
    jitter: int = Field(0, ge=0)
    """For 'patches': the most, in pixels, that a patch is moved off an even lattice."""
    features: Annotated[int | None, Field(ge=1)] = None
    """How many squares are used, spread evenly; unset, as many as fit."""
    device: str = ""
    """The product's name, for reports."""
    frame_rate: FrameRate = None
    """The most frames that it gives in a second, if that is known."""
    power_draw: PowerDraw = None
    """Its electrical power, if that is known."""

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.black_level >= self.max_count:
            raise ValueError(f"`black_level` must be below the highest count, {self.max_count}")
        if any(count % regions for count, regions in zip(self.pixels, self.regions, strict=True)):
            raise ValueError("`pixels` must be a whole number of `regions`")
        if any((np.diff(lines) < 1).any() for lines in self.sensor_lines):
            raise ValueError("the regions overlap. Raise `region_step`, or use fewer regions")
        if self.layout == "copies" and self.features is None:
            raise ValueError("the layout 'copies' needs a number of `features`")
        if self.layout != "copies" and not 0 < self.n_features <= self._capacity:
            raise ValueError(
                f"{self.pixels[0]} x {self.pixels[1]} pixels binned by {self.binning} give {self._capacity:,} "
                f"features, fewer than {max(self.n_features, 1):,}. Lower `binning` or `features`, or read more pixels"
            )
        return self

    def symbol(self) -> Symbol:
        return [Box(0.34, 0.3, HOUSING)]

    def facts(self) -> list[str]:
        return ["{} by {} px".format(*self.pixels), with_unit(self.pixel_pitch), f"{self.bit_depth} bit"]

    @property
    def max_count(self) -> int:
        """The count of a saturated pixel."""
        return int(2**self.bit_depth - 1)

    @property
    def n_features(self) -> int:
        """How many features a frame gives."""
        return self.features or self._capacity

    @property
    def sensor_lines(self) -> tuple[Array, Array]:
        """The sensor's row for each row of a frame, counted from the first; and likewise for the columns."""
        rows, columns = (
            (self.region_step * np.arange(regions)[:, None] + np.arange(count // regions)).ravel()
            for count, regions in zip(self.pixels, self.regions, strict=True)
        )
        return rows, columns

    @property
    def extent(self) -> Shape:
        """(rows, columns) of the part of the sensor that holds all regions."""
        rows, columns = self.sensor_lines
        return int(rows[-1]) + 1, int(columns[-1]) + 1

    @property
    def axes(self) -> tuple[Axis, Axis]:
        """The sensor's pixels along y and along x, with those between the regions."""
        y, x = (Axis(n, self.pixel_pitch, center) for n, center in zip(self.extent, self.offset, strict=True))
        return y, x

    @property
    def is_askew(self) -> bool:
        """Whether the sensor is turned, mirrored or magnified."""
        return bool(self.rotation or self.mirrored or self.magnification != 1)

    def turned(self, down: Array, across: Array) -> tuple[Array, Array]:
        """The steps in m along y and x that steps on the sensor make.

        Args:
            down: In pixels, toward later rows.
            across: In pixels, toward later columns, in the same shape.
        """
        steps = (-across if self.mirrored else across) + 1j * down
        steps = steps * np.exp(1j * self.rotation) * self.pixel_pitch / self.magnification
        return steps.imag, steps.real

    def places(self, rows: Array, columns: Array) -> tuple[Array, Array]:
        """The centers of some pixels, as y and x in m from the optical axis.

        Args:
            rows: Of a frame, as whole numbers.
            columns: Likewise, in the same shape.
        """
        down, across = (lines - lines[-1] / 2 for lines in self.sensor_lines)
        y, x = self.turned(down[rows], across[columns])
        return y + self.offset[0], x + self.offset[1]

    def upright(self) -> Self:
        """The same camera, neither turned nor mirrored nor magnified."""
        return self.model_copy(update={"rotation": 0.0, "mirrored": False, "magnification": 1.0})

    def unbroken(self) -> Self:
        """The camera that reads the whole `extent` as one region."""
        return self.model_copy(update={"pixels": self.extent, "regions": (1, 1), "region_step": 0})

    @property
    def _capacity(self) -> int:
        return (self.pixels[0] // self.binning) * (self.pixels[1] // self.binning)

    def settings_for(self, n_features: int, copies: Shape = (1, 1)) -> dict[str, object]:
        """The fields that make the same region give `n_features` features.

        Fewer features bin more pixels. More features than pixels need a sensor with smaller pixels.

        Args:
            n_features: The number that is wanted.
            copies: (rows, columns) of the pattern's copies on the sensor.
        """
        if n_features == self.n_features:
            return {}
        if self.layout == "copies":
            old, new = (math.ceil(math.sqrt(count / math.prod(copies))) - 1 for count in (self.n_features, n_features))
            return {"features": n_features, "stride": max(1, self.stride * old // max(new, 1))}
        if self.region_step:  # one feature for each region, within the same part of the sensor
            rows = math.isqrt(n_features)
            lattice = [rows, math.ceil(n_features / rows)]
            span = self.region_step * max(max(self.regions) - 1, 1)
            step = min(self.region_step, span // max(lattice[1] - 1, 1))
            pixels = [self.binning * count for count in lattice]
            return {"features": n_features, "regions": lattice, "pixels": pixels, "region_step": step}
        rows, columns = self.pixels
        if n_features > rows * columns:
            refinement = math.sqrt(n_features / (rows * columns))
            finer = [math.ceil(count * refinement - 1e-9) for count in self.pixels]
            pitch = self.pixel_pitch * rows / finer[0]
            return {"pixels": finer, "pixel_pitch": pitch, "binning": 1, "features": n_features}
        largest = self.binning if self.layout == "patches" else min(rows, columns)
        binning = next(b for b in range(largest, 0, -1) if (rows // b) * (columns // b) >= n_features)
        return {"binning": binning, "features": n_features}

    def realize(self, rng: np.random.Generator, copies: Shape = (1, 1)) -> Array:
        """(features, 2) the row and column of the first pixel of each feature's square.

        Args:
            rng: Moves the patches off their lattice.
            copies: (rows, columns) of the pattern's copies on the sensor.
        """
        if self.layout == "copies":
            return self._on_copies(copies)
        room = [count // self.binning for count in self.pixels]
        if self.layout == "grid":
            lines = [
                (count % self.binning) // 2 + self.binning * np.arange(n)
                for count, n in zip(self.pixels, room, strict=True)
            ]
        else:
            rows = min(room[0], max(math.ceil(math.sqrt(self.n_features)), math.ceil(self.n_features / room[1])))
            lattice = (rows, math.ceil(self.n_features / rows))
            lines = [
                ((np.arange(n) + 0.5) * count / n - self.binning / 2).astype(int)
                for count, n in zip(self.pixels, lattice, strict=True)
            ]
        corners = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, 2)
        # Multiples of the golden ratio thin the lattice evenly, without lining up in columns.
        spread = np.argsort(np.arange(len(corners)) * (math.sqrt(5) - 1) / 2 % 1)
        corners = corners[np.sort(spread[: self.n_features])]
        if self.layout == "patches":
            corners += rng.integers(-self.jitter, self.jitter, corners.shape, endpoint=True)
        return np.clip(corners, 0, np.array(self.pixels) - self.binning)

    def _on_copies(self, copies: Shape) -> Array:
        """The same square lattice on each copy. Any features too many are taken from the last copies."""
        side, spans = math.ceil(math.sqrt(self.n_features / math.prod(copies))), np.floor_divide(self.pixels, copies)
        lattice = self.stride * np.arange(side)
        if lattice[-1] + self.binning > spans.min():
            raise PhotelmError(
                f"{side} x {side} squares of {self.binning} pixels, {self.stride} apart, do not fit on a copy of "
                f"{spans.min()} pixels. Lower camera.stride or the number of features, or make more copies."
            )
        within = (
            np.stack(np.meshgrid(lattice, lattice, indexing="ij"), -1).reshape(-1, 2)
            + (spans - lattice[-1] - self.binning) // 2
        )
        origins = np.indices(copies).reshape(2, -1).T * spans
        corners = np.asarray(origins[:, None] + within).reshape(-1, 2)
        return corners[: self.n_features]

    def electrons_per_joule(self, wavelength: float) -> float:
        """The quantum efficiency over the energy of one photon, h c / wavelength.

        Args:
            wavelength: In m.
        """
        return self.quantum_efficiency * wavelength / PLANCK_TIMES_C

    def bent(self, counts: Array, power: float) -> Array:
        """Counts above the black level, raised to a power within the camera's range. 1 / `gamma` makes them linear.

        Args:
            counts: In any shape.
            power: The exponent.
        """
        span = self.max_count - self.black_level
        return counts if power == 1 else span * (counts.clip(0) / span) ** power

    def detect(self, electrons: Array, keys: Array) -> Array:
        """(frames, pixels) counts, by the linear camera model of EMVA 1288.

        Args:
            electrons: (frames, pixels) the mean number that the light frees, in float32.
            keys: (frames,) in uint64. They fix the noise.
        """
        frames = (self._detect_once(electrons, noise.subkeys(keys, frame)) for frame in range(self.frames))
        first = next(frames)
        return first if self.frames == 1 else sum(frames, first) / self.frames

    @property
    def sums_many_pixels(self) -> bool:
        """Whether a feature's noise is Gaussian, whatever that of a single pixel is."""
        return self.layout != "copies" and self.binning >= 8 and self.full_well >= 1000 and self.photons is None

    def detect_sums(self, electrons: Array, keys: Array) -> Array:
        """(frames, features) for `electrons` (frames, features, pixels), with one random number per feature.

        Each pixel adds the mean and variance that `detect` gives it, saturation and rounding included.

        Args:
            electrons: The mean number that the light frees in each pixel of each feature.
            keys: (frames,) in uint64. They fix the noise.
        """
        xp, (step, moments) = array_namespace(electrons), _count_moments(self._one_pixel)
        index = as_type((electrons * (1 / step) + 0.5).clip(0, len(moments) - 1), "int64")
        total = xp.sum(look_up(moments, index), axis=-1)
        normal = noise.normal(keys, total.shape[1], Device.of(total))
        sums: Array = total.real + xp.sqrt(total.imag / self.frames) * normal
        return sums

    @property
    def _one_pixel(self) -> "Camera":
        """The same response without any geometry, so that cameras which only stand elsewhere share a table."""
        names = "full_well", "read_noise", "shot_noise", "bit_depth", "black_level", "gamma"
        return Camera.model_construct(**{name: getattr(self, name) for name in names})

    def _detect_once(self, electrons: Array, keys: Array) -> Array:
        return self.detect_with(electrons, keys, noise.normal(keys, electrons.shape[1], Device.of(electrons)))

    def detect_with(self, electrons: Array, keys: Array, normal: Array) -> Array:
        """(frames, pixels) the counts of single frames, from random numbers that are drawn already.

        Args:
            electrons: As for `detect`.
            keys: As for `detect`. They matter only where single electrons are counted.
            normal: (frames, pixels) standard normal values.
        """
        xp = array_namespace(electrons)
        if self._counts_electrons:
            signal = noise.poisson(noise.subkeys(keys, 0), electrons)
            signal += self.read_noise * normal
        else:
            read = self.read_noise**2
            signal = with_noise(
                electrons, electrons + read if self.shot_noise else xp.full_like(electrons, read), normal
            )
        signal *= self._gain
        signal = self.bent(signal, self.gamma)
        if self.black_level:
            signal += self.black_level
        counts: Array = signal.clip(0, self.max_count)
        xp.round(counts, out=counts)
        return counts

    def quick_counter(self) -> Callable[[Array, Array, float], Array] | None:
        """As `detect_with`, but compiled, if this camera's noise allows that.

        It takes the field (2, pixels) in roots of electrons, the normal values (pixels,), and a factor on the power.
        """
        if self._counts_electrons or not self.shot_noise or self.gamma != 1:
            return None
        loop, constants = counting_loop(), (self.read_noise**2, self._gain, self.black_level, self.max_count)
        return lambda parts, normal, power: loop(parts, normal, power, *constants)

    @property
    def _gain(self) -> float:
        """In counts for each electron."""
        return (self.max_count - self.black_level) / self.full_well

    @property
    def _counts_electrons(self) -> bool:
        return self.shot_noise and self._gain * _RESOLVED_ELECTRONS > 1


@lru_cache(maxsize=4)
def _count_moments(camera: Camera) -> tuple[float, Array]:
    """The step in electrons of a table, and in it a pixel's mean count plus i times its variance."""
    top = camera.full_well + 6 * math.sqrt(camera.full_well + camera.read_noise**2)
    electrons, step = np.linspace(0, top, 2**14, retstep=True)
    deviates = ndtri((np.arange(512) + 0.5) / 512)
    spread = np.sqrt(electrons * camera.shot_noise + camera.read_noise**2)
    signal = electrons[:, None] + spread[:, None] * deviates / deviates.std()
    bent = camera.bent(camera._gain * signal, camera.gamma)
    counts = np.rint(np.clip(camera.black_level + bent, 0, camera.max_count))
    return float(step), (counts.mean(axis=1) + 1j * counts.var(axis=1)).astype(np.complex64)
