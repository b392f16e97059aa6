"""Fit a physical twin of a bench from a few frames."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.progress import ProgressBar
from photelm.common.resources import check_seed
from photelm.common.shared_help import shares_options
from photelm.common.types import Array, Columns, Progress
from photelm.diagnostics.geometry import correlation
from photelm.lab import BenchFile, BenchSource, open_station
from photelm.lab.calibration.measured.showing import input_grid, rounds_for
from photelm.lab.calibration.physical import patterns
from photelm.lab.calibration.physical.fit import Misfit, fit_rig
from photelm.lab.calibration.physical.frames import take_shots
from photelm.lab.calibration.physical.light import Light, has_small_model
from photelm.lab.calibration.physical.photometry import with_photometry
from photelm.lab.station import random_patterns
from photelm.rig import Rig
from photelm.studies.arguments import RigSource, Settings, rig_of
from photelm.studies.bench.calibrate.twin import TwinResult, calibrate_twin
from photelm.studies.options import BenchOptions, RigOptions, WorkOptions
from photelm.studies.results import Result

LEAST_CORRELATION = 0.8
_KEPT_OUT = 2  # holograms that only test the fit
_PLACEMENT = {"offset", "defocus", "rotation", "mirrored", "magnification"}
_PHOTOMETRY = {"bit_depth", "black_level", "full_well", "read_noise"}


@dataclass(frozen=True)
class Finding:
    """One fitted number.

    Attributes:
        value: In `unit`.
        error: A rough standard error, in `unit`; 0 where none is known.
    """

    name: str
    value: float
    error: float
    unit: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RigResult(Result):
    """A bench's physical twin. Saving it writes twin.toml, which is an ordinary rig.

    Attributes:
        simulated: Whether the bench is virtual.
        rig: The twin, for any study.
        frames: All that the camera took, those of the exposure search included.
        undetermined: The names of those that the frames say little about.
        correlation: Of the twin's frames with measured ones that were not fitted.
        correlation_before: The same for the rig as it was given.
        residual: The rms error on those frames, in counts.
        measured: (holograms, rows, columns) those frames, in counts.
        predicted: (holograms, rows, columns) the twin's.
    """

    study = "calibrate_rig"
    drawn_by = "photelm.studies.bench.calibrate.rig_page:rig_page"
    simulated: bool
    rig: Rig
    frames: int
    fitted: list[Finding]
    undetermined: list[str]
    correlation: float
    correlation_before: float
    residual: float
    measured: Array
    predicted: Array

    @property
    def folder_name(self) -> str:
        return "twin"

    @property
    def failure(self) -> str | None:
        if self.correlation >= LEAST_CORRELATION:
            return None
        return (
            f"the twin does not explain the bench: their frames correlate by only {self.correlation:.2f}, so no "
            "twin.toml is written. Check the rig's lenses, distances and slm.gray_levels, and slm.sign and "
            "camera.corner in the bench file. Or measure a matrix with `photelm calibrate twin`."
        )

    def findings(self) -> dict[str, Any]:
        metrics = {"correlation": self.correlation, "correlation_before": self.correlation_before}
        metrics |= {"residual_counts": self.residual, "frames": self.frames}
        fitted = {own.name: {"value": own.value, "error": own.error, "unit": own.unit} for own in self.fitted}
        return {"simulated": self.simulated, "metrics": metrics, "fitted": fitted, "undetermined": self.undetermined}

    def columns(self) -> dict[str, Columns]:
        return {"fitted": {key: [vars(own)[key] for own in self.fitted] for key in ("name", "value", "error", "unit")}}

    def write_extras(self, folder: Path) -> None:
        if self.failure is None:
            self.rig.save(folder / "twin.toml")


@shares_options(BenchOptions, RigOptions, WorkOptions)
def calibrate_rig(
    *,
    bench: BenchSource,
    rig: RigSource = "free-space",
    settings: Settings = (),
    cells: int = 28,
    seed: int = 0,
    progress: Progress | None = None,
) -> RigResult | TwinResult:
    """Fit a physical twin of the bench from a few frames, and write it as a rig.

    Args:
        rig: What is meant to stand on the table: a preset or a TOML file. In Python also a `Rig`.
        cells: Only for a fiber or a diffuser, whose matrix is measured: the data's SLM cells per side.
        seed: Fixes the patterns, and the parts that are made to order.

    Returns:
        The twin as `rig`, how well it predicts the bench, and what the frames could not determine.
    """
    progress, devices, given = progress or ProgressBar(), BenchFile.load(bench), rig_of(rig, None, settings)
    check_seed(seed)
    given.laser.require_plain("a twin")
    ordered = given.model_copy(update={"elements": tuple(own for own in given.elements if own.made_to_order)})
    start = given.with_arrays(ordered.built(seed).arrays)
    if given.slm.encoding == "field" or not has_small_model(start):
        if given.slm.encoding == "phase" and cells >= 2:
            _announce_matrix(cells, given, devices)
        return calibrate_twin(bench=devices, rig=given, cells=cells, seed=seed, progress=progress)
    if given.camera.gamma != 1:
        raise PhotelmError("a physical twin needs a linear camera. Turn its gamma off, and set camera.gamma=1.")

    window = patterns.window(start)
    if devices.camera.corner is not None:
        corner = np.add(devices.camera.corner, np.subtract(given.camera.extent, window.extent) // 2)
        moved = devices.camera.model_copy(update={"corner": tuple(corner.tolist())})
        devices = devices.model_copy(update={"camera": moved})
    shown = start.without_arrays("camera").model_copy(update={"camera": window, "slm": start.slm.bare()})
    with open_station(devices, shown, seed) as station:
        if not station.depth.is_certain:
            raise PhotelmError(
                "too little light arrives to tell how many bits the camera fills. "
                "Let more light in, or set bit_depth under [camera] in the bench file."
            )
        start, rng = station.rig.model_copy(update={"camera": station.camera}), np.random.default_rng([seed, 14])
        like_data = [station.writer.hologram(own) for own in random_patterns(station, _KEPT_OUT + 1, seed)]
        levels = np.array([*like_data, *patterns.speckles(start, rng), patterns.spots(start, rng)])
        expected = Light(start, levels)(start)
        shots = take_shots(station, levels, expected, progress)

    frames, top = shots.pairs.mean(axis=1), start.camera.max_count
    fit = fit_rig(start, levels[_KEPT_OUT:], frames[_KEPT_OUT:], spots=-1, progress=progress)
    light = Light(fit.rig, levels)(fit.rig)
    measured = frames[:_KEPT_OUT]
    predicted, before = (_in_counts(own[:_KEPT_OUT], measured, top) for own in (light, expected))
    residual = float(np.sqrt(np.mean((predicted - measured) ** 2)))
    noise = float(np.mean(np.diff(shots.pairs[:_KEPT_OUT], axis=1) ** 2)) / 4  # the variance of a pair's mean
    misses = max(residual**2 - noise, 0) ** 0.5
    twin, photometry, unknown = with_photometry(fit.rig, light, shots, misses)
    camera = given.camera.model_copy(update=twin.camera.model_dump(include=_PLACEMENT | _PHOTOMETRY))
    twin = twin.without_arrays("embedding", "camera").with_arrays(given.arrays)
    # With a straight response, the mask's phase and the data's add up, which simulates and trains far more quickly.
    slm = twin.slm.model_copy(update={"straightened": True})
    described = {"name": "twin", "description": f"A physical twin of a bench that was built as {given.name}."}
    return RigResult(
        simulated=devices.is_virtual,
        rig=twin.model_copy(update=described | {"camera": camera, "slm": slm}),
        frames=station.grabbed,
        fitted=[Finding(own.name, own.value, own.spread, own.unit) for own in [*fit.unknowns, *photometry]],
        undetermined=fit.undetermined + unknown,
        correlation=_likeness(predicted, measured),
        correlation_before=_likeness(before, measured),
        residual=residual,
        measured=measured,
        predicted=predicted,
    )


def _announce_matrix(cells: int, rig: Rig, bench: BenchFile) -> None:
    count, each = rounds_for(input_grid(rig.slm, (cells, cells)))[0], max(2, rig.camera.frames)
    each += 1 if bench.camera.flush is None else bench.camera.flush
    print(
        f"No few numbers describe this rig, so its matrix is measured. For {cells} x {cells} cells that takes "
        f"{count:,} patterns, or about {count * each:,} frames, after a few hundred for the exposure and the timing. "
        "A noisy bench or fine speckle needs more.",
        flush=True,
    )


def _in_counts(light: Array, measured: Array, max_count: int) -> Array:
    gains, offsets = Misfit(measured, max_count).lines(light)
    return np.asarray(gains[:, None, None] * light + offsets[:, None, None], np.float32).clip(0, max_count)


def _likeness(predicted: Array, measured: Array) -> float:
    return min(correlation(one.ravel(), other.ravel()) for one, other in zip(predicted, measured, strict=True))
