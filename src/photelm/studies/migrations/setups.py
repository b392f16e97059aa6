"""How a bench was set up, from files of release 0.1, which store no `Setup`."""

from collections.abc import Mapping

from photelm.common.stored_arrays import StoredArray
from photelm.data.recording import Recording
from photelm.model.setup import Setup
from photelm.rig import Rig


def setup_of_recording(recording: Recording) -> Setup:
    """A recording tells all but its encoding."""
    facts, identity = recording.facts, recording.facts["identity"]
    *corner, bit_depth = identity["camera's region or bit depth"]
    arrays = {"embedding/mask": recording["mask"][:], "camera/corners": recording["corners"][:]}
    return Setup(
        Rig.from_toml(facts["rig"]).with_arrays(arrays),
        identity["seed"],
        facts["exposure"],
        bit_depth,
        corner=corner,
        tables=identity["mask, look-up table or flatness map"],
        reference=recording["first_reference"][:],
    )


def setup_of_export(arrays: Mapping[str, StoredArray]) -> Setup:
    """An exported file tells only the rig and the mask. Its exposure is given as 0."""
    rig = Rig.from_toml(arrays["rig"].read().item())
    return Setup(rig.with_arrays({"embedding/mask": arrays["mask"].read()}), seed=0, exposure=0.0, bit_depth=0)
