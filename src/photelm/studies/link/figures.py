"""The plots of a link's scores."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from photelm.common.types import Array
from photelm.report.page import BLUE, GRAY, ORANGE, Chart
from photelm.studies.link.coding import INTERLEAVING, Decoding
from photelm.studies.link.fading import Fading
from photelm.studies.link.frames import TRACKED
from photelm.studies.link.masks import PHOTONS
from photelm.studies.link.methods import METHODS, RECEIVERS, PhotonCurves
from photelm.studies.link.readers import RIVALS
from photelm.studies.link.result import LinkResult
from photelm.studies.link.single_mode import SINGLE_MODES

_BARE: dict[str, Any] = {"xticks": [], "yticks": []}
_COLORED = [*RECEIVERS, *RIVALS, "sorter_share", "fiber"]


def _strengths(result: LinkResult, axes: Any) -> Array:
    """(strengths,) their places along x, whose axis is labeled."""
    if all(result.sent.cn2s):
        axes.set(xlabel="Cn2 in m^(-2/3)", xscale="log")
        return np.array(result.sent.cn2s)
    axes.set(xlabel="Strehl ratio")
    return np.array(result.sent.strehls)


def draw_errors(result: LinkResult) -> Chart:
    """The errors of the receiver, of the best sorter, of the best camera, and of any marks."""
    figure, rows = Figure(figsize=(7.4, 3.2)), []
    axes = figure.add_subplot(ylabel="Wrong symbols (%)", yscale="log")
    strengths, floor = _strengths(result, axes), 50 / (result.sent.n_tested * result.sent.n_symbols)
    order, tried = np.argsort(strengths), [method for method in result.levels[0].scores if method != "sorter_share"]
    sorter, camera = (
        max((own for own in tried if own.startswith(kind)), key=result.accuracy) for kind in ("sorter", "camera")
    )
    lines = {
        "receiver": (BLUE, "o-"),
        sorter: (ORANGE, "s-"),
        camera: ("#009e73", "^-"),
        "fiber": ("#cc79a7", "d-"),
        "unitary": (GRAY, "x:"),
    }
    for method, (color, style) in lines.items():
        if method in tried:
            table = 1 - np.array(
                [[level.scores[method].mean, *level.scores[method].interval] for level in result.levels]
            )
            mean, high, low = np.maximum(100 * table[order].T, floor)
            title = (
                "Receiver"
                if method == "receiver"
                else textwrap.fill(result.title_of(method), 38, break_on_hyphens=False)
            )
            bars = None if method == "unitary" else [mean - low, high - mean]
            look: dict[str, Any] = {
                "color": color,
                "markersize": 4,
                "lw": 2.2 if method == "receiver" else 1.2,
                "label": title,
            }
            axes.errorbar(strengths[order], mean, bars, fmt=style, elinewidth=0.7, capsize=2, **look)
            rows += [[method, float(strengths[level]), *table[level, [0, 2, 1]].tolist()] for level in order]
    axes.yaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    figure.legend(loc="outside right center", labelspacing=1)
    caption = "Bars are 95% intervals over test screens. No error at all is drawn as half of one."
    return Chart(
        "Errors against turbulence", caption, figure, ["method", "strength", "error_rate", "low", "high"], rows
    )


def draw_scores(result: LinkResult) -> Chart:
    """Each method's score against the turbulence."""
    figure, rows = Figure(figsize=(7.4, 3.8)), []
    axes = figure.add_subplot(ylabel="Right (%)", ylim=(0, 102))
    strengths = _strengths(result, axes)
    order = np.argsort(strengths)
    for method in result.levels[0].scores:
        if method == "best_baseline":  # it would hide the curve that it follows
            continue
        table = np.array([[level.scores[method].mean, *level.scores[method].interval] for level in result.levels])
        mean, low, high = 100 * table[order].T
        (line,) = axes.plot(strengths[order], mean, **_style(method))
        axes.fill_between(strengths[order], low, high, color=line.get_color(), alpha=0.1, lw=0)
        rows += [[method, result.levels[level].strehl, *table[level].tolist()] for level in order]
    figure.legend(loc="outside right center")
    caption = "Dashed lines have tip-tilt. Bands are 95% intervals over screens. A far field cannot tell l from -l."
    return Chart("Symbols recognized", caption, figure, ["method", "strehl", "score", "low", "high"], rows)


