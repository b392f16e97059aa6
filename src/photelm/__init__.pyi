from . import nn as nn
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
from .studies.predict.study import predict as predict
from .studies.diagnose.study import diagnose as diagnose
from .studies.fit.study import fit as fit
from .studies.sweep.study import sweep as sweep
from .studies.drift.study import drift as drift
from .studies.design.study import design as design
from .studies.forecast.study import forecast as forecast
from .studies.link.study import link as link
from .studies.bench.check.study import check as check
from .studies.bench.calibrate.phase import calibrate_phase as calibrate_phase
from .studies.bench.calibrate.rig import calibrate_rig as calibrate_rig
from .studies.bench.calibrate.twin import calibrate_twin as calibrate_twin
from .studies.bench.refine import refine as refine
from .studies.bench.record.study import record as record
from .studies.bench.adapt.study import adapt as adapt
from .studies.bench.export import export as export
from .studies.papers.reproduce import reproduce_multimodal as reproduce_multimodal
from .studies.papers.reproduce import reproduce_fiber as reproduce_fiber
from .studies.papers.oam_paper import reproduce_oam as reproduce_oam

__version__: str
