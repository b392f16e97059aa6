"""What every optical element provides."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from photelm.common.types import Array, Arrays, Shape
from photelm.optics.drawing import Part
from photelm.optics.engine.path import LightPath
from photelm.optics.parts.slm import SLM


class Element(Part):
    """A passive part between the SLM and the camera."""

    made_to_order: ClassVar[bool] = False
    """Whether a bench's part is made from this element's arrays, so that they hold for that bench too."""
    is_measured: ClassVar[bool] = False
    """Whether the element stands for a whole measured bench."""

    is_linear: ClassVar[bool] = True
    """Whether twice the light gives twice the output. Only the elements that come with photelm are believed."""

    kind: str
    """What rig files call this class of element."""
    name: str = ""
    """What `--set NAME.KEY=VALUE` calls this element; its kind by default."""

    @property
    def path_length(self) -> float:
        """The optical path through the element, in m: its length times its refractive index."""
        return 0.0

    @property
    def bench_length(self) -> float:
        """How far the light travels through the element, in m."""
        return self.path_length

    @property
    def pupil_diameter(self) -> float | None:
        """For a clear opening that can be a rig's pupil, the diameter in m of the circle around it."""
        return None

    @property
    def copies_made(self) -> Shape:
        """(rows, columns) of the copies of the pattern that it lays side by side."""
        return 1, 1

    @property
    def has_echoes(self) -> bool:
        """Whether light circles in it, so that `echoes` and `round_trip_time` describe a memory."""
        return False

    def realize(self, wavelength: float, rng: np.random.Generator) -> Arrays:
        """Draw or load the arrays that make this one part, such as a rough surface. A saved model stores them.

        Args:
            wavelength: The laser's, in m.
            rng: The source of everything that is random in the part.
        """
        return {}

    def adapted(self, arrays: Arrays, patterns: Array, rng: np.random.Generator) -> Arrays:
        """The arrays, made to suit the data. Most parts keep them as they are.

        Args:
            arrays: From `realize`.
            patterns: (samples, rows, columns) training patterns, from 0 to 1.
            rng: The source of any random choice.
        """
        return arrays

    @abstractmethod
    def trace(self, path: LightPath, arrays: Arrays) -> LightPath:
        """The light after this element.

        Args:
            path: The light before it.
            arrays: From `realize`.
        """

    def shifted(self, y: float, x: float) -> Self:
        """The element a little off its place, if trained optics must tolerate that. Most stay as they are.

        Args:
            y: In m.
            x: In m.
        """
        return self

    def check_end(self, path: LightPath, lands_on_pixels: bool) -> None:
        """Refuse a rig in which this element cannot be simulated because of what follows it.

        Args:
            path: The light in front of the camera.
            lands_on_pixels: Whether that light is given on the sensor's own pixels.
        """

    def delay_spread(self, arrays: Arrays) -> float:
        """By how much, in s, the paths through this element differ. The laser's line is sampled to suit.

        Args:
            arrays: From `realize`.
        """
        return 0.0

    def round_trip_time(self, arrays: Arrays) -> float:
        """The time in s from one echo to the next; 0 without echoes.

        Args:
            arrays: From `realize`.
        """
        return 0.0

    def echoes(self, arrays: Arrays, wavelength: float, launched: Array) -> list[Array]:
        """The amplitudes (2 modes, inputs) that leave at once, after one round trip, after two, and so on.

        Args:
            arrays: From `realize`.
            wavelength: The laser's, in m.
            launched: (modes, inputs) amplitudes of short, horizontally polarized pulses.
        """
        return []

    def names_read_from(self, file: Path, names: list[str]) -> set[str | None]:
        """Which arrays it uses in one of its files. Only those are copied when the rig is saved.

        Args:
            file: A file that one of its fields names.
            names: All the arrays in that file.
        """
        return set(names)

    def finest_feature(self, wavelength: float, slm: SLM) -> float | None:
        """The side in m of the smallest pixel that a workshop must make for this part; None if it is no mask.

        Args:
            wavelength: The laser's, in m.
            slm: The rig's SLM.
        """
        return None

    def demands(self, slm: SLM) -> list[tuple[str, str]]:
        """What else this part needs of the hardware: titles, each with a demand in words.

        Args:
            slm: The rig's SLM.
        """
        return []

    def pictures(self, arrays: Arrays) -> dict[str, Array]:
        """What a page shows of the trained part: real arrays (rows, columns), by their titles.

        Args:
            arrays: After the training.
        """
        flat = {name: array for name, array in arrays.items() if array.ndim == 2 and not np.iscomplexobj(array)}
        return {f"{self.name}: {name}": array for name, array in flat.items()}

    def exports(self, arrays: Arrays, wavelength: float, slm: SLM) -> dict[str, Any]:
        """What a workshop needs to make the part, by file name: arrays by name for .npz, gray levels for .png.

        Args:
            arrays: From `realize` and `adapted`.
            wavelength: The laser's, in m.
            slm: The rig's SLM.
        """
        return {}
