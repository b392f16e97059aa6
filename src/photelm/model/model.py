"""A trained machine, and its file."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from photelm.common import migrations
from photelm.common.archive import has_part, load_archive, save_archive
from photelm.common.devices import Device
from photelm.common.errors import PhotelmError
from photelm.common.image_scale import ImageScale
from photelm.common.own_files import check_savable
from photelm.common.samples import Samples
from photelm.common.types import Array, Progress, no_progress
from photelm.model.feature_map import FeatureMap, Lighting
from photelm.model.frame_map import FrameMap
from photelm.model.probes import Probes
from photelm.model.setup import Setup, encoding_from_tree, encoding_to_tree, fields_of
from photelm.readout import Readout, Validation
from photelm.rig import Rig
from photelm.simulation.stored import optics_from_tree, optics_to_tree

FORMAT = 3
FILE_NAME = "model.npz"
_MOST_CLASSES_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A readout, behind either a simulated rig or the frames of a real one.

    Attributes:
        front: Turns samples into features.
        readout: Turns features into predictions.
    """

    FILE_NAME: ClassVar[str] = FILE_NAME
    front: FeatureMap | FrameMap
    readout: Readout
    recorded_with: Setup | None = None
    """The setup of the recording that it was fitted to, or of the bench that it was adapted to."""
    images: ImageScale | None = None
    """In a reconstruction, the shape and the range of the images that it gives."""
    probes: Probes | None = None
    """If it was adapted, what that bench gave for a few patterns."""
    simulated_exposure: float | None = None
    """If it was adapted from a simulation of its setup's rig, the exposure in s of that simulation."""

    @property
    def simulation(self) -> FeatureMap | None:
        """The simulated rig that it was trained on, or adapted from; None if it knows only a real one."""
        if isinstance(self.front, FeatureMap):
            return self.front
        setup = self.recorded_with
        if setup is None or setup.encoding is None or self.simulated_exposure is None:
            return None
        return FeatureMap(setup.encoding, setup.rig, self.simulated_exposure, setup.seed)

    @property
    def setup(self) -> Setup | None:
        """What a recording must match. It is not known for plain frames."""
        return Setup.simulated(self.front) if isinstance(self.front, FeatureMap) else self.recorded_with

    @property
    def feature_map(self) -> FeatureMap:
        """The simulated rig with its encoding. It is an error for a model of measured frames."""
        if not isinstance(self.front, FeatureMap):
            raise PhotelmError("this model was fitted to measured frames, and has no rig to simulate.")
        return self.front

    def scores(self, samples: Samples, progress: Progress = no_progress) -> Array:
        """(samples, targets): the readout's raw output.

        Args:
            samples: Of the kind that it was trained on.
            progress: Told of each block of samples.
        """
        if not len(samples):
            raise PhotelmError("there are no samples to predict. Give at least one.")
        blocks: list[Array] = []
        for features in self.front.stream(samples):
            blocks.append(self.readout.scores(features))
            progress("Predicting", sum(map(len, blocks)), len(samples))
        return np.concatenate(blocks)

    def predict(self, samples: Samples) -> Array:
        """(samples,) labels or values, or (samples, targets) for several targets, or a stack of images.

        Args:
            samples: Of the kind that it was trained on.
        """
        scores = self.scores(samples)
        return self.images.images(scores) if self.images else self.readout.decide(scores)

    def predict_proba(self, samples: Samples) -> Array:
        """(samples, classes) calibrated probabilities, in the order of `readout.classes`.

        Args:
            samples: Of the kind that it was trained on.
        """
        return self.readout.probabilities(self.scores(samples))

    def facts(self) -> dict[str, str]:
        """What the model is made of, in a few words for each part."""
        front, classes = self.front, self.readout.classes
        facts = {"Rig": "a real one, known by its frames"}
        if isinstance(front, FeatureMap):
            facts["Rig"] = f"{front.rig.name[:80]}, simulated"
            facts["Encoding"] = "{} on {} by {} cells".format(front.encoding.kind, *front.encoding.cells)
        facts["Features"] = f"{len(front.positions):,}"
        if classes is None:
            facts["Targets"] = f"{len(self.readout.intercept):,}"
        else:
            names = [str(name)[:40] for name in classes[:_MOST_CLASSES_SHOWN]]
            if len(classes) > len(names):
                names.append(f"and {len(classes) - len(names):,} more")
            facts["Classes"] = ", ".join(names)
        facts["Penalty"] = f"{self.readout.penalty:.4g}"
        return facts

    def __repr__(self) -> str:
        return "\n".join(["Model", *(f"  {name}: {fact}" for name, fact in self.facts().items())])

    def _repr_html_(self) -> str:
        from photelm.report.notebook import facts_html

        return facts_html("Model", self.facts())

    def save(self, path: str | Path) -> None:
        """Write one file that holds the physical realization too, so that no seed has to be replayed.

        It also holds the compiled optics, so that a loaded model predicts at once.

        Args:
            path: The .npz file. It replaces an earlier model, and no other file.
        """
        check_savable(Path(path), "model", lambda file: has_part(file, "readout"))
        optics, images = self.front, {"images": asdict(self.images)} if self.images else {}
        if isinstance(optics, FrameMap):
            setup = self.recorded_with and self.recorded_with.to_tree()
            measured = {"format": FORMAT, "frames": fields_of(optics), "setup": setup, "readout": asdict(self.readout)}
            measured["probes"] = self.probes and fields_of(self.probes)
            measured["simulated_exposure"] = self.simulated_exposure
            save_archive(Path(path), measured | images)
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
            "compiled": optics.compiled and optics_to_tree(optics.compiled),
        }
        save_archive(Path(path), tree | images)

    @classmethod
    def load(cls, path: str | Path, device: str = "cpu") -> Self:
        """Read a model from its file, or from the folder of a result.

        Args:
            path: The file or the folder.
            device: Where a simulated rig runs: cpu, cuda or cuda:N.
        """
        path = Path(path)
        tree = migrations.model(load_archive(path / FILE_NAME if path.is_dir() else path, FORMAT))
        validation = tree["readout"].pop("validation")
        readout = Readout(**tree["readout"], validation=validation and Validation(**validation))
        stored = tree["images"]
        images = ImageScale(**stored | {"shape": tuple(stored["shape"])}) if stored else None
        if "frames" in tree:
            setup = Setup.from_tree(tree["setup"]) if tree["setup"] else None
            probes = Probes(**tree["probes"]) if tree["probes"] else None
            return cls(FrameMap(**tree["frames"]), readout, setup, images, probes, tree["simulated_exposure"])
        encoding = encoding_from_tree(tree["encoding"])
        realization = Rig.from_stored(tree["rig"]).with_arrays(tree["realization"])
        lighting = tree["lighting"] and Lighting(**tree["lighting"])
        optics = FeatureMap(encoding, realization, tree["exposure"], tree["seed"], lighting, Device.named(device))
        if optics.device.is_numpy:
            optics = replace(optics, compiled=optics_from_tree(tree["compiled"], realization, encoding.cells))
        return cls(optics, readout, images=images)
