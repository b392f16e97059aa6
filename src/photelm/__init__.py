"""Photonic extreme learning machines: describe an optical rig, simulate it, train its readout."""

from typing import TYPE_CHECKING

from photelm.common.errors import PhotelmError
from photelm.common.lazy import lazy_exports

if TYPE_CHECKING:
    from photelm.common.samples import Sound
    from photelm.estimators import OpticalFeatures, PhotonicClassifier, PhotonicForecaster, PhotonicRegressor
    from photelm.model import Model
    from photelm.rig import Rig

__all__ = [
    "Model",
    "OpticalFeatures",
    "PhotelmError",
    "PhotonicClassifier",
    "PhotonicForecaster",
    "PhotonicRegressor",
    "Rig",
    "Sound",
]

__getattr__ = lazy_exports(
    __name__,
    Model="model",
    OpticalFeatures="estimators",
    PhotonicClassifier="estimators",
    PhotonicForecaster="estimators",
    PhotonicRegressor="estimators",
    Rig="rig",
    Sound="common.samples",
)
