"""The one way to train and score: a problem meets a source of features in `evaluate`."""

from photelm.evaluation.inputs import Inputs
from photelm.evaluation.metrics import Score
from photelm.evaluation.problem import DataFacts, Problem, pose_problems
from photelm.evaluation.scoring import Evaluation, evaluate, validate
from photelm.evaluation.sources import FeatureSource
from photelm.evaluation.splits import Split

__all__ = [
    "DataFacts",
    "Evaluation",
    "FeatureSource",
    "Inputs",
    "Problem",
    "Score",
    "Split",
    "evaluate",
    "pose_problems",
    "validate",
]
