import numpy as np
import pytest

from photelm import PhotelmError, Rig
from photelm.optics import Fiber, FiberLoop
from photelm.optics.engine.spectrum import Spectrum
from photelm.optics.fiber.coupling import Deformation
from photelm.optics.fiber.face import Face

import pressed_fiber
from support import SMALL, data_path, gap, patterns, relative_error, simulator

WAVELENGTH = 1.55e-6  # where the fibers have few enough modes to be quick
STEP = {"profile": "step", "core_diameter": 50e-6, "na": 0.22}


def built(kind=Fiber, seed=0, **fields):
    fiber = kind(**fields)
    return fiber, fiber.realize(WAVELENGTH, np.random.default_rng(seed))


def matrix(kind=Fiber, **fields):
    fiber, arrays = built(kind, **fields)
    return fiber.transmission(arrays, WAVELENGTH)


def groups():
    modes = Fiber().modes(WAVELENGTH)
    return 2 * modes.radial + np.abs(modes.azimuthal) - 1


def share_in_own_group(**fields):
    own = np.tile(groups(), 2)
    return np.sum(np.abs(matrix(**fields)[own[:, None] == own]) ** 2) / len(own)


@pytest.mark.parametrize("kind", [Fiber, FiberLoop])
@pytest.mark.parametrize("mixing", ["none", 0.01, 0.3, 5, "full"])
@pytest.mark.parametrize(
    "fields", [{}, STEP | {"warming": 3, "bend": 0.01, "polarization_mixing": 1}], ids=["OM1", "step"]
)
def test_lossless_fibers_and_loops_are_unitary(kind, mixing, fields):
    singular_values = np.linalg.svd(matrix(kind, mixing=mixing, **fields).astype(complex), compute_uv=False)
    assert singular_values == pytest.approx(1, abs=1e-5)


def test_mixing_runs_from_an_ideal_fiber_to_a_random_unitary():
    shares = [share_in_own_group(mixing=mixing) for mixing in (0, 0.02, 0.2, 5, "full")]
    uniform = np.sum(np.bincount(groups()) ** 2) / len(groups()) ** 2
    assert shares[0] == pytest.approx(1, abs=1e-5) and shares[0] > shares[1] > 0.9 > shares[2] > shares[3]
    assert shares[3:] == pytest.approx([uniform, uniform], rel=0.1)


def test_weak_coupling_grows_with_length_and_needs_short_bends():
    lost = [1 - share_in_own_group(mixing=0.005, length=length) for length in (1, 4)]
    assert lost[1] / lost[0] == pytest.approx(4, rel=0.6)
    assert share_in_own_group(mixing=1, bend_width=5e-3) == pytest.approx(1, abs=0.05)


def test_modes_of_one_group_mix_before_groups_do():
    kept = np.mean(np.abs(matrix(mixing=0.05, polarization_mixing=0).diagonal()) ** 2)
    assert share_in_own_group(mixing=0.05) - kept > 1 - share_in_own_group(mixing=0.05)


def test_a_sharp_bend_puts_the_fundamental_mode_in_a_coherent_state():
    fiber, arrays = built(mixing="none")
    fundamental = np.eye(len(groups()), 1, dtype=np.complex64)
    power = np.abs(Deformation(arrays, 31.25e-6, 1, 0)(fundamental, 8.0, 0.7)[:, 0]) ** 2
    mean = 8.0**2 / (2 * fiber.normalized_frequency(WAVELENGTH))
    assert np.bincount(groups(), power)[1:5] == pytest.approx(
        np.exp(-mean) * mean ** np.arange(4) / [1, 1, 2, 6], abs=2e-3
    )


@pytest.mark.parametrize(("turning", "crossed"), [(0, 0), (0.3, 0.3**2 / 6), (100, 0.5)])
def test_polarization_mixing(turning, crossed):
    transmission = matrix(mixing=0.1, polarization_mixing=turning)
    count = len(transmission) // 2
    assert np.sum(np.abs(transmission[count:, :count]) ** 2) / count == pytest.approx(crossed, rel=0.15)


def test_mode_dependent_loss_is_in_decibels_per_meter_at_cutoff():
    passed = np.abs(matrix(mixing="none", mode_dependent_loss=2, length=3, **STEP).diagonal()) ** 2
    assert -10 * np.log10([passed[0], passed.min()]) == pytest.approx([0, 6], abs=0.2)


