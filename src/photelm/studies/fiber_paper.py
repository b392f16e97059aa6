"""The fiber paper's design map (Rawlings and Cox, arXiv:2509.20818)."""

from typing import Any

import numpy as np

from photelm.common.types import Array
from photelm.data import load_dataset
from photelm.rig import Rig
from photelm.studies.claims import Verdict, judge
from photelm.studies.ledger import Outcomes
from photelm.studies.points import Outcome, Point, Problem

MNIST, FASHION = "mnist", "fashion-mnist"
READOUTS: dict[str, dict[str, Any]] = {"paper's": {"penalty": 1.0, "scaling": "none"}, "validated": {}}
ASSUMED = {
    "fiber.mixing": 0.03,
    "fiber.mode_dependent_loss": 0.5,
    "laser.linewidth": "150 MHz",
    "camera.pixel_pitch": "8 um",
}
_PELLETS, _SATURATED = {"fiber.mixing": 1.0}, {"camera.saturation": 0.3}
BENCHES: dict[str, tuple[str, dict[str, Any]]] = {
    "25 um": ("fiber-25um", {}),
    "50 um": ("fiber-50um", {}),
    "OM1": ("fiber", {}),
    "2 m": ("fiber", {"fiber.length": 2}),
    "3 m": ("fiber", {"fiber.length": 3}),
    "pellets": ("fiber", _PELLETS),
    "saturated": ("fiber", _SATURATED),
    "pellets, saturated": ("fiber", _PELLETS | _SATURATED),
    "0 dB": ("fiber-loop", {"fiber.attenuation": 0}),
    "6 dB": ("fiber-loop", {}),
    "12 dB": ("fiber-loop", {"fiber.attenuation": 12}),
    "6 dB, coherent": ("fiber-loop", {"laser.linewidth": 0}),
}
PANELS = {
    "Core": ("25 um", "50 um", "OM1"),
    "Length": ("OM1", "2 m", "3 m"),
    "Mixing and saturation": ("OM1", "saturated", "pellets", "pellets, saturated"),
    "Loop": ("50 um", "0 dB", "6 dB", "12 dB", "6 dB, coherent"),
}
PAPERS_BEST = {MNIST: "6 dB", FASHION: "pellets, saturated"}
WEIGHTS_BENCH = "pellets, saturated"
_CLAIMS = (
    ("Mixing helps Fashion-MNIST (82.0% to 87.1%)", FASHION, "pellets", "OM1", True),
    ("Mixing does not help MNIST (93.7% to 93.3%)", MNIST, "pellets", "OM1", False),
    ("OM1 beats the 25 um core on MNIST", MNIST, "OM1", "25 um", True),
    ("OM1 beats the 50 um core on MNIST", MNIST, "OM1", "50 um", True),
    ("OM1 beats the 25 um core on Fashion-MNIST", FASHION, "OM1", "25 um", True),
    ("OM1 beats the 50 um core on Fashion-MNIST", FASHION, "OM1", "50 um", True),
    ("1 m beats 3 m on MNIST", MNIST, "OM1", "3 m", True),
    ("3 m hardly harms Fashion-MNIST", FASHION, "OM1", "3 m", False),
    ("The loop helps MNIST (to 96.5%)", MNIST, "6 dB", "50 um", True),
    ("The loop harms Fashion-MNIST (to 81.1%)", FASHION, "50 um", "6 dB", True),
    ("6 dB in the loop beats none on MNIST", MNIST, "6 dB", "0 dB", True),
    ("6 dB in the loop beats much more on MNIST", MNIST, "6 dB", "12 dB", True),
    ("Saturation helps Fashion-MNIST", FASHION, "pellets, saturated", "pellets", True),
    ("Saturation does not help MNIST", MNIST, "saturated", "OM1", False),
)


def fiber_points(quick: bool, seed: int, repeats: int, samples: int | None, features: int | None) -> list[Point]:
    """Every bench with both readouts. The quick form uses 1,550 nm, where the fibers have a sixth of the modes."""
    common = ASSUMED | ({"laser.wavelength": "1550 nm", "iris.diameter": "2.9 mm"} if quick else {})
    rigs = {
        name: Rig.load(preset).with_settings(common | own).with_features(features or (256 if quick else None))
        for name, (preset, own) in BENCHES.items()
    }
    points = []
    for data in (MNIST, FASHION):
        problem = Problem.of(load_dataset(data), seed, samples or (2500 if quick else None))
        points.append(Point(problem, None, seed, {"bench": "linear"}))
        points += [
            Point(
                problem, rig, own, {"bench": name, "readout": readout}, detailed=name in PAPERS_BEST.values(), **options
            )
            for name, rig in rigs.items()
            for readout, options in READOUTS.items()
            for own in range(seed, seed + repeats)
        ]
    return points


def weight_radii(point: Point) -> Array:
    """(features,) each feature's distance from the fiber's axis, where 1 is the edge of the core."""
    assert point.rig is not None
    camera = point.rig.camera
    centers = camera.realize(np.random.default_rng(0)) + camera.binning / 2
    return np.asarray(np.linalg.norm(2 * centers / camera.pixels - 1, axis=1))


def fiber_verdicts(outcomes: Outcomes, readout: str) -> list[Verdict]:
    def own(data: str, bench: str) -> Outcomes:
        return outcomes.where(data=data, bench=bench, readout=readout)

    def outer_share(point: Point, outcome: Outcome) -> float:
        radii, squares = weight_radii(point), np.square(outcome["details"]["weight_sizes"])
        return float(squares[(radii > 0.5**0.5) & (radii <= 1)].sum() / squares[radii <= 1].sum())

    verdicts = [
        judge(claim, own(data, a).values(), own(data, b).values(), effect) for claim, data, a, b, effect in _CLAIMS
    ]
    shares = [[outer_share(*pair) for pair in own(data, WEIGHTS_BENCH).pairs] for data in (MNIST, FASHION)]
    claim = "MNIST puts more of its weight than Fashion-MNIST on the outer half of the core"
    return [*verdicts, judge(claim, shares[0], shares[1])]
