"""Forecast a series with optical reservoirs, beside a digital one, linear autoregression and persistence."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from photelm.common.devices import Device
from photelm.common.errors import PhotelmError, suggest
from photelm.common.names import listed
from photelm.common.progress import ProgressBar
from photelm.common.resources import check_seed, side_by_side
from photelm.common.shared_help import shares_options
from photelm.common.types import Array, Arrays, Progress
from photelm.data.series import Series, load_series
from photelm.data.wild_values import Outliers
from photelm.evaluation import DataFacts
from photelm.evaluation.leaks import check_series
from photelm.evaluation.metrics import score_values
from photelm.model.digital_reservoir import UNITS, DigitalReservoir
from photelm.model.forecaster import Forecaster
from photelm.model.reservoirs import DEFAULT_RIGS
from photelm.model.series_view import Kind
from photelm.rig import Rig
from photelm.studies.arguments import Data, RigSource, Settings, rig_of, takes_roles
from photelm.studies.forecast.autoregression import Autoregression
from photelm.studies.forecast.result import ForecastResult, Method, Traces
from photelm.studies.options import RigOptions, WorkOptions
from photelm.training.forecasting import check_steps, default_washout, fit_forecaster, train_forecaster, with_readouts

_TRAINING_SHARE = 0.8
_STRETCHES = 20  # errors of neighboring steps are alike, so intervals resample stretches of time
_LEAST_STRETCH = 5  # steps that a stored error averages over
_STARTS, _LONGEST_JUDGED, _LONGEST_RUN = 20, 1000, 10**6
_CLOSE = 0.4  # standard deviations, within which a free run is good


@takes_roles("target", "ignore", "use", "time", "key", "axis")
@shares_options(RigOptions, WorkOptions)
def forecast(
    data: Data,
    *,
    in_order: bool = False,
    newest_first: bool = False,
    outliers: Outliers | None = None,
    horizon: int | None = None,
    steps: int = 200,
    washout: int | None = None,
    reservoir: Literal["echo", "loop", "delay"] | None = None,
    bench: str | Path | Any | None = None,
    view: Kind | None = None,
    rig: RigSource | None = None,
    n_features: int | None = None,
    settings: Settings = (),
    seed: int = 0,
    keep_samples: bool = False,
    device: str = "cpu",
    progress: Progress | None = None,
    **roles: Any,
) -> ForecastResult:
    """Forecast a time series with an optical echo state network, a passive fast loop and a delay reservoir.

    All columns are forecast, unless --target names what is forecast from the others.
    The first four fifths of the steps are for training. The rest, and at least five, are for testing.

    Args:
        data: A table or an array file with a row per step, or one of mackey-glass, narma10, santafe and memory.
            In Python also an array (steps,) or (steps, channels), a pandas Series or a data frame, whose index
            of times is a clock.
        in_order: The rows run from oldest to newest, whatever the columns say.
        newest_first: The rows run from newest to oldest, whatever the columns say.
        outliers: Interpolate over wild values (fill), or take them as real (keep). By default, missing-value
            codes such as -999 are filled, and other wild values are asked about.
        horizon: How many steps ahead; by default 1, and 10 for mackey-glass.
        steps: The length of the free runs, in which each forecast is the next input.
        washout: The number of first steps, which only fill the memory; by default a fifth of the training steps,
            and at most 100.
        reservoir: By default all are trained, and validation chooses.
        bench: A bench file, or virtual, on which the delay reservoir then runs. In Python also a `BenchFile`.
        view: Show every reservoir the values (level), their differences (change), or those as shares of the value
            (growth). By default, errors and free runs on validation steps choose for each.
        rig: A preset or a TOML file for that reservoir; by default echo, fast-loop or delay. In Python also a `Rig`.
        seed: Fixes the reservoirs and their noise.
        keep_samples: Let the result hold and show the test steps of your series.
        **roles: How the data is read: `target`, `ignore`, `use`, `time`, `key` and `axis`, as in `Roles`.

    Returns:
        The chosen forecaster with its scores, and the forecast of the future.
    """
    progress, place = progress or ProgressBar(), Device.named(device)
    check_seed(seed)
    if not 0 <= steps <= _LONGEST_RUN:
        raise PhotelmError(f"a free run takes from 0 to {_LONGEST_RUN:,} steps, not {steps:,}.")
    if reservoir not in (None, *DEFAULT_RIGS):
        raise PhotelmError(f"there is no reservoir {reservoir!r}. {suggest(str(reservoir), DEFAULT_RIGS)}")
    if bench is not None and (reservoir := reservoir or "delay") != "delay":
        raise PhotelmError("only the reservoir delay runs on a bench, since it needs no feedback.")
    if rig is not None and reservoir is None:
        raise PhotelmError("say with --reservoir which reservoir that rig is for: echo, loop or delay.")
    kinds = [reservoir] if reservoir else list(DEFAULT_RIGS)
    rigs = {kind: rig_of(rig or DEFAULT_RIGS[kind], n_features, settings) for kind in kinds}
    for own in rigs.values():
        own.drift.require_none("a forecast")  # now, and not after the digital network is trained
    series = load_series(
        data, roles.pop("target", ()), in_order=in_order, newest_first=newest_first, outliers=outliers, **roles
    )
    if horizon is not None:
        series = replace(series, horizon=horizon)
    check_series(series, vouched=bool(roles.get("use")))

    n_train = _training_steps(series)
    washout = default_washout(n_train, series.horizon) if washout is None else washout
    series, trained = _train(series, n_train, rigs, washout, view, seed, place, progress)
    linear = Autoregression(series.values, n_train, washout)
    with ExitStack() as opened:
        if bench is not None:
            from photelm.lab import BenchFile
            from photelm.studies.forecast.on_bench import on_bench

            bench = BenchFile.load(bench)
            opened.enter_context(on_bench(trained["delay"], bench))
            progress("Recording", 0, 1)
        states = {name: forecaster.states(series.values) for name, forecaster in trained.items()}
        if bench is not None:  # the knobs were tuned in simulation, and the readout is the bench's own
            trained["delay"] = _retrained(trained["delay"], series, states["delay"][:n_train], washout)
            origin = "the virtual bench" if bench.is_virtual else "a real bench"
            note = (
                f"The reservoir was tuned in simulation. Its frames came from {origin}, "
                "which stayed steady by the guards of a recording. The forecaster holds only for that bench."
            )
            series = replace(series, notes=[*series.notes, note])
        result = replace(_test(series, n_train, rigs, trained, states, linear), simulated=not bench or bench.is_virtual)
        if series.targets is None and steps:
            result = _with_free_runs(result, series, trained, states, linear, steps)
    return result if keep_samples or series.public else replace(result, tested=None, free_run=None)


def _retrained(tuned: Forecaster, series: Series, states: Array, washout: int) -> Forecaster:
    assert tuned.view is not None
    values, targets = series.values[: len(states)], None if series.targets is None else series.targets[: len(states)]
    choices = tuned.reservoir, tuned.knobs, tuned.view, (tuned.low, tuned.high)
    return with_readouts(*choices, states, values, targets, series.horizon, washout)


def _training_steps(series: Series) -> int:
    """Four fifths, or fewer if the rest would not fill one stretch with steps that can be scored."""
    scored = _scored_steps(series, 0)
    latest_start = int(scored[-_LEAST_STRETCH]) if len(scored) >= _LEAST_STRETCH else 0
    return min(round(_TRAINING_SHARE * len(series.values)), latest_start)


def _train(
    series: Series,
    n_train: int,
    rigs: dict[str, Rig],
    washout: int,
    view: Kind | None,
    seed: int,
    device: Device,
    progress: Progress,
) -> tuple[Series, dict[str, Forecaster]]:
    """The series with the inputs that it needs, and the optical and digital forecasters."""
    horizon = series.horizon
    targets = None if series.targets is None else series.targets[:n_train]
    n_features = max(2 * UNITS, *(rig.camera.n_features for rig in rigs.values()))
    check_steps(series.values[:n_train], targets, horizon, washout, n_features)
    if not np.ptp(series.goal[:n_train], axis=0).all():
        raise PhotelmError("a column is constant over the training steps. Leave it out with --ignore.")

    def digital(progress: Progress) -> Forecaster:
        reservoir = DigitalReservoir(series.values.shape[1], seed)
        return train_forecaster(reservoir, series.values[:n_train], targets, horizon, washout, progress, view)

    def optical(kind: str, progress: Progress) -> Forecaster:
        inputs = series.values[:n_train]
        return fit_forecaster(kind, rigs[kind], inputs, targets, horizon, washout, seed, progress, view, device)

    jobs: dict[str, Callable[[Progress], Forecaster]] = {kind: partial(optical, kind) for kind in rigs}
    jobs["esn"] = digital
    if targets is not None and horizon:  # the digital network first tells which inputs all of them need
        first = digital(progress)
        if _persistence_wins(first, targets, horizon):
            note = (
                "In validation, persistence forecast the targets better than the inputs did, "
                f"so their own past follows as further inputs: {listed(series.columns)}."
            )
            series = replace(series, values=np.hstack([series.values, series.goal]), notes=[*series.notes, note])
        else:
            jobs["esn"] = lambda progress: first
    trained = side_by_side(list(jobs.values()), progress, "Tuning the reservoirs")
    return series, dict(zip(jobs, trained, strict=True))


def _persistence_wins(trained: Forecaster, targets: Array, horizon: int) -> bool:
    """Whether the targets' last values forecast them better, on the steps that validated `trained`."""
    assert trained.readout.validation is not None and trained.validation_loss is not None
    changes = (targets[horizon:] - targets[:-horizon])[-trained.readout.validation.n_rows :]
    return bool(np.mean(changes**2 / targets.var(axis=0)) < trained.validation_loss)


