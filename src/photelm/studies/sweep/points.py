"""One point of a sweep, and how the points that share their optics are scored together."""

import hashlib
import json
import math
import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from photelm.common.devices import NUMPY, Device
from photelm.common.errors import PhotelmError
from photelm.common.files import checksum
from photelm.common.resources import BLOCK_VALUES
from photelm.common.types import Array, Color, Shape
from photelm.common.versions import versions
from photelm.evaluation import Evaluation, FeatureSource, Inputs, Problem, evaluate, sources
from photelm.evaluation.scoring import check_training
from photelm.evaluation.sources import ReadoutKind
from photelm.model import FeatureMap
from photelm.readout import Scaling
from photelm.rig import Rig

Record = dict[str, Any]
"""The content of a point's file: the fields of a `PointScore`, or its `error`."""

_BASELINES: dict[str, Callable[[Inputs], FeatureSource]] = {
    "linear": sources.linear,
    "cos_sin": sources.cos_sin,
    "mean_image": lambda inputs: sources.constant(),
}
_LARGEST_KEPT_LIGHT = 4e9  # bytes on disk


@dataclass(frozen=True, eq=False)
class EncodedProblem:
    """A problem with its encoding, which many points share.

    Attributes:
        inputs: The samples, with an encoding fitted to the training rows.
    """

    problem: Problem
    inputs: Inputs

    @classmethod
    def of(
        cls,
        problem: Problem,
        seed: int,
        cells: int | Shape | None = None,
        color: Color = "mosaic",
        device: Device = NUMPY,
    ) -> Self:
        """Fit the encoding.

        Args:
            cells: The most SLM cells per side; by default as the data suggests.
        """
        return cls(problem, Inputs.fit(problem, seed, cells, device, color=color))

    @cached_property
    def fingerprint(self) -> str:
        """Changes with anything in the data that a score depends on."""
        return self.inputs.fingerprint(self.problem)


@dataclass(frozen=True, eq=False)
class Point:
    """One readout to train and to score.

    Attributes:
        rig: None for a baseline.
        seed: Fixes the rig's random parts and the noise.
        labels: Its columns in a table.
        penalty: That of the readout; None to validate it.
        detailed: Whether to keep the predictions and the size of each feature's weights.
        error: Why the rig could not be described, if so.
        baseline: Without a rig: "linear", "cos_sin" for a ridge on the phases' cosine and sine, or "mean_image".
    """

    data: EncodedProblem
    rig: Rig | None
    seed: int = 0
    labels: dict[str, Any] = field(default_factory=dict)
    penalty: float | None = None
    scaling: Scaling = "sqrt"
    detailed: bool = False
    error: str | None = None
    baseline: str = "linear"
    readout: ReadoutKind = "ridge"

    @cached_property
    def key(self) -> str:
        """Equal for points that must have the same outcome. It names the point's file."""
        return self.key_for(self.rig.to_dict() if self.rig else None, versions()["photelm"])

    def key_for(self, rig_fields: dict[str, Any] | None, version: str) -> str:
        """The key that some release gave this point."""
        rig = rig_fields and rig_fields | {"name": "", "description": ""}
        files = [checksum(file) for file in self.rig.files() if file.is_file()] if self.rig else []
        facts = [self.data.fingerprint, rig, files, self.seed, self.penalty, self.scaling, self.detailed, self.error]
        if self.baseline != "linear":
            facts.append(self.baseline)
        if self.readout != "ridge" and version == versions()["photelm"]:  # earlier releases had only the ridge
            facts.append(self.readout)
        return hashlib.sha256(json.dumps([*facts, version]).encode()).hexdigest()[:24]


def score_together(
    points: Sequence[Point], optics: FeatureMap | None = None
) -> Generator[tuple[str, Record], None, FeatureMap | None]:
    """Yields keys and records. The optics is compiled once, and the light of each problem is propagated once.

    Args:
        optics: What the call before returned. The elements that stay the same are not built again.
    """
    for data in dict.fromkeys(point.data for point in points):
        sharing = [point for point in points if point.data is data]
        with ExitStack() as cleanup:
            light = None
            for point in sharing:
                started = time.perf_counter()
                try:
                    if point.error:
                        raise PhotelmError(point.error)
                    if point.rig is None:
                        source = _BASELINES[point.baseline](data.inputs)
                    else:
                        check_training(data.problem, point.rig.camera.n_features)
                        optics = data.inputs.optics(point.rig, point.seed, like=optics)
                        if light is None and len(sharing) > 1 and data.inputs.device.is_numpy:
                            light = _propagated(data, optics, cleanup)
                        source = _source(point, optics, light)
                    record = _record(point, evaluate(data.problem, replace(source, readout=point.readout)))
                    record |= _light_facts(optics) if point.rig and optics else {}
                except Exception as failure:  # whatever went wrong, the other points must go on
                    record = {"error": str(failure) if isinstance(failure, PhotelmError) else repr(failure)}
                yield point.key, record | {"seconds": round(time.perf_counter() - started, 2)}
    return optics


def _propagated(data: EncodedProblem, optics: FeatureMap, cleanup: ExitStack) -> Array | None:
    """The light of every sample on the sensor, in a scratch file, unless that would be too large."""
    rows = data.problem.rows
    shape = (len(rows), *optics.rig.camera.pixels)
    if 4 * math.prod(shape) > _LARGEST_KEPT_LIGHT:
        return None
    file = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    times, done = data.inputs.times(optics), 0
    moments = optics.simulator.moments(rows, None if times is None else times[rows])
    for values in data.inputs.blocks(rows, math.prod(shape[1:])):
        now, done = moments and moments[done : done + len(values)], done + len(values)
        file.write(optics.simulator.optics(optics.encoding.patterns(values), now).data)
    file.flush()
    return np.memmap(file, np.float32, "r", shape=shape)


def _source(point: Point, optics: FeatureMap, light: Array | None) -> FeatureSource:
    source = sources.simulated(point.data.inputs, optics, point.scaling, point.penalty)
    if light is None:
        return source
    kept, size = point.data.problem.rows, max(1, BLOCK_VALUES // light[0].size)

    def detected(rows: Array) -> Iterator[Array]:
        for start in range(0, len(rows), size):
            block = rows[start : start + size]
            yield optics.simulator.features_from(light[np.searchsorted(kept, block)], block)

    return replace(source, stream=detected)


def _record(point: Point, evaluation: Evaluation) -> Record:
    readout, score, split = evaluation.readout, evaluation.score, evaluation.problem.split
    low, high = score.intervals[score.metric]
    record = {"metric": score.metric, "test": score.value, "test_low": low, "test_high": high}
    if readout.validation is not None:
        best = readout.validation.losses.argmin()
        record["validation_loss"] = float(readout.validation.losses[best])
        if readout.validation.accuracies is not None:
            record["validation_accuracy"] = float(readout.validation.accuracies[best])
    record |= {"chosen_readout": readout.kind, "chosen_penalty": readout.penalty}
    record |= {"n_train": len(split.train), "n_test": len(split.test)}
    if point.detailed:
        sizes = np.sqrt(np.mean(readout.weights**2, axis=1))
        record["details"] = {"predicted": evaluation.predicted.tolist(), "weight_sizes": sizes.tolist()}
    return record | {"n_features": len(readout.weights)}


def _light_facts(optics: FeatureMap) -> Record:
    assert optics.lighting is not None
    lighting = optics.lighting
    return {"exposure": optics.exposure, "saturated": lighting.saturated, "light_on_camera": lighting.budget["camera"]}
