"""Apply a trained model to new samples, frames or a recording."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from photelm.common.errors import PhotelmError
from photelm.common.files import table_delimiter, write_columns
from photelm.common.own_files import check_replaceable, own_file
from photelm.common.progress import ProgressBar
from photelm.common.shared_help import shares_options
from photelm.common.types import Columns, Progress
from photelm.data.roles import Roles, is_path
from photelm.lab import BenchSource
from photelm.model import FeatureMap, Model
from photelm.studies.arguments import Data, RigSource, model_of, takes_roles
from photelm.studies.bench.exported_setup import exported_setup
from photelm.studies.bench.matching import recording_scores
from photelm.studies.fit.recorded import as_recording
from photelm.studies.options import WorkOptions
from photelm.studies.predict.frames import frame_scores
from photelm.studies.predict.images import PredictedImages, check_image_output, write_images
from photelm.studies.predict.on_bench import LivePrediction
from photelm.studies.predict.samples import samples_for
from photelm.studies.predict.table import files_of, prediction_columns
from photelm.studies.results import Result


@takes_roles("key", "axis")
@shares_options(WorkOptions)
def predict(
    model: Path | Model | Result | Any,
    data: Data,
    out: Path | None = None,
    *,
    bench: BenchSource | None = None,
    rig: RigSource | None = None,
    seed: int = 0,
    device: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **roles: Any,
) -> pd.DataFrame | PredictedImages:
    """Apply a trained model to new samples.

    Args:
        model: The folder of a result, or a model file. In Python also a `Model` or a result.
        data: Samples, frames or a recording, in any form that `run` or `fit` takes.
        out: A .csv or .tsv file, for one row per sample. Images also go to a folder, or a .npy or .tif file.
            In Python nothing is written without it.
        bench: Show the samples on the bench that this file names, or virtual. One that does not match the model, or
            drifts, is refused. Finished answers stay in --out, and the same command resumes.
        rig: Only on a bench, for the model of a measured matrix: the rig that it was measured with.
        seed: Likewise, the seed.
        device: Where a simulated rig runs: cpu, cuda or cuda:N. By default a saved model runs on the cpu.
        overwrite: Replace earlier predictions. A file of your own is never replaced.
        **roles: How the data is read: `key`, `axis`, as in `Roles`.

    Returns:
        One row per sample, in order: the prediction and, for a classifier, the probability of each class.
        `attrs["notes"]` lists what you should know about them. A reconstruction gives its images instead.
        From a bench, each row has its latency in s, and `attrs["latency"]` sums those up.
    """
    progress = progress or ProgressBar()
    trained = model_of(model, device)
    out = None if out is None else Path(out).expanduser()
    if out is not None and trained.images is not None:
        check_image_output(out, overwrite)
    elif out is not None:
        table_delimiter(out)  # refuses a name such as .xlsx before the work starts
        check_replaceable(out, overwrite or bench is not None)  # on a bench, it may be resumed
    told = Roles(**roles)
    naming: Columns = {}
    files: Sequence[Path] = ()
    live = None
    if bench is not None:
        live = LivePrediction(trained, data, told, out, overwrite)
        scores = live.run(bench, rig, seed, str(model) if is_path(model) else "DIR", progress)
        files, notes, overwrite = live.files, live.notes, True
    elif rig is not None:
        raise PhotelmError("--rig says what stands on a bench. Give --bench too, or leave it out.")
    elif (recording := as_recording(data)) is not None:
        notes = recording.notes()
        scores = recording_scores(trained, recording, notes)
        naming["sample"] = np.sort(recording["order"][: recording.done])
    else:
        _refuse_export(trained, data)
        if isinstance(trained.front, FeatureMap):
            samples, notes = samples_for(trained.front.encoding, data, told)
            scores, files = trained.scores(samples, progress), files_of(samples)
            notes += trained.front.encoding.remarks(samples)
        elif trained.recorded_with and trained.recorded_with.placement:
            raise PhotelmError(
                "this model reads a registered camera, so it takes neither plain frames nor a simulation. "
                "Give --bench FILE, or a recording from `photelm record DATA --model DIR`."
            )
        else:
            scores, files, notes = frame_scores(trained.front, trained.readout, data, told, progress)
    if trained.images is not None:
        images = PredictedImages(trained.images.images(scores), files, notes, out)
        write_images(images, trained.images, overwrite)
        return images

    columns = live.columns() if live else prediction_columns(trained.readout, scores, files, naming)
    if out is not None:
        with own_file(out, overwrite):
            write_columns(out, columns)
    table = pd.DataFrame(columns, index=data.index if isinstance(data, pd.DataFrame) else None)
    table.attrs["notes"] = notes
    if live:
        table.attrs["latency"] = live.timing
    return table


def _refuse_export(model: Model, data: Any) -> None:
    """An exported recording holds finished features. Only a model that was fitted to such a file takes those."""
    if model.front.exposure is not None and exported_setup(data) is not None:
        raise PhotelmError(
            f"{data} is an exported recording, which holds finished features. "
            "Give the recording's own folder, or use a model from `photelm fit` on an exported file."
        )
