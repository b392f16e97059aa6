"""Check a bench, or watch its camera."""

from photelm.common.errors import PhotelmError
from photelm.common.progress import ProgressBar
from photelm.common.types import Progress
from photelm.lab import BenchFile, BenchSource, open_station
from photelm.studies.arguments import RigSource, Settings, rig_of
from photelm.studies.bench.check.measurements import measure_bench
from photelm.studies.bench.check.result import CheckResult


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
        bench: The file that names the devices, or virtual. In Python also a `BenchFile`.
        rig: What stands on the table: a preset or a TOML file. In Python also a `Rig`.
        n_features: The number of camera features; by default the rig's.
        settings: Changes to the rig's fields, as in camera.bit_depth=12. In Python also a dictionary.
        live: Only show the camera, for alignment, until Ctrl-C.
        seconds: How long to watch, in s; by default 60, and live without end.
        seed: Fixes the mask, the camera's patches and a fan-out's kernels.
        progress: Is told each stage and how far it is; by default a bar shows that.

    Returns:
        The findings, whose `failure` says why not to record if one is bad. The live view returns None.
    """
    if seconds is not None and not 0 <= seconds < float("inf"):
        raise PhotelmError(f"the time to watch must be at least 0 seconds, and finite, not {seconds}.")
    with open_station(BenchFile.load(bench), rig_of(rig, n_features, settings), seed) as station:
        if live:
            from photelm.lab.live import watch

            watch(station, seconds)
            return None
        return measure_bench(station, 60 if seconds is None else seconds, progress or ProgressBar())
