"""Whether drift during the recording explains the fiber paper's scores, where a steady simulation misses them."""

from dataclasses import dataclass

import numpy as np

from photelm.rig import Rig
from photelm.studies.sweep.outcomes import Outcomes
from photelm.studies.sweep.points import EncodedProblem, Point

DRIFTING = "drifting"
"""The label of these points in the column `values`."""
PHASES = (0.0, 1.0, 2.0, 4.0)
"""In rad rms: how far the patches of the beam have drifted by the end of a recording."""
PUBLISHED = {
    "mnist": {"OM1": 93.7, "pellets": 93.3, "6 dB": 96.5},
    "fashion-mnist": {"OM1": 82.0, "pellets, saturated": 87.1, "6 dB": 81.1},
}
"""The paper's measured accuracies in percent, by data set and bench."""
_LEVEL = 0.5  # points; a smaller gap needs no explanation


@dataclass(frozen=True)
class Explanation:
    """One measured score beside the simulated ones.

    Attributes:
        simulated: In percent, for each of `PHASES`.
        phase: The drift in rad rms at which the two meet, if they do.
    """

    data: str
    bench: str
    published: float
    simulated: list[float]
    phase: float | None

    def __str__(self) -> str:
        if abs(self.simulated[0] - self.published) <= _LEVEL:
            return "none is needed"
        if self.simulated[0] < self.published:
            return "no: the paper's score is the higher"
        return f"no: {PHASES[-1]:g} rad is too little" if self.phase is None else f"yes, at {self.phase:.1f} rad"


def with_drift(rig: Rig, phase: float, data: EncodedProblem) -> Rig:
    """The rig drifting by `phase` in rad rms over a recording of the data, whose test samples come last."""
    if not phase:
        return rig
    seconds = len(data.problem.rows) * rig.drift.sample_time
    return rig.with_settings({"drift.time": seconds / phase, "drift.order": "test-last"})


def drift_points(data: EncodedProblem, rigs: dict[str, Rig], seed: int) -> list[Point]:
    """Each bench whose score the paper gives, at each strength of drift."""
    labels = {"values": DRIFTING, "readout": "validated"}
    return [
        Point(data, with_drift(rigs[bench], phase, data), seed, labels | {"bench": bench, "drift": phase})
        for bench in PUBLISHED[data.problem.dataset.name]
        for phase in PHASES
    ]


def explanations(outcomes: Outcomes) -> list[Explanation]:
    """For each published score whose points succeeded. Results of earlier releases have none."""
    found = []
    for data, benches in PUBLISHED.items():
        for bench, published in benches.items():
            scores = 100 * np.array(outcomes.where(data=data, bench=bench, values=DRIFTING).values())
            if len(scores) == len(PHASES):
                falling = np.minimum.accumulate(scores)
                meets = falling[-1] <= published <= falling[0]
                phase = float(np.interp(-published, -falling, PHASES)) if meets else None
                found.append(Explanation(data, bench, published, scores.tolist(), phase))
    return found
