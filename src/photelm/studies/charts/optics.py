"""What the light does: patterns, frames, and where the power goes."""

import numpy as np
from matplotlib.figure import Figure

from photelm.common.types import Array
from photelm.model import FeatureMap
from photelm.model.excerpt import Excerpt
from photelm.optics.parts.slm import exposures
from photelm.report.page import BLUE, ORANGE, Chart, plain

_MOST_SHOWN = 256  # sensor pixels per side; more could not be made out, and would make the page huge


def draw_examples(optics: FeatureMap, excerpt: Excerpt) -> Chart:
    """A few test samples, each beside its SLM pattern and its camera frame."""
    assert excerpt.inputs is not None
    values, truth = excerpt.inputs[excerpt.examples()], excerpt.targets[excerpt.examples()]
    patterns = optics.encoding.patterns(values)
    rig, simulator = optics.rig, optics.simulator
    holograms = np.concatenate([simulator.optics.reference.panel.hologram(own) for own in exposures(patterns)], axis=2)
    frames = simulator.expose(patterns, np.arange(len(values)))
    middle = [slice(max(count - _MOST_SHOWN, 0) // 2, (count + _MOST_SHOWN) // 2) for count in rig.camera.pixels]
    caption = "Test samples, labeled with their true targets. The SLM shows data, mask and carrier together."
    if max(rig.camera.pixels) > _MOST_SHOWN:
        caption += " Only the middle of the camera's {} by {} pixels is shown.".format(*rig.camera.pixels)
    panels: dict[str, tuple[Array, str, float, str]] = {
        "input": (np.array([optics.encoding.picture(sample) for sample in values]), "gray", 1, "Input, scaled"),
        "slm": (holograms, "twilight", rig.slm.gray_levels, "SLM gray level"),
        "camera": (frames[:, *middle], "inferno", rig.camera.max_count, "Camera counts"),
    }
    if rig.slm.has_mirrors:
        panels["slm"] = (panels["slm"][0], "gray", 1, "Mirrors that are on")
    if rig.slm.is_scene:
        panels["slm"] = (panels["slm"][0], "gray", rig.slm.gray_levels - 1, "The scene's brightness")
        caption = caption.replace(" The SLM shows data, mask and carrier together.", "")
    if rig.slm.encoding == "field":
        panels["slm"] = (np.angle(patterns) % (2 * np.pi), "twilight", 2 * np.pi, "Phase of the field")
    figure = Figure(figsize=(6.4, 0.7 + 1.75 * len(values)))
    grid = figure.subplots(len(values), 3, squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for column, (images, colors, top, title) in zip(grid.T, panels.values(), strict=True):
        for axes, image in zip(column, images, strict=True):
            shown = axes.imshow(image, cmap=colors, vmin=0, vmax=top, aspect="auto" if len(image) == 1 else "equal")
            axes.spines[:].set_visible(False)
        figure.colorbar(shown, ax=column, location="top", label=title, shrink=0.8, aspect=18, pad=0.01)
    for axes, target in zip(grid[:, 0], truth, strict=True):
        axes.set_ylabel(plain(target.round(3) if target.dtype.kind == "f" else target))
    width = max(images[0, 0].size for images, *_ in panels.values())
    return Chart(
        "Input, SLM pattern and camera frame",
        caption,
        figure,
        ["panel", "example", "row", *map(str, range(width))],
        (
            [
                name,
                example,
                row,
                *(line.astype(float).round(4) if line.dtype.kind == "f" else line).ravel().tolist(),
                *[""] * (width - line.size),
            ]
            for name, (images, *_) in panels.items()
            for example, image in enumerate(images)
            for row, line in enumerate(image)
        ),
    )


def draw_light(optics: FeatureMap) -> Chart:
    """How much light each part leaves, and the histogram of the camera's counts."""
    assert optics.lighting is not None
    lighting, top = optics.lighting, optics.rig.camera.max_count
    passive = {element.name for element in optics.rig.elements if not element.symbol()}
    budget = {"laser": 1.0} | {part: share for part, share in lighting.budget.items() if part not in passive}
    figure = Figure(figsize=(7.4, max(2.6, 0.6 + 0.22 * len(budget))))
    left, right = figure.subplots(1, 2)
    bars = left.barh(range(len(budget)), [100 * share for share in budget.values()], color=BLUE)
    left.bar_label(bars, fmt="%.3g", padding=2)
    left.set_yticks(range(len(budget)), map(plain, budget))
    left.set(xlabel="Laser power left after each part (%)", xlim=(0, 112), ylim=(len(budget) - 0.4, -0.6))

    shares = np.array(lighting.histogram) / sum(lighting.histogram)
    edges = np.linspace(0, top + 1, len(shares) + 1)
    right.stairs(100 * shares, edges, fill=True, color=BLUE)
    right.plot(edges[-2:].mean(), 100 * shares[-1], "o", color=ORANGE, label=f"{lighting.saturated:.1%} saturated")
    right.set(xlabel="Counts", ylabel="Sensor pixels (%)")
    right.legend()
    return Chart(
        "Light budget and saturation",
        "On the training samples that set the exposure. The SLM's figure includes the light outside the field stop.",
        figure,
        ["quantity", "at", "share"],
        [
            *(("power left", part, share) for part, share in lighting.budget.items()),
            *(("pixels", int(count), share) for count, share in zip(edges, shares.tolist(), strict=False)),
        ],
    )