@pytest.mark.parametrize("fields", [{}, STEP])
def test_group_delays_are_the_slope_of_beta(fields):
    fiber, arrays = built(mixing="none", **fields)
    low, high = (fiber.modes(WAVELENGTH / (1 + step)).beta[:40] for step in (-1e-4, 1e-4))
    assert arrays["delay"][:40] == pytest.approx((high - low) / (2e-4 * 2 * np.pi * 299792458 / WAVELENGTH), rel=2e-6)


def test_a_step_fiber_drifts_with_temperature_far_sooner_than_a_graded_one():
    def correlation(**fields):
        before, after = matrix(**fields), matrix(warming=5, **fields)
        return abs(np.vdot(before, after)) / len(before)

    turn = 2 * np.pi / WAVELENGTH * 7.4e-6 * 5 * 0.22**2 / (2 * 1.48)  # between the axial and the steepest ray
    assert correlation(**STEP) == pytest.approx(abs(np.sinc(turn / (2 * np.pi))), abs=0.08)
    assert correlation() > 0.95


@pytest.mark.parametrize(("u", "passed"), [(1, 0.55), (2, 0.29)])
def test_the_gap_follows_the_ray_limit_and_takes_most_from_high_modes(u, passed):
    arrays = Fiber(mixing="none").realize(850e-9, np.random.default_rng(0))
    per_mode = np.sum(np.abs(Face(arrays, 62.5e-6, 0.275, 850e-9).across(u * 31.25e-6 / 0.275)) ** 2, axis=0)
    assert per_mode.mean() == pytest.approx(passed, abs=0.02)
    assert per_mode[:20].mean() > 2 * per_mode[-100:].mean()


def test_decibels_set_the_gap():
    face = Face(built(mixing="none")[1], 62.5e-6, 0.275, WAVELENGTH)
    assert np.sum(np.abs(face.across(face.gap_for(6))) ** 2) / len(groups()) == pytest.approx(10**-0.6, rel=0.01)


def test_the_loop_is_the_sum_of_its_round_trips():
    loop, arrays = built(FiberLoop, mixing=0.2, attenuation=2, split=0.3)
    lead_in, trip, lead_out = loop.sections(arrays, WAVELENGTH)(0)
    splitter = np.array([[0.7**0.5, 1j * 0.3**0.5], [1j * 0.3**0.5, 0.7**0.5]])
    total, circling = splitter[0, 0] * lead_in, splitter[1, 0] * lead_in
    for _ in range(80):
        total, circling = total + splitter[0, 1] * trip @ circling, splitter[1, 1] * trip @ circling
    assert relative_error(loop.transmission(arrays, WAVELENGTH), lead_out @ total) < 1e-5


def test_an_incoherent_loop_passes_the_power_of_its_geometric_series():
    loop, arrays = built(FiberLoop, attenuation=3)
    passes = loop._passes(arrays, WAVELENGTH, Spectrum.sampled(1e9, 0))(0)
    g = 10**-0.3
    assert np.sum(np.abs(passes) ** 2) / len(passes[0]) == pytest.approx(0.5 + g / 4 / (1 - g / 2), abs=5e-3)


def small_bench(preset, **settings):
    changes = {key.replace("__", "."): value for key, value in settings.items()}
    common = {"laser.wavelength": WAVELENGTH, "iris.diameter": "4 mm", "fiber.launch_focal_length": "1.5 mm"}
    return Rig.load(preset).with_settings(SMALL | common | changes)


def frames(rig):
    return simulator(rig, (7, 7)).optics(patterns(4, (7, 7)))


def test_a_broad_line_is_the_mean_over_its_frequencies():
    broad = small_bench("fiber-25um", fiber__na=0.2, laser__linewidth="30 GHz")
    per_kelvin = 299792458 / WAVELENGTH * 7.4e-6  # warming stands in for a detuning, in Hz
    deviates, weights = np.polynomial.hermite_e.hermegauss(15)
    lines = [
        frames(broad.with_settings({"laser.linewidth": 0, "fiber.warming": x * 30e9 / 2.3548 / per_kelvin}))
        for x in deviates
    ]
    mean = np.tensordot(weights / weights.sum(), lines, 1)
    assert relative_error(frames(broad), mean) < 0.02 < 0.2 < relative_error(lines[7], mean)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("fiber.length", 3),
        ("fiber.bend_width", 1e-3),
        ("fiber.polarization_mixing", 5),
        ("fiber.mode_dependent_loss", 2),
        ("fiber.bend", "2 deg"),
        ("fiber.warming", 1),
        ("fiber.launch_offset", ["5 um", 0]),
        ("fiber.launch_tilt", [0, "3 deg"]),
        ("fiber.launch_fill", 0.4),
        ("fiber.split", 0.2),
        ("fiber.attenuation", 1),
        ("laser.linewidth", "20 MHz"),
    ],
)
def test_every_knob_reaches_the_camera_and_compiles_exactly(key, value):
    rig = small_bench("fiber-loop", fiber__core_diameter="25 um", fiber__mixing=0.2)
    turned, shown = simulator(rig.with_settings({key: value}), (7, 7)), patterns(4, (7, 7))
    assert relative_error(turned.optics(shown), frames(rig)) > 0.05
    assert relative_error(turned.optics(shown), turned.optics.reference.power(shown)) < 3e-3


