from .common.errors import PhotelmError as PhotelmError
from .common.samples import Sound as Sound
from .data import Dataset as Dataset
from .estimators import OpticalFeatures as OpticalFeatures
from .estimators import PhotonicClassifier as PhotonicClassifier
from .estimators import PhotonicForecaster as PhotonicForecaster
from .estimators import PhotonicRegressor as PhotonicRegressor
from .model import Model as Model
from .rig import Rig as Rig
from .studies.results import Result as Result

# isort: off
# Each function here is a command too, in this order. An underscore parts a group from its subcommand.
from .studies.run.study import run as run
