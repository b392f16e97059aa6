"""What training yields, and how it is saved."""

from photelm.model.feature_map import FeatureMap
from photelm.model.model import Model

__all__ = ["FeatureMap", "Model"]
