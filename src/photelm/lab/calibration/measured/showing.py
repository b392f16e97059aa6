"""What a rig's patterns are to a matrix, and measuring pairs on a live bench until they are enough."""

import math

import numpy as np

from photelm.common.devices import phasor
from photelm.common.errors import PhotelmError
from photelm.common.types import Array, Progress, Shape
from photelm.diagnostics.geometry import correlation
from photelm.lab.calibration.measured.twin import Choice, Pairs, choose_terms, require_room
from photelm.lab.darks import dark_frame
from photelm.lab.station import Station
from photelm.optics import SLM
from photelm.optics.parts import mirrors

_BETWEEN_REFERENCES = 64
_ROUNDS = (3.8, 4.8, 7, 10, 15, 25)  # frames for each input
_FEWEST_INPUTS = 32  # fewer are measured as if there were this many, which takes no time
_NARROW = 0.01  # a gap in R2 that is not worth more frames


def is_on_off(slm: SLM) -> bool:
    """Whether a matrix behind this SLM gets 0 and 1, and not phases. Other encodings are refused."""
    if slm.encoding not in ("phase", "mirrors"):
        raise PhotelmError("a twin is measured with phases or mirrors. Set slm.encoding=phase.")
    return slm.has_mirrors and slm.code != "lee"


def input_grid(slm: SLM, cells: Shape) -> Shape:
    """(rows, columns) of a matrix's inputs. Most codes for mirrors divide each cell."""
    rows, columns = slm.subcells if is_on_off(slm) and slm.code != "threshold" else (1, 1)
    return cells[0] * rows, cells[1] * columns


def inputs_of(slm: SLM, patterns: Array) -> Array:
    """(batch, rows, columns) the amplitude on each of those inputs, for patterns (batch, *cells) from 0 to 1."""
    if not is_on_off(slm):
        return phasor(slm.gray(patterns * slm.phase_depth) * np.float32(2 * math.pi / slm.gray_levels))
    table = mirrors.threshold_table(slm.code, slm.subcells, slm.thresholds)
    return mirrors.switched(patterns, table, input_grid(slm, (1, 1))).astype(np.float32)


def rounds_for(grid: Shape) -> list[int]:
    """How many patterns have been shown after each round, for a grid of inputs."""
    return [math.ceil(each * max(math.prod(grid), _FEWEST_INPUTS)) for each in _ROUNDS]


def measure_pairs(
    station: Station, grid: Shape, n_frames: int | None, seed: int, progress: Progress
) -> tuple[Pairs, Choice]:
    """Show random patterns, in rounds, until more would hardly improve the fit.

    Args:
        station: If it has mirrors that are on or off, its code is one threshold.
        grid: The rows and columns of inputs.
        n_frames: Take just this many.
    """
    rng, count, is_binary = np.random.default_rng(seed), math.prod(grid), is_on_off(station.rig.slm)
    totals = [n_frames] if n_frames else rounds_for(grid)
    require_room(totals[0], count, math.prod(station.camera.pixels))

    def drawn(number: int) -> Array:
        values = rng.random((number, *grid), np.float32)
        return values.round() if is_binary else phasor(np.float32(2 * math.pi) * values)

    dark, top, reference = dark_frame(station), station.camera.max_count, drawn(1)

    def linear(frames: Array) -> Array:
        return station.camera.bent(frames - dark, 1 / station.camera.gamma)

    first = before = linear(station.expose(reference)[0])
    fair = first < 0.6 * top
    blocks: list[tuple[Array, Array, Array]] = []
    for total in totals:
        while (done := sum(len(block[0]) for block in blocks)) < total:
            progress("Measuring", done, total)
            patterns = drawn(min(_BETWEEN_REFERENCES, total - done))
            frames, after = station.expose(patterns), linear(station.expose(reference)[0])
            if (likeness := correlation(first.ravel(), after.ravel())) < station.bench.camera.least_correlation:
                raise PhotelmError(
                    f"the speckle drifted to a correlation of {likeness:.2f} meanwhile. "
                    "Shield the bench, or use fewer cells."
                )
            power = np.linspace(before[fair].sum(), after[fair].sum(), len(frames), dtype="f4") / first[fair].sum()
            blocks.append((patterns.reshape(-1, count), linear(frames) / power[:, None, None], frames >= top - 0.5))
            before = after
        pairs = Pairs(*map(np.concatenate, zip(*blocks, strict=True)))
        progress("Choosing the terms", 0, 1)
        choice = choose_terms(pairs, seed)
        if choice.gap < _NARROW:
            break
    return pairs, choice
