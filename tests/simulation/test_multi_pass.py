import numpy as np
import pytest

from photelm import Rig
from photelm.optics.engine.steps import propagate
from photelm.simulation import Reference

from support import SMALL, patterns, relative_error, simulator

TWICE = Rig.load("multi-pass").with_settings(
    {
        "slm.active_area": [24, 24],
        "camera.pixels": [16, 16],
        "diffuser.diameter": "1 mm",
        "second-diffuser.diameter": "1 mm",
    }
)
ONCE = TWICE.with_settings({"elements": [e.model_dump() for e in TWICE.elements if e.kind != "slm-pass"]})
LOOP = Rig.load("fiber-loop-mask").with_settings(
    SMALL | {"fiber.core_diameter": "20 um", "fiber.launch_focal_length": "2 mm"}
)


def cross_term(rig):
    """What two halves of the pattern do together beyond what each does alone. In linear optics, nothing."""
    reference, shown = Reference(rig.built(0), (4, 4)), np.zeros((4, 4, 4))
    shown[1, :2] = shown[2, 2:] = shown[3] = 1
    neither, top, bottom, both = propagate(
        reference.path.steps, reference.panel.field(reference.panel.hologram(shown)), shown
    )
    return np.linalg.norm(both - top - bottom + neither) / np.linalg.norm(both - neither)


def test_only_data_that_acts_again_makes_the_field_nonlinear():
    assert max(cross_term(ONCE), cross_term(LOOP.with_settings({"fiber.mask": "random"}))) < 1e-6
    assert min(cross_term(TWICE), cross_term(LOOP)) > 0.1


@pytest.mark.parametrize("rig", [TWICE, LOOP], ids=["slm", "loop"])
def test_driven_rigs_compile_exactly_and_stay_passive(rig):
    bench, shown = simulator(rig), patterns(3)
    assert relative_error(bench.optics(shown), bench.optics.reference.power(shown)) < 3e-3
    assert np.diff([1, *bench.optics.light_budget(shown).values()]).max() < 2e-3


def test_two_passes_in_contact_double_the_phase():
    common = {"camera": {"pixels": [16, 16]}, "slm": {"active_area": [16, 16]}}
    gap, shown = {"kind": "free-space", "distance": 5e-3}, np.round(patterns(2) * 64) / 128
    twice = simulator(common | {"elements": [{"kind": "slm-pass"}, gap]}).optics(shown)
    assert relative_error(twice, simulator(common | {"elements": [gap]}).optics(2 * shown)) < 3e-3


def test_round_trips_through_the_data_equal_the_closed_loop_with_that_mask(tmp_path):
    shown = patterns(1)
    np.save(tmp_path / "mask.npy", shown[0])
    fixed = LOOP.with_settings({"fiber.mask": "none", "fiber.mask_file": tmp_path / "mask.npy"})
    assert relative_error(simulator(LOOP).optics(shown), simulator(fixed).optics(shown)) < 0.01
