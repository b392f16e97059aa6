"""Why a set of features works, or does not."""

from pathlib import Path
from typing import Any

from photelm.common.errors import PhotelmError
from photelm.common.progress import ProgressBar
from photelm.common.shared_help import shares_options
from photelm.common.types import Progress
from photelm.data.roles import Roles
from photelm.studies.arguments import Data, takes_roles
from photelm.studies.diagnose.result import Diagnosis
from photelm.studies.diagnose.samples import features_in, samples_of
from photelm.studies.diagnose.statistics import diagnosis_of
from photelm.studies.options import WorkOptions
from photelm.studies.results import Result


@takes_roles()
@shares_options(WorkOptions)
def diagnose(
    source: Path | Result | Any,
    *,
    data: Data | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    **roles: Any,
) -> Diagnosis:
    """Explain a result: distances, kernels, class separation, rank.

    Args:
        source: The folder of a result, or a file with features H, targets y and perhaps inputs X. In Python also a
            result, features (samples, ...), a pair (features, targets) or a triple (features, targets, inputs).
        data: The result's data, if it has moved, as may its --test and --labels. In Python also the data that it was
            trained on in memory.
        seed: Fixes t-SNE and, for a file or arrays, the split.
        **roles: How the data is read: the options of `Roles`, such as `target`, `group` and `test`.

    Returns:
        The statistics, with their tables and figures.
    """
    progress, told = progress or ProgressBar(), Roles(**roles)
    path = Path(source).expanduser() if isinstance(source, str | Path) else None
    if isinstance(source, Result):
        examined = samples_of(source, source.folder_name, data, told)
    elif path is not None and not path.is_file():
        examined = samples_of(Result.load(path), path.resolve().name, data, told)
    elif data is not None:
        raise PhotelmError("--data says where a result's data is. Leave it out for features.")
    else:
        examined = features_in(source, told, seed)
    return diagnosis_of(examined, seed, progress)
