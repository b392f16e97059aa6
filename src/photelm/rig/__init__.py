"""The description of a rig, its presets, and its simulation."""

from photelm.rig.description import Rig
from photelm.rig.exposure import Bench, set_exposure
from photelm.rig.kinds import register_element
from photelm.rig.realization import Realization
from photelm.rig.reference import Reference
from photelm.rig.rig_file import preset_names
from photelm.rig.simulator import Simulator

__all__ = ["Bench", "Realization", "Reference", "Rig", "Simulator", "preset_names", "register_element", "set_exposure"]
