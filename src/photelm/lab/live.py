"""The camera in a terminal, which also works on a bench's computer over a remote login."""

import shutil
import time
from contextlib import suppress

import click
import numpy as np

from photelm.common.types import Array
from photelm.encoding.base import resampling
from photelm.lab.station import Station, random_patterns

_GRAYS, _BLUES, _RED = np.arange(232, 256), np.array([17, 60, 103, 146, 189]), 196  # in the xterm palette


def watch(station: Station, seconds: float | None = None) -> None:
    """Show the whole sensor: saturated pixels in red, and blue outside the rig's region.

    Unless the rig fixes it, the exposure follows the light, so watch the power that is printed below.

    Args:
        seconds: For how long; by default until Ctrl-C.
    """
    station.writer.write(station.writer.hologram(random_patterns(station, 1)[0]))
    station.exposure = station.camera.exposure or 1e-3
    start, back = time.monotonic(), ""
    with suppress(KeyboardInterrupt):
        while True:
            frame = station.grab(whole=True).astype(np.float32)
            columns, lines = shutil.get_terminal_size()
            view = _view(station, frame, columns, lines - 4)
            click.echo(back + "\n".join(view))
            back = f"\x1b[{len(view)}F\x1b[J"  # moves up to the view's first line, and clears from there
            if seconds is not None and time.monotonic() - start >= seconds:
                break
            level = np.quantile(frame[::2, ::2], 0.995) / station.camera.max_count
            if station.camera.exposure is None and not 0.5 <= level <= 0.95:
                station.exposure = min(0.5, station.exposure * (1.25 if level < 0.5 else 0.8))
            time.sleep(0.05)


def _view(station: Station, frame: Array, columns: int, lines: int) -> list[str]:
    """Lines for a terminal of 256 colors. Each letter is half a block, and shows two pixels above each other."""
    assert station.exposure is not None
    height, width = frame.shape
    shrink, top = min(1, columns / width, 2 * max(lines, 1) / height), station.camera.max_count
    down = resampling(height, 2 * max(1, int(height * shrink / 2)))
    across = resampling(width, max(1, int(width * shrink)))
    inside = np.zeros((height, width), np.float32)
    inside[station.region] = 1
    gray, clipped, outside = (down @ image @ across.T for image in (frame / top, frame >= top, 1 - inside))
    brightness = np.sqrt(np.clip(gray, 0, 1))
    colors = np.where(
        outside > 0.5, _BLUES[np.rint(4 * brightness).astype(int)], _GRAYS[np.rint(23 * brightness).astype(int)]
    )
    colors[clipped > 0.25] = _RED
    view = []
    for upper, lower in zip(colors[::2].tolist(), colors[1::2].tolist(), strict=True):
        view.append("".join(click.style("\u2580", above, below) for above, below in zip(upper, lower, strict=True)))
    light = np.sum(frame * inside)
    view.append(f"{light / station.exposure:.3e} counts/s in the region ({light / max(frame.sum(), 1):.0%})")
    view.append(f"{1e3 * station.exposure:.3g} ms, {np.mean(frame >= top):.1%} saturated")
    return view
