"""The pictures of a link: its symbols, its plates, and the light on its way."""

import math
from typing import Any

import numpy as np
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure

from photelm.common.types import Array
from photelm.optics.drawing import rounded
from photelm.optics.engine.sampling import Axis
from photelm.report.page import Chart, plain
from photelm.studies.link.alphabets import Alphabet
from photelm.studies.link.result import LinkResult

_MOST_SYMBOLS = 64
_BARE: dict[str, Any] = {"xticks": [], "yticks": []}


def _mode_names(result: LinkResult) -> list[str]:
    modes = result.sent.channel.modes
    return [f"{order},{radial}" if radial else f"{order}" for order, radial in modes] or list(
        result.sent.alphabet.names
    )


def _image_chart(title: str, caption: str, figure: Figure, images: dict[str, Array]) -> Chart:
    width = max(image.shape[1] for image in images.values())
    rows = [
        [name, row, *line, *[""] * (width - len(line))]
        for name, image in images.items()
        for row, line in enumerate(image.astype(float).round(4).tolist())
    ]
    return Chart(title, caption, figure, ["image", "row", *map(str, range(width))], rows)


def draw_alphabet(result: LinkResult, rival: Alphabet | None = None) -> Chart:
    """The receiver's symbols as they leave the transmitter, with their bits; or those of a rival."""
    sent, beams = result.sent, result.sent.path.beams
    half_width = result.transmitter / 2 if result.transmitter else beams.radius(0, 1) + sent.channel.waist
    fields = (rival or sent.alphabet).of(beams.on(Axis(48, 2 * half_width / 48), np.eye(2), sent.wavelength))[
        :_MOST_SYMBOLS
    ]
    columns = len(fields) if len(fields) <= 12 else 8 if len(fields) <= 32 else 16
    lines = math.ceil(len(fields) / columns)
    figure = Figure(figsize=(7.4, 0.3 + lines * (min(7.4 / columns, 1.3) + 0.3)))
    images: dict[str, Array] = {}
    for axes in (grid := figure.subplots(lines, columns, squeeze=False).ravel()):
        axes.set_axis_off()
    for axes, field, name, bits in zip(grid, fields, _mode_names(result), sent.alphabet.bit_labels, strict=False):
        amplitude, phase = np.abs(field) / np.abs(field).max(), np.angle(field)
        axes.imshow(hsv_to_rgb(np.dstack([phase / (2 * np.pi) % 1, np.full_like(phase, 0.85), amplitude])))
        axes.set_title(name if rival else f"{name}\n{bits}", fontsize=7)
        images |= {f"amplitude {name}": amplitude, f"phase {name}": phase}
    caption = f"At the transmitter, each {rounded(2 * half_width)} wide. Brightness is amplitude, and hue is phase."
    if rival:
        return _image_chart("The best rival's alphabet", f"{rival.title}: {rival.recipe}. {caption}", figure, images)
    return _image_chart("The alphabet", f"{caption} A symbol's bits, if any, stand below its name.", figure, images)


def draw_plates(result: LinkResult) -> Chart:
    """The phase of each plate, and the light that the first symbols leave on the detectors in still air."""
    optics, sent, plates = result.model.feature_map, result.sent, result.plates
    images = {name: own for plate in plates for name, own in plate.pictures(optics.rig.arrays_of(plate.name)).items()}
    fields = sent.calm.frames(sent.alphabet)[:11]
    light = optics.simulator.optics(optics.encoding.patterns(optics.encoding.values(fields)))
    figure = Figure(figsize=(7.4, 3.6))
    above, below = figure.subfigures(2, height_ratios=[2, 1], squeeze=False).ravel()
    for axes, (name, phase) in zip(
        above.subplots(1, len(images), squeeze=False, subplot_kw=_BARE)[0], images.items(), strict=True
    ):
        image = axes.imshow(phase, cmap="twilight", vmin=0, vmax=2 * np.pi)
        axes.set_title(plain(name))
    above.colorbar(image, ax=above.axes, shrink=0.7)
    for axes, name, frame in zip(
        below.subplots(1, len(light), subplot_kw=_BARE), _mode_names(result), light, strict=False
    ):
        axes.imshow(frame, cmap="inferno", vmin=0, vmax=light.max())
        axes.set_title(name, fontsize=7)
        images[f"detectors {name}"] = frame / light.max()
    caption = "Above, the plates' phases. Below, the light of some symbols on the detectors, through still air."
    return _image_chart("The plates", caption, figure, images)


