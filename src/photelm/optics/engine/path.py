"""The light on its way through a rig, as the list of steps that it has taken so far."""

import math
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import like
from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.optics.engine.products import Branches, Jones, Screen, Separable
from photelm.optics.engine.sampling import Axis, Section
from photelm.optics.engine.spectrum import LIGHT_SPEED, Spectrum, check_channels
from photelm.optics.engine.steps import Nonlinear, Step, propagate
from photelm.optics.engine.trainable import Recipe, Trainable


@dataclass(frozen=True, eq=False, repr=False)
class LightPath:
    """What an element receives and returns. Pairs are (y, x), and lengths are in m.

    Lenses and distances only update a ray matrix. The field is sampled where something cuts into it,
    on a grid that is chosen there.

    Attributes:
        sections: The light along y and along x.
        spectrum: The frequencies that stand for the laser's line.
        macropixels: The SLM's macropixels as bases, if nothing on it is finer than they are.
        steps: What has happened to the sampled field since it left the SLM.
        recipes: How to make those steps again that hold something trainable.
    """

    sections: tuple[Section, Section]
    source_size: tuple[float, float]
    """Height and width of the SLM's active area."""
    sensor_size: tuple[float, float]
    """Height and width of the region that the camera reads."""
    sensor_reach: tuple[float, float] = (0.0, 0.0)
    """How far that region extends from the optical axis."""
    zero_order: Array = field(default_factory=lambda: np.zeros(2))
    """Position and angle, along x, of the light that the SLM's carrier does not deflect."""
    jones: Array = field(default_factory=lambda: np.array([[1.0], [0.0]]))
    """(2, polarizations): the horizontal and vertical parts of each polarization that the fields carry."""
    slm: tuple[Axis, Axis, Callable[..., Array], Trainable] | None = None
    """The SLM's lit pixels; what they reflect for a batch of patterns and a `mask`; and that mask."""
    macropixels: tuple[Axis, Axis] | None = None
    spectrum: Spectrum = field(default_factory=lambda: Spectrum.sampled(0, 0))
    tones: tuple[int, ...] | None = None
    """Which of the spectrum's frequencies each channel carries, once the light has fallen into channels."""
    steps: tuple[Step, ...] = ()
    recipes: tuple[Recipe, ...] = ()
    power: float = 1.0
    """The laser's in W or, in a pulse, that of this slice of it."""
    probes: Callable[[], tuple[Array, Array]] | None = None
    """Gives a few patterns, and the fields with which they leave the SLM."""
    phase_ratio: float = 1.0
    """The wavelength for which the rig states its phases, over this light's. Multiply a fixed delay's phase by it."""

    @property
    def wavelength(self) -> float:
        """This light's, in m. Each of the laser's `lines` takes the path by itself."""
        return self.sections[0].wavelength

    @property
    def stated_wavelength(self) -> float:
        """The one for which the rig's arrays were made, in m."""
        return self.wavelength * self.phase_ratio

    def require_wavelength(self, within: float = 0.0) -> None:
        """Refuse light of which the element knows nothing.

        Args:
            within: The share of `stated_wavelength` by which the light's may differ from it.
        """
        if abs(1 / self.phase_ratio - 1) > within:
            near = f"within {within:.0%} of" if within else "at"
            raise PhotelmError(f"it is known only {near} laser.wavelength. Leave out laser.lines and laser.bandwidth.")

    @property
    def sampling(self) -> float:
        """How many times more finely than usual the fields are sampled."""
        return self.sections[0].sampling

    def light(self) -> Array:
        """(patterns, channels, rows, columns) the fields here in sqrt(W), for a blank pattern and some random ones."""
        assert self.probes is not None
        patterns, fields = self.probes()
        return propagate(self.steps, fields, patterns) * math.sqrt(self.power)

    def then(self, step: Step) -> Self:
        """The light after one more step.

        Args:
            step: A `Linear`, `Driven` or `Nonlinear` map of the field, as it was last sampled.
        """
        if not isinstance(step, Step):
            raise PhotelmError("its step must be of a subclass of Linear, Driven or Nonlinear, from photelm.optics.")
        if not step.takes_watts:
            return replace(self, steps=(*self.steps, step))
        to_watts = np.full((1, 1), math.sqrt(self.power))  # the compiler merges these factors into their neighbors
        return replace(self, steps=(*self.steps, Jones(to_watts), step, Jones(1 / to_watts)))

    def trainable(self, make: Callable[..., Step], **inputs: Trainable) -> Self:
        """The light after one more step, which training may change.

        Args:
            make: Takes the values as keywords, and returns the step. It gets arrays of NumPy, or of PyTorch
                during training, and must work with both.
            **inputs: Each is named after one of the element's arrays or fields.
        """
        step = make(**{name: np.asarray(own.value) for name, own in inputs.items()})
        after = self.then(step)
        recipe = Recipe(after.steps.index(step, len(self.steps)), step, make, inputs)
        return replace(after, recipes=(*self.recipes, recipe)) if inputs else after

    def open_steps(self, names: Container[str]) -> list[Step]:
        """The steps, with its recipe in place of each one that holds a trained value.

        Args:
            names: Of those values.
        """
        steps = list(self.steps)
        for recipe in self.recipes:
            if any(own.name in names for own in recipe.inputs.values()):
                steps[recipe.position] = recipe
        return steps

    def through(self, a: float, b: float, c: float, d: float) -> Self:
        """Pass a paraxial system with the ray matrix [[a, b], [c, d]].

        Args:
            a: Position out per position in.
            b: Position out per angle in, in m; a gap's length.
            c: Angle out per position in, in 1/m; -1/f for a lens.
            d: Angle out per angle in.
        """
        ray = np.array([[a, b], [c, d]], float)
        y, x = self.sections
        return replace(self, sections=(y.through(ray), x.through(ray)), zero_order=ray @ self.zero_order)

    def masked(
        self,
        transmission: Callable[..., Array],
        half_width: float = math.inf,
        center: tuple[float, float] = (0.0, 0.0),
        added_band: float | None = None,
        **inputs: Trainable,
    ) -> Self:
        """Pass a thin screen.

        Args:
            transmission: Given the axes (y, x) of the grid, it returns the complex amplitude (y.count, x.count).
            half_width: In m. The screen is opaque farther than this from its center.
            center: (y, x) in m.
            added_band: The spatial frequencies that a smooth screen adds, in cycles/m; None for hard edges.
            **inputs: What training may change, as for `trainable`. `transmission` gets their values as keywords.
        """
        sampled = self.sampled(half_width, center, added_band)
        y, x = (section.axis for section in sampled.sections)
        return sampled.trainable(lambda **values: Screen(transmission(y, x, **values)), **inputs)

    def nonlinear(
        self,
        transmission: Callable[..., Array],
        half_width: float = math.inf,
        center: tuple[float, float] = (0.0, 0.0),
        added_band: float | None = None,
        **inputs: Trainable,
    ) -> Self:
        """Pass a thin screen whose transmission depends on the light, such as a Kerr medium or a saturable absorber.

        Args:
            transmission: Given the intensity (batch, rows, columns) in W/m^2, it returns the complex amplitude at
                each point. It gets arrays of NumPy or, in training and on a GPU, of PyTorch.
            half_width: As for `masked`.
            center: Likewise.
            added_band: Likewise. If in doubt, see whether the rig's `sampling` changes the result.
            **inputs: Likewise.
        """
        sampled = self.sampled(half_width, center, added_band)
        area = math.prod(section.axis.pitch for section in sampled.sections)
        return sampled.trainable(lambda **values: _NonlinearScreen(transmission, area, values), **inputs)

    def sampled(
        self, half_width: float = math.inf, center: tuple[float, float] = (0.0, 0.0), added_band: float | None = None
    ) -> Self:
        """The same light on a grid in this very plane, which `sections[0].axis` and `sections[1].axis` describe.

        A step of your own that acts point by point needs this first, since lenses and distances leave the samples
        where they were.

        Args:
            half_width: As for `masked`.
            center: Likewise.
            added_band: Likewise.
        """
        down, across = self.sections
        y, rows = x, columns = down.sampled(center[0], half_width, added_band)
        if center[0] != center[1] or not across.is_like(down):
            x, columns = across.sampled(center[1], half_width, added_band)
        return replace(self, sections=(y, x)).then(Separable(rows, columns))

    def onto(self, y: Axis, x: Axis) -> Self:
        """Project the field onto the given bases; what they cannot hold is lost.

        Args:
            y: The new basis down the rows.
            x: The new basis along the columns.
        """
        down, across = self.sections
        rows = down.onto(y)
        columns = rows if y == x and across.is_like(down) else across.onto(x)
        return self.then(Separable(rows, columns)).restarted(y, x)

    def restarted(self, y: Axis, x: Axis) -> Self:
        """Declare that the last step left the field on these bases, with a flat wavefront.

        Args:
            y: The basis down the rows.
            x: The basis along the columns.
        """
        down, across = (Section(axis, self.wavelength, self.sampling) for axis in (y, x))
        return replace(self, sections=(down, across), zero_order=np.zeros(2))

    def guided(self, passes: Callable[..., list[Array]], **inputs: Trainable) -> Self:
        """Pass mode amplitudes through a fiber.

        Args:
            passes: For a detuning from `stated_wavelength` in rad/s, it gives matrices `out = T @ in` over both
                polarizations, whose outputs add in intensity.
            **inputs: What training may change, as for `trainable`. `passes` gets their values as keywords.
        """
        tones: list[int] = []
        center = 2 * math.pi * LIGHT_SPEED / self.wavelength * (1 - 1 / self.phase_ratio)

        def branches(**values: Array) -> Branches:
            matrices, sources = [], []
            tones.clear()
            for tone, detuning in enumerate(self.spectrum.detunings):
                weight = math.sqrt(self.spectrum.shares[tone]) if self.tones is None else 1
                feeding = [0] if self.tones is None else np.flatnonzero(np.equal(self.tones, tone)).tolist()
                for matrix in passes(center + detuning, **values):
                    # Only the polarizations that arrive need inputs.
                    arriving = like(matrix, (weight * self.jones.T).astype(np.complex64)) @ matrix.T.reshape(2, -1)
                    for source in feeding:
                        matrices.append(arriving.reshape(-1, len(matrix)))
                        sources.append(source)
                        tones.append(tone)
                check_channels(len(tones))
            return Branches(array_namespace(*matrices).stack(matrices), tuple(sources))

        guided = self.trainable(branches, **inputs)
        return replace(guided, jones=np.eye(2), tones=tuple(tones))

    def polarized(self, axis: Array) -> Self:
        """Keep one polarization.

        Args:
            axis: (2,) its Jones vector, of length 1.
        """
        return replace(self.then(Jones(axis.conj()[None, :] @ self.jones)), jones=axis[:, None])


@dataclass(frozen=True, eq=False, repr=False)
class _NonlinearScreen(Nonlinear):
    transmission: Callable[..., Array]
    cell_area: float
    values: dict[str, Array]

    def __call__(self, fields: Array) -> Array:
        intensity = (fields.real**2 + fields.imag**2).sum(1) / self.cell_area
        values = {key: like(fields, value) for key, value in self.values.items()}
        transmitted: Array = fields * like(fields, self.transmission(intensity, **values))[:, None]
        return transmitted
