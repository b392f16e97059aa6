"""Your own optical element, placed in a preset."""

import numpy as np

from photelm import Rig, run
from photelm.data import load_dataset
from photelm.optics import Element
from photelm.rig import register_element


@register_element
class Vortex(Element):
    """A spiral phase plate."""

    kind: str = "vortex"
    charge: int = 1

    def trace(self, path, arrays):
        return path.masked(lambda y, x: np.exp(1j * self.charge * np.arctan2(y.positions[:, None], x.positions)))


fields = Rig.load("free-space").to_dict()
fields["elements"].insert(4, {"kind": "vortex", "charge": 2})  # right behind the iris
result = run(load_dataset("digits"), Rig.from_dict(fields).with_features(1024))
print(f"Accuracy: {result.score.value:.3f}")
