"""The scores that the two papers measured, beside those of their simulated rigs, for one seed."""

from dataclasses import asdict

from photelm.common.types import no_progress
from photelm.data import load_dataset
from photelm.evaluation import pose_problems
from photelm.studies.papers import fiber_drift, multimodal_paper
from photelm.studies.papers.fiber_benches import Assumptions
from photelm.studies.papers.paper_points import AS_ASSUMED
from photelm.studies.sweep.outcomes import Outcomes
from photelm.studies.sweep.points import EncodedProblem
from photelm.studies.sweep.scoring import score_study


def scored(points):
    return Outcomes(score_study("measurements", points, None, False, None, no_progress)["points"])


def free_space():
    """By data set: the paper's score, and that of its rig with the Fourier mask."""
    wanted = {"values": AS_ASSUMED, "split": multimodal_paper.PAPER_SPLIT, "model": multimodal_paper.FOURIER}
    points = multimodal_paper.multimodal_points(False, 0, 1, None, coarse=True)
    found = scored([point for point in points if point.labels == wanted])
    return {name: [score, *found.where(data=name).values()] for name, score in multimodal_paper.PUBLISHED.items()}


def fiber():
    """Each published score, with the simulated ones at several strengths of drift."""
    points, rigs = [], Assumptions().rigs()
    for name in fiber_drift.PUBLISHED:
        points += fiber_drift.drift_points(EncodedProblem.of(pose_problems(load_dataset(name))[0], 0), rigs, 0)
    return [asdict(found) for found in fiber_drift.explanations(scored(points))]
