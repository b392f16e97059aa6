"""Measure a bench's transmission matrix, to simulate that very bench."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from photelm.common.errors import PhotelmError
from photelm.common.files import write_text
from photelm.common.progress import ProgressBar
from photelm.common.shared_help import shares_options
from photelm.common.types import Array, Columns, Progress
from photelm.lab import BenchFile, BenchSource, open_station
from photelm.lab.calibration.twin import measure_twin
from photelm.lab.calibration.twin_rig import TwinMatrix, twin_rig
from photelm.lab.station import random_patterns
from photelm.lab.timing import apply_settings, measure_timing
from photelm.rig import Rig
from photelm.studies.arguments import RigSource, Settings, rig_of
from photelm.studies.options import BenchOptions, RigOptions, WorkOptions
from photelm.studies.results import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TwinResult(Result):
    """A bench's digital twin. Saving it writes twin.toml, which is an ordinary rig, and twin.npz.

    Attributes:
        simulated: Whether the bench is virtual.
        toml: The text of twin.toml.
        matrix: What that rig reads.
        cells: The rows and columns of SLM cells that were measured.
        correlation: Of its frames with 100 measured ones that were not fitted, less their mean frame.
        residual: The rms error on those frames, in counts.
        measured: (rows, columns) one of those frames, in counts.
        predicted: (rows, columns) the twin's frame for the same pattern.
    """

    study = "calibrate_twin"
    drawn_by = "photelm.studies.bench.calibrate.pages:twin_page"
    simulated: bool
    toml: str
    matrix: TwinMatrix
    cells: tuple[int, int]
    correlation: float
    residual: float
    measured: Array
    predicted: Array

    @property
    def rig(self) -> Rig:
        """The twin, for any study. It carries its matrix, and needs no file."""
        return self.matrix.carried_by(Rig.from_toml(self.toml))

    @property
    def folder_name(self) -> str:
        return "twin"

    def findings(self) -> dict[str, Any]:
        metrics = {"correlation": self.correlation, "residual_counts": self.residual}
        return {"simulated": self.simulated, "metrics": metrics, "cells": list(self.cells), **metrics}

    def columns(self) -> dict[str, Columns]:
        return {"scores": {name: [value] for name, value in self.metrics.items()}}

    def write_extras(self, folder: Path) -> None:
        write_text(folder / "twin.toml", self.toml)


@shares_options(BenchOptions, RigOptions, WorkOptions)
def calibrate_twin(
    *,
    bench: BenchSource,
    rig: RigSource = "free-space",
    cells: int = 28,
    settings: Settings = (),
    seed: int = 0,
    progress: Progress | None = None,
) -> TwinResult:
    """Measure the bench's transmission matrix by phase stepping, and write it as a rig.

    Args:
        cells: The number of SLM cells per side, as the data will have.
        seed: Fixes the mask, which becomes a part of the matrix, and the patterns.

    Returns:
        The twin as `rig`, and how well it predicts the bench.
    """
    if cells < 2:
        raise PhotelmError(f"a twin needs at least 2 cells per side, not {cells}.")
    given = rig_of(rig, None, settings)
    given.laser.require_plain("a twin")
    with open_station(BenchFile.load(bench), given, seed) as station:
        apply_settings(station, measure_timing(station, random_patterns(station, 12)))
        assert station.exposure is not None
        station.exposure *= 0.7 if station.camera.saturation < 0.02 else 0.3  # a saturated pixel tells little
        twin = measure_twin(station, (cells, cells), seed, progress or ProgressBar())
        described, matrix = twin_rig(twin, station)
    return TwinResult(
        simulated=station.bench.is_virtual,
        toml=described.to_toml(),
        matrix=matrix,
        cells=twin.cells,
        correlation=twin.correlation,
        residual=twin.residual,
        measured=twin.measured,
        predicted=twin.predicted,
    )