def draw_beams(result: LinkResult) -> Chart:
    """Up to 11 of the symbols, as they arrive through still air."""
    shown = np.unique(np.linspace(0, result.sent.n_symbols - 1, 11).astype(int))
    figure, images = Figure(figsize=(7.4, 1.9)), {}
    for column, mode in zip(figure.subplots(2, len(shown), subplot_kw=_BARE).T, shown, strict=True):
        field, name = result.sent.undisturbed[mode], _mode_names(result)[mode]
        intensity = images[f"intensity {name}"] = np.abs(field) ** 2 / np.abs(field).max() ** 2
        images[f"phase {name}"] = np.angle(field)
        column[0].imshow(intensity, cmap="inferno")
        column[1].imshow(np.where(intensity > 0.02, np.angle(field), np.nan), cmap="twilight", vmin=-np.pi, vmax=np.pi)
        column[0].set_title(name)
    caption = "Intensity and phase at the receiver without turbulence."
    return _image_chart("The beams", caption, figure, images)


def draw_speckle(result: LinkResult) -> Chart:
    """One mode from its screen to the camera, at up to four strengths."""
    shown = np.unique(np.linspace(0, len(result.levels) - 1, 4).astype(int))
    figure, images = Figure(figsize=(0.6 + 1.7 * len(shown), 6.6)), {}
    for column, level in zip(figure.subplots(4, len(shown), squeeze=False, subplot_kw=_BARE).T, shown, strict=True):
        example, strehl = result.levels[level].example, result.levels[level].strehl
        field = example.field
        middle = slice(3 * len(field) // 2, 5 * len(field) // 2)
        far = np.abs(np.fft.fftshift(np.fft.fft2(field, (4 * len(field),) * 2))) ** 2
        far = far[middle, middle]
        panels = {
            "Screen": (np.angle(np.exp(1j * example.screen)), "twilight", -np.pi, np.pi),
            "At the receiver": (np.abs(field / np.abs(field).max()) ** 2, "inferno", 0, 1),
            "Far field": (far / far.max(), "inferno", 0, 1),
            "Camera": (example.frame, "inferno", 0, max(example.frame.max(), 1)),
        }
        for axes, (name, (image, colors, low, high)) in zip(column, panels.items(), strict=True):
            axes.imshow(image, cmap=colors, vmin=low, vmax=high)
            axes.set_ylabel(name if level == shown[0] else "")
            images[f"{name}, {strehl:.3g}"] = image
        column[0].set_title(f"Strehl {strehl:.3g}")
    return _image_chart("From screen to speckle", f"The symbol {_mode_names(result)[-1]}.", figure, images)


def draw_crosstalk(result: LinkResult) -> Chart:
    """Which mode is found for each that is sent, at up to three strengths."""
    strehls = np.array(result.sent.strehls)
    shown = np.unique([np.abs(strehls - strehl).argmin() for strehl in (0.7, 0.4, 0.1)])
    names, figure, images = _mode_names(result), Figure(figsize=(1.3 + 2 * len(shown), 4.6)), {}
    every = math.ceil(len(names) / 6)
    grid = figure.subplots(2, len(shown), squeeze=False)
    for line, method in zip(grid, ("sorter_share", "receiver_pooled"), strict=True):
        for axes, level in zip(line, shown, strict=True):
            matrix = result.levels[level].crosstalk[method]
            images[f"{method}, {strehls[level]:.3g}"] = matrix
            image = axes.imshow(100 * matrix, cmap="Blues", vmin=0, vmax=100)
            axes.set(title=f"{method.partition('_')[0]}, Strehl {strehls[level]:.3g}", xlabel="Found", ylabel="Sent")
            axes.set_xticks(range(0, len(names), every), names[::every])
            axes.set_yticks(range(0, len(names), every), names[::every])
            axes.label_outer()
    figure.colorbar(image, ax=grid, label="%", shrink=0.7)
    caption = "The sorter's shares of power, and the decisions of the one readout."
    return _image_chart("Crosstalk", caption, figure, images)
