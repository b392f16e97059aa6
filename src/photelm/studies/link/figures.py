"""The figures of a link."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from photelm.common.types import Array
from photelm.report.page import BLUE, GRAY, ORANGE, Chart
from photelm.studies.link.coding import INTERLEAVING, Decoding
from photelm.studies.link.fading import Fading
from photelm.studies.link.frames import TRACKED
from photelm.studies.link.masks import PHOTONS
from photelm.studies.link.methods import METHODS, PhotonCurves
from photelm.studies.link.result import LinkResult
from photelm.studies.link.single_mode import SINGLE_MODES

_BARE: dict[str, Any] = {"xticks": [], "yticks": []}
_COLORED = [method for method in METHODS if not method.endswith(TRACKED)]


def _mode_names(result: LinkResult) -> list[str]:
    return [f"{azimuthal},{radial}" if radial else f"{azimuthal}" for azimuthal, radial in result.sent.channel.modes]


def _image_chart(title: str, caption: str, figure: Figure, images: dict[str, Array]) -> Chart:
    width = max(image.shape[1] for image in images.values())
    rows = [
        [name, row, *line, *[""] * (width - len(line))]
        for name, image in images.items()
        for row, line in enumerate(image.astype(float).round(4).tolist())
    ]
    return Chart(title, caption, figure, ["image", "row", *map(str, range(width))], rows)


def draw_scores(result: LinkResult) -> Chart:
    """Each method's score against the Strehl ratio."""
    figure, rows = Figure(figsize=(7.4, 3.8)), []
    axes = figure.add_subplot(xlabel="Strehl ratio", ylabel="Right (%)", ylim=(0, 102))
    strengths = np.array(result.sent.strehls)
    if all(result.sent.cn2s):
        strengths = np.array(result.sent.cn2s)
        axes.set(xlabel="Cn2 in m^(-2/3)", xscale="log")
    order = np.argsort(strengths)
    for method in METHODS:
        if method == "best_baseline":  # it would hide the curve that it follows
            continue
        table = np.array([[level.scores[method].mean, *level.scores[method].interval] for level in result.levels])
        mean, low, high = 100 * table[order].T
        (line,) = axes.plot(strengths[order], mean, **_style(method))
        axes.fill_between(strengths[order], low, high, color=line.get_color(), alpha=0.1, lw=0)
        rows += [[method, result.levels[level].strehl, *table[level].tolist()] for level in order]
    figure.legend(loc="outside right center")
    caption = "Dashed lines have tip-tilt. Bands are 95% intervals over screens. A far field cannot tell l from -l."
    return Chart("Modes recognized", caption, figure, ["method", "strehl", "score", "low", "high"], rows)


def _style(method: str) -> dict[str, Any]:
    """A rival with tip-tilt is a dashed line in the color of the one without."""
    plain = method.removesuffix(TRACKED)
    style = {"color": f"C{_COLORED.index(plain)}", "marker": "o", "markersize": 3}
    if plain != method:
        return style | {"ls": "--", "lw": 1}
    return style | {"label": METHODS[method], "lw": 2.2 if method.startswith("receiver") else 1}


def draw_photons(result: LinkResult, curves: PhotonCurves) -> Chart:
    """Each method's errors against the light."""
    figure, rows, floor = Figure(figsize=(7.4, 3.8)), [], 0.5 * len(result.levels) / result.sent.is_test.sum()
    axes = figure.add_subplot(xlabel="Photons sent per symbol", ylabel="Symbol error rate")
    for method, errors in curves.errors.items():
        rows += [[method, *pair] for pair in zip(curves.photons, errors, strict=True)]
        if method != "best_baseline":
            axes.loglog(curves.photons, np.maximum(errors, floor), **_style(method))
    figure.legend(loc="outside right center")
    caption = f"At {result.sent.names[curves.level]}. Dashed lines have tip-tilt. No error is drawn as half of one."
    return Chart("Errors against light", caption, figure, ["method", "photons", "error_rate"], rows)


def draw_fades(result: LinkResult, fading: Fading) -> Chart:
    """The detected power through one run, in the strongest turbulence."""
    figure, level = Figure(figsize=(7.4, 3)), int(np.argmin(result.sent.r0s))
    axes = figure.add_subplot(xlabel="Time (ms)", ylabel="Detected over sent power (dB)")
    titles = SINGLE_MODES | {"receiver": "Receiver", "best_baseline": "Modes behind the aperture"}
    powers = {name: 10 * np.log10(course.power[0].clip(1e-30)) for name, course in fading.levels[level].items()}
    times = fading.time_step * np.arange(len(powers["receiver"]))
    for name, power in powers.items():
        axes.plot(1e3 * times, power, lw=1, label=titles[name])
    figure.legend(loc="outside right center")
    caption = f"At {result.sent.names[level]}, in a wind of {fading.wind:g} m/s."
    return Chart("Fades", caption, figure, ["time", *powers], np.column_stack([times, *powers.values()]).tolist())


