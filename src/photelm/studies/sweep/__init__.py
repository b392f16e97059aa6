"""A grid of rigs."""

from photelm.studies.sweep.study import sweep

__all__ = ["sweep"]