def waist(core, na):
    return np.sqrt(core / 2 * WAVELENGTH / (np.pi * na))


def gaussian_launch(*after, **launch):
    focal_length = np.pi * 0.3e-3 * waist(62.5e-6, 0.275) / WAVELENGTH
    first = {"kind": "fiber", "mixing": "none", "launch_focal_length": focal_length} | launch
    rig = {
        "laser": {"wavelength": WAVELENGTH, "profile": "gaussian", "diameter": 0.6e-3},
        "slm": {"active_area": [100, 100], "pixel_pitch": 16e-6},
        "elements": [first, *after, gap(1e-3)],
    }
    return simulator(rig, (1, 1)).optics.reference.light_budget(np.zeros((1, 1, 1), np.float32))


def test_launch_offset_and_tilt_empty_the_fundamental_mode_as_a_gaussian_overlap():
    w = waist(62.5e-6, 0.275)
    filtered = {"mode_dependent_loss": 1e3, "length": 4}  # the ratio removes what the lowest mode itself loses
    centered = gaussian_launch(**filtered)["fiber"]
    for launch in ({"launch_offset": [0, 0.3 * w]}, {"launch_tilt": [0.3 * WAVELENGTH / (np.pi * w), 0]}):
        assert gaussian_launch(**filtered, **launch)["fiber"] / centered == pytest.approx(np.exp(-0.09), abs=2e-3)


def test_a_junction_passes_the_overlap_of_unlike_modes():
    single_mode = {"kind": "fiber", "profile": "step", "core_diameter": 9e-6, "na": 0.125, "mixing": "none"}
    v = np.pi * 9e-6 * 0.125 / WAVELENGTH
    first, second = waist(62.5e-6, 0.275), 4.5e-6 * (0.65 + 1.619 * v**-1.5 + 2.879 * v**-6)  # Marcuse
    expected = (2 * first * second / (first**2 + second**2)) ** 2
    assert gaussian_launch(single_mode)["fiber-2"] == pytest.approx(expected, abs=0.02)


def test_too_broad_a_line_is_refused():
    with pytest.raises(PhotelmError, match="limit is 32"):
        frames(small_bench("fiber-50um", laser__linewidth="1 THz"))


def test_the_bend_model_predicts_a_real_pressed_fiber():
    folder = data_path("measured/mmf-transmission-matrices")
    overlap, own_groups = pressed_fiber.overlaps(folder)
    shares = np.sum(np.abs(overlap) ** 2, axis=1)
    assert overlap.shape == (55, 55)
    assert shares[own_groups < 10] == pytest.approx(1, abs=0.03)  # the last group reaches into the cladding
    table = pressed_fiber.compare(folder)
    assert table[[0, -1], 2] == pytest.approx([0.92, 0.22], abs=0.01)
    assert table[:, 4:] == pytest.approx(table[:, 2:4], abs=0.1)


def test_a_measured_matrix_serves_as_a_rigs_fiber():
    folder = data_path("measured/mmf-transmission-matrices")
    fields = small_bench("fiber").to_dict()
    position = [part["kind"] for part in fields["elements"]].index("fiber")

    def through(stage):
        fields["elements"][position] = {
            "kind": "measured-fiber",
            "file": folder / f"TM_modes_{stage}.npz",
            "modes_file": folder / "conversion_matrices.npz",
            "input_pitch": "2.311 um",
            "output_pitch": "1.636 um",
            "launch_focal_length": "2 mm",
        }
        return frames(fields).ravel()

    assert (
        np.corrcoef(through(5.016), through(5.05))[0, 1] > 0.98 > 0.8 > np.corrcoef(through(5.016), through(5.12))[0, 1]
    )
