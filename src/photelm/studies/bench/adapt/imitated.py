"""The features that the bench would give for samples that it was never shown."""

from dataclasses import replace

import numpy as np

from photelm.common.devices import to_numpy
from photelm.common.types import Array, Progress
from photelm.evaluation import FeatureSource, Inputs
from photelm.lab.calibration.physical.fit import fit_rig
from photelm.lab.calibration.physical.light import has_small_model
from photelm.model import FeatureMap
from photelm.simulation.panel import LitPixels
from photelm.studies.bench.adapt.correction import Imitation
from photelm.studies.bench.adapt.measuring import Measurements

_TWIN_FRAMES = 4
_LARGEST_TWIN = 256**2  # pixels of the SLM; a larger one takes too long to fit in passing
_CLOSE = 0.97  # a correlation that leaves a twin little to gain


def imitated(inputs: Inputs, optics: FeatureMap, found: Measurements, rows: Array, progress: Progress) -> FeatureSource:
    """An imitation of the bench on top of the simulation or, if that foresees more, on top of a physical twin.

    Args:
        rows: (samples,) those that were shown for fitting.
    """
    if found.frames is None:
        measured, positions = found.fitted, optics.positions
        members = np.arange(len(positions))[:, None]
    else:
        measured, positions = found.frames, np.indices(optics.pixels).reshape(2, -1).T
        members = optics.feature_pixels
    measured = found.scale * measured

    def readings(own: FeatureMap, some: Array) -> Array:
        simulate = own.simulator.features if found.frames is None else own.simulator.expose
        return to_numpy(simulate(inputs.encoding.patterns(inputs.values(some)), some)).reshape(len(some), -1)

    simulations = [optics]
    if found.frames is not None and found.likeness < _CLOSE and _can_have_twin(optics):
        simulations.append(_twin(inputs, optics, rows[:_TWIN_FRAMES], measured[:_TWIN_FRAMES], progress))
    fits = [(own, Imitation.fit(readings(own, rows), measured, positions, members)) for own in simulations]
    best, imitation = min(fits, key=lambda fit: float(np.mean(fit[1].spread ** 2)))
    rng = np.random.default_rng(optics.seed)
    source = FeatureSource.reading(lambda some: imitation(readings(best, some), rng), len(positions))
    return replace(source, n_features=len(members))  # the size of a block goes by its readings


def _can_have_twin(optics: FeatureMap) -> bool:
    rig = optics.rig
    is_small = rig.camera.regions == (1, 1) and np.prod(rig.slm.active_area) <= _LARGEST_TWIN
    return bool(is_small and rig.laser.field_stop and rig.slm.color != "exposures" and has_small_model(rig))


def _twin(inputs: Inputs, optics: FeatureMap, rows: Array, frames: Array, progress: Progress) -> FeatureMap:
    """The simulation with the focus, aberrations, beam and crosstalk that explain some registered frames."""
    rig, top = optics.rig, optics.rig.camera.max_count
    if rig.slm.straightened:  # seen through its table, the SLM is linear
        rig = rig.model_copy(update={"slm": rig.slm.model_copy(update={"phase_curve": (), "straightened": False})})
    levels = LitPixels(rig, optics.encoding.cells).hologram(inputs.encoding.patterns(inputs.values(rows)))
    frames = np.where(frames > 0.9 * top, top, frames)  # resampling and the dark frame have blurred the saturation
    twin = fit_rig(rig, levels, frames.reshape(len(rows), *optics.pixels), progress=progress).rig
    # A straight response simulates far more quickly, and the imitation makes up for the difference.
    twin = twin.model_copy(update={"slm": twin.slm.model_copy(update={"straightened": True})})
    return inputs.optics(twin, optics.seed)
