"""Data sets and users' files."""

from photelm.data.dataset import Dataset
from photelm.data.frames.opening import read_frames
from photelm.data.loading import load_dataset, load_samples

__all__ = ["Dataset", "load_dataset", "load_samples", "read_frames"]
