"""A link in time: wind carries frozen turbulence across the path, and the light and the errors come in bursts."""

import math
from dataclasses import dataclass

import numpy as np

from photelm.common.types import Array, Progress
from photelm.readout import soft
from photelm.studies.link.frames import Frames, joined
from photelm.studies.link.methods import Comparison
from photelm.studies.link.single_mode import SINGLE_MODES, coupled_light, on_off_information
from photelm.studies.link.transmissions import Transmissions, bit_llrs

FADE = 0.5  # of the mean power, below which a fade is counted
RARE = 0.01  # the share of the time that a fade depth and an interleaver leave uncovered


@dataclass(frozen=True)
class Fades:
    """How the detected power varies.

    Attributes:
        depth_db: How far below its mean the power is for the worst 1% of the time.
        share: Of the time for which it is more than 3 dB below its mean.
        mean_duration: Of such a fade, in s; 0 if there was none.
    """

    depth_db: float
    share: float
    mean_duration: float

    @classmethod
    def of(cls, power: Array, time_step: float) -> "Fades":
        """Measure them.

        Args:
            power: (runs, steps) in any unit.
            time_step: In s.
        """
        relative = power / max(power.mean(), 1e-300)
        depth = -10 * math.log10(max(np.quantile(relative, RARE), 1e-30))
        faded = relative < FADE
        return cls(depth, float(faded.mean()), _mean_length(faded) * time_step)


@dataclass(frozen=True)
class Outages:
    """When the error correction fails, because the symbols carry less information than it needs.

    Attributes:
        probability: The share of the time, without an interleaver.
        mean_burst: The mean length of an outage, in s; 0 if there was none.
        longest_burst: In s. It cannot exceed one run.
        interleaver: The time in s over which a codeword must be spread for 99% of them to get through. It is 0
            if none is needed, and None if even a whole run is too short.
    """

    probability: float
    mean_burst: float
    longest_burst: float
    interleaver: float | None

    @classmethod
    def of(cls, information: Array, code_rate: float, time_step: float) -> "Outages":
        """Measure them.

        Args:
            information: (runs, steps) in bits per sent bit.
            time_step: In s.
        """
        needed = needed_information(code_rate)
        out, totals = information < needed, np.pad(information.cumsum(axis=1), ((0, 0), (1, 0)))
        interleaver = None
        for span in range(information.shape[1], 0, -1):
            if np.mean(totals[:, span:] - totals[:, :-span] < needed * span) > RARE:
                break
            interleaver = span * time_step if span > 1 else 0.0
        longest = int(_lengths(out).max(initial=0))
        return cls(float(out.mean()), _mean_length(out) * time_step, longest * time_step, interleaver)


@dataclass(frozen=True, eq=False)
class Course:
    """One link at one strength.

    Attributes:
        power: (runs, steps) the share of the sent power that is detected.
    """

    power: Array
    fades: Fades
    outages: Outages


@dataclass(frozen=True, eq=False)
class Fading:
    """The links in a wind.

    Attributes:
        wind: Across the path at the ground, in m/s.
        time_step: In s.
        levels: For each strength, the "receiver" with its one readout, the "best_baseline", and the single-mode links.
    """

    wind: float
    time_step: float
    code_rate: float
    levels: list[dict[str, Course]]


def needed_information(code_rate: float) -> float:
    """The bits per sent bit from which the 5G code decodes: its rate, and a gap for its short codewords.

    Args:
        code_rate: From 0.2 to 0.9.
    """
    return code_rate + 0.2 * math.sqrt(code_rate * (1 - code_rate))


def follow_in_time(
    sent: Transmissions,
    frames: Frames,
    found: Comparison,
    wind: float,
    steps: int,
    code_rate: float,
    ao_order: int,
    progress: Progress,
) -> Fading:
    """Blow screens that no training has met across the path, and read each mode at each step.

    Args:
        found: Gives the trained readers.
        wind: Across the path at the ground, in m/s.
    """
    receivers, time_step, n_modes = frames.receivers, sent.path.time_step(wind), sent.n_symbols
    calm, camera = sent.calm.gaussian[0], receivers.optics.rig.camera
    levels, next_id = [], len(sent.is_test)
    for level, r0 in enumerate(sent.r0s):
        powers, informations, runs = [], [], 0
        for air in sent.path.blown(steps, r0, wind, np.random.default_rng([sent.seed, level, 2])):
            runs += 1
            for start in range(0, len(air.pointing), sent.block_size):
                arrival = sent.through(air.part(slice(start, start + sent.block_size)))
                light, count = receivers.light(arrival), len(arrival.fields)
                counts = receivers.counts(light, next_id + np.arange(count * n_modes))
                next_id += count * n_modes
                power = coupled_light(arrival.gaussian, calm, ao_order)
                information = {}
                for method, reader in found.readers[level].items():
                    name = method.removesuffix("_pooled")
                    information[name] = _information(reader.chances(counts), found.levels[level].carriers[method])
                    power[name] = light[reader.front].reshape(count, -1).sum(axis=1) / n_modes
                for name in SINGLE_MODES:
                    information[name] = on_off_information(power[name], receivers.photons, camera)
                powers.append(power)
                informations.append(information)
                progress(
                    "Wind",
                    min(level * steps + sum(len(own["receiver"]) for own in powers), (level + 1) * steps),
                    len(sent.r0s) * steps,
                )
        courses, detected = {}, joined(powers)
        for name, series in joined(informations).items():
            in_runs = detected[name].reshape(runs, -1).astype(float)
            outages = Outages.of(series.reshape(runs, -1), code_rate, time_step)
            courses[name] = Course(in_runs, Fades.of(in_runs, time_step), outages)
        levels.append(courses)
    return Fading(wind, time_step, code_rate, levels)


def _information(probabilities: Array, carriers: Array) -> Array:
    """(steps,) the generalized mutual information per bit, over the symbols of each step."""
    llrs, labels = bit_llrs(probabilities, carriers)
    against_sent = (2 * soft.gray_labels(len(carriers))[labels] - 1) * llrs
    lost = np.logaddexp(0, against_sent) / math.log(2)
    return np.asarray(1 - lost.reshape(len(probabilities) // probabilities.shape[1], -1).mean(axis=1))


def _lengths(flags: Array) -> Array:
    """Of each stretch of True within a row."""
    changes = np.diff(flags.astype(int), axis=1, prepend=0, append=0).ravel()
    return np.flatnonzero(changes < 0) - np.flatnonzero(changes > 0)


def _mean_length(flags: Array) -> float:
    """Of the stretches of True, in steps; 0 without any. A run's ends cut some short."""
    return float(flags.sum() / max(len(_lengths(flags)), 1))
