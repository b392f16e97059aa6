"""A fiber splitter with one output fed back to one input, through an air-gap attenuator."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from array_api_compat import array_namespace
from pydantic import Field, model_validator

from photelm.common.devices import as_type, like
from photelm.common.errors import PhotelmError
from photelm.common.stored_arrays import open_arrays
from photelm.common.types import Array, Arrays
from photelm.common.units import Quantity
from photelm.optics.drawing import HOUSING, Box, Curve, Symbol
from photelm.optics.engine.path import LightPath
from photelm.optics.engine.spectrum import Spectrum, check_channels
from photelm.optics.engine.steps import Driven
from photelm.optics.engine.trainable import Trainable
from photelm.optics.fiber.coupling import on_both_polarizations
from photelm.optics.fiber.face import Face
from photelm.optics.fiber.multimode import Fiber
from photelm.optics.fiber.span import Propagation
from photelm.optics.parts.slm import SLM, PhaseDepth

_LEADS = ("in", "out", "to-gap", "from-gap")
_FAINTEST_ECHO = 0.02  # of the field; older inputs are forgotten
_MOST_ECHOES = 64
_MASK_CELLS = 12  # across the core
_NEGLIGIBLE = 1e-3  # share of the power in the round trips that are left out


class FiberLoop(Fiber):
    """A lossless splitter with four leads, each half of `length`. Two of them close a loop across a gap."""

    kind: str = "fiber-loop"
    split: float = Field(0.5, gt=0, lt=1)
    """Share of the arriving power that the splitter sends into the loop."""
    gap: Annotated[float | None, Quantity("m", 0, 0.1, "0.2 mm")] = None
    """The attenuator's air gap, across which high-order modes lose most."""
    attenuation: Annotated[float | None, Field(ge=0, le=40)] = None
    """In place of `gap`: the loss in dB of a fiber whose modes are equally lit."""
    mask: Literal["none", "random", "data"] = "none"
    """A programmable phase mask over the core, in the gap. With 'data' it shows each sample on every round trip."""
    mask_file: Path | None = None
    """In place of 'random': a matrix of your own, in shares of `mask_depth`."""
    mask_depth: PhaseDepth = math.pi / 2
    """The phase of a full-scale value on that mask."""

    @model_validator(mode="after")
    def _check_attenuator(self) -> Self:
        if self.gap is not None and self.attenuation is not None:
            raise ValueError("`gap` and `attenuation` both set the attenuator. Set one of them to 'none'")
        return self

    def symbol(self) -> Symbol:
        turn = np.linspace(0, 2 * np.pi, 100)
        return [Curve(0.2 * np.sin(turn), 0.11 - 0.11 * np.cos(turn)), Box(0.16, 0.06, HOUSING)]

    def names_read_from(self, file: Path, names: list[str]) -> set[str | None]:
        return set(names[:1])

    @property
    def has_echoes(self) -> bool:
        return self.mask != "data"

    def echoes(self, arrays: Arrays, wavelength: float, launched: Array) -> list[Array]:
        lead_in, trip, lead_out = self.sections(arrays, wavelength)(0.0)
        through = math.sqrt(1 - self.split)
        circling = lead_in[:, : len(trip) // 2] @ launched
        echoes = [through * lead_out @ circling]
        faintest = _FAINTEST_ECHO * np.linalg.norm(circling)
        while len(echoes) < _MOST_ECHOES and np.linalg.norm(circling) > faintest:
            circling = trip @ circling
            echoes.append(-self.split * lead_out @ circling)
            circling = through * circling
        return echoes

    def finest_feature(self, wavelength: float, slm: SLM) -> float | None:
        return self.core_diameter / _MASK_CELLS if self.mask == "random" else None

    def pictures(self, arrays: Arrays) -> dict[str, Array]:
        return {f"{self.name}'s mask (rad)": arrays["mask"] * self.mask_depth}

    def delay_spread(self, arrays: Arrays) -> float:
        return 3 * super().delay_spread(arrays)  # the leads, and the two round trips that most light makes at most

    def round_trip_time(self, arrays: Arrays) -> float:
        return float(arrays["delay"].mean()) * self.length

    def sections(self, arrays: Arrays, wavelength: float) -> Callable[..., tuple[Array, Array, Array]]:
        """Gives, for a detuning in rad/s and perhaps another `mask`, the lead in, one round trip and the lead out.

        Args:
            arrays: From `realize`.
            wavelength: In m.
        """
        face = Face(arrays, self.core_diameter, self.na, wavelength)
        gap, propagation = self._gap(face), Propagation(self, arrays, wavelength)
        unmasked = face.across(gap)
        # Training asks again and again, and only the mask changes.
        leads = lru_cache(None if "mask" in arrays else 0)(lambda detuning: self._leads(propagation, detuning))

        def at(detuning: float, mask: Array | None = None) -> tuple[Array, Array, Array]:
            mask = arrays.get("mask") if mask is None else mask
            across = unmasked if mask is None else face.across(gap, mask * self.mask_depth)
            lead_in, lead_out, to_gap, from_gap = (like(across, as_type(lead, "complex64")) for lead in leads(detuning))
            return lead_in, from_gap @ on_both_polarizations(across, to_gap), lead_out

        return at

    def _draw(self, propagation: Propagation, rng: np.random.Generator) -> Arrays:
        draws = {f"{lead}.{key}": array for lead in _LEADS for key, array in propagation.draw(rng).items()}
        if self.mask_file is None:
            return draws | ({"mask": rng.random((_MASK_CELLS, _MASK_CELLS))} if self.mask == "random" else {})
        mask = next((array.read() for array in open_arrays(self.mask_file).values()), np.zeros(0))
        if self.mask == "data" or mask.ndim != 2 or mask.dtype.kind not in "iuf" or not np.isfinite(mask).all():
            raise PhotelmError(f"{self.mask_file} must hold one real matrix, and `mask` must not be 'data'.")
        return draws | {"mask": mask}

    def _gap(self, face: Face) -> float:
        return face.gap_for(self.attenuation) if self.attenuation else self.gap or 0.0

    def _leads(self, propagation: Propagation, detuning: float) -> list[Array]:
        draws = ({key.removeprefix(f"{lead}."): array for key, array in propagation.modes.items()} for lead in _LEADS)
        bends = (self.bend, 0.0, 0.0, 0.0)  # only the lead in is bent
        return [
            propagation.matrix(drawn, self.length / 2, detuning, bend) for drawn, bend in zip(draws, bends, strict=True)
        ]

    def _guide(self, path: LightPath, arrays: Arrays) -> LightPath:
        if self.mask != "data":
            inputs = {"mask": Trainable(arrays["mask"], step=0.05, low=0, high=1)} if "mask" in arrays else {}
            return path.guided(self._passes(arrays, path.stated_wavelength, path.spectrum), **inputs)
        path.require_wavelength()
        if path.spectrum.width or path.tones not in (None, (0,)):
            raise PhotelmError("a mask that shows the data is simulated for coherent light. Set laser.linewidth to 0.")
        face = Face(arrays, self.core_diameter, self.na, path.wavelength)
        lead_in, lead_out, to_gap, from_gap = self._leads(Propagation(self, arrays, path.wavelength), 0.0)
        arriving, leaving = face.arriving(self._gap(face)), face.orthonormal.T.astype(np.complex64)
        circling = RoundTrips(
            to_gap.T, arriving, leaving, from_gap.T, self.split, lambda shown: face.masks(self.mask_depth * abs(shown))
        )
        return path.guided(lambda detuning: [lead_in]).then(circling).guided(lambda detuning: [lead_out])

    def _passes(self, arrays: Arrays, wavelength: float, spectrum: Spectrum) -> Callable[..., list[Array]]:
        sections, delay = self.sections(arrays, wavelength), self.round_trip_time(arrays)
        through = math.sqrt(1 - self.split)  # the splitter is [[through, i across], [i across, through]]

        def coherent(detuning: float, **mask: Array) -> list[Array]:
            lead_in, trip, lead_out = (as_type(matrix, "complex128") for matrix in sections(detuning, **mask))
            xp, identity = array_namespace(trip), like(trip, np.eye(len(trip)))
            if not (self.gap or self.attenuation or self.mode_dependent_loss or "mask" in arrays):
                trip = trip @ (1.5 * identity - trip.conj().T @ trip / 2)  # resonance magnifies rounding
            circling = xp.linalg.solve(identity - through * trip, trip @ lead_in)
            return [as_type(lead_out @ (through * lead_in - self.split * circling), "complex64")]

        def partly_coherent(detuning: float, **mask: Array) -> list[Array]:
            lead_in, trip, lead_out = sections(detuning, **mask)
            xp = array_namespace(trip)
            passes, circling = [through * lead_out @ lead_in], trip @ lead_in
            while self.split * xp.linalg.vector_norm(circling) ** 2 > _NEGLIGIBLE * len(trip):
                check_channels(len(passes) + 1)
                passes.append(-self.split * lead_out @ circling)
                circling = through * trip @ circling
            # The eigenvectors of the passes' mutual coherence are the combinations that add in intensity.
            number = np.arange(len(passes))
            powers, combinations = np.linalg.eigh(spectrum.coherence(delay * (number[:, None] - number)))
            weights = (combinations[:, powers > 1e-4] * np.sqrt(powers[powers > 1e-4])).astype(np.complex64)
            return list(xp.tensordot(like(trip, weights.T), xp.stack(passes), axes=1))

        return coherent if spectrum.width * delay < 1e-3 else partly_coherent


@dataclass(frozen=True, eq=False, repr=False)
class RoundTrips(Driven):
    """The splitter and its loop, trip by trip, until under 1% of the field is left out. Matrices act on rows.

    Attributes:
        to_gap: (2 modes, 2 modes) from the splitter to the gap.
        arriving: (modes, samples) across the gap, onto the mask.
        leaving: (samples, modes) from the mask into the next fiber.
        from_gap: (2 modes, 2 modes) back to the splitter.
        split: The share of the power that enters the loop.
        masks: Gives the mask's transmission (batch, samples) for a batch of patterns.
    """

    to_gap: Array
    arriving: Array
    leaving: Array
    from_gap: Array
    split: float
    masks: Callable[[Array], Array]

    def _single(self, array: Array) -> Array:
        return as_type(array, "complex64")

    def drive(self, patterns: Array) -> Array:
        return self.masks(patterns)[:, None]

    def __call__(self, fields: Array, driven: Array) -> Array:
        xp, batch, through = array_namespace(fields), fields.shape[0], math.sqrt(1 - self.split)
        circling = xp.reshape(fields, (batch, -1))
        total = through * circling
        # The count is fixed in advance, so that a sample's answer does not depend on its batch.
        for _ in range(math.ceil(math.log(1e-2 / self.split) / math.log(through))):
            on_mask = xp.reshape(xp.reshape(circling @ self.to_gap, (2 * batch, -1)) @ self.arriving, (batch, 2, -1))
            circling = (
                xp.reshape(xp.reshape(on_mask * driven, (2 * batch, -1)) @ self.leaving, (batch, -1)) @ self.from_gap
            )
            total = total - self.split * circling
            circling = through * circling
        shaped: Array = xp.reshape(total, fields.shape)
        return shaped
