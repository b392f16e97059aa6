"""Apply a saved model to a recording."""

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.data.recording import Recording
from photelm.model import Model
from photelm.model.frame_map import FrameMap
from photelm.rig import Rig


def recording_scores(model: Model, recording: Recording) -> Array:
    """(samples, targets) in the data's order. The model may come from `fit`, or from `run` on the bench's twin."""
    front, camera = model.front, Rig.from_toml(recording.facts["rig"]).camera
    if not np.array_equal(front.positions, recording["corners"][:]) or front.binning != camera.binning:
        raise PhotelmError(
            f"{recording.path} has other camera features than the model. Record with the model's camera settings."
        )
    brighter = (front.exposure or recording.facts["exposure"]) / recording.facts["exposure"]
    black = 0.0 if isinstance(front, FrameMap) else front.rig.camera.black_level * camera.binning**2
    scores = np.empty((recording.done, len(model.readout.intercept)))
    for places, features in recording.corrected():
        scores[places] = model.readout.scores(features * brighter + black)
    return scores