def _style(method: str) -> dict[str, Any]:
    """A rival with tip-tilt is a dashed line in the color of the one without."""
    plain = method.removesuffix(TRACKED)
    style = {"color": f"C{_COLORED.index(plain)}" if plain in _COLORED else "black", "marker": "o", "markersize": 3}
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
    caption = f"At {result.sent.names[curves.level]}. Dashed lines have tip-tilt. No error is drawn as half of one. "
    caption += "The readouts are linear, and are trained on fewer frames than elsewhere."
    return Chart("Errors against light", caption, figure, ["method", "photons", "error_rate"], rows)


def draw_fades(result: LinkResult, fading: Fading) -> Chart:
    """The detected power through one run, in the strongest turbulence."""
    figure, level = Figure(figsize=(7.4, 3)), int(np.argmin(result.sent.r0s))
    axes = figure.add_subplot(xlabel="Time (ms)", ylabel="Detected over sent power (dB)")
    titles = SINGLE_MODES | {"receiver": "Receiver", "best_baseline": "Best baseline"}
    powers = {name: 10 * np.log10(course.power[0].clip(1e-30)) for name, course in fading.levels[level].items()}
    times = fading.time_step * np.arange(len(powers["receiver"]))
    for name, power in powers.items():
        axes.plot(1e3 * times, power, lw=1, label=titles[name])
    figure.legend(loc="outside right center")
    caption = f"At {result.sent.names[level]}, in a wind of {fading.wind:g} m/s."
    return Chart("Fades", caption, figure, ["time", *powers], np.column_stack([times, *powers.values()]).tolist())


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
    for method, color in (("receiver_pooled", BLUE), ("best_baseline", ORANGE)):
        for kind, style in (("soft", "o-"), ("hard", "x--")):
            table = np.array([[level.strehl, getattr(level.bits_per_symbol[method], kind)] for level in levels])
            right.plot(
                *table.T,
                style,
                color=color,
                markersize=3,
                label=f"{'receiver' if color == BLUE else 'best baseline'}, {kind}",
            )
            rows += [[f"{kind} rate, {method}", *row] for row in table.tolist()]
    left.set(xlabel="Stated probability", ylabel="Share that is right", xlim=(0, 1), ylim=(0, 1))
    right.set(xlabel="Strehl ratio", ylabel="Bits per symbol")
    left.legend()
    right.legend()
    caption = f"On test screens. Rates are for a binary code on {len(result.sent.alphabet.carriers)} symbols."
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
        for method, color in (("receiver", BLUE), ("sorter", ORANGE), ("best_baseline", "#009e73")):
            if method not in next(iter(points.values())):
                continue
            for kind, style in (("uncoded", ":"), ("hard", "x--"), ("soft", "o-")):
                rates = [getattr(points[x][method], kind) for x in sorted(points)]
                shown = np.maximum(rates, floor)
                axes.semilogy(sorted(points), shown, style, color=color, markersize=4, lw=1, label=f"{method}, {kind}")
                rows += [[title, method, kind, *pair] for pair in zip(sorted(points), rates, strict=True)]
        axes.axhspan(floor / 2, floor * 2, color=GRAY, alpha=0.15, lw=0)
        axes.set(xlabel=title, xscale="log" if points is decoding.by_photons else "linear", ylim=(floor / 2, 1))
    figure.axes[0].set_ylabel("Bit error rate")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    caption = (
        f"{decoding.message_bits:,} bits through the 5G LDPC code at rate {decoding.rate:.3g}. In the gray band there "
        f"was no error. The sorter has no tip-tilt. {INTERLEAVING}"
    )
    return Chart("Decoding", caption, figure, ["against", "method", "decoding", "x", "bit_error_rate"], rows)
