"""Whole questions, from data to result."""

from photelm.studies.run import run

__all__ = ["run"]
