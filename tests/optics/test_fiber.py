import json

import numpy as np
import pytest

from photelm import PhotelmError, Rig
from photelm.optics import Fiber
from photelm.optics.fiber.coupling import haar_unitary

from support import data_path, patterns, simulator


@pytest.mark.parametrize("number", range(3))
def test_modes_match_other_solvers(number):
    known = json.loads(data_path("../reference/fiber-modes.json").read_text())["fibers"][number]
    fiber = Fiber(**{key: known[key] for key in ("profile", "core_diameter", "na", "n_core")})
    modes = fiber.modes(known["wavelength"])
    assert len(modes) == known["count"]
    found = dict(zip(zip(modes.azimuthal.tolist(), modes.radial.tolist(), strict=True), modes.beta, strict=True))
    assert max(abs(found[order, radial] - beta) for order, radial, beta in known["modes"]) < 100


def test_a_few_mode_fiber_has_three_modes():
    fiber = Fiber(core_diameter=4e-6, na=np.sqrt(1.47**2 - 1.45**2), profile="step", n_core=1.47)
    assert sorted(fiber.modes(1e-6).azimuthal) == [-1, 0, 1]


def test_low_graded_modes_are_those_of_an_oscillator():
    modes, k = Fiber().modes(633e-9), 2 * np.pi / 633e-9
    group = 2 * modes.radial[:100] + np.abs(modes.azimuthal[:100]) - 1
    assert modes.beta[:100] == pytest.approx(np.sqrt((k * 1.48) ** 2 - 2 * k * 0.275 * group / 31.25e-6), abs=10)


@pytest.mark.parametrize(("profile", "core", "na"), [("step", 105e-6, 0.22), ("graded", 100e-6, 0.29)])
def test_large_cores_have_finite_modes_of_unit_power(profile, core, na):
    modes = Fiber(core_diameter=core, na=na, profile=profile).modes(633e-9)
    v = np.pi * core * na / 633e-9
    assert len(modes) == pytest.approx(v**2 / (4 if profile == "step" else 8), rel=0.03)
    assert np.trapezoid(modes.profiles**2 * 2 * np.pi * modes.radii, modes.radii) == pytest.approx(1, abs=5e-3)


def test_modes_are_orthonormal():
    modes = Fiber(core_diameter=25e-6, na=0.1, profile="step", n_core=1.457).modes(633e-9)
    x = np.linspace(-40e-6, 40e-6, 321)
    fields = modes.fields(x, x).reshape(len(modes), -1) * (x[1] - x[0])
    assert fields @ fields.T == pytest.approx(np.eye(len(modes)), abs=5e-3)


def test_full_mixing_is_unitary_and_prefers_no_phase():
    matrix = haar_unitary(300, np.random.default_rng(0))
    assert np.linalg.svd(matrix, compute_uv=False) == pytest.approx(1, abs=1e-5)
    assert abs(np.trace(matrix)) < 4  # of unit variance; an uncorrected QR gives about 10


@pytest.mark.parametrize(("polarized", "contrast"), [(True, 1.0), (False, 0.5**0.5)])
def test_ensemble_speckle_contrast(polarized, contrast):
    small = {"fiber.core_diameter": "25 um", "fiber.launch_focal_length": "4 mm", "slm.active_area": [112, 112]}
    rig = Rig.load("fiber").with_settings(small | {"camera.pixel_pitch": "1.5 um", "slm.phase_depth": "2 pi"})
    fields = rig.to_dict()
    fields["elements"] = [part for part in fields["elements"] if polarized or part["kind"] != "polarizer"]
    frames = simulator(fields, (14, 14)).optics(patterns(600, (14, 14)))
    assert np.mean(frames.std(axis=0) / frames.mean(axis=0)) == pytest.approx(contrast, rel=0.05)


def test_a_wavelength_in_nanometers_is_refused():
    with pytest.raises(PhotelmError, match="Give it in m"):
        Fiber().modes(633)
