"""The page of `photelm diagnose`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from photelm.common.files import write_json
from photelm.common.samples import spread_rows
from photelm.common.types import Progress, no_progress
from photelm.diagnostics import cosine_kernel, double_centered, pairwise_distances, target_kernel
from photelm.diagnostics.geometry import pairs
from photelm.report.page import BLUE, GRAY, Chart, Table, chart_files, plain, write_page
from photelm.studies.diagnose.study import Diagnosis


def _distances(found: Diagnosis) -> Chart:
    assert found.inputs is not None
    distances = np.column_stack([pairwise_distances(found.inputs), pairwise_distances(found.features)])
    shown = distances[spread_rows(len(distances), 5000)]
    figure = Figure(figsize=(4.2, 3.3))
    axes = figure.add_subplot(xlabel="Distance between inputs", ylabel="Distance between features")
    axes.plot(*shown.T, ".", color=BLUE, markersize=2, alpha=0.3, rasterized=True)
    caption = f"{len(shown):,} pairs of samples. Each sample's features are centered and of unit length."
    return Chart("Distance preservation", caption, figure, ["inputs", "features"], shown.tolist())


def _theories(found: Diagnosis) -> Chart:
    assert found.inputs is not None
    angles = np.degrees(np.arccos(pairs(cosine_kernel(found.inputs))))
    low, high = np.quantile(angles, [0.001, 0.999])
    bins = np.unique(np.digitize(angles, np.linspace(low, high, 25)), return_inverse=True)[1]

    def mean(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(bins, values) / np.bincount(bins))

    centers, measured = mean(angles), mean(pairs(found.kernel))
    spread = np.sqrt(mean((pairs(found.kernel) - measured[bins]) ** 2))
    curves = {name: mean(pairs(fit.kernel)) for name, fit in found.theories.items()}
    figure = Figure(figsize=(7.4, 4.4))
    for axes, (name, curve) in zip(figure.subplots(2, 3, sharex=True, sharey=True).flat, curves.items(), strict=True):
        axes.errorbar(centers, measured, spread, fmt=".", color=GRAY, lw=0.6, markersize=4)
        axes.plot(centers, curve, color=BLUE)
        axes.set(title=f"{name}: r = {found.theories[name].correlation:.2f}")
        axes.set(xlabel="Angle between inputs (°)", ylabel="Centered kernel")
        axes.label_outer()
    return Chart(
        "The kernel against theory",
        "Gray: the features' kernel, mean and standard deviation over pairs. Blue: a theory, times one fitted factor. "
        "The exact kernel is that of phase encoding, full mixing and square-law detection. r is taken over all pairs.",
        figure,
        ["angle_deg", "measured", "deviation", *curves],
        np.column_stack([centers, measured, spread, *curves.values()]).tolist(),
    )


def _matrices(found: Diagnosis) -> Chart:
    kernels = {"Features": found.kernel, "Targets": double_centered(target_kernel(found.targets, found.are_labels))}
    if found.inputs is not None:
        kernels = {"Inputs": double_centered(found.inputs @ found.inputs.T)} | kernels
    rows = spread_rows(len(found.kernel), 200)
    shown = {name: kernel[np.ix_(rows, rows)] / (np.abs(kernel).max() or 1) for name, kernel in kernels.items()}
    figure = Figure(figsize=(0.6 + 2.3 * len(shown), 2.7))
    grid = figure.subplots(1, len(shown), subplot_kw={"xticks": [], "yticks": []})
    for axes, (name, kernel) in zip(grid, shown.items(), strict=True):
        image = axes.imshow(kernel, cmap="RdBu_r", vmin=-0.6, vmax=0.6)
        axes.set_title(name)
    figure.colorbar(image, ax=grid, shrink=0.8, extend="both")
    caption = f"Centered, and divided by the greatest entry, for {len(rows)} samples in order of target."
    numbers = ([name, *line] for name, kernel in shown.items() for line in kernel.round(4).tolist())
    return Chart("Kernel matrices", caption, figure, ["kernel", *map(str, range(len(rows)))], numbers)


def _separation(found: Diagnosis) -> Chart:
    assert found.separation is not None
    overall, per_class = found.separation
    same, kernel = pairs(found.targets[:, None] == found.targets), pairs(found.kernel)
    figure = Figure(figsize=(7.4, 2.8))
    left, right = figure.subplots(1, 2)
    for name, chosen in (("Different classes", ~same), ("Same class", same)):
        left.hist(
            kernel[chosen], 60, range=(kernel.min(), kernel.max()), density=chosen.any(), histtype="step", label=name
        )
    left.set(xlabel="Centered kernel", ylabel="Density of pairs")
    left.legend()
    shown = list(per_class)[:30]
    right.bar(range(len(shown)), [per_class[name] for name in shown], color=BLUE)
    right.set_xticks(range(len(shown)), [plain(n, 12) for n in shown], rotation=90 * any(len(n) > 3 for n in shown))
    right.axhline(overall, color=GRAY, lw=0.8)
    right.set(ylabel="Cohen's d")
    caption = "The kernel within classes against that between them. The gray line is d over all classes."
    return Chart("Class separation", caption, figure, ["class", "cohens_d"], per_class.items())


def _plane(found: Diagnosis) -> Chart:
    figure = Figure(figsize=(5.2, 4))
    axes = figure.add_subplot(xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set_visible(False)
    first = found.targets.reshape(len(found.targets), -1)[:, 0]
    if found.are_labels:
        labels, codes = np.unique(first, return_inverse=True)
        dots = [
            axes.plot(*found.plane[codes == n].T, "os^v"[n // 10 % 4], markersize=2.5)[0] for n in range(len(labels))
        ]
        figure.legend(
            dots[:20], [f" {plain(label)}" for label in labels[:20]], loc="outside right center", markerscale=2
        )
    else:
        figure.colorbar(axes.scatter(found.plane[:, 0], found.plane[:, 1], c=first, s=6), label="Target", shrink=0.8)
    rows = zip(first.tolist(), *found.plane.T.tolist(), strict=True)
    return Chart(
        "t-SNE", "Neighbors stay near; distances between clusters mean nothing.", figure, ["target", "x", "y"], rows
    )


def _feature_count(found: Diagnosis) -> Chart:
    metric = next(iter(found.by_feature_count.values())).metric
    table = np.array([[n, score.value, *score.intervals[metric]] for n, score in found.by_feature_count.items()])
    figure = Figure(figsize=(4.4, 2.9))
    axes = figure.add_subplot(xlabel="Features", ylabel=f"Test {metric}", xscale="log")
    axes.errorbar(table[:, 0], table[:, 1], np.abs(table[:, 2:].T - table[:, 1]), fmt="o-", color=BLUE, markersize=4)
    caption = f"Neighboring features are summed, and a readout is trained on {found.n_train:,} samples. 95% intervals."
    return Chart("Score against feature count", caption, figure, ["features", metric, "low", "high"], table.tolist())


def _spectrum(found: Diagnosis) -> Chart:
    values = found.spectrum[found.spectrum > 1e-6 * found.spectrum[0]] / found.spectrum[0]
    figure = Figure(figsize=(4.4, 2.9))
    axes = figure.add_subplot(xlabel="Rank", ylabel="Singular value over the greatest")
    axes.loglog(np.arange(1, len(values) + 1), values, color=BLUE)
    axes.axvline(found.rank[0], color=GRAY, lw=0.8)
    caption = "The line marks the effective rank. It cannot exceed the number of samples, and noise raises it."
    return Chart("Singular values", caption, figure, ["rank", "value"], enumerate(values.tolist(), 1))


_CHARTS: dict[str, Callable[[Diagnosis], Chart]] = {
    "distances": _distances,
    "kernel-theory": _theories,
    "kernel-matrices": _matrices,
    "separation": _separation,
    "tsne": _plane,
    "feature-count": _feature_count,
    "spectrum": _spectrum,
}
DIAGNOSIS_OUTPUTS = ("result.json", "report.html", *chart_files(_CHARTS))


def diagnosis_lines(found: Diagnosis) -> list[tuple[str, str]]:
    lines = [("CKA with the targets", ", ".join(f"{name} {value:.3f}" for name, value in found.alignment.items()))]
    if found.distances is not None:
        best = max(found.theories, key=lambda name: found.theories[name].correlation)
        lines.append(("Distance preservation", "Pearson {:.3f}, Spearman {:.3f}".format(*found.distances)))
        lines.append(("Closest kernel", f"{best}, r = {found.theories[best].correlation:.3f}"))
    if found.separation is not None:
        lines.append(("Class separation", f"Cohen's d {found.separation[0]:.2f}"))
    return [*lines, ("Effective rank", "{:.0f}; participation ratio {:.1f}".format(*found.rank))]


def write_diagnosis(found: Diagnosis, folder: Path, progress: Progress = no_progress) -> None:
    left_out = {"distances", "kernel-theory"} if found.inputs is None else set()
    left_out |= set() if found.are_labels else {"separation"}
    write_json(folder / "result.json", found.summary())
    write_page(
        folder / "report.html",
        title=f"Diagnosis of {found.name}",
        lead=[found.regime[1], *["The features are simulated."] * found.simulated],
        tables=[Table("Statistics", diagnosis_lines(found), caption=f"On {len(found.targets):,} samples.")],
        charts={name: partial(draw, found) for name, draw in _CHARTS.items() if name not in left_out},
        progress=progress,
        mark="Simulated" * found.simulated,
    )
