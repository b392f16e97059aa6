"""Whole questions, one to a folder. Each has its function, its typed result and its figures."""

from photelm.studies.run.study import run

__all__ = ["run"]
