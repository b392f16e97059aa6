"""The result of `drift`."""

from dataclasses import dataclass
from typing import Any

from photelm.common.types import Columns
from photelm.evaluation import DataFacts, Score
from photelm.rig import Rig
from photelm.studies.results import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class DriftResult(Result):
    """Two readouts' scores in each state of a drifting rig.

    Attributes:
        data: What is known about the data.
        rig: The rig as it was given.
        seed: It fixed the split, the rig's random parts and the noise.
        key: The field that drifts.
        states: Its values. The first is the undisturbed state.
        trained_states: The values that the second readout saw in training.
        correlations: For each state, how like the first state's its speckle is, from -1 to 1.
        one_state: For each state, the score of the readout that was trained in the first.
        several_states: Likewise, of the readout whose training samples were dealt among `trained_states`.
    """

    study = "drift"
    drawn_by = "photelm.studies.drift.page:drift_page"
    data: DataFacts
    rig: Rig
    seed: int
    key: str
    states: list[Any]
    trained_states: list[Any]
    correlations: list[float]
    one_state: list[Score]
    several_states: list[Score]

    def good_until(self, scores: list[Score]) -> Any:
        """The last state before a score is worse than the 95% interval of the undisturbed one; None if the first is.

        Args:
            scores: Either `one_state` or `several_states`.
        """
        metric = self.one_state[0].metric
        low, high = self.one_state[0].intervals[metric]
        last = None
        for state, score in zip(self.states, scores, strict=True):
            is_good = score.value <= high if metric.endswith("rmse") else score.value >= low
            if not is_good:
                break
            last = state
        return last

    def findings(self) -> dict[str, Any]:
        metric = self.one_state[0].metric
        rows = zip(self.states, self.correlations, self.one_state, self.several_states, strict=True)
        return {
            "simulated": True,
            "metrics": {
                metric: self.one_state[0].value,
                f"last_{metric}_one_state": self.one_state[-1].value,
                f"last_{metric}_several_states": self.several_states[-1].value,
                "last_correlation": self.correlations[-1],
            },
            "states": [
                {"state": state, "correlation": correlation, "one_state": one.values, "several_states": several.values}
                for state, correlation, one, several in rows
            ],
            "key": self.key,
            "trained_states": self.trained_states,
            "rig": self.rig.to_dict(),
            "seed": self.seed,
        }

    def columns(self) -> dict[str, Columns]:
        table: Columns = {self.key: self.states, "correlation": self.correlations}
        table["one_state"] = [score.value for score in self.one_state]
        table["several_states"] = [score.value for score in self.several_states]
        return {"states": table}
