"""Whether a bench or a recording is set up as a model needs, and the model's scores on one that is."""

from collections.abc import Callable
from functools import partial

import numpy as np

from photelm.common.devices import to_numpy
from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.data.recording import Recording
from photelm.diagnostics.geometry import correlation
from photelm.lab import BenchFile
from photelm.model import FeatureMap, Model
from photelm.model.frame_map import FrameMap
from photelm.model.setup import Setup
from photelm.studies.migrations.setups import setup_of_recording

POWER_RANGE = (0.4, 2.0)
"""Of the light, relative to the first reference frame. Within it, a change is corrected."""
CURE = "Record with `photelm record DATA --model DIR`, which takes the model's setup, or train on this recording."
_RETRAIN = "Restore the bench, or train the model again on the bench as it is now."


def recorded_setup(recording: Recording) -> Setup:
    """How the bench was set up, as far as the recording's format tells."""
    tree = recording.setup_tree()
    return setup_of_recording(recording) if tree is None else Setup.from_tree(tree)


def compare_references(first: Array, now: Array, max_count: int) -> tuple[float, float]:
    """The light's power relative to before, and the correlation of the speckle with what it was.

    Args:
        first: (pixels,) counts above the dark frame for the reference pattern.
    """
    fair = first < 0.45 * max_count  # stays below saturation over the whole range of power
    power = float(now[fair].sum() / first[fair].sum())
    if power <= 0:
        return 0.0, 0.0
    ceiling = 0.9 * max_count / max(power, 1)
    return power, correlation(np.minimum(first, ceiling), np.minimum(now / power, ceiling))


def match_model(
    model: Model, found: Setup, values: Array | None, features: Array, least_correlation: float, name: str
) -> float:
    """Refuse a setup that the model does not hold for, and return the factor that gives it the model's brightness.

    Args:
        model: From `fit` on a recording, or from `run` on the bench's rig or its twin.
        values: (samples, values) a few encoded samples that were shown, if they are known.
        features: (samples, features) what they gave, above the dark frame.
    """
    front, wanted = model.front, model.setup
    if isinstance(front, FrameMap) and front.exported:
        return match_export(Setup.from_tree(front.exported), found, name, least_correlation)
    if wanted is None:
        same_pixels = tuple(front.pixels) == found.rig.camera.pixels and front.binning == found.rig.camera.binning
        if not same_pixels or not np.array_equal(front.positions, found.rig.arrays["camera/corners"]):
            raise PhotelmError(
                f"{name} has other camera features than the model, which was fitted to plain frames or features "
                f"of shape {tuple(front.pixels)} and knows no setup. Give it more of those, or fit it to a recording."
            )
        return (front.exposure or found.exposure) / found.exposure
    simulated = None
    if isinstance(front, FeatureMap) and values is not None:
        simulated = partial(_against_simulation, front, values, features)
    return _match_setups(wanted, found, least_correlation, name, CURE, simulated)


def match_export(wanted: Setup, found: Setup, name: str, least_correlation: float | None = None) -> float:
    """As `match_model`, for a readout that is fitted to an exported recording.

    Args:
        least_correlation: Of two reference frames; by default that of a bench file which does not say.
    """
    if not (wanted.exposure and found.exposure):  # an old file tells only its rig and mask
        wanted, found = (Setup(own.rig, 0, 1.0, 0, tables="") for own in (wanted, found))
    least = BenchFile().camera.least_correlation if least_correlation is None else least_correlation
    cure = "Fit the first recording's own folder, and record with `photelm record DATA --model DIR`."
    return _match_setups(wanted, found, least, name, cure)


