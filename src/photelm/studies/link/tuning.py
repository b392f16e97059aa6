"""Each rival gets the simple alphabet and the camera that serve it best, on training screens alone."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy.special import softmax

from photelm.common.types import Array, Progress
from photelm.optics import Camera
from photelm.studies.link.alphabets import Alphabet
from photelm.studies.link.climbing import Choice, climb
from photelm.studies.link.detectors import detected
from photelm.studies.link.modal import ModalChannel
from photelm.studies.link.rivals import Rival
from photelm.studies.link.transmissions import Transmissions
from photelm.studies.link.transmitter import Transmitter

_LEAST_FRAMES, _FRAMES_PER_SYMBOL = 4400, 120
_ROUNDS = 2
# For each thing that is tuned: where the search starts, and its values.
_SIZE = 1.0, (0.55, 0.7, 0.85, 1.0, 1.15, 1.3, 1.5, 1.8)
_FOCUS = 0.5, (0, 0.5, 1, 1.5)
_ALPHABETS: dict[str, dict[str, tuple[Any, tuple[Any, ...]]]] = {
    "oam": {"step": (1, (1, 2, 3, 4)), "size": _SIZE, "focus": _FOCUS},
    "hermite": {"size": _SIZE, "focus": _FOCUS},
    "gaussians": {
        "spread": (0.8, (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.25, 1.4)),
        "size": _SIZE,
        "lean": (0, tuple(range(-75, 91, 15))),
        "layout": ("rings", ("spiral", "rings", "square")),
    },
}
_CAMERA: dict[str, tuple[Any, tuple[Any, ...]]] = {
    "defocus": (0, (-20, -14, -9, -6, -3, 0, 3, 6, 9, 14, 20)),
    "span": (0.9, (0.45, 0.6, 0.75, 0.9, 1.1, 1.3)),
    "side": (6, (2, 3, 4, 5, 6, 8, 10, 12, 16)),
}
_SENSORS = {"lens": _CAMERA, "astigmatic": _CAMERA | {"astigmatism": (6, (1.5, 3, 6, 9, 14, 20))}}
_PAIRS = (
    *(("ports", "oam"), ("ports", "hermite"), ("ports", "gaussians"), ("spectrum", "oam")),
    *(("lens", "gaussians"), ("lens", "hermite"), ("astigmatic", "oam"), ("astigmatic", "gaussians")),
)


def tuned_rivals(
    sent: Transmissions,
    modal: ModalChannel,
    transmitter: Transmitter,
    photons: float,
    camera: Camera,
    progress: Progress,
) -> dict[str, Rival]:
    """For each kind of rival, the alphabet and the settings with the fewest errors over all strengths."""
    train, rng = sent.problem().split.train, np.random.default_rng([sent.seed, 3])
    count = max(_LEAST_FRAMES, _FRAMES_PER_SYMBOL * sent.n_symbols)
    # The same frames, angles and noise serve every choice. The second half has screens of its own.
    halves = (train[sent.labels.screen[train] % 2 == half] for half in (0, 1))
    screens = np.concatenate([rng.choice(sent.labels.screen[half], count // 2) for half in halves])
    symbols = np.arange(len(screens)) % sent.n_symbols

    def judged(kind: str, make: Callable[..., Alphabet], names: list[str], choice: Choice) -> tuple[float, Rival]:
        rival = Rival(kind, make(**{name: choice[name] for name in names}))
        assert rival.alphabet.mixing is not None
        arriving = modal.arriving(rival.alphabet.mixing[symbols], screens, np.random.default_rng(sent.seed))
        if kind in _SENSORS:
            defocus, astigmatism = choice["defocus"], choice.get("astigmatism", 0)
            rival = Rival(kind, rival.alphabet, (defocus + astigmatism, defocus - astigmatism), side=choice["side"])
            rival = rival.seeing(np.tensordot(arriving[:128], modal.modes, 1), choice["span"])
        sensor = rival.sensor(sent.calm.frames(rival.alphabet))
        light = sensor.powers(np.tensordot(arriving, sensor.amplitudes(modal.modes), 1))
        counts = detected(light, photons, camera, np.arange(len(light)), sent.seed, "tuning")
        return _expected_errors(np.sqrt(counts), symbols), rival

    best: dict[str, tuple[float, Rival]] = {}
    for done, (kind, family) in enumerate(_PAIRS):
        progress("Tuning the rivals", done, len(_PAIRS))
        things = _ALPHABETS[family] | _SENSORS.get(kind, {})
        judge = partial(judged, kind, getattr(transmitter, family), list(_ALPHABETS[family]))
        starts = [{name: start for name, (start, _) in things.items()}]
        if family == "gaussians" and _SENSORS.get(kind) is _CAMERA:  # their lean and its focus help only together
            pairs = product((-60, -30, 0, 30, 60, 90), (-9, -3, 3, 9))
            starts = [starts[0] | {"lean": lean, "defocus": defocus} for lean, defocus in pairs]
        options = {name: values for name, (_, values) in things.items()}
        choice, loss = climb(lambda own, judge=judge: judge(own)[0], options, starts, _ROUNDS)  # type: ignore[misc]
        if loss < best.get(kind, (math.inf,))[0]:
            best[kind] = judge(choice)
    progress("Tuning the rivals", len(_PAIRS), len(_PAIRS))
    return {kind: rival for kind, (_, rival) in best.items()}


def _expected_errors(features: Array, symbols: Array) -> float:
    """Of a linear discriminant that is fitted to the first half of the frames, on the second. It takes milliseconds."""
    half, one_hot = len(features) // 2, np.eye(symbols.max() + 1, dtype=np.float32)[symbols]
    means = one_hot[:half].T @ features[:half] / one_hot[:half].sum(axis=0)[:, None]
    within = features[:half] - means[symbols[:half]]
    weights = np.linalg.solve((within.T @ within).astype(float) / half + 0.01 * np.eye(len(means.T)), means.T)
    chances = softmax(features[half:] @ weights - np.sum(means.T * weights, axis=0) / 2, axis=1)
    return float(np.mean(np.sum(chances * (1 - one_hot[half:]), axis=1)))
