"""A rig that is off by some share of its tolerances."""

from collections.abc import Sequence

import numpy as np

from photelm.rig import Realization

ERRORS = ("shift", "shift", "defocus", "phase scale", "scale")  # the shifts are along y and along x
# In units of the tolerances. Each error meets both signs of each other. The shifts and the scale add up on a detector,
# so those three come with every combination of signs.
_CORNERS = np.array([(y, x, z, y * x, y * x * z) for y in (-1, 1) for x in (-1, 1) for z in (-1, 1)])
# The aligned bench comes first. Without those halfway, a mask would learn the corners and fail between them.
TRAINING_ERRORS = [[0] * 5, *_CORNERS.tolist(), *(-_CORNERS / 2).tolist()]


def misaligned(rig: Realization, shares: Sequence[float], camera_moves: bool = True) -> Realization:
    """The same arrays on a bench with errors.

    Args:
        shares: One for each of `ERRORS`, in units of the rig's tolerance for it, with either sign.
        camera_moves: False for optics that is only known on the sensor's own pixels.
    """
    tolerances, camera = rig.tolerances, rig.camera
    y, x = shares[0] * tolerances.shift, shares[1] * tolerances.shift
    if camera_moves:
        # A larger image is as a smaller sensor nearer the axis, which is quicker to simulate than a magnification.
        scale = 1 + shares[4] * tolerances.scale
        place = {
            "offset": (camera.offset[0] / scale + y, camera.offset[1] / scale + x),
            "defocus": camera.defocus + shares[2] * tolerances.defocus,
            "pixel_pitch": camera.pixel_pitch / scale,
        }
        camera = camera.model_copy(update=place)
    slm = rig.slm.model_copy(update={"phase_scale": rig.slm.phase_scale * (1 + shares[3] * tolerances.phase_scale)})
    # Each plate goes a quarter turn further round than the one before, so that no two errors cancel.
    elements = []
    for element in rig.elements:
        elements.append(element.shifted(-x, y))
        if elements[-1] is not element:
            y, x = -x, y
    return rig.model_copy(update={"camera": camera, "slm": slm, "elements": tuple(elements)})