def draw_beams(result: LinkResult) -> Chart:
    """Up to 11 of the modes, as they arrive through still air."""
    shown = np.unique(np.linspace(0, len(result.sent.channel.modes) - 1, 11).astype(int))
    figure, images = Figure(figsize=(7.4, 1.9)), {}
    for column, mode in zip(figure.subplots(2, len(shown), subplot_kw=_BARE).T, shown, strict=True):
        field, name = result.sent.path.undisturbed[mode], _mode_names(result)[mode]
        intensity = images[f"intensity {name}"] = np.abs(field) ** 2 / np.abs(field).max() ** 2
        images[f"phase {name}"] = np.angle(field)
        column[0].imshow(intensity, cmap="inferno")
        column[1].imshow(np.where(intensity > 0.02, np.angle(field), np.nan), cmap="twilight", vmin=-np.pi, vmax=np.pi)
        column[0].set_title(name)
    caption = "Intensity and phase at the receiver without turbulence, by l."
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
            "Camera": (example.frame, "inferno", 0, result.rig.camera.max_count),
        }
        for axes, (name, (image, colors, low, high)) in zip(column, panels.items(), strict=True):
            axes.imshow(image, cmap=colors, vmin=low, vmax=high)
            axes.set_ylabel(name if level == shown[0] else "")
            images[f"{name}, {strehl:.3g}"] = image
        column[0].set_title(f"Strehl {strehl:.3g}")
    return _image_chart("From screen to speckle", f"The mode l = {_mode_names(result)[-1]}.", figure, images)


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


def draw_soft(result: LinkResult) -> Chart:
    """How far the probabilities can be believed, and the bits that they can carry."""
    figure, rows = Figure(figsize=(7.4, 3.2)), []
    left, right = figure.subplots(1, 2)
    left.axline((0, 0), slope=1, color=GRAY, lw=0.8)
    for method, name in (("receiver", "per strength"), ("receiver_pooled", "one readout")):
        table, error = result.reliability(method)
        left.plot(table[:, 0], table[:, 1], "o-", markersize=3, label=f"{name}: error {error:.3f}")
        rows += [[f"reliability, {method}", *row] for row in table[:, :2].tolist()]
    levels = sorted(result.levels, key=lambda level: level.strehl)
    for method, color in (("receiver_pooled", BLUE), ("sorter_trained", ORANGE)):
        for kind, style in (("soft", "o-"), ("hard", "x--")):
            table = np.array([[level.strehl, getattr(level.bits_per_symbol[method], kind)] for level in levels])
            right.plot(*table.T, style, color=color, markersize=3, label=f"{method.partition('_')[0]}, {kind}")
            rows += [[f"{kind} rate, {method}", *row] for row in table.tolist()]
    left.set(xlabel="Stated probability", ylabel="Share that is right", xlim=(0, 1), ylim=(0, 1))
    right.set(xlabel="Strehl ratio", ylabel="Bits per symbol")
    left.legend()
    right.legend()
    caption = f"On test screens. Rates are for a binary code on {len(result.sent.bit_modes)} Gray-labeled modes."
    return Chart("Reliability and achievable rate", caption, figure, ["curve", "x", "y"], rows)


def draw_masks(result: LinkResult) -> Chart:
    """One mask, and the score of all against the light."""
    figure = Figure(figsize=(7.4, 3))
    left, right = figure.subplots(1, 2, width_ratios=[1, 1.7])
    left.imshow(result.masks.levels[-1], cmap="gray", vmin=0, vmax=255)
    left.set(title="One of the masks", **_BARE)
    for bits, accuracies in result.masks.accuracies.items():
        right.semilogx(PHOTONS, 100 * np.array(accuracies), ".-", label=f"{bits}-bit masks")
    right.axhline(100 * result.accuracy("receiver_pooled"), color=GRAY, lw=0.8, label="camera and computer")
    right.set(xlabel="Photons per symbol", ylabel="Right, over all strengths (%)")
    right.legend(loc="upper left", bbox_to_anchor=(1, 1))
    rows = np.column_stack([PHOTONS, *result.masks.accuracies.values()]).tolist()
    caption = "Non-negative masks in the camera's plane, each with a photodiode. They are in masks.npz."
    return Chart(
        "All-optical inference", caption, figure, ["photons", *(f"{b} bits" for b in result.masks.accuracies)], rows
    )


def draw_decoding(decoding: Decoding) -> Chart:
    """Bit error rates against the Strehl ratio and against the light."""
    figure, rows, floor = Figure(figsize=(7.4, 3.6)), [], 0.2 / decoding.message_bits
    sweeps = {
        "Strehl ratio": decoding.by_strehl,
        f"Photons per symbol, at Strehl {decoding.photon_strehl:.3g}": decoding.by_photons,
    }
    for axes, (title, points) in zip(figure.subplots(1, 2, sharey=True), sweeps.items(), strict=True):
        for method, color in (("receiver", BLUE), ("sorter", ORANGE)):
            for kind, style in (("uncoded", ":"), ("hard", "x--"), ("soft", "o-")):
                rates = [getattr(points[x][method], kind) for x in sorted(points)]
                shown = np.maximum(rates, floor)
                axes.semilogy(sorted(points), shown, style, color=color, markersize=4, lw=1, label=f"{method}, {kind}")
                rows += [[title, method, kind, *pair] for pair in zip(sorted(points), rates, strict=True)]
        axes.axhspan(floor / 2, floor * 2, color=GRAY, alpha=0.15, lw=0)
        axes.set(xlabel=title, xscale="log" if points is decoding.by_photons else "linear", ylim=(floor / 2, 1))
    figure.axes[0].set_ylabel("Bit error rate")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    caption = (
        f"{decoding.message_bits:,} bits through the 5G LDPC code at rate {decoding.rate:.3g}. In the gray band there "
        f"was no error. {INTERLEAVING}"
    )
    return Chart("Decoding", caption, figure, ["against", "method", "decoding", "x", "bit_error_rate"], rows)
