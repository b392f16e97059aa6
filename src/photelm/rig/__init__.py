"""The description of a rig, its arrays, its presets and its files."""

from photelm.rig.description import Realization, Rig
from photelm.rig.kinds import register_element
from photelm.rig.rig_file import preset_names

__all__ = ["Realization", "Rig", "preset_names", "register_element"]
