"""Data sets and users' files. `loading.load` is the one way in."""

from photelm.data.dataset import Dataset
from photelm.data.loading import load_dataset, load_samples, read_frames
from photelm.data.roles import Roles

__all__ = ["Dataset", "Roles", "load_dataset", "load_samples", "read_frames"]
