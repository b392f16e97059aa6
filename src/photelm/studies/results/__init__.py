"""What every study returns, and how its folder is written."""

from photelm.studies.results.result import Result

__all__ = ["Result"]
