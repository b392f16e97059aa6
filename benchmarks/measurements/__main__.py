"""Set the simulation beside every measurement that we have, and write docs/measurements.md with its figure.

    PHOTELM_DATA=... python benchmarks/measurements FOLDER

It takes about an hour of one core. FOLDER keeps each finished part, so delete a file there to compute it again.
"""

import json
import os
import sys
import textwrap
from pathlib import Path

import lighton
import numpy as np
import pairs
import papers
import speckle
from matplotlib.figure import Figure

from photelm.report.page import BLUE, GRAY, ORANGE, figure_style, svg_of
from photelm.studies.papers.fiber_drift import PHASES, Explanation

import pressed_fiber

DATA, DOCS = Path(os.environ["PHOTELM_DATA"]) / "measured", Path(__file__).parents[2] / "docs"
PARTS = {
    "lighton": lighton.compare,
    "pairs": lambda: pairs.compare(DATA / "diffuser-pairs"),
    "pressed": lambda: pressed_fiber.compare(DATA / "mmf-transmission-matrices").tolist(),
    "speckle": lambda: speckle.compare(DATA / "diffuser-speckle"),
    "fiber": papers.fiber,
    "free_space": papers.free_space,
}
LIGHTON = np.mean(list(lighton.MEASURED.values()), axis=1)
NAMES = {"mnist": "MNIST", "fashion-mnist": "Fashion-MNIST", "fsdd": "Spoken digits", "mushroom": "Mushroom"}


def kept(folder, name):
    path = folder / f"{name}.json"
    if not path.exists():
        path.write_text(json.dumps(PARTS[name]()))
    return json.loads(path.read_text())


