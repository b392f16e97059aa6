"""From samples to patterns on the SLM's cells."""

from photelm.encoding.base import Encoding
from photelm.encoding.choice import ENCODINGS, fit_encoding

__all__ = ["ENCODINGS", "Encoding", "fit_encoding"]
