"""The page of a physical twin."""

import math
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from photelm.lab.calibration.physical.unknowns import IN_PUPIL, ON_SLM, TERMS
from photelm.optics import Aberration
from photelm.optics.engine.sampling import Axis
from photelm.report.page import BLUE, Chart, Page, Table
from photelm.studies.bench.calibrate.rig import RigResult
from photelm.studies.bench.pages import with_origin


def rig_page(result: RigResult) -> Page:
    """How well the twin predicts frames that it was not fitted to, what it found, and what it could not."""
    headline = "Give the file twin.toml, which lies beside the report, as --rig to any study."
    notes = []
    if result.failure:
        headline = "The twin does not explain this bench."
    elif result.correlation < 0.98:
        notes.append("The bench does something that the twin lacks. Use `photelm adapt` after training on the twin.")
    scores = [
        ("Correlation with frames that were not fitted", f"{result.correlation:.4f}"),
        ("The same for the rig as it was given", f"{result.correlation_before:.4f}"),
        ("Error on those frames", f"{result.residual:.2f} counts rms"),
        ("Frames taken in all", str(result.frames)),
        ("Not determined by the frames", ", ".join(result.undetermined) or "none of the fitted numbers"),
    ]
    found = Table("What was found", _main_findings(result))
    everything = [(own.name, _shown(own.value, own.unit), _shown(own.error, own.unit, 1)) for own in result.fitted]
    caption = "The errors hold if the twin lacks nothing, and are too small otherwise. Zernike terms are rms values."
    lead = (
        "These are taken from the rig as it was given, since the frames cannot tell them from what is fitted: the "
        "wavelength, focal lengths, distances and pixel pitches, the fill factor and the quantum efficiency. "
        "The twin has no ghost reflections, vignetting, stray light or distortion. Its remaining error is added to "
        "its read noise."
    )
    page = Page(
        "Physical twin",
        headline,
        [Table("The twin", scores), found],
        {"frames": partial(_frames_chart, result), "optics": partial(_optics_chart, result)},
        notes,
        [lead],
        [Table("Every fitted number", everything, ("", "Value", "Standard error"), caption)],
        result.rig.to_toml(),
    )
    return with_origin(page, result.simulated)


def _main_findings(result: RigResult) -> list[tuple[str, str]]:
    camera, laser, slm = result.rig.camera, result.rig.laser, result.rig.slm
    beam = "flat"
    if laser.diameter is not None:
        beam = f"{laser.profile}, {_shown(laser.diameter, 'm')} wide, at {_pair(laser.offset)}"
    levels = np.arange(slm.gray_levels)
    bend = np.abs(slm.bare().phase(levels) - slm.phase(levels)).max()
    rows = [
        ("Camera offset", _pair(camera.offset)),
        ("Rotation", f"{math.degrees(camera.rotation):.3f} deg" + (", mirrored" if camera.mirrored else "")),
        ("Magnification", f"{camera.magnification:.4f}"),
        ("Defocus", _shown(camera.defocus, "m")),
    ]
    for plate in _plates(result):
        largest = TERMS[int(np.argmax(np.abs(plate.zernike)))]
        rows.append((_place(plate), f"{math.hypot(*plate.zernike):.2f} rad rms; the largest term is {largest}"))
    rows += [
        ("Beam", beam),
        ("Phase response", f"{slm.phase_scale:.3f} of what is asked for, and up to {bend:.2f} rad from straight"),
        ("Crosstalk", f"{slm.crosstalk:.2f} pixels"),
        ("Unmodulated light", f"{slm.unmodulated:.1%}"),
    ]
    of_camera = [own for own in result.fitted if own.unit.startswith("counts")]
    return rows + [(own.name.capitalize(), _shown(own.value, own.unit)) for own in of_camera]


def _plates(result: RigResult) -> list[Aberration]:
    return [Aberration(**dict(own)) for own in result.rig.elements if own.name in (ON_SLM, IN_PUPIL)]


def _place(plate: Aberration) -> str:
    return "Aberration on the SLM" if plate.name == ON_SLM else "Aberration in the pupil"


def _pair(offset: tuple[float, float]) -> str:
    return f"y = {_shown(offset[0], 'm')}, x = {_shown(offset[1], 'm')}"


def _shown(value: float, unit: str, digits: int = 4) -> str:
    if unit == "m":
        value, unit = (1e3 * value, "mm") if abs(value) >= 1e-4 else (1e6 * value, "um")
    return f"{float(f'{value:.{digits}g}'):g} {unit}".rstrip()


def _frames_chart(result: RigResult) -> Chart:
    figure = Figure(figsize=(7, 4.4))
    top = float(np.quantile(result.measured, 0.999))
    grid = figure.subplots(len(result.measured), 3, squeeze=False)
    for row, measured, predicted in zip(grid, result.measured, result.predicted, strict=True):
        frames = {"Bench": measured, "Twin": predicted, "Difference, times 10": 10 * np.abs(measured - predicted)}
        for axes, (name, frame) in zip(row, frames.items(), strict=True):
            image = axes.imshow(frame, cmap="inferno", vmin=0, vmax=top)
            axes.set(title=name, xticks=[], yticks=[])
    figure.colorbar(image, ax=figure.axes, label="Counts", shrink=0.8)
    rows = np.column_stack([result.measured.ravel(), result.predicted.ravel()]).astype(float).round(2)
    caption = "Random data on the rig's own mask. Only the brightness and the black level are matched to each frame."
    return Chart("Frames that were kept out of the fit", caption, figure, ["bench", "twin"], rows.tolist())


def _optics_chart(result: RigResult) -> Chart:
    figure, slm, plates = Figure(figsize=(8, 2.5)), result.rig.slm.bare(), _plates(result)
    response, *others = figure.subplots(1, 1 + len(plates))
    levels = np.arange(slm.gray_levels)
    errors = slm.phase(levels) - 2 * np.pi * levels / slm.gray_levels
    response.plot(levels, errors, color=BLUE)
    response.set(title="The SLM's response", xlabel="Gray level", ylabel="Phase less the ideal (rad)")
    for axes, plate in zip(others, plates, strict=True):
        y, x = (Axis(64, plate.diameter / 64, center) for center in plate.offset)
        is_inside = np.hypot(*np.indices((64, 64)) - 31.5) < 32
        phase = np.where(is_inside, plate.phase(y, x), np.nan)
        most = max(float(np.nanmax(np.abs(phase))), 0.1)
        figure.colorbar(axes.imshow(phase, cmap="RdBu_r", vmin=-most, vmax=most), label="rad")
        axes.set_title(_place(plate))
        axes.set_axis_off()
    rows = list(zip(levels.tolist(), errors.tolist(), strict=True))
    caption = "Each disk is drawn around the whole opening, so the corners of a square one touch its rim."
    return Chart("The fitted response and wavefronts", caption, figure, ["level", "phase_error_rad"], rows)
