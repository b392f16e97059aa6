"""The result of `forecast`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.types import Array, Columns
from photelm.evaluation import DataFacts, Score
from photelm.model.digital_reservoir import UNITS
from photelm.model.forecaster import Forecaster
from photelm.rig import Rig
from photelm.studies.results import Result

TITLES = {
    "echo": "Optical echo network",
    "loop": "Passive fast loop",
    "delay": "Optical delay reservoir",
    "esn": f"Digital echo state network of {UNITS} units",
    "linear": "Linear autoregression",
    "persistence": "Persistence",
}


@dataclass(frozen=True, eq=False)
class Method:
    """How one way of forecasting did on the test steps. None of it is a sample.

    Attributes:
        score: Its RMSE, and its NRMSE, which is over each output's standard deviation.
        errors: (stretches,) the NRMSE in each stretch of time. Single errors would give the series away.
        recalled: (delays,) for the series `memory`, the share of each past input that is recalled.
        good_steps: (starts,) how long each free run stayed close to the truth.
        view: Whether a reservoir is shown the "level", the "change" or the "growth".
        is_idle: Whether a reservoir failed to beat persistence in validation, which then is its forecast.
    """

    score: Score
    errors: Array
    recalled: Array | None = None
    good_steps: Array | None = None
    knobs: dict[str, float] = field(default_factory=dict)
    view: str | None = None
    is_idle: bool = False

    def findings(self) -> dict[str, Any]:
        """Its part of result.json."""
        facts: dict[str, Any] = self.score.values | {"confidence_intervals": self.score.intervals}
        if self.recalled is not None:
            facts["memory_capacity"] = float(self.recalled.sum())
        if self.good_steps is not None:
            facts["free_run_steps"] = int(np.median(self.good_steps))
            facts["free_run_steps_by_start"] = self.good_steps.tolist()
        if self.view:
            facts |= {"knobs": self.knobs, "view": self.view, "is_idle": self.is_idle}
        return facts


@dataclass(frozen=True, eq=False)
class Traces:
    """The true values of some steps, beside each method's forecast.

    Attributes:
        steps: (steps,) their numbers, counted from the oldest.
        truth: (steps, outputs).
        forecasts: (steps, outputs) by method.
    """

    steps: Array
    truth: Array
    forecasts: dict[str, Array]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ForecastResult(Result):
    """A trained forecaster, and how it did beside its baselines on the last steps of a series.

    Attributes:
        forecaster: The optical reservoir that validated best.
        rigs: The rig of each optical reservoir that was tried, as it was given.
        data: What is known about the series.
        outputs: The names of what is forecast.
        horizon: How many steps ahead.
        n_train: The number of training steps.
        n_test: The number of test steps that were scored.
        methods: The optical reservoirs and the baselines, by the names in `TITLES`.
        stretches: (stretches,) the first step of each stretch of time over which errors are averaged.
        run_length: The number of steps in each free run that was judged.
        future: (steps, outputs) the forecaster's free run past the end of the series.
        tested: The test steps, if the series is public or the user asked to keep samples.
        free_run: Likewise, the first free run.
        simulated: False if the reservoir ran on a real bench.
    """

    study = "forecast"
    drawn_by = "photelm.studies.forecast.page:forecast_page"
    forecaster: Forecaster
    rigs: dict[str, Rig]
    data: DataFacts
    outputs: list[str]
    horizon: int
    n_train: int
    n_test: int
    methods: dict[str, Method]
    stretches: Array
    run_length: int = 0
    future: Array | None = None
    tested: Traces | None = None
    free_run: Traces | None = None
    simulated: bool = True

    @property
    def chosen(self) -> str:
        """Which reservoir the forecaster has: "echo", "loop" or "delay"."""
        return self.forecaster.reservoir.kind

    @property
    def baselines(self) -> dict[str, Method]:
        """The methods without optics."""
        return {name: method for name, method in self.methods.items() if name not in self.rigs}

    @property
    def headline(self) -> str:
        """One sentence with the chosen reservoir's error, and every baseline that has a lower one."""
        errors = {name: method.score.value for name, method in self.methods.items()}
        error = errors[self.chosen]
        ranked = sorted(self.baselines, key=errors.__getitem__)
        winners = [name for name in ranked if errors[name] < error]
        names = {name: TITLES[name].lower() for name in ranked} | {"esn": f"a {TITLES['esn'].lower()}"}
        rivals = " and ".join(f"{names[name]} ({errors[name]:.3g})" for name in winners or ranked[:1])
        origin = "simulated" if self.simulated else "measured"
        start = f"The {origin} {TITLES[self.chosen].lower()} has an NRMSE of {error:.3g}"
        if self.forecaster.is_idle:
            start = (
                f"The forecast is persistence (NRMSE {error:.3g}), which the optics did not clearly beat in validation"
            )
        if winners:
            return f"{start}, and it loses to {rivals}."
        return f"{start}, and no baseline does better; the best is {rivals}."

    @property
    def folder_name(self) -> str:
        return f"forecast-{Path(self.data.name).stem}"

    def findings(self) -> dict[str, Any]:
        return {
            "simulated": self.simulated,
            "headline": self.headline,
            "data": {
                "name": self.data.name,
                "credit": self.data.credit,
                "notes": list(self.data.notes),
                "understood": list(self.data.understood),
            },
            "horizon": self.horizon,
            "n_train": self.n_train,
            "n_test": self.n_test,
            "n_features": len(self.forecaster.readout.weights),
            "reservoir": self.chosen,
            "metrics": self.methods[self.chosen].score.values,
            "nrmse_unit": "standard deviation",
            "baselines": {name: method.findings() for name, method in self.baselines.items()},
            "reservoirs": {
                kind: self.methods[kind].findings() | {"rig": rig.to_dict()} for kind, rig in self.rigs.items()
            },
            "seed": self.forecaster.reservoir.seed,
        }

    def columns(self) -> dict[str, Columns]:
        scores: Columns = {"method": list(self.methods)}
        for metric in ("nrmse", "rmse"):
            scores[metric] = [method.score.values[metric] for method in self.methods.values()]
            for end, name in enumerate(("low", "high")):
                scores[f"{metric}_{name}"] = [method.score.intervals[metric][end] for method in self.methods.values()]
        errors: Columns = {"first step": self.stretches}
        errors |= {name: method.errors for name, method in self.methods.items()}
        tables = {"scores": scores, "errors": errors}
        if self.future is not None:
            tables["future"] = {"steps ahead": np.arange(1, len(self.future) + 1)}
            tables["future"] |= dict(zip(self.outputs, self.future.T, strict=True))
        if self.tested is not None:
            predictions: Columns = {"step": self.tested.steps}
            for output, name in enumerate(self.outputs):
                predictions[f"true {name}"] = self.tested.truth[:, output]
                predictions[f"predicted {name}"] = self.tested.forecasts[self.chosen][:, output]
            tables["test-predictions"] = predictions
        return tables
