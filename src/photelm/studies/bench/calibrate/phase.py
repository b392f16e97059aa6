"""Calibrate an SLM's phase against its gray level."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.files import write_text
from photelm.common.progress import ProgressBar
from photelm.common.shared_help import shares_options
from photelm.common.types import Array, Columns, Progress
from photelm.data.roles import is_path
from photelm.lab import BenchFile, BenchSource, open_station
from photelm.lab.calibration.phase_response import linearizing_table, measure_phases, phases_from_power
from photelm.lab.station import random_patterns
from photelm.lab.timing import measure_timing
from photelm.lab.writer import read_number_table
from photelm.studies.arguments import RigSource, Settings, rig_of
from photelm.studies.options import BenchOptions, RigOptions, WorkOptions
from photelm.studies.results import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PhaseResult(Result):
    """An SLM's phase response. Saving it writes phase.lut, for the bench file.

    Attributes:
        simulated: Whether the bench is virtual.
        values: (levels,) the gray levels that were sent.
        phases: (levels,) the phase of each, in rad.
        table: (256,) the gray level to send for each even step through 2 pi.
    """

    study = "calibrate_phase"
    drawn_by = "photelm.studies.bench.calibrate.pages:phase_page"
    simulated: bool
    values: Array
    phases: Array
    table: Array

    @property
    def full_turn(self) -> float:
        """The gray level at which the phase reaches 2 pi."""
        return float(np.interp(2 * np.pi, np.maximum.accumulate(self.phases), self.values))

    @property
    def folder_name(self) -> str:
        return "phase"

    def findings(self) -> dict[str, Any]:
        return {
            "simulated": self.simulated,
            "metrics": {"range_rad": float(self.phases[-1]), "full_turn_level": self.full_turn},
            "values": self.values.tolist(),
            "phases": self.phases.tolist(),
        }

    def columns(self) -> dict[str, Columns]:
        return {"response": {"value": self.values, "phase_rad": self.phases}}

    def write_extras(self, folder: Path) -> None:
        write_text(folder / "phase.lut", "".join(f"{step} {value}\n" for step, value in enumerate(self.table)))


@shares_options(BenchOptions, RigOptions, WorkOptions)
def calibrate_phase(
    *,
    bench: BenchSource | None = None,
    powers: str | Path | Any | None = None,
    rig: RigSource = "free-space",
    settings: Settings = (),
    progress: Progress | None = None,
) -> PhaseResult:
    """Measure phase against gray level, and write the table that makes it linear.

    Args:
        powers: Or a table of a binary grating's first-order power at each gray level from 0, in any unit.
            In Python also those powers (levels,).

    Returns:
        The phases and the look-up table.
    """
    if (bench is None) == (powers is None):
        raise PhotelmError("give either --bench, to measure now, or --from, for a measurement that you have.")
    if bench is None:
        phases = phases_from_power(_powers_of(powers))
        values, simulated = np.arange(len(phases)), False
    else:
        with open_station(BenchFile.load(bench), rig_of(rig, None, settings)) as station:
            if not station.rig.slm.shows_phase:
                raise PhotelmError("a mirror array or a scene has no phase response to calibrate.")
            measure_timing(station, random_patterns(station, 12))
            values = np.unique(np.linspace(0, station.writer.top, 128).astype(station.writer.table.dtype))
            phases = measure_phases(station, values, progress or ProgressBar())
            simulated = station.bench.is_virtual
    return PhaseResult(simulated=simulated, values=values, phases=phases, table=linearizing_table(values, phases))


def _powers_of(given: Any) -> Array:
    if is_path(given):
        return read_number_table(Path(given).expanduser())
    powers = np.asarray(given)
    if powers.ndim != 1 or len(powers) < 8 or powers.dtype.kind not in "iuf" or not np.isfinite(powers).all():
        raise PhotelmError("the powers must be at least 8 finite numbers, one for each gray level from 0.")
    return powers.astype(float)
