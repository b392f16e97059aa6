"""The file that names a bench's devices."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field, NonNegativeInt

from photelm.common.errors import PhotelmError
from photelm.common.spec import Spec, explained
from photelm.common.units import Quantity
from photelm.optics.parts.placement import Placement
from photelm.rig import rig_file

WAIT = Quantity("s", 0, 1e7, "100 ms")
EXPOSURE = Quantity("s", 0, 100, "200 us")


class SlmSettings(Spec):
    """The table [slm] of a bench file."""

    driver: str = "virtual"
    """virtual, alp for ViALUX's mirror arrays, slmsuite:NAME, MODULE:CLASS or FILE.py:CLASS."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Passed to the driver's class."""
    settle: Annotated[float | None, WAIT] = None
    """The wait after a new pattern; unset, it is measured."""
    period: Annotated[float, WAIT] = 0.0
    """With camera.trigger: show each pattern for at least this long, although the devices claim to be quicker."""
    sign: Literal[1, -1] | None = None
    """Whether phase rises or falls with the gray level; unset, as the driver says."""
    lut: Path | None = None
    """A table whose rows step evenly through 2 pi, with the value to send in the last column."""
    flatness: Path | None = None
    """The vendor's correction: an image of the panel's size, whose full range is 2 pi, or Santec's CSV file."""
    phase_tolerance: float = Field(0.25, gt=0)
    """In rad: `record` refuses a phase response that is further from linear."""
    allow_permanent_writes: bool = False
    """Whether the driver may change what the device stores, such as the phase table of a Santec SLM."""


class CameraSettings(Spec):
    """The table [camera] of a bench file."""

    driver: str = "virtual"
    """virtual, pylon for Basler's cameras, slmsuite:NAME, MODULE:CLASS or FILE.py:CLASS."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Passed to the driver's class."""
    trigger: str | None = None
    """The input at which a cable from the SLM's sync output ends, such as Line1. Patterns are then shown in bursts."""
    corner: tuple[NonNegativeInt, NonNegativeInt] | None = None
    """[row, column] of the first pixel of the rig's region; unset, the region is centered."""
    placement: Placement | None = None
    """How the image lies askew on that region, as `adapt` finds it. Frames are resampled to undo that."""
    flush: Annotated[int | None, Field(ge=0, le=100)] = None
    """Frames thrown away after a new pattern; unset, one more than the measured lag."""
    least_correlation: float = Field(0.9, ge=0, lt=1)
    """`record` stops once the reference frame is less like the first than this."""
    bit_depth: Annotated[int | None, Field(ge=1, le=16)] = None
    """The bits that the sensor fills, such as 12 in frames of 16; unset, they are measured."""
    least_exposure: Annotated[float, EXPOSURE] = Field(1e-6, gt=0)
    """No shorter exposure is asked for."""
    longest_exposure: Annotated[float, EXPOSURE] = Field(1.0, gt=0)
    """No longer exposure is tried, which bounds the time of the search."""


class Faults(Spec):
    """The table [virtual] of a bench file: how the virtual bench falls short of an ideal one."""

    seed: NonNegativeInt = 0
    """Fixes its noise, its faults, and the optics for which the rig carries no arrays."""
    rig: str | None = None
    """A rig file with the optics that really stands on the table; unset, it is just as the study's rig says."""
    settling: Annotated[float, WAIT] = 0.0
    """The time in which the SLM comes within 1% of a new pattern."""
    lag: int = Field(0, ge=0, le=100)
    """Frames that wait in the camera's buffer."""
    stale: float = Field(0.0, ge=0, le=1)
    """Chance that the camera returns its last frame again."""
    dropped: float = Field(0.0, ge=0, le=1)
    """Chance that a frame arrives black, wholly or from some row on."""
    timeouts: float = Field(0.0, ge=0, le=1)
    """Chance that no frame arrives."""
    missed: float = Field(0.0, ge=0, le=1)
    """Chance that the SLM keeps its last pattern."""
    lost_triggers: float = Field(0.0, ge=0, le=1)
    """With camera.trigger: chance that a pulse gives no frame."""
    extra_triggers: float = Field(0.0, ge=0, le=1)
    """Likewise that it gives two."""
    power_drift: float = Field(0.0, ge=0, lt=1)
    """Relative amplitude of a swing in the laser's power, with a period of two minutes."""
    flicker: float = Field(0.0, ge=0, le=0.3)
    """Takes the place of the rig's laser.intensity_noise."""
    decorrelation: Annotated[float | None, WAIT] = None
    """Takes the place of the rig's drift.time."""
    gamma: float = Field(1.0, ge=0.2, le=5)
    """Phase goes as the gray level to this power."""
    least_exposure: Annotated[float, EXPOSURE] = 0.0
    """The camera takes this whenever it is asked for less."""
    exposure_step: Annotated[float, EXPOSURE] = 0.0
    """Exposures are whole multiples of this, beyond the least."""
    black_level: Annotated[float | None, Field(ge=0)] = None
    """Counts without light; unset, the rig's."""
    bits_in_16: Annotated[int | None, Field(ge=8, le=16)] = None
    """The camera claims 16 bits, and fills only this many."""
    alignment: Literal["right", "left"] = "right"
    """Whether those are the lowest bits of the 16, or the highest."""


class BenchFile(Spec):
    """The devices of a bench, and how they are driven."""

    slm: SlmSettings = Field(default_factory=SlmSettings)
    """The SLM's driver and corrections."""
    camera: CameraSettings = Field(default_factory=CameraSettings)
    """The camera's driver, region and limits."""
    virtual: Faults = Field(default_factory=Faults)
    """How a virtual bench falls short."""
    folder: Path = Path()
    """Where relative file names start."""

    @property
    def is_virtual(self) -> bool:
        """Whether the devices are simulated."""
        return self.slm.driver == "virtual"

    @classmethod
    def load(cls, source: "BenchSource") -> "BenchFile":
        """The bench that the user means.

        Args:
            source: A TOML file, the word "virtual" for a virtual bench without faults, or a `BenchFile`.
        """
        if isinstance(source, BenchFile):
            return source
        if source == "virtual":
            return cls()
        path = Path(source).expanduser()
        if not path.is_file():
            raise PhotelmError(f"there is no bench file {source}. Give a TOML file, or the word virtual.")
        with explained():
            bench = cls.model_validate({"folder": path.parent} | rig_file.read(path))
        if bench.is_virtual != (bench.camera.driver == "virtual"):
            raise PhotelmError(f"{source} names a driver for only one device. Give both slm.driver and camera.driver.")
        return bench


BenchSource: TypeAlias = str | Path | BenchFile
"""A bench file, the word "virtual", or a `BenchFile`."""
