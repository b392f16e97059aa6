"""From features to predictions: ridge regression that streams."""

from typing import TYPE_CHECKING

from photelm.common.lazy import lazy_exports
from photelm.readout.fitted import Readout, Validation
from photelm.readout.scaling import Scaling
from photelm.readout.sums import Sums
from photelm.readout.trainer import ReadoutTrainer, default_folds

if TYPE_CHECKING:
    from photelm.readout.estimator import RidgeReadout

__all__ = ["Readout", "ReadoutTrainer", "RidgeReadout", "Scaling", "Sums", "Validation", "default_folds"]

__getattr__ = lazy_exports(__name__, RidgeReadout="estimator")