def table(header, *rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def span(values, digits=1):
    return f"{min(values):+.{digits}f} to {max(values):+.{digits}f}"


def lighton_part(found):
    preset, fitted = (np.subtract(found[name], LIGHTON) for name in ("preset", "fitted"))
    rows = {"Measured, the mean of two curves": LIGHTON, "`dmd`": found["preset"], "With fitted noise": found["fitted"]}
    blocks = [
        "## LightOn's accuracy against features",
        "Ohana et al. (arXiv:1910.09880) sent Fashion-MNIST, thresholded at 0.04, through a mirror array and a "
        "diffuser. The simulation is the preset `dmd` with that threshold, on some of 100 by 100 pixels, "
        "and up to 2,000 features as the mean of three such sets. One value is "
        f"fitted, at {lighton.FITTED_AT:,} features: the camera's read noise, which stands for all of the bench's "
        "noise. "
        f"It comes out as {found['noise_counts']:.0f} counts, beside a mean of {found['mean_counts']:.0f}. The "
        "other five "
        "points are predictions. The two measured curves differ by up to "
        f"{np.ptp(list(lighton.MEASURED.values()), axis=1).max():.1f} points.",
        table(
            ["Features", *(f"{count:,}" for count in lighton.MEASURED)],
            *([name, *(f"{value:.1f}%" for value in values)] for name, values in rows.items()),
        ),
    ]
    return [
        "LightOn, accuracy",
        f"{span(preset)} points",
        "Noise, fitted at one point",
        f"{span(fitted)} points",
    ], blocks


def pairs_part(found):
    first, *_, last = found.values()
    blocks = [
        "## Pairs behind a diffuser",
        "These are 351 frames of 64 detectors, for the phases of 16 beams (github.com/jysru/pim_methods). A "
        "[twin](twin.md#from-pairs-that-you-have) is fitted to the first four fifths, and predicts the last. A "
        "diffuser's matrix cannot be known in advance, so this tests the form of the model, and not a few values.",
        table(
            ["The twin holds", "R² on the last fifth"],
            *([name.capitalize(), f"{r2:.3f}"] for name, r2 in found.items()),
        ),
    ]
    closing = "A black level, unmodulated light and drift"
    return ["Diffuser, frames", f"R² of {first:.2f}", closing, f"R² of {last:.2f}"], blocks


def pressed_part(found):
    found = np.array(found)
    own, adjacent = np.abs(found[:, 2:4] - found[:, 4:]).max(axis=0)
    blocks = [
        "## A pressed fiber",
        "Matthès et al. (Phys. Rev. X 11, 021060) measured the matrix of a graded fiber while they pressed it at one "
        f"point. For each of {len(found)} deformations, the strength of one bend is fitted to the matrix's correlation "
        "with the unpressed one. Where the power then goes is a prediction, which the figure shows. The greatest "
        "misfit "
        f"is {own:.3f} for the share that stays in its group of modes, and {adjacent:.3f} for the adjacent groups.",
    ]
    return [
        "Pressed fiber, shares of power",
        "Not known in advance",
        "One bend's strength",
        f"Within {max(own, adjacent):.2f}",
    ], blocks


def speckle_part(found):
    measured = [f"{mean:.2f} ± {spread:.2f}" for mean, spread in zip(found["measured"], found["spread"], strict=True)]
    rows = {
        "Simulated": found["plain"],
        f"With {found['polarization'][4]:.0%} of the light in the other polarization": found["polarization"],
        f"With {found['background'][4]:.0%} of it as an even background": found["background"],
    }
    blocks = [
        "## Real speckle",
        "Li, Xue and Tian (Optica 5, 1181) published 20 frames behind ground glass. The grain size is matched first. "
        "Real speckle has less contrast than the simulated one, and either of two causes is then fitted to the "
        "contrast. "
        "The last two columns are predictions, and tell the two apart. The element `ground-glass` does not depolarize, "
        "so its speckle is that behind a polarizer.",
        table(
            ["Speckle", "Contrast", "Skewness", "Share below half the mean"],
            ["Measured", *measured[1:]],
            *([name, *(f"{value:.2f}" for value in values[1:4])] for name, values in rows.items()),
        ),
    ]
    gap = f"{found['plain'][1]:.2f}, against {found['measured'][1]:.2f}"
    left = f"Skewness of {found['polarization'][2]:.2f}, against {found['measured'][2]:.2f}"
    return ["Speckle, contrast", gap, "A second polarization", left], blocks


def fiber_part(found):
    scores = [Explanation(**own) for own in found]
    phase = next((own.phase for own in scores if own.phase), PHASES[-1])
    steady = [own.simulated[0] - own.published for own in scores]
    drifted = [np.interp(phase, PHASES, own.simulated) - own.published for own in scores]
    blocks = [
        "## The fiber paper",
        "These are the six scores that Rawlings and Cox give, beside [their benches as we assume them](papers.md), "
        "with 4,096 features. The beam's patches then [drift](rigs.md#faults-of-a-bench) by some rms phase during the "
        f"recording, with the test samples last. The summary takes one drift of {phase:.1f} rad for all six, which is "
        "fitted to the first score that drift can explain.",
        table(
            ["Data", "Bench", "Measured", *(f"{phase:g} rad" for phase in PHASES), "Does drift explain it?"],
            *(
                [
                    NAMES[own.data],
                    own.bench.replace("6 dB", "loop, 6 dB"),
                    *(f"{value:.1f}%" for value in (own.published, *own.simulated)),
                    str(own),
                ]
                for own in scores
            ),
        ),
    ]
    return ["Fiber paper, accuracy", f"{span(steady)} points", "Drift, in part", f"{span(drifted)} points"], blocks


def free_space_part(found):
    gaps = [100 * (ours - theirs) for name, (theirs, ours) in found.items() if name in NAMES]
    rows = [[NAMES[name], *(f"{value:.2%}" for value in both)] for name, both in found.items() if name in NAMES]
    blocks = [
        "## The free-space paper",
        "These are the scores of Kumari et al., beside the preset `multimodal` with their Fourier mask and their "
        "readout. Nothing is fitted to them. The spoken digits have only 300 test samples, so one point there is three "
        "samples, and our spectrograms are not exactly theirs.",
        table(
            ["Data", "Measured", "Simulated"],
            *rows,
            ["Abalone, normalized error", *(f"{value:.4f}" for value in found["abalone"])],
        ),
    ]
    return ["Free-space paper, accuracy", f"{span(gaps)} points", "Nothing was fitted", "The same"], blocks


def figure(found):
    drawn = Figure(figsize=(7.4, 3))
    left, right = drawn.subplots(1, 2)
    counts, pressed = list(lighton.MEASURED), np.array(found["pressed"])
    left.plot(counts, list(lighton.MEASURED.values()), "o", color="black", markersize=3, label=["measured", None])
    left.plot(counts, found["lighton"]["preset"], "--", color=GRAY, label="simulated")
    left.plot(counts, found["lighton"]["fitted"], color=BLUE, label=f"noise fitted at {lighton.FITTED_AT:,}")
    left.set(xscale="log", xlabel="Features", ylabel="Accuracy (%)", title="LightOn, on Fashion-MNIST")
    for column, name, color in ((2, "own group", BLUE), (3, "adjacent groups", ORANGE)):
        right.plot(pressed[:, 0], pressed[:, column], "o", color=color, markersize=3, label=f"{name}, measured")
        right.plot(pressed[:, 0], pressed[:, column + 2], color=color, label=f"{name}, simulated")
    right.set(xlabel="Deformation (µm)", ylabel="Share of power", ylim=(0, 1.15), title="A pressed fiber")
    left.legend(fontsize=8)
    right.legend(fontsize=8)
    return drawn


def page(found):
    parts = [globals()[f"{name}_part"](own) for name, own in found.items()]
    blocks = [
        "# photelm against measurements",
        "This page sets the simulation beside everything measured that we have. None of the measurements is ours. "
        "A gap "
        "is the simulated value less the measured one, and all simulations are for one seed. "
        "`python benchmarks/measurements FOLDER` computes the figures and writes this page.",
        table(["Measurement", "Gap without a fit", "What closes it", "What is left"], *(row for row, _ in parts)),
        "To learn the gap on your own bench, let [`check`](bench.md#3-align-and-check) measure its faults into "
        "your rig.",
        "![Two measured curves beside the simulated ones](measurements.svg)",
        *(block for _, own in parts for block in own),
    ]
    wrapped = (own if own[0] in "|#!" else textwrap.fill(own, 120, break_on_hyphens=False) for own in blocks)
    return "\n\n".join(wrapped) + "\n"


if __name__ == "__main__":
    work = Path(sys.argv[1])
    work.mkdir(parents=True, exist_ok=True)
    results = {name: kept(work, name) for name in PARTS}
    (DOCS / "measurements.md").write_text(page(results), encoding="utf-8")
    with figure_style():
        (DOCS / "measurements.svg").write_text(svg_of(figure(results)), encoding="utf-8")
