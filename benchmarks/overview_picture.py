"""Draw docs/overview.png: python benchmarks/overview_picture.py"""

from pathlib import Path

import numpy as np

from photelm import OpticalFeatures
from photelm.data import load_dataset
from photelm.report.rig_drawing import draw_rig

digits = load_dataset("digits").samples
optics = OpticalFeatures().fit(digits).feature_map_
pattern = optics.encoding.patterns(optics.encoding.values(digits[3:4]))
images = {
    "Data": (pattern[0], "gray"),
    "On the SLM": (optics.simulator.optics.reference.panel.hologram(pattern)[0], "twilight"),
    "On the camera (simulated)": (optics.simulator.expose(pattern, np.arange(1))[0], "inferno"),
}
figure = draw_rig(optics.rig).figure
figure.set_size_inches(7.4, 3.7)
figure.axes[0].set_position((0, 0.56, 1, 0.42))
for number, (title, (image, colors)) in enumerate(images.items()):
    axes = figure.add_axes((0.09 + 0.29 * number, 0.02, 0.24, 0.46), xticks=[], yticks=[])
    axes.imshow(image, cmap=colors, interpolation="none")
    axes.set_title(title, fontsize=9)
figure.savefig(Path(__file__).parents[1] / "docs/overview.png", dpi=110)
