"""Check a bench, or watch its camera."""

from photelm.common.errors import PhotelmError
from photelm.common.progress import ProgressBar
from photelm.common.shared_help import shares_options
from photelm.common.types import Progress
from photelm.lab import BenchFile, BenchSource, open_station
from photelm.studies.arguments import RigSource, Settings, rig_of
from photelm.studies.bench.check.measurements import measure_bench
from photelm.studies.bench.check.result import CheckResult
from photelm.studies.options import BenchOptions, RigOptions, WorkOptions


@shares_options(BenchOptions, RigOptions, WorkOptions)
def check(
    *,
    bench: BenchSource,
    rig: RigSource = "free-space",
    n_features: int | None = None,
    settings: Settings = (),
    live: bool = False,
    seconds: float | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> CheckResult | None:
    """Measure a bench before a long recording, with a verdict and a remedy for each finding.

    Args:
        live: Only show the camera, for alignment, until Ctrl-C.
        seconds: How long to watch, in s; by default 60, and live without end.
        seed: Fixes the mask, the camera's patches and a fan-out's kernels.

    Returns:
        The findings, whose `failure` says why not to record if one is bad, and the `rig` with the faults that
        were measured. The live view returns None.
    """
    if seconds is not None and not 0 <= seconds < float("inf"):
        raise PhotelmError(f"the time to watch must be at least 0 seconds, and finite, not {seconds}.")
    table = rig_of(rig, n_features, settings)
    with open_station(BenchFile.load(bench), table, seed) as station:
        if live:
            from photelm.lab.live import watch

            watch(station, seconds)
            return None
        return measure_bench(station, table, 60 if seconds is None else seconds, progress or ProgressBar())
