"""A fiber splitter with one output fed back to one input, through an air-gap attenuator."""

import math
from collections.abc import Callable
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.linalg import solve

from photelm.common.types import Array, Arrays
from photelm.common.units import Quantity
from photelm.optics.fiber import Fiber
from photelm.optics.fiber_coupling import on_both_polarizations
from photelm.optics.fiber_face import Face
from photelm.optics.fiber_span import Propagation
from photelm.optics.spectrum import Spectrum, check_channels

_LEADS = ("in", "out", "to-gap", "from-gap")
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

    @model_validator(mode="after")
    def _check_attenuator(self) -> Self:
        if self.gap is not None and self.attenuation is not None:
            raise ValueError("`gap` and `attenuation` both set the attenuator. Set one of them to 'none'")
        return self

    def delay_spread(self, specimen: Arrays) -> float:
        return 3 * super().delay_spread(specimen)  # the leads, and the two round trips that most light makes at most

    def round_trip_time(self, specimen: Arrays) -> float:
        """In s."""
        return float(specimen["delay"].mean()) * self.length

    def sections(self, specimen: Arrays, wavelength: float) -> Callable[[float], tuple[Array, Array, Array]]:
        """Gives, for a detuning, the matrices of the lead in, of one round trip, and of the lead out."""
        face = Face(specimen, self.core_diameter, self.na, wavelength)
        across = face.across(face.gap_for(self.attenuation) if self.attenuation else self.gap or 0.0)
        propagation = Propagation(self, specimen, wavelength)

        def at(detuning: float) -> tuple[Array, Array, Array]:
            lead_in, lead_out, to_gap, from_gap = (
                propagation.matrix(
                    {key.removeprefix(f"{lead}."): array for key, array in specimen.items()},
                    self.length / 2,
                    detuning,
                    self.bend * (lead == "in"),
                )
                for lead in _LEADS
            )
            return lead_in, from_gap @ on_both_polarizations(across, to_gap), lead_out

        return at

    def _draw(self, propagation: Propagation, rng: np.random.Generator) -> Arrays:
        return {f"{lead}.{key}": array for lead in _LEADS for key, array in propagation.draw(rng).items()}

    def _passes(self, specimen: Arrays, wavelength: float, spectrum: Spectrum) -> Callable[[float], list[Array]]:
        sections, delay = self.sections(specimen, wavelength), self.round_trip_time(specimen)
        through = math.sqrt(1 - self.split)  # the splitter is [[through, i across], [i across, through]]

        def coherent(detuning: float) -> list[Array]:
            lead_in, trip, lead_out = (matrix.astype(complex) for matrix in sections(detuning))
            if not self.gap and not self.attenuation and not self.mode_dependent_loss:
                trip = trip @ (1.5 * np.eye(len(trip)) - trip.conj().T @ trip / 2)  # resonance magnifies rounding
            circling = solve(np.eye(len(trip)) - through * trip, trip @ lead_in, check_finite=False)
            return [(lead_out @ (through * lead_in - self.split * circling)).astype(np.complex64)]

        def partly_coherent(detuning: float) -> list[Array]:
            lead_in, trip, lead_out = sections(detuning)
            passes, circling = [through * lead_out @ lead_in], trip @ lead_in
            while self.split * np.linalg.norm(circling) ** 2 > _NEGLIGIBLE * len(trip):
                check_channels(len(passes) + 1)
                passes.append(-self.split * lead_out @ circling)
                circling = through * trip @ circling
            # The eigenvectors of the passes' mutual coherence are the combinations that add in intensity.
            number = np.arange(len(passes))
            powers, combinations = np.linalg.eigh(spectrum.coherence(delay * (number[:, None] - number)))
            weights = (combinations[:, powers > 1e-4] * np.sqrt(powers[powers > 1e-4])).astype(np.float32)
            return list(np.tensordot(weights.T, np.array(passes), 1))

        return coherent if spectrum.width * delay < 1e-3 else partly_coherent
