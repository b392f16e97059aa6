"""The page of `photelm diagnose`."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from photelm.report.page import BLUE, GRAY, Chart, Page, Table, plain
from photelm.studies.diagnose.result import Diagnosis


def _distances(found: Diagnosis) -> Chart:
    assert found.geometry is not None
    shown = found.geometry.distances
    figure = Figure(figsize=(4.2, 3.3))
    axes = figure.add_subplot(xlabel="Distance between inputs", ylabel="Distance between features")
    axes.plot(*shown.T, ".", color=BLUE, markersize=2, alpha=0.3, rasterized=True)
    caption = f"{len(shown):,} pairs of samples. Each sample's features are centered and of unit length."
    return Chart("Distance preservation", caption, figure, ["inputs", "features"], shown.tolist())


def _theories(found: Diagnosis) -> Chart:
    assert found.geometry is not None
    theories = found.geometry.theories
    centers, measured, spread = found.geometry.by_angle
    curves = {name: theory.curve for name, theory in theories.items()}
    figure = Figure(figsize=(7.4, 4.4))
    for axes, (name, curve) in zip(figure.subplots(2, 3, sharex=True, sharey=True).flat, curves.items(), strict=True):
        axes.errorbar(centers, measured, spread, fmt=".", color=GRAY, lw=0.6, markersize=4)
        axes.plot(centers, curve, color=BLUE)
        axes.set(title=f"{name}: r = {theories[name].correlation:.2f}")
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
    shown, count = found.kernels, len(found.kernels["Features"])
    figure = Figure(figsize=(0.6 + 2.3 * len(shown), 2.7))
    grid = figure.subplots(1, len(shown), subplot_kw={"xticks": [], "yticks": []})
    for axes, (name, kernel) in zip(grid, shown.items(), strict=True):
        image = axes.imshow(kernel, cmap="RdBu_r", vmin=-0.6, vmax=0.6)
        axes.set_title(name)
    figure.colorbar(image, ax=grid, shrink=0.8, extend="both")
    caption = f"Centered, and divided by the greatest entry, for {count} samples in order of target."
    numbers = ([name, *line] for name, kernel in shown.items() for line in kernel.round(4).tolist())
    return Chart("Kernel matrices", caption, figure, ["kernel", *map(str, range(count))], numbers)


def _separation(found: Diagnosis) -> Chart:
    assert found.separation is not None
    separation = found.separation
    overall, per_class = separation.cohens_d, separation.per_class
    figure = Figure(figsize=(7.4, 2.8))
    left, right = figure.subplots(1, 2)
    left.stairs(separation.between, separation.edges, label="Different classes")
    left.stairs(separation.within, separation.edges, label="Same class")
    left.set(xlabel="Centered kernel", ylabel="Density of pairs")
    left.legend()
    shown = list(per_class)[:30]
    right.bar(range(len(shown)), [per_class[name] for name in shown], color=BLUE)
    rotation = 90 if any(len(name) > 3 for name in shown) else 0
    right.set_xticks(range(len(shown)), [plain(name, 12) for name in shown], rotation=rotation)
    right.axhline(overall, color=GRAY, lw=0.8)
    right.set(ylabel="Cohen's d")
    caption = "The kernel within classes against that between them. The gray line is d over all classes."
    return Chart("Class separation", caption, figure, ["class", "cohens_d"], per_class.items())


def _plane(found: Diagnosis) -> Chart:
    figure = Figure(figsize=(5.2, 4))
    axes = figure.add_subplot(xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set_visible(False)
    first = found.targets
    if found.separation is not None:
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
    axes.axvline(found.effective_rank, color=GRAY, lw=0.8)
    caption = "The line marks the effective rank. It cannot exceed the number of samples, and noise raises it."
    return Chart("Singular values", caption, figure, ["rank", "value"], enumerate(values.tolist(), 1))


def diagnosis_page(found: Diagnosis) -> Page:
    """The regime, the statistics, and each figure that the data allows."""
    charts: dict[str, Callable[[Diagnosis], Chart]] = {}
    lines = [("CKA with the targets", ", ".join(f"{name} {value:.3f}" for name, value in found.alignment.items()))]
    if (geometry := found.geometry) is not None:
        best, theory = max(geometry.theories.items(), key=lambda pair: pair[1].correlation)
        lines.append(("Distance preservation", f"Pearson {geometry.pearson:.3f}, Spearman {geometry.spearman:.3f}"))
        lines.append(("Closest kernel", f"{best}, r = {theory.correlation:.3f}"))
        charts |= {"distances": _distances, "kernel-theory": _theories}
    charts["kernel-matrices"] = _matrices
    if found.separation is not None:
        lines.append(("Class separation", f"Cohen's d {found.separation.cohens_d:.2f}"))
        charts["separation"] = _separation
    lines.append(("Effective rank", f"{found.effective_rank:.0f}; participation ratio {found.participation_ratio:.1f}"))
    charts |= {"tsne": _plane, "feature-count": _feature_count, "spectrum": _spectrum}
    return Page(
        title=f"Diagnosis of {found.name}",
        headline=found.regime[1],
        lead=["The features are simulated."] if found.simulated else [],
        tables=[Table("Statistics", lines, caption=f"On {len(found.targets):,} samples.")],
        charts={name: partial(draw, found) for name, draw in charts.items()},
        mark="Simulated" if found.simulated else "",
    )
