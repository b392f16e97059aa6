"""From samples to patterns on the SLM's cells."""

from photelm.encoding.base import Encoded, Encoding
from photelm.encoding.choice import ENCODINGS, fit_encoding

__all__ = ["ENCODINGS", "Encoded", "Encoding", "fit_encoding"]
