"""A trained machine, and its file."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from photelm.common.archive import load_archive, save_archive
from photelm.common.devices import Device
from photelm.common.errors import PhotelmError
from photelm.common.samples import Samples
from photelm.common.types import Array, Progress, no_progress
from photelm.model.feature_map import FeatureMap, Lighting
from photelm.model.frame_map import FrameMap
from photelm.model.setup import Setup, encoding_from_tree, encoding_to_tree, fields_of
from photelm.readout import Readout, Validation
from photelm.rig import Rig

FORMAT = 2
FILE_NAME = "model.npz"


@dataclass(frozen=True, eq=False)
class Model:
    """A readout, behind either a simulated rig or the frames of a real one."""

    FILE_NAME: ClassVar[str] = FILE_NAME
    front: FeatureMap | FrameMap
    readout: Readout
    recorded_with: Setup | None = None
    """The setup of the recording that it was fitted to."""

    @property
    def setup(self) -> Setup | None:
        """What a recording must match. It is not known for plain frames."""
        return Setup.simulated(self.front) if isinstance(self.front, FeatureMap) else self.recorded_with

    @property
    def feature_map(self) -> FeatureMap:
        if not isinstance(self.front, FeatureMap):
            raise PhotelmError("this model was fitted to measured frames, and has no rig to simulate.")
        return self.front

    def scores(self, samples: Samples, progress: Progress = no_progress) -> Array:
        """(samples, targets): the readout's raw output."""
        if not len(samples):
            raise PhotelmError("there are no samples to predict. Give at least one.")
        blocks: list[Array] = []
        for features in self.front.stream(samples):
            blocks.append(self.readout.scores(features))
            progress("Predicting", sum(map(len, blocks)), len(samples))
        return np.concatenate(blocks)

    def predict(self, samples: Samples) -> Array:
        return self.readout.decide(self.scores(samples))

    def predict_proba(self, samples: Samples) -> Array:
        """(samples, classes) calibrated probabilities, in the order of `readout.classes`."""
        return self.readout.probabilities(self.scores(samples))

    def save(self, path: str | Path) -> None:
        """Write one file that holds the physical realization too, so that no seed has to be replayed.

        Args:
            path: The .npz file.
        """
        optics = self.front
        if isinstance(optics, FrameMap):
            setup = self.recorded_with and self.recorded_with.to_tree()
            measured = {"format": FORMAT, "frames": fields_of(optics), "setup": setup, "readout": asdict(self.readout)}
            save_archive(Path(path), measured)
            return
        tree = {
            "format": FORMAT,
            "rig": optics.rig.without_arrays().to_dict(),
            "realization": dict(optics.rig.arrays),
            "encoding": encoding_to_tree(optics.encoding),
            "exposure": optics.exposure,
            "seed": optics.seed,
            "lighting": optics.lighting and asdict(optics.lighting),
            "readout": asdict(self.readout),
        }
        save_archive(Path(path), tree)

    @classmethod
    def load(cls, path: str | Path, device: str = "cpu") -> Self:
        """Read a model from its file, or from the folder of a result.

        Args:
            path: The file or the folder.
            device: Where a simulated rig runs: cpu, cuda or cuda:N.
        """
        path = Path(path)
        tree = load_archive(path if path.is_file() else path / FILE_NAME, FORMAT)
        validation = tree["readout"].pop("validation")
        readout = Readout(**tree["readout"], validation=validation and Validation(**validation))
        if "frames" in tree:
            setup = Setup.from_tree(tree["setup"]) if tree.get("setup") else None
            return cls(FrameMap(**tree["frames"]), readout, setup)
        encoding = encoding_from_tree(tree["encoding"])
        realization = Rig.from_dict(tree["rig"]).with_arrays(tree["realization"])
        lighting = tree["lighting"] and Lighting(**tree["lighting"])
        return cls(
            FeatureMap(encoding, realization, tree["exposure"], tree["seed"], lighting, Device.named(device)), readout
        )
