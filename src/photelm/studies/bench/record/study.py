"""Record a data set to train on, or new samples for a model to predict."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.progress import ProgressBar
from photelm.common.resources import check_seed
from photelm.common.shared_help import shares_options
from photelm.common.types import Progress
from photelm.data import Dataset
from photelm.data.loading import load
from photelm.data.recording import Recording
from photelm.data.roles import Roles, is_path
from photelm.evaluation import Problem, Split, pose_problems
from photelm.lab import BenchFile, BenchSource
from photelm.model import Model
from photelm.rig import Rig
from photelm.studies.arguments import Data, RigSource, Settings, model_of, rig_of, takes_roles
from photelm.studies.bench.record.folder import record_into
from photelm.studies.bench.record.plan import bench_for, prediction_plan, setup_for, training_plan, with_features_of
from photelm.studies.options import BenchOptions, RigOptions, WorkOptions
from photelm.studies.predict.samples import samples_for


@takes_roles()
@shares_options(BenchOptions, RigOptions, WorkOptions)
def record(
    data: Data,
    rig: RigSource | None = None,
    seed: int | None = None,
    *,
    bench: BenchSource,
    out: str | Path,
    model: Path | Model | Any | None = None,
    samples: int | None = None,
    n_features: int | None = None,
    settings: Settings = (),
    frames: bool = False,
    strehl: str | Any | None = None,
    screens: int = 200,
    progress: Progress | None = None,
    **roles: Any,
) -> Recording:
    """Show a data set on a real or virtual bench, and record the camera.

    Args:
        data: A table, an array file, a folder, a named set as for `run`, oam for modes after turbulence, or
            the folder of a `link` for its symbols.
            In Python also a data frame, an array (samples, ...), or a pair (samples, targets).
        rig: What stands on the table: a preset or a TOML file; by default free-space, or oam-bench for oam and links.
            In Python also a `Rig`. The arrays that it carries are shown as they are.
        seed: Fixes the split, the order, the mask and a fan-out's kernels; by default 0, or the model's.
        out: The recording's folder. If it holds a part of this very recording, that goes on.
        model: A result's folder. The samples are then recorded to be predicted, set up just as its model was.
            Only a model of a twin needs the rig and the seed that it was measured with. In Python also a
            `Model` or a result.
        samples: Record only this many samples, training and test together.
        frames: Keep whole frames, too.
        strehl: For oam and links: Strehl ratios, as in 1,0.5; by default 1 to 0.1 in tenths, or 1 for a link. In
            Python also numbers.
        screens: For those: the number of phase screens per strength, of which a fifth is for testing.
        **roles: How the data is read: the options of `Roles`, such as `target`, `group` and `test`.

    Returns:
        The recording, for `fit`, `predict` or `export`.
    """
    progress, devices, out = progress or ProgressBar(), BenchFile.load(bench), Path(out).expanduser()
    check_seed(seed or 0)
    is_oam = (isinstance(data, str) and data == "oam") or _is_link(data)
    usual = "oam-bench" if is_oam else "free-space"
    shown = rig_of(usual if rig is None else rig, n_features, settings)
    if model is None:
        seed = seed or 0
        dataset = _oam(data, strehl, screens, shown, seed) if is_oam else load(data, Roles(**roles))
        if _is_link(data):  # its symbols repeat on purpose, since it is the bench's own air that changes
            assert dataset.is_test is not None
            rows = np.flatnonzero(~dataset.is_test), np.flatnonzero(dataset.is_test)
            problem = Problem(dataset, Split(*rows, "by screen", ties=dataset.groups))
        else:
            problem = pose_problems(dataset, seed, rigs=[shown])[0]
        plan = training_plan(problem, shown, seed, samples, progress)
    else:
        Roles(**roles).refuse("with --model, the model says how the data is read", but=("key", "axis"))
        trained = model_of(model)
        setup, encoding = setup_for(trained)
        if setup.is_twin:
            shown, seed = with_features_of(setup.rig, shown), seed or 0
        elif rig is not None or n_features is not None or settings or seed not in (None, setup.seed):
            raise PhotelmError("the model brings its own rig and seed. Leave out --rig, --set, --features and --seed.")
        else:
            shown, seed, devices = setup.rig, setup.seed, bench_for(setup, devices)
        new, notes = samples_for(
            encoding, _oam(data, strehl, screens, shown, seed).samples if is_oam else data, Roles(**roles)
        )
        plan = prediction_plan(trained, new, notes, shown, seed, samples)
    try:
        record_into(out, replace(plan, keep_frames=frames), devices, progress)
    except KeyboardInterrupt:
        raise PhotelmError(f"stopped. {out} keeps what was recorded, and the same command resumes.") from None
    return Recording(out, model_name=str(model) if is_path(model) else "MODEL")


def _is_link(data: Any) -> bool:
    """Whether it is the result of `link`, or that result's folder."""
    if not is_path(data):
        return getattr(type(data), "study", "") == "link"
    return all(Path(data, name).expanduser().is_file() for name in ("alphabet.npz", "result.json"))


def _oam(data: Any, strehl: Any, screens: int, rig: Rig, seed: int) -> Dataset:
    from photelm.studies.link.dataset import oam_dataset
    from photelm.studies.link.result import link_of

    return oam_dataset(strehl, screens, rig.laser.wavelength, seed, link_of(data).sent if _is_link(data) else None)