def _scored_steps(series: Series, n_train: int) -> Array:
    """An interpolated step is no truth. Nor may a forecast start from it, since it knows the step after."""
    steps = np.arange(n_train, len(series.values))
    return steps[~np.isin(steps, series.filled) & ~np.isin(steps - series.horizon, series.filled)]


def _test(
    series: Series,
    n_train: int,
    rigs: dict[str, Rig],
    trained: dict[str, Forecaster],
    states: Arrays,
    linear: Autoregression,
) -> ForecastResult:
    """Score every method on the test steps."""
    steps = _scored_steps(series, n_train)
    truth, made_at = series.goal[steps], steps - series.horizon
    forecasts = {name: forecaster.predict(series.values, states[name])[made_at] for name, forecaster in trained.items()}
    forecasts["linear"] = linear.predict(series.goal, series.horizon)[made_at]
    if series.horizon:
        forecasts["persistence"] = series.goal[made_at]

    spread = np.where(np.ptp(truth, axis=0) > 0, truth.std(axis=0), 1)
    resampled = np.arange(len(steps)) * _STRETCHES // len(steps)
    stretches = np.array_split(np.arange(len(steps)), min(_STRETCHES, len(steps) // _LEAST_STRETCH))
    methods = {}
    for name, predicted in forecasts.items():
        squares = ((predicted - truth) / spread) ** 2
        errors = np.sqrt([squares[stretch].mean() for stretch in stretches])
        method = Method(score_values(truth, predicted, spread, resampled), errors)
        if series.public and series.name == "memory":
            method = replace(method, recalled=np.maximum(1 - squares.mean(axis=0), 0))
        if (forecaster := trained.get(name)) and forecaster.view:
            method = replace(method, knobs=forecaster.knobs, view=forecaster.view.kind, is_idle=forecaster.is_idle)
        methods[name] = method

    chosen = min((trained[kind] for kind in rigs), key=lambda forecaster: forecaster.validation_loss or 0)
    notes = list(series.notes)
    if not chosen.is_idle and (aside := chosen.stands_aside(series.values)[made_at].sum()):
        stand_in = "persistence" if chosen.view and chosen.view.persists else "a straight line in the inputs"
        notes.append(f"At {aside:,} test steps the series had left its training range, so the forecast is {stand_in}.")
    return ForecastResult(
        forecaster=chosen,
        rigs=rigs,
        data=DataFacts(
            series.name,
            f"the last {len(series.values) - n_train:,} steps",
            series.credit,
            tuple(notes),
            series.public,
            understood=series.understood,
        ),
        outputs=list(series.columns),
        horizon=series.horizon,
        n_train=n_train,
        n_test=len(steps),
        methods=methods,
        stretches=steps[[stretch[0] for stretch in stretches]],
        tested=Traces(steps, truth, forecasts),
    )


def _with_free_runs(
    result: ForecastResult,
    series: Series,
    trained: dict[str, Forecaster],
    states: Arrays,
    linear: Autoregression,
    steps: int,
) -> ForecastResult:
    """Judge free runs from several starts among the test steps, and run on past the end."""
    values = series.values
    # Half of the test steps at most, so that the starts can spread over the other half.
    length = min(steps, (len(values) - result.n_train) // 2, _LONGEST_JUDGED)
    possible = np.arange(result.n_train, len(values) - length + 1)
    possible = possible[~np.isin(possible - 1, series.filled)]
    result = replace(result, future=result.forecaster.run_free(values, steps, states[result.forecaster.reservoir.kind]))
    if not len(possible):
        return result
    starts = np.unique(possible[np.linspace(0, len(possible) - 1, _STARTS).astype(int)])
    runs = {name: own.free_runs(values, starts.tolist(), length, states[name]) for name, own in trained.items()}
    runs["linear"] = linear.free_runs(starts, length)
    runs["persistence"] = np.repeat(values[starts - 1, None], length, axis=1)

    covered = np.add.outer(starts, np.arange(length))
    usual = np.delete(values, list(series.wild), axis=0)  # one wild value would make every run look close
    spread = np.where(np.ptp(usual, axis=0) > 0, usual.std(axis=0), 1)
    methods = {}
    for name, run in runs.items():
        distances = np.sqrt(np.mean(((run - values[covered]) / spread) ** 2, axis=2))
        good_steps = np.cumprod(distances <= _CLOSE, axis=1).sum(axis=1)
        methods[name] = replace(result.methods[name], good_steps=good_steps)
    first = Traces(covered[0], values[covered[0]], {name: run[0] for name, run in runs.items()})
    return replace(result, methods=methods, run_length=length, free_run=first)
