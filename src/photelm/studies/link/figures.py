"""The figures of a link."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from photelm.common.types import Array
from photelm.report.page import BLUE, GRAY, ORANGE, Chart
from photelm.studies.link.coding import INTERLEAVING, Decoding
from photelm.studies.link.masks import PHOTONS, Masks
from photelm.studies.link.study import METHODS, Link

_BARE: dict[str, Any] = {"xticks": [], "yticks": []}


def _mode_names(found: Link) -> list[str]:
    return [f"{azimuthal}" + f",{radial}" * bool(radial) for azimuthal, radial in found.weather.channel.modes]


def _image_rows(images: dict[str, Array]) -> tuple[list[str], list[list[object]]]:
    width = max(image.shape[1] for image in images.values())
    rows = [
        [name, row, *line, *[""] * (width - len(line))]
        for name, image in images.items()
        for row, line in enumerate(image.astype(float).round(4).tolist())
    ]
    return ["image", "row", *map(str, range(width))], rows


def draw_scores(found: Link) -> Chart:
    figure, rows, order = Figure(figsize=(7.4, 3.6)), [], np.argsort(found.strehls)
    axes = figure.add_subplot(xlabel="Strehl ratio", ylabel="Right (%)", ylim=(0, 102))
    for method, title in METHODS.items():
        if method == "best_baseline":  # it would hide the curve that it follows
            continue
        scores = (found.score(method, level) for level in order)
        table = np.column_stack([np.array(found.strehls)[order], [[value, *interval] for value, interval in scores]])
        (line,) = axes.plot(
            table[:, 0], 100 * table[:, 1], "o--" if "sorter" in method else "o-", markersize=3, label=title
        )
        axes.fill_between(table[:, 0], 100 * table[:, 2], 100 * table[:, 3], color=line.get_color(), alpha=0.15, lw=0)
        rows += [[method, *row] for row in table.tolist()]
    figure.legend(loc="outside right center")
    caption = "Bands are 95% intervals over screens. A far field alone cannot tell l from -l."
    return Chart("Modes recognized", caption, figure, ["method", "strehl", "score", "low", "high"], rows)


def draw_beams(found: Link) -> Chart:
    shown = np.unique(np.linspace(0, len(found.weather.channel.modes) - 1, 11).astype(int))
    figure, images = Figure(figsize=(7.4, 1.9)), {}
    for column, mode in zip(figure.subplots(2, len(shown), subplot_kw=_BARE).T, shown, strict=True):
        field, name = found.weather.crossing.undisturbed[mode], _mode_names(found)[mode]
        intensity = images[f"intensity {name}"] = np.abs(field) ** 2 / np.abs(field).max() ** 2
        images[f"phase {name}"] = np.angle(field)
        column[0].imshow(intensity, cmap="inferno")
        column[1].imshow(np.where(intensity > 0.02, np.angle(field), np.nan), cmap="twilight", vmin=-np.pi, vmax=np.pi)
        column[0].set_title(name)
    return Chart(
        "The beams", "Intensity and phase at the receiver without turbulence, by l.", figure, *_image_rows(images)
    )


def draw_speckle(found: Link) -> Chart:
    shown = np.unique(np.linspace(0, len(found.strehls) - 1, 4).astype(int))
    figure, images = Figure(figsize=(0.6 + 1.7 * len(shown), 6.6)), {}
    for column, level in zip(figure.subplots(4, len(shown), squeeze=False, subplot_kw=_BARE).T, shown, strict=True):
        screen, field, frame = found.frames.examples[level]
        far = np.abs(np.fft.fftshift(np.fft.fft2(field, (4 * len(field),) * 2))) ** 2
        far = far[(middle := slice(3 * len(field) // 2, 5 * len(field) // 2)), middle]
        panels = {
            "Screen": (np.angle(np.exp(1j * screen)), "twilight", -np.pi, np.pi),
            "At the receiver": (np.abs(field / np.abs(field).max()) ** 2, "inferno", 0, 1),
            "Far field": (far / far.max(), "inferno", 0, 1),
            "Camera": (frame, "inferno", 0, found.frames.optics.rig.camera.max_count),
        }
        for axes, (name, (image, colors, low, high)) in zip(column, panels.items(), strict=True):
            axes.imshow(image, cmap=colors, vmin=low, vmax=high)
            axes.set_ylabel(name if level == shown[0] else "")
            images[f"{name}, {found.strehls[level]:.3g}"] = image
        column[0].set_title(f"Strehl {found.strehls[level]:.3g}")
    return Chart("From screen to speckle", f"The mode l = {_mode_names(found)[-1]}.", figure, *_image_rows(images))


def draw_crosstalk(found: Link) -> Chart:
    levels, _, modes = found.tested
    shown = np.unique([np.abs(np.array(found.strehls) - strehl).argmin() for strehl in (0.7, 0.4, 0.1)])
    names, figure, images = _mode_names(found), Figure(figsize=(1.3 + 2 * len(shown), 4.6)), {}
    grid = figure.subplots(2, len(shown), squeeze=False)
    for line, method in zip(grid, ("sorter_share", "receiver_pooled"), strict=True):
        for axes, level in zip(line, shown, strict=True):
            matrix = np.array(
                [found.crosstalk(method)[(levels == level) & (modes == m)].mean(axis=0) for m in range(len(names))]
            )
            images[f"{method}, {found.strehls[level]:.3g}"] = matrix
            image, every = axes.imshow(100 * matrix, cmap="Blues", vmin=0, vmax=100), -(-len(names) // 6)
            axes.set(
                title=f"{method.partition('_')[0]}, Strehl {found.strehls[level]:.3g}", xlabel="Found", ylabel="Sent"
            )
            axes.set_xticks(range(0, len(names), every), names[::every])
            axes.set_yticks(range(0, len(names), every), names[::every])
            axes.label_outer()
    figure.colorbar(image, ax=grid, label="%", shrink=0.7)
    return Chart(
        "Crosstalk", "The sorter's shares of power, and the decisions of the one readout.", figure, *_image_rows(images)
    )


def draw_soft(found: Link) -> Chart:
    figure, rows = Figure(figsize=(7.4, 3.2)), []
    left, right = figure.subplots(1, 2)
    left.axline((0, 0), slope=1, color=GRAY, lw=0.8)
    for method, name in (("receiver", "per strength"), ("receiver_pooled", "one readout")):
        table, error = found.reliability(method)
        left.plot(table[:, 0], table[:, 1], "o-", markersize=3, label=f"{name}: error {error:.3f}")
        rows += [[f"reliability, {method}", *row] for row in table[:, :2].tolist()]
    order = np.argsort(found.strehls)
    for method, color in (("receiver_pooled", BLUE), ("sorter_trained", ORANGE)):
        for kind, style in (("soft", "o-"), ("hard", "x--")):
            table = np.array([[found.strehls[level], found.rates(method, level)[kind]] for level in order])
            right.plot(
                table[:, 0], table[:, 1], style, color=color, markersize=3, label=f"{method.partition('_')[0]}, {kind}"
            )
            rows += [[f"{kind} rate, {method}", *row] for row in table.tolist()]
    left.set(xlabel="Stated probability", ylabel="Share that is right", xlim=(0, 1), ylim=(0, 1))
    right.set(xlabel="Strehl ratio", ylabel="Bits per symbol")
    left.legend()
    right.legend()
    caption = f"On test screens. Rates are for a binary code on {len(found.alphabet)} Gray-labeled modes."
    return Chart("Reliability and achievable rate", caption, figure, ["curve", "x", "y"], rows)


def draw_masks(masks: Masks) -> Chart:
    figure = Figure(figsize=(7.4, 3))
    left, right = figure.subplots(1, 2, width_ratios=[1, 1.7])
    left.imshow(masks.levels[-1], cmap="gray", vmin=0, vmax=255)
    left.set(title="One of the masks", **_BARE)
    for bits, accuracies in masks.accuracies.items():
        right.semilogx(PHOTONS, 100 * np.array(accuracies), ".-", label=f"{bits}-bit masks")
    right.axhline(100 * masks.digital_accuracy, color=GRAY, lw=0.8, label="camera and computer")
    right.set(xlabel="Photons per symbol", ylabel="Right, over all strengths (%)")
    right.legend(loc="upper left", bbox_to_anchor=(1, 1))
    rows = np.column_stack([PHOTONS, *masks.accuracies.values()]).tolist()
    caption = "Non-negative masks in the camera's plane, each with a photodiode. They are in masks.npz."
    return Chart("All-optical inference", caption, figure, ["photons", *(f"{b} bits" for b in masks.accuracies)], rows)


def draw_decoding(decoding: Decoding) -> Chart:
    figure, rows, floor = Figure(figsize=(7.4, 3.6)), [], 0.2 / decoding.message_bits
    sweeps = {
        "Strehl ratio": decoding.by_strehl,
        f"Photons per symbol, at Strehl {decoding.photon_strehl:.3g}": decoding.by_photons,
    }
    for axes, (title, points) in zip(figure.subplots(1, 2, sharey=True), sweeps.items(), strict=True):
        for method, color in (("receiver", BLUE), ("sorter", ORANGE)):
            for kind, style in (("uncoded", ":"), ("hard", "x--"), ("soft", "o-")):
                rates = [points[x][method][kind] for x in sorted(points)]
                axes.semilogy(
                    sorted(points),
                    np.maximum(rates, floor),
                    style,
                    color=color,
                    markersize=4,
                    lw=1,
                    label=f"{method}, {kind}",
                )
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
