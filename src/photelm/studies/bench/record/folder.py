"""Begin a recording's folder, or go on with one that holds a part of the very same recording."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.own_files import is_recording
from photelm.common.types import Arrays, Progress
from photelm.common.versions import versions
from photelm.data.recording import Recording, locked
from photelm.lab import BenchFile, Station, open_station
from photelm.lab.timing import apply_settings, measure_timing
from photelm.rig import Rig
from photelm.studies.bench.live import LiveBench, probe_values
from photelm.studies.bench.matching import recorded_setup
from photelm.studies.bench.readiness import known_setup, make_ready, measured_setup
from photelm.studies.bench.record.acquisition import acquire, samples_between_references
from photelm.studies.bench.record.plan import Plan

_EXPOSURE_SAMPLES = 24


def record_into(path: Path, plan: Plan, bench: BenchFile, progress: Progress) -> None:
    """Record whatever the folder still lacks.

    Args:
        path: The recording's folder. It need not exist.
    """
    with locked(path):
        if is_recording(path):
            _resume(Recording(path, "r+"), plan, bench, progress)
            return
        with open_station(bench, plan.rig_to_show(), plan.seed) as station:
            progress("Checking the bench", 0, 1)
            rows = np.random.default_rng(plan.seed).permutation(plan.inputs.train)[:_EXPOSURE_SAMPLES]
            make_ready(station, plan.inputs.encoding, plan.inputs.values(rows), plan.seed, plan.model)
            _check_as_if_live(station, plan)
            acquire(station, plan.inputs, begin_recording(station, plan, path), progress)


def begin_recording(station: Station, plan: Plan, path: Path) -> Recording:
    """Take the first reference frame, and create the recording."""
    setup = measured_setup(station, plan.inputs.encoding, plan.seed)
    assert setup.reference is not None
    fixed = plan.columns | {
        "order": plan.order,
        "first_reference": setup.reference,
        "mask": setup.rig.arrays["embedding/mask"],
        "corners": setup.rig.arrays["camera/corners"],
        "look_up_table": station.writer.table,
    }
    features = np.zeros(station.camera.n_features, np.float32)
    per_sample: Arrays = {"features": features, "times": np.zeros(()), "saturated": np.zeros((), np.float32)}
    values = plan.inputs.values(plan.order[:1])[0]
    if not np.iscomplexobj(values):
        # A value that is rounded across a threshold would be exported as another pattern than was shown.
        per_sample["inputs"] = values.astype(np.float32 if station.rig.slm.has_mirrors else np.float16)
    if plan.keep_frames:
        per_sample["frames"] = np.zeros(station.camera.pixels, np.float32)
    per_block: Arrays = {"darks": features, "references": np.zeros((2, 3))}
    facts = plan.facts | {
        "simulated": station.bench.is_virtual,
        "rig": setup.rig.without_arrays().to_toml(),
        "bench": station.bench.model_dump(mode="json", exclude={"folder"}),
        "exposure": station.exposure,
        "acquisition": {
            "wait": station.wait,
            "flush": station.flush,
            "frames": station.frames,
            "period": station.sequencer and station.sequencer.period,
            "bit_depth": setup.bit_depth,
        },
        "identity": _plan_identity(plan) | _device_identity(station),
        "versions": versions(),
    }
    return Recording.create(
        path, facts, setup.to_tree(), fixed, per_sample, per_block, samples_between_references(station)
    )


def _resume(recording: Recording, plan: Plan, bench: BenchFile, progress: Progress) -> None:
    begun = recorded_setup(recording).rig
    # A later release may have changed these in a preset. They change nothing that a bench shows or reads.
    slm = plan.rig.slm.model_copy(update={"cover_glass": begun.slm.cover_glass})
    rig = plan.rig.model_copy(update={"slm": slm, "tolerances": begun.tolerances})
    _require_same(recording, _plan_identity(replace(plan, rig=rig)))
    if recording.done == recording.total:
        return
    # The stored arrays are shown, since random streams change between library versions.
    with open_station(bench, rig.with_arrays(begun.arrays), plan.seed) as station:
        progress("Checking the bench", 0, 1)
        _require_same(recording, _device_identity(station))
        _check_as_if_live(station, plan)
        apply_settings(station, measure_timing(station, np.zeros(0), recording.facts["exposure"]))
        acquire(station, plan.inputs, recording, progress)


def _check_as_if_live(station: Station, plan: Plan) -> None:
    """Refuse what `predict --bench` refuses. As there, the exposure then makes up for the laser's power."""
    if plan.model is not None:
        LiveBench(station, plan.model, probe_values(plan.inputs), ("DIR", "FILE"))


def _plan_identity(plan: Plan) -> dict[str, Any]:
    return {
        "seed": plan.seed,  # first, since it changes the split and so the fingerprint
        "data": plan.fingerprint,
        "rig": plan.rig.without_arrays().to_dict() | {"name": "", "description": ""},
        "set of the rig's arrays": plan.rig.arrays.digest if plan.rig.arrays else None,
        "choice of --frames": plan.keep_frames,
    }


def _device_identity(station: Station) -> dict[str, Any]:
    return {
        "mask, look-up table or flatness map": known_setup(station, 0).tables,
        "camera's region or bit depth": [*station.corner, station.camera.bit_depth],
        "placement of the camera": station.placement and station.placement.model_dump_json(),
    }


def _require_same(recording: Recording, identity: dict[str, Any]) -> None:
    stored = dict(recording.facts["identity"])
    stored["rig"] = Rig.from_stored(stored["rig"]).to_dict()  # with the fields that came since
    for what, value in identity.items():
        if stored.get(what) != value:
            raise PhotelmError(
                f"{recording.path} was begun with another {what}. Go back to that, or choose another --out."
            )