def _match_setups(
    wanted: Setup,
    found: Setup,
    least_correlation: float,
    name: str,
    cure: str,
    simulated: Callable[[float, str], float] | None = None,
) -> float:
    if difference := wanted.difference(found):
        if wanted.bit_depth != found.bit_depth:
            cure = f"Set the camera to {wanted.bit_depth} bits, or train the model again with {found.bit_depth}."
        elif "look-up table" in difference:
            cure = "Use the bench file that the model was recorded with, or train the model again."
        raise PhotelmError(f"{name} does not match the model: it has {difference}. {cure}")
    longer = found.exposure / wanted.exposure
    if wanted.reference is not None and found.reference is not None:
        brighter, likeness = compare_references(wanted.reference, found.reference, 2**found.bit_depth - 1)
        if likeness < least_correlation:
            raise PhotelmError(
                f"{name} does not match the model: the optics has changed, and the reference frame's correlation "
                f"with the model's is {likeness:.2f}. {_RETRAIN}"
            )
    elif simulated is not None:
        brighter = simulated(longer, name)
    else:
        brighter = longer
    if not POWER_RANGE[0] < brighter / longer < POWER_RANGE[1]:
        raise PhotelmError(
            f"{name} does not match the model: it has {brighter / longer:.0%} of the model's light. {_RETRAIN}"
        )
    return 1 / brighter


def _against_simulation(optics: FeatureMap, values: Array, features: Array, longer: float, name: str) -> float:
    """How much brighter the bench is than the simulation. Frames that are not the simulated ones are refused."""
    camera = optics.rig.camera
    patterns = optics.encoding.patterns(values)
    black = camera.black_level * camera.binning**2
    ids = np.arange(len(patterns))
    expected, again = (to_numpy(optics.simulator.features(patterns, noise)) - black for noise in (ids, ids + len(ids)))
    ceiling = camera.max_count * camera.binning**2 / longer  # where the bench's own exposure saturates

    def likeness(other: Array) -> float:
        # The mean frame is mostly the beam's outline, which any optics shares. Only many samples tell it.
        simulated = np.minimum(expected, ceiling)
        if len(other) >= 8:
            simulated, other = simulated - simulated.mean(axis=0), other - other.mean(axis=0)
        return correlation(simulated.ravel(), other.ravel())

    # Noise alone keeps two simulations apart, and the bench cannot come closer than that.
    if not likeness(features) >= 0.8 * likeness(np.minimum(again, ceiling)):
        raise PhotelmError(
            f"{name} does not match the model: its frames have a correlation of {likeness(features):.2f} with the "
            "simulated ones, so its optics, mask or camera region differs. Fit a twin with `photelm calibrate "
            "rig` and train on that. A measured matrix holds only for the --rig and --seed that it was measured with."
        )
    fair = expected * max(longer, 1) < 0.45 * camera.max_count * camera.binning**2
    return float(features[fair].sum() / expected[fair].sum()) if expected[fair].any() else longer


def recording_scores(model: Model, recording: Recording, notes: list[str] | None = None) -> Array:
    """(samples, targets) in the data's order. A recording that does not match the model is refused.

    Args:
        model: From `fit`, or from `run` on the bench's rig or its twin.
        notes: Gets a sentence if the files are too old for a full check.
    """
    found, front = recorded_setup(recording), model.front
    some = next(recording.corrected())[1]
    values = None
    if "inputs" in recording and isinstance(front, FeatureMap):
        values = recording["inputs"][: len(some)].astype(np.float32)
        if values.shape[1] != front.encoding.n_values:
            raise PhotelmError(f"{recording.path} does not match the model: it has another encoding. {CURE}")
    least = recording.facts["bench"]["camera"]["least_correlation"]
    scale = match_model(model, found, values, some, least, str(recording.path))
    exported = front.exported if isinstance(front, FrameMap) else None
    if notes is not None:
        notes += doubts(Setup.from_tree(exported) if exported else model.setup, found)
    black = 0.0 if isinstance(front, FrameMap) else front.rig.camera.black_level * front.binning**2
    scores = np.empty((recording.done, len(model.readout.intercept)))
    for places, features in recording.corrected():
        if isinstance(front, FrameMap) and exported:  # its frames are a recording's features
            features = front.features(features)
        scores[places] = model.readout.scores(features * scale + black)
    return scores


def doubts(wanted: Setup | None, found: Setup) -> list[str]:
    """A note, if the files are too old for a full check.

    Args:
        wanted: The model's setup, if it knows one.
    """
    if wanted is not None and wanted.encoding is not None and found.encoding is not None:
        return []
    return [
        "The model or the recording does not store its whole setup, so it is not certain that both use the "
        "same encoding, mask and optics."
    ]
