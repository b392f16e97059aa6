"""The scikit-learn face."""

from photelm.estimators.features import OpticalFeatures
from photelm.estimators.forecaster import PhotonicForecaster
from photelm.estimators.machines import PhotonicClassifier, PhotonicRegressor

__all__ = ["OpticalFeatures", "PhotonicClassifier", "PhotonicForecaster", "PhotonicRegressor"]
