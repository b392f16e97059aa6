"""A model's samples on an open bench, under a watch that the bench is the one that the model knows."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from photelm.common.devices import to_numpy
from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.diagnostics.geometry import correlation
from photelm.evaluation import Inputs
from photelm.lab import BenchFile, Station, open_station
from photelm.lab.darks import dark_frame
from photelm.lab.registration import FOUND, locate
from photelm.lab.timing import apply_settings, measure_timing
from photelm.model import FeatureMap, Model
from photelm.model.probes import MANY_TAKES, Probes, takes_for
from photelm.optics.parts.placement import Placement, pixel_points
from photelm.studies.arguments import RigSource, rig_of
from photelm.studies.bench.matching import POWER_RANGE, compare_references
from photelm.studies.bench.readiness import known_setup, reference_frame, reference_pattern
from photelm.studies.bench.record.plan import bench_for, setup_for, with_features_of

N_PROBES, N_LOCATING = 8, 32
"""The patterns that check a bench, and those that look for its image."""
_ADAPT = "Run `photelm adapt {model} DATA --bench {bench} --out DIR2` with labeled DATA, and predict with DIR2."
_RECORD = (
    "Check that the bench is the model's rig, and the SLM's table with `photelm calibrate phase`. Behind a fiber or a "
    "diffuser, train on the bench itself: `photelm record DATA --bench {bench} --out REC`, then `photelm fit REC`."
)
_STILL = 0.15  # pixels; a smaller movement is not worth naming


@contextmanager
def station_for(model: Model, bench: BenchFile, rig: RigSource | None = None, seed: int = 0) -> Iterator[Station]:
    """The bench, showing the model's mask and reading the model's part of the sensor.

    Args:
        model: From `run`, `adapt`, or `fit` on a recording.
        rig: For the model of a measured matrix, the rig that it was measured with; by default free-space.
    """
    setup = setup_for(model)[0]
    if setup.is_twin:
        shown = with_features_of(setup.rig, rig_of(rig or "free-space"))
    elif rig is not None:
        raise PhotelmError("the model brings its own rig. Leave out --rig.")
    else:
        shown, seed, bench = setup.rig, setup.seed, bench_for(setup, bench)
    with open_station(bench, shown, seed) as station:
        yield station


def known_frames(station: Station, model: Model, optics: FeatureMap | None, patterns: Array) -> tuple[Array, Array]:
    """Some patterns, and (patterns, pixels) the counts above the dark frame that `station.probe` should find for them.

    Args:
        optics: The simulation, if there is one.
        patterns: (patterns, *cells) those to simulate.
    """
    if optics is None:
        return reference_pattern(station), np.array([setup_for(model)[0].reference])
    frames = optics.simulator.expose(patterns, np.arange(len(patterns))) - optics.rig.camera.black_level
    return patterns, np.array([station.probe(frame) for frame in frames])


def cure_for(likeness: float, model: str, bench: str) -> str:
    """What to do about a bench that does not match.

    Args:
        likeness: The correlation of its frames with the expected ones, once the camera is registered.
    """
    return (_ADAPT if likeness >= FOUND else _RECORD).format(model=model, bench=bench)


def probe_values(inputs: Inputs) -> Array:
    """(samples, values) the encoded samples with which a `LiveBench` is checked."""
    return inputs.values(np.random.default_rng(0).permutation(inputs.train)[:N_LOCATING])


class LiveBench:
    """Gives features as the model knows them. It can be made only on a bench that passes the probes.

    Args:
        model: From `run`, `adapt`, or `fit` on a recording.
        values: (samples, values) some encoded samples of the kind that will be shown. The first are the probes.
        names: What messages call the model and the bench file.

    Attributes:
        differences: For each check so far, the probes' difference as a share of its limit.
    """

    def __init__(self, station: Station, model: Model, values: Array, names: tuple[str, str]) -> None:
        self.station, self.model, self._names = station, model, names
        self.differences: list[float] = []
        self._setup, self._encoding = setup_for(model)
        if difference := self._setup.difference(known_setup(station, self._setup.seed)):
            raise PhotelmError(f"the bench does not match the model: it has {difference}. {cure_for(1, *names)}")
        # Too few samples are made up with their own values in another order.
        spare = np.random.default_rng(0).permuted(np.resize(values, (N_LOCATING, values.shape[1])), axis=1)
        self._locating = self._encoding.patterns(np.concatenate([values, spare])[:N_LOCATING])
        patterns, self._gain, self._black = self._locating[:N_PROBES], 1.0, 0.0
        self._start(patterns)
        if isinstance(model.front, FeatureMap):
            self._black = model.front.rig.camera.black_level * model.front.binning**2
            ids = np.arange(takes_for(model.readout) * N_PROBES).reshape(-1, N_PROBES)
            takes = [to_numpy(model.front.simulator.features(patterns, own)) for own in ids]
            self._probes = Probes(patterns, np.array(takes))
        else:
            self._probes = model.probes or self._first_probes(patterns)
        self.check(is_first=True)

    def _start(self, patterns: Array) -> None:
        station = self.station
        station.exposure = self._setup.exposure
        frame = station.expose(reference_pattern(station))
        saturated = float(np.mean(frame >= station.camera.max_count))
        if saturated > 0.5 + station.camera.saturation / 2 or np.ptp(frame) < station.camera.max_count / 200:
            seen = f"{saturated:.0%} of the pixels saturate" if saturated else "the camera is dark"
            raise PhotelmError(
                f"the bench does not match the model: at its exposure of {station.exposure:.3g} s, {seen}. "
                f"Check the laser. {cure_for(1, *self._names)}"
            )
        apply_settings(station, measure_timing(station, patterns, self._setup.exposure))
        self._dark = dark_frame(station)

    def _first_probes(self, patterns: Array) -> Probes:
        """A recording knows only its reference frame. If that still holds, today's features are the expected ones."""
        station, then, readout = self.station, self._setup.reference, self.model.readout
        assert then is not None
        now = reference_frame(station, self._dark)
        power, likeness = compare_references(then, now, station.camera.max_count)
        problem = "the bench does not match the model"
        if likeness < station.bench.camera.least_correlation or not POWER_RANGE[0] < power < POWER_RANGE[1]:
            raise self._refusal(f"{problem}: its reference frame has a correlation of {likeness:.2f}", power)
        self._gain = 1 / power
        probes = Probes(patterns, np.array([self._features(patterns) for _ in range(takes_for(readout))]))
        if then.size == self._dark.size:  # the whole frame was kept, so its effect on the scores is known
            share = self._reference_difference(then, now / power, power) / probes.limit(readout)
            if share > 1:
                raise self._refusal(f"{problem}: its reference frame's scores are off by {share:.1f} limits", power)
        return probes

    def _reference_difference(self, then: Array, now: Array, power: float) -> float:
        """By how much the scores of the recording's reference frame (pixels,) are off today."""
        station, readout = self.station, self.model.readout
        again = [reference_frame(station, self._dark) / power for _ in range(MANY_TAKES - 1)]
        features = station.rig.pooling(np.reshape([then, now, *again], (-1, *self._dark.shape)))[:, None]
        probes = Probes(reference_pattern(station), features[1:])
        # One frame's scores can hardly tell a change from noise, but its many pixels can.
        has_changed = np.std(then - now) > 1.4 * np.mean([np.std(frame - now) for frame in again])
        return probes.difference(readout, features[0]) if has_changed else probes.sure_difference(readout, features[:1])

    def _features(self, patterns: Array) -> Array:
        above_dark = self.station.rig.pooling(self.station.expose(patterns) - self._dark)
        return np.asarray(above_dark * self._gain + self._black, np.float32)

    def answer(self, values: Array) -> tuple[Array, float]:
        """The readout's output (targets,) for one sample, and the time in s from its values to that.

        Args:
            values: (values,) the encoded sample.
        """
        start = self.station.clock.now()
        features = self._features(self._encoding.patterns(values[None]))
        return self.model.readout.scores(features)[0], self.station.clock.now() - start

    def check(self, is_first: bool = False) -> None:
        """Show the probes, follow the laser's power, and refuse a bench on which the answers would suffer."""
        station, readout = self.station, self.model.readout
        expected = self._probes.takes.mean(axis=0) - self._black
        fair = expected <= np.quantile(expected, 0.7)  # the rest may saturate

        def measure() -> tuple[Array, float]:
            seen = self._features(self._probes.patterns) - self._black
            return seen, float(seen[fair].sum() / expected[fair].sum())

        seen, brighter = measure()
        power = brighter / self._gain * self._setup.exposure / (station.exposure or 1)
        problem = "the bench does not match the model" if is_first else "the bench has drifted"
        if not POWER_RANGE[0] < power < POWER_RANGE[1]:
            raise self._refusal(f"{problem}: the probes give {power:.0%} of the expected light", power)
        if abs(brighter / self._gain - 1) > 0.05:  # so that the same pixels saturate as in training
            station.exposure, self._gain = self._setup.exposure / power, 1.0
            seen, brighter = measure()
        self._gain /= brighter
        difference, limit = self._probes.difference(readout, seen / brighter + self._black), self._probes.limit(readout)
        if difference > limit:  # that may be the noise of this one measurement
            repeats = [again / scale + self._black for again, scale in (measure() for _ in range(MANY_TAKES))]
            difference = self._probes.sure_difference(readout, np.array(repeats))
        if not difference <= limit:
            likeness = correlation((seen - seen.mean(axis=0)).ravel(), (expected - expected.mean(axis=0)).ravel())
            raise self._refusal(
                f"{problem}: the probes' scores are off by {difference:.3g}, where {limit:.3g} is allowed, and their "
                f"features have a correlation of {likeness:.2f} with the expected ones",
                power,
            )
        self.differences.append(difference / limit if limit else 0.0)

    def _refusal(self, problem: str, power: float) -> PhotelmError:
        """Look for the image on the sensor, so that the message can name the cause."""
        station, front = self.station, self.model.front
        optics = front if isinstance(front, FeatureMap) else None
        found, likeness = locate(station, *known_frames(station, self.model, optics, self._locating))
        if likeness < FOUND and optics is None and (origin := self.model.simulation):  # it finds a larger movement
            found, likeness = locate(station, *known_frames(station, self.model, origin, self._locating))
        last, everywhere = station.placement or Placement(), pixel_points(station.camera)
        if likeness < FOUND:
            cause = f"No shift, rotation or flip of the camera explains that, and the light is at {power:.0%}."
        elif np.abs(found.moved(everywhere) - last.moved(everywhere)).max() > _STILL:
            before = "" if station.placement is None else f" (the model has it {last})"
            cause = f"The image on the camera is {found}{before}; without that, the correlation is {likeness:.2f}."
        else:
            cause = "The camera is in place, so the focus, the beam, its power or the SLM's response differs."
        return PhotelmError(f"{problem}. {cause} {cure_for(likeness, *self._names)}")
