from . import soft as soft
from .estimator import RidgeReadout as RidgeReadout
from .fitted import Readout as Readout
from .fitted import Validation as Validation
from .scaling import Scaling as Scaling
from .sums import Sums as Sums
from .trainer import ReadoutTrainer as ReadoutTrainer
from .trainer import default_folds as default_folds
