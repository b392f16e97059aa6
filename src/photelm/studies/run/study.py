"""Train a simulated rig's readout on a data set, and test it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from photelm.common.devices import Device
from photelm.common.errors import PhotelmError
from photelm.common.progress import ProgressBar
from photelm.common.resources import check_repeats
from photelm.common.shared_help import shares_options
from photelm.common.types import Progress
from photelm.data.loading import load
from photelm.data.roles import Roles
from photelm.evaluation import FeatureSource, Inputs, Problem, pose_problems, sources
from photelm.evaluation.scoring import check_training
from photelm.evaluation.sources import ReadoutChoice
from photelm.model import FeatureMap
from photelm.readout import Scaling
from photelm.rig import Rig
from photelm.studies.arguments import Data, RigSource, Settings, in_light, rig_of, source_of, takes_roles
from photelm.studies.options import LightOptions, ReadoutOptions, RigOptions, SampleOptions, WorkOptions
from photelm.studies.run.comparison import Contenders, compare
from photelm.studies.run.result import RunResult


@takes_roles()
@shares_options(RigOptions, LightOptions, ReadoutOptions, SampleOptions, WorkOptions)
def run(
    data: Data,
    rig: RigSource = "free-space",
    seed: int = 0,
    *,
    folds: int | None = None,
    n_features: int | None = None,
    settings: Settings = (),
    photons: float | None = None,
    detector: str | None = None,
    train_optics: bool = False,
    epochs: int | None = None,
    cells: int | None = None,
    readout: ReadoutChoice = "auto",
    penalty: float | None = None,
    scaling: Scaling = "sqrt",
    class_weights: bool = True,
    repeats: int = 1,
    random_features: bool = False,
    rivals: bool = False,
    keep_samples: bool = False,
    device: str = "cpu",
    progress: Progress | None = None,
    **roles: Any,
) -> RunResult:
    """Simulate a rig on a data set, train its readout, and test it beside baselines.

    Args:
        data: A table, an array file, a folder, or one of digits, mnist, fashion-mnist, fsdd, mushroom and
            abalone. In Python also a data frame, an array (samples, ...), or a pair (samples, targets).
        folds: Cross-validate in this many folds, and then train on all samples.
        train_optics: Train the rig's masks, plates and kernels before the readout. It needs PyTorch.
        epochs: The most passes over the samples in that training; by default, as many as take a few minutes.
        cells: The number of SLM cells per side; by default about 28.
        repeats: Build the rig from this many seeds, and score each on the same split.
        random_features: Also score as many digital random features as the camera has.
        rivals: Also train tuned digital networks of several sizes. It needs PyTorch, and takes a few minutes.
        **roles: How the data is read: the options of `Roles`, such as `target`, `group` and `test`.

    Returns:
        The trained model with its scores, tables and figures.
    """
    progress, chosen = progress or ProgressBar(), Device.named(device)
    check_repeats(repeats)
    told = Roles(**roles)
    if told.test is not None and folds is not None:
        raise PhotelmError("--test and --folds are two ways to choose the test samples. Give one of them.")
    if epochs is not None and not train_optics:
        raise PhotelmError("--epochs is the length of the optics' training. Give --train-optics too, or leave it out.")
    if train_optics:
        from photelm.studies.run.trained_run import TrainedRun
    bench = rig_of(rig, n_features, settings)
    dataset, source = load(data, told), source_of(data, told)
    bench = in_light(bench.suited_to(dataset.samples), photons, detector, settings)
    problems = pose_problems(dataset, seed, folds, class_weights=class_weights, rigs=[bench])
    check_training(problems[0], bench.camera.n_features, scaling, penalty)

    def contenders_for(problem: Problem) -> Contenders:
        side = bench.slm.most_cells if cells is None else cells
        inputs = Inputs.fit(problem, seed, side, chosen, progress, bench.slm.color)
        baselines = sources.baselines(inputs, bench.slm.phase_depth)
        if random_features:
            baselines["random_features"] = sources.random_features(inputs, bench.camera.n_features, seed)

        def optical(own_seed: int, own_rig: Rig = bench) -> tuple[FeatureMap, FeatureSource]:
            optics = inputs.optics(own_rig, own_seed)
            return optics, sources.simulated(inputs, optics, scaling, penalty)

        fixed = Contenders(optical, baselines, lambda rows: (inputs.values(rows), None), inputs)
        return trained.contenders(fixed, optical, problem, inputs) if trained else fixed

    trained = (
        TrainedRun(bench, seed, epochs, "ridge" if readout == "auto" and penalty is not None else readout, progress)
        if train_optics
        else None
    )
    result = compare(problems, contenders_for, range(seed, seed + repeats), keep_samples, progress, readout, rivals)
    result = trained.finished(result) if trained else replace(result, rig=bench)
    return replace(result, rig_file="" if isinstance(rig, Rig) else Path(rig).stem, source=source)
