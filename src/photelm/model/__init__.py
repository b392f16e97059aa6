"""What training yields, and how it is saved."""

from photelm.model.feature_map import FeatureMap
from photelm.model.model import Model
from photelm.model.result import Result

__all__ = ["FeatureMap", "Model", "Result"]
