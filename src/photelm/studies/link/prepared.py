"""A link that is ready to be tested: as it was given, as it was saved, or as training has left it."""

from dataclasses import dataclass, field

from photelm.readout import Readout
from photelm.rig import Rig
from photelm.studies.link.frames import Front
from photelm.studies.link.rivals import Rival
from photelm.studies.link.transmissions import Transmissions


@dataclass(frozen=True)
class Training:
    """What was built, and how it validated.

    Attributes:
        chosen: The receiver: "plates", or the rig's own optics, which goes by "fiber".
        validation: Each design's share of right frames, on training screens that the descent did not use.
        basis_fields: How many modes spanned the arriving light in training.
        basis_power: The share of the light that they hold.
        choices: For each design, the settings that validation chose.
    """

    chosen: str
    validation: dict[str, float]
    basis_fields: int
    basis_power: float
    choices: dict[str, dict[str, float]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Prepared:
    """Both ends of a link, and what it is compared with.

    Attributes:
        rivals: By kind, if they have alphabets and settings of their own.
        marks: The ideal "unitary" and the "fiber" at its best, if they were trained.
        saved_readout: That of a saved link, which is tried as it is too.
    """

    sent: Transmissions
    rig: Rig
    rivals: dict[str, Rival] = field(default_factory=dict)
    marks: dict[str, Front] = field(default_factory=dict)
    training: Training | None = None
    saved_readout: Readout | None = None
