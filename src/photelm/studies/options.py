"""The options that several studies take, in groups. Each has its type and its help here, and nowhere else.

A study lists such an option in its signature, with its own default, and names the group in `shares_options`. It
explains the option itself only if it means something more there. The options for reading data are `Roles`.
"""

from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from photelm.common.types import Progress
from photelm.evaluation.sources import ReadoutChoice
from photelm.readout import Scaling
from photelm.studies.arguments import RigSource, Settings

if TYPE_CHECKING:  # a simulation needs no devices
    from photelm.lab import BenchFile


class RigOptions(TypedDict):
    """Which rig is simulated.

    Attributes:
        rig: A preset or a TOML file. In Python also a `Rig`.
        n_features: The number of camera features; by default the rig's.
        settings: Changes to the rig's fields, as in camera.bit_depth=12. In Python also a dictionary.
        seed: Fixes the split, the rig's random parts and the noise.
    """

    rig: RigSource
    n_features: int | None
    settings: Settings
    seed: int


class LightOptions(TypedDict):
    """How much light is simulated, and what detects it.

    Attributes:
        photons: The mean number that is detected for one sample; by default as many as fill the camera's range.
        detector: The rig's camera, photodiode, counter, which counts photons without read noise, or click, which
            tells only none from some. By default it is the camera, and with --photons the counter.
    """

    photons: float | None
    detector: str | None


class BenchOptions(TypedDict):
    """Which bench is measured.

    Attributes:
        bench: The file that names the devices, or virtual. In Python also a `BenchFile`.
        rig: What stands on the table: a preset or a TOML file. In Python also a `Rig`.
    """

    bench: "str | Path | BenchFile"
    rig: RigSource


class ReadoutOptions(TypedDict):
    """How the readout is trained.

    Attributes:
        readout: Ridge, logistic or lasso regression. With auto, validation chooses between the first two for classes
            and up to 512 features.
        penalty: That of the readout, which with auto is then the ridge; by default it is chosen on validation samples.
        scaling: What is done to the camera's counts before the regression.
        class_weights: Weight classes of uneven size, as far as validation favors it.
    """

    readout: ReadoutChoice
    penalty: float | None
    scaling: Scaling
    class_weights: bool


class SampleOptions(TypedDict):
    """How many samples are used, and whether any are kept.

    Attributes:
        samples: Use only this many samples, training and test together.
        keep_samples: Let the result hold and show some of your samples, and your groups' names.
    """

    samples: int | None
    keep_samples: bool


class WorkOptions(TypedDict):
    """How the work is done, which does not change the result.

    Attributes:
        device: Where to compute: cpu, cuda or cuda:N.
        progress: Is told each stage and how far it is; by default a bar shows that.
    """

    device: str
    progress: Progress | None


class PointOptions(TypedDict):
    """How a study of many points is shared out, and resumed.

    Attributes:
        scheduler: The address of a Dask scheduler, to work on its cluster.
        checkpoint: A folder that keeps each finished point, so that a stopped run resumes.
        overwrite: Replace the result of another study in the folder.
        progress: Is told how many points are done; by default a bar shows that.
    """

    scheduler: str | None
    checkpoint: str | Path | None
    overwrite: bool
    progress: Progress | None
