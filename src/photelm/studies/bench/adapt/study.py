"""Move a model from simulation, or from the bench as it was, onto the bench as it is."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.progress import ProgressBar
from photelm.common.shared_help import shares_options
from photelm.common.types import Progress
from photelm.data.dataset import Task
from photelm.data.loading import load
from photelm.data.roles import Roles, is_path
from photelm.evaluation import Inputs, Problem, evaluate, pose_problems
from photelm.lab import BenchFile, BenchSource
from photelm.model import FeatureMap, Model
from photelm.model.frame_map import FrameMap
from photelm.readout import Readout
from photelm.studies.arguments import Data, RigSource, model_of, takes_roles
from photelm.studies.bench.adapt.correction import corrected
from photelm.studies.bench.adapt.imitated import imitated
from photelm.studies.bench.adapt.measuring import measure
from photelm.studies.bench.adapt.result import AdaptResult
from photelm.studies.bench.live import N_PROBES, station_for
from photelm.studies.bench.record.plan import setup_for
from photelm.studies.options import BenchOptions, WorkOptions

_FEWEST_SAMPLES, _MOST_SAMPLES = 10, 2000
_TESTED_SHARE = 0.2


@takes_roles()
@shares_options(BenchOptions, WorkOptions)
def adapt(
    model: Path | Model | Any,
    data: Data,
    *,
    bench: BenchSource,
    samples: int = 100,
    rig: RigSource | None = None,
    seed: int | None = None,
    progress: Progress | None = None,
    **roles: Any,
) -> AdaptResult:
    """Move a model from simulation, or from an earlier day, onto a bench.

    Args:
        model: The folder of `run`, `adapt`, or `fit` on a recording. In Python also a `Model` or a result.
        data: Labeled samples, best those that the model was trained on, in any form that `run` takes.
        samples: The most samples that are shown. A fifth of them only tests the result.
        rig: Only for the model of a measured matrix: the rig that it was measured with.
        seed: Fixes the split and the choice of samples; by default the model's, so that its test samples stay unseen.
        **roles: How the data is read: the options of `Roles`, such as `target`, `group` and `test`.

    Returns:
        The model for `predict` on that bench, with its scores before and after.
    """
    progress, devices, prior = progress or ProgressBar(), BenchFile.load(bench), model_of(model)
    if not _FEWEST_SAMPLES <= samples <= _MOST_SAMPLES:
        raise PhotelmError(
            f"--samples must be from {_FEWEST_SAMPLES} to {_MOST_SAMPLES:,}, not {samples:,}. "
            "With more, `photelm record` and `photelm fit` train on the bench itself."
        )
    if prior.images is not None:
        raise PhotelmError("a reconstruction cannot be adapted. Train it on the rig from `photelm calibrate rig`.")
    setup, encoding = setup_for(prior)
    seed = setup.seed if seed is None else seed
    task: Task = "regression" if prior.readout.classes is None else "classification"
    problem = pose_problems(load(data, replace(Roles(**roles), task=task)), seed)[0]
    _check_targets(problem, prior.readout)
    encoding.check(problem.dataset.samples)
    inputs = Inputs(encoding, problem.dataset.samples, problem.split.train)
    rng = np.random.default_rng(seed)
    tested = rng.permutation(problem.split.test)[: round(_TESTED_SHARE * samples)]
    fitted = rng.permutation(problem.split.train)[: samples - len(tested)]
    if len(fitted) + len(tested) < _FEWEST_SAMPLES:
        raise PhotelmError(f"the data has too few samples to adapt on. Give at least {_FEWEST_SAMPLES}.")
    # The probes are stored, so each takes every value from another sample, and is none of them.
    probes = encoding.patterns(rng.permuted(inputs.values(fitted), axis=0)[:N_PROBES])
    shown = encoding.patterns(inputs.values(fitted)), encoding.patterns(inputs.values(tested))

    names = str(model) if is_path(model) else "DIR", str(bench) if is_path(bench) else "FILE"
    optics = prior.simulation
    with station_for(prior, devices, rig, seed) as station:
        found = measure(station, prior, optics, *shown, probes, names, progress)

    known, black = prior.readout, 0.0
    if optics is prior.front:
        black = setup.rig.camera.black_level * prior.front.binning**2
    elif optics is not None:  # an adapted readout takes its own camera's counts, and not the simulation's
        known = _for_counts(known, (2**setup.bit_depth - 1) / optics.rig.camera.max_count)
    targets, measured = problem.dataset.targets[fitted], found.scale * found.fitted
    is_retrained = optics is not None and _is_enough(problem, known)
    if optics is not None and is_retrained:
        source = replace(imitated(inputs, optics, found, fitted, progress), scaling=known.scaling)
        training = replace(problem.on_rows(problem.split.train), class_weights=known.class_weights is not None)
        readout = evaluate(training, source, progress).readout
    elif isinstance(prior.front, FeatureMap):  # its own scores teach more than labels do
        readout = corrected(known, measured, targets, known.scores(prior.front.simulator.features(shown[0], fitted)))
    else:
        readout = corrected(known, measured, targets)
    readout = _for_counts(readout, found.scale)

    camera, corners = found.setup.rig.camera, found.setup.rig.arrays["camera/corners"]
    front = FrameMap(camera.pixels, corners, camera.binning, found.dark, found.setup.exposure, devices.is_virtual)
    exposure = None if optics is None or setup.is_twin else optics.exposure
    stages = {
        "before": known.scores(found.scale * found.unregistered + black),
        "registered": known.scores(found.scale * found.tested + black),
        "after": readout.scores(found.tested),
    }
    return AdaptResult(
        model=Model(front, readout, found.setup, probes=found.probes, simulated_exposure=exposure),
        data=problem.facts(),
        seed=seed,
        n_fitted=len(fitted),
        test_rows=tested,
        scores={stage: problem.score(readout.decide(scores), tested) for stage, scores in stages.items()},
        is_retrained=is_retrained,
        likeness=found.likeness,
        pictures=found.pictures,
        notes=found.notes,
        bench_seconds=found.seconds,
    )


def _check_targets(problem: Problem, readout: Readout) -> None:
    targets = problem.dataset.targets
    if readout.classes is None:
        if targets[0].size != len(readout.intercept):
            raise PhotelmError(
                f"the model predicts {len(readout.intercept):,} numbers, and the data has {targets[0].size:,} targets. "
                "Name the model's with --target."
            )
    elif unknown := sorted(set(targets.tolist()) - set(readout.classes.tolist())):
        raise PhotelmError(
            f"the data has labels that the model does not know: {listed(unknown)}. "
            "Give data of the kind that it was trained on, and check --target."
        )


def _for_counts(readout: Readout, scale: float) -> Readout:
    """The readout for features that are smaller than its own by `scale`, as from a camera of another bit depth."""
    power = {"sqrt": 0.5, "sample": 0}.get(readout.scaling, 1)
    return replace(readout, weights=readout.weights * scale**power, in_steps=readout.in_steps and scale == 1)


def _is_enough(problem: Problem, readout: Readout) -> bool:
    """Whether the data can replace what the readout has learned. It was trained on at least its validation's rows."""
    known = 0 if readout.validation is None else readout.validation.n_rows
    has_all_classes = readout.classes is None or np.array_equal(np.asarray(problem.classes), readout.classes)
    return has_all_classes and len(problem.split.train) >= max(known / 2, 200)
