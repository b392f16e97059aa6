"""Find a bench's transmission matrix, to simulate that very bench."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from photelm.common.errors import PhotelmError
from photelm.common.files import write_text
from photelm.common.own_files import is_recording
from photelm.common.progress import ProgressBar
from photelm.common.resources import check_seed
from photelm.common.shared_help import shares_options
from photelm.common.types import Array, Columns, Progress
from photelm.data.pairs import load_pairs
from photelm.data.roles import Reading, SampleAxis, is_path
from photelm.lab import BenchFile, BenchSource
from photelm.lab.calibration.measured.twin import choose_terms, fit_twin
from photelm.lab.calibration.measured.twin_rig import TwinMatrix, twin_rig
from photelm.rig import Rig
from photelm.studies.arguments import RigSource, Settings, rig_of
from photelm.studies.bench.calibrate.twin_sources import from_bench, from_files, from_recording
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
        correlation: Of its frames with the last fifth of the measured ones, less their mean frame.
        residual: The rms error on those frames, in counts.
        measured: (rows, columns) one of those frames, in counts.
        predicted: (rows, columns) the twin's frame for the same pattern.
        r2: The share of their variance, about each pixel's mean, that it explains. Earlier releases have none.
        n_frames: Of all pairs.
        terms: What the matrix holds, in words.
        tried: Each set of terms that was tried, with its R2 on the validation frames.
        frame_r2: (frames,) the R2 of each frame of the last fifth.
        notes: How the pairs were read, and what the twin cannot know.
        refusal: Why this is no twin, if it is none. There is then no twin.toml.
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
    r2: float | None = None
    n_frames: int | None = None
    terms: str = ""
    tried: list[tuple[str, float]] = field(default_factory=list)
    frame_r2: Array | None = None
    notes: list[str] = field(default_factory=list)
    refusal: str | None = None

    @property
    def failure(self) -> str | None:
        return self.refusal

    @property
    def rig(self) -> Rig:
        """The twin, for any study. It carries its matrix, and needs no file."""
        if self.refusal:
            raise PhotelmError(self.refusal)
        return self.matrix.carried_by(Rig.from_toml(self.toml))

    @property
    def folder_name(self) -> str:
        return "twin"

    def findings(self) -> dict[str, Any]:
        metrics = {"correlation": self.correlation, "residual_counts": self.residual}
        if self.r2 is not None and self.n_frames is not None:
            metrics = {"r2": self.r2, **metrics, "frames": self.n_frames}
        facts = {"cells": list(self.cells), "terms": self.terms, "notes": self.notes}
        return {"simulated": self.simulated, "metrics": metrics, **facts, **metrics}

    def columns(self) -> dict[str, Columns]:
        return {"scores": {name: [value] for name, value in self.metrics.items()}}

    def write_extras(self, folder: Path) -> None:
        if not self.refusal:
            write_text(folder / "twin.toml", self.toml)


@shares_options(BenchOptions, RigOptions, WorkOptions)
def calibrate_twin(
    *,
    bench: BenchSource | None = None,
    pairs: str | Path | Any | None = None,
    patterns: str | Path | Any | None = None,
    key: str | None = None,
    axis: SampleAxis | None = None,
    full_turn: float | None = None,
    rig: RigSource | None = None,
    cells: int | None = None,
    frames: int | None = None,
    settings: Settings = (),
    seed: int = 0,
    progress: Progress | None = None,
) -> TwinResult:
    """Find a bench's transmission matrix from patterns and their frames, and write it as a rig.

    Args:
        pairs: Or pairs that you have: a recording, or an array file or a folder that holds `phases` in rad or
            on-off `patterns`, and `frames`. In Python also (phases, frames), each with a row for each pair.
        patterns: The patterns' array, file or folder, if it has another name or lies elsewhere.
        key: The frames' array, if it has another name.
        axis: Which axis of the arrays counts the pairs, where that is unclear.
        full_turn: The value in a pattern that stands for 2 pi, such as 256 for gray levels.
        rig: With --bench, what stands on the table: a preset or a TOML file; by default free-space.
        cells: With --bench, the number of SLM cells per side, as the data will have; by default 28.
        frames: With --bench, how many patterns to show; by default as many as the fit gains from.
        seed: Fixes the mask, which becomes a part of the matrix, the patterns and the start of the fit.

    Returns:
        The twin as `rig`, and how well it predicts the last fifth of the frames. If it does so badly, `failure`
        tells the cause.
    """
    if (bench is None) == (pairs is None):
        raise PhotelmError("give either --bench, to measure now, or --from, for patterns and frames that you have.")
    check_seed(seed)
    progress = progress or ProgressBar()
    for_files = {"patterns": patterns, "key": key, "axis": axis, "full-turn": full_turn}
    for_bench = {"rig": rig, "cells": cells, "frames": frames}
    if bench is not None:
        _refuse(for_files, "--bench")
        table = rig_of(rig or "free-space", None, settings)
        source = from_bench(BenchFile.load(bench), table, 28 if cells is None else cells, frames, seed, progress)
    elif is_path(pairs) and is_recording(Path(pairs).expanduser()):
        _refuse(for_files | for_bench, "a recording")
        source = from_recording(Path(pairs).expanduser(), settings)
    else:
        _refuse(for_bench, "--from")
        source = from_files(load_pairs(pairs, patterns, Reading(key=key, axis=axis), full_turn), settings)
    progress("Choosing the terms", 0, 1)
    twin = fit_twin(source.pairs, source.choice or choose_terms(source.pairs, seed), seed, progress)
    described, matrix = twin_rig(twin, source.grid, source.table, source.exposure)
    return TwinResult(
        simulated=source.simulated,
        toml=described.to_toml(),
        matrix=matrix,
        cells=source.grid,
        correlation=twin.correlation,
        residual=twin.residual,
        measured=twin.measured[0].copy(),
        predicted=twin.predicted[0].copy(),
        r2=twin.r2,
        n_frames=len(source.pairs.inputs),
        terms=str(twin.choice.terms),
        tried=twin.choice.tried,
        frame_r2=twin.frame_r2,
        notes=[*source.notes, *twin.notes],
        refusal=twin.failure,
    )


def _refuse(options: dict[str, Any], beside: str) -> None:
    if given := [f"--{name}" for name, value in options.items() if value is not None]:
        raise PhotelmError(f"with {beside}, there is no use for {', '.join(given)}. Leave that out.")
