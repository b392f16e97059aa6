"""The camera in a terminal, which also works on a bench's computer over a remote login."""

from collections.abc import Iterator

import numpy as np
from rich.text import Text

from photelm.encoding.base import resampling
from photelm.lab.station import Station, random_patterns


def live_views(station: Station, columns: int, lines: int) -> Iterator[Text]:
    """The whole sensor without end: saturated pixels in red, and blue outside the rig's region.

    Unless the rig fixes it, the exposure follows the light, so watch the power that is printed below.
    """
    height, width = station.sensor.shape
    shrink, top = min(1, columns / width, 2 * max(lines, 1) / height), station.camera.max_count
    down, across = (
        resampling(height, 2 * max(1, int(height * shrink / 2))),
        resampling(width, max(1, int(width * shrink))),
    )
    inside = np.zeros((height, width), np.float32)
    inside[station.corner[0] :, station.corner[1] :][: station.camera.pixels[0], : station.camera.pixels[1]] = 1
    station.writer.write(station.writer.hologram(random_patterns(station, 1)[0]))
    station.exposure = station.camera.exposure or 1e-3
    while True:
        assert station.exposure is not None
        frame = station.grab(whole=True).astype(np.float32)
        gray, clipped, outside = (down @ image @ across.T for image in (frame / top, frame >= top, 1 - inside))
        colors = np.sqrt(np.clip(gray, 0, 1))[..., None] + outside[..., None] * [0, 0, 0.3]
        colors = (255 * np.clip(np.where(clipped[..., None] > 0.25, [1, 0, 0], colors), 0, 1)).astype(int)
        view = Text(no_wrap=True)
        for upper, lower in zip(colors[::2].tolist(), colors[1::2].tolist(), strict=True):
            for above, below in zip(upper, lower, strict=True):
                view.append("\u2580", "rgb({},{},{}) on rgb({},{},{})".format(*above, *below))
            view.append("\n")
        light = np.sum(frame * inside)
        view.append(f"{light / station.exposure:.3e} counts/s in the region ({light / max(frame.sum(), 1):.0%}); ")
        view.append(f"{1e3 * station.exposure:.3g} ms, {np.mean(frame >= top):.1%} saturated")
        yield view
        if station.camera.exposure is None:
            level = np.quantile(frame[::2, ::2], 0.995) / top
            station.exposure = min(0.5, station.exposure * (0.8 if level > 0.95 else 1.25 if level < 0.5 else 1))
