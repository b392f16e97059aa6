import numpy as np
import pytest
from scipy.special import j0, j1

from photelm.optics.elements.stops import disk_cover
from photelm.optics.engine.sampling import Axis

from support import fourier_lens, gap, patterns, relative_error, simulator

BLANK = np.zeros((1, 1, 1), np.float32)


def gaussian_rig(elements, camera_pitch, waist=1e-3):
    return {
        "laser": {"wavelength": 500e-9, "profile": "gaussian", "diameter": 2 * waist, "field_stop": False},
        "slm": {"pixels": [200, 200], "pixel_pitch": 30e-6, "active_area": [100, 100]},
        "elements": elements,
        "camera": {"pixels": [96, 96], "pixel_pitch": camera_pitch},
    }


def beam_radius(frame, pitch):
    x = Axis(len(frame), pitch).positions
    return 2 * np.sqrt(frame.sum(axis=0) @ x**2 / frame.sum() - pitch**2 / 12)


def test_a_gaussian_beam_outgrows_its_window_without_wrapping():
    frame = simulator(gaussian_rig([gap(10)], 100e-6), (1, 1)).optics(BLANK)[0]
    assert beam_radius(frame, 100e-6) == pytest.approx(1.880e-3, rel=2e-3)
    assert frame.sum() == pytest.approx(1, abs=2e-3)


def test_a_lens_focuses_a_gaussian_beam_to_its_waist():
    frame = simulator(gaussian_rig(fourier_lens(0.2), 2e-6), (1, 1)).optics(BLANK)[0]
    assert beam_radius(frame, 2e-6) == pytest.approx(500e-9 * 0.2 / (np.pi * 1e-3), rel=3e-3)


def test_an_iris_passes_the_encircled_power_of_a_gaussian():
    budget = simulator(gaussian_rig([gap(1), {"kind": "iris", "diameter": 2e-3}], 50e-6), (1, 1)).optics.light_budget(
        BLANK
    )
    radius = 1e-3 * np.hypot(1, 500e-9 / (np.pi * 1e-6))
    assert budget["iris"] == pytest.approx(1 - np.exp(-2 * (1e-3 / radius) ** 2), abs=0.01)


def test_a_round_beam_focuses_to_an_airy_pattern():
    rig = {
        "laser": {"wavelength": 500e-9, "diameter": 1e-3},
        "slm": {"active_area": [128, 128]},
        "elements": fourier_lens(0.1),
        "camera": {"pixels": [128, 128], "pixel_pitch": 2e-6},
    }
    frame = simulator(rig, (1, 1)).optics(BLANK)[0]
    axis = Axis(128, 2e-6)
    for radius in (30e-6, 61e-6, 110e-6):
        v = np.pi * 1e-3 * radius / (500e-9 * 0.1)
        encircled = np.sum(frame * disk_cover(axis, axis, 2 * radius))
        assert encircled == pytest.approx(1 - j0(v) ** 2 - j1(v) ** 2, abs=0.01)


@pytest.mark.parametrize(("distance", "sampling", "error"), [(1e-3, 1, 1e-2), (1e-3, 2, 2e-3), (4e-3, 1, 5e-3)])
def test_fresnel_diffraction_agrees_with_an_angular_spectrum(distance, sampling, error):
    rig = {
        "sampling": sampling,
        "laser": {"wavelength": 500e-9},
        "slm": {"active_area": [16, 16], "pixel_pitch": 16e-6},
        "elements": [gap(distance)],
        "camera": {"pixels": [32, 32], "pixel_pitch": 16e-6},
    }
    bench, pattern = simulator(rig), patterns(1)
    panel = bench.optics.reference.panel
    fine = 16
    field = np.pad(np.kron(panel.field(panel.hologram(pattern))[0, 0], np.ones((fine, fine)) / fine), 896)
    cycles = np.fft.fftfreq(len(field))
    transfer = np.sinc(cycles) * np.exp(-1j * np.pi * 500e-9 * distance * (cycles * fine / 16e-6) ** 2)
    far = np.fft.ifft2(np.fft.fft2(field) * np.outer(transfer, transfer))[768:-768, 768:-768]
    expected = (np.abs(far) ** 2).reshape(32, fine, 32, fine).sum(axis=(1, 3))
    assert relative_error(bench.optics(pattern)[0], expected) < error


def test_contact_shows_the_pixels_and_loses_the_gaps():
    rig = {"slm": {"active_area": [8, 8], "fill_factor": 0.81}, "camera": {"pixels": [8, 8], "pixel_pitch": 8e-6}}
    frame = simulator(rig).optics(patterns(1))[0]
    square_in_disk = 2 / np.pi
    assert frame[2:6, 2:6] == pytest.approx(0.81 * square_in_disk / 64, rel=2e-3)


@pytest.mark.parametrize("degrees", [0, 30, 60])
def test_a_polarizer_follows_malus(degrees):
    rig = gaussian_rig([{"kind": "polarizer", "angle": f"{degrees} deg"}, gap(1)], 60e-6)
    assert simulator(rig, (1, 1)).optics(BLANK).sum() == pytest.approx(np.cos(np.radians(degrees)) ** 2, abs=3e-3)


def test_a_zero_order_block_removes_the_focus_of_a_blank_pattern():
    block = {"kind": "zero-order-block", "diameter": 64e-6, "clear_aperture": 1e-3}
    budget = simulator(gaussian_rig([*fourier_lens(0.2), block, gap(0.01)], 10e-6), (1, 1)).optics.light_budget(BLANK)
    waist = 500e-9 * 0.2 / (np.pi * 1e-3)
    assert budget["zero-order-block"] == pytest.approx(np.exp(-2 * (32e-6 / waist) ** 2), abs=0.02)


@pytest.mark.parametrize("layers", [1, 3])
def test_a_diffuser_scatters_into_its_stated_cone(layers):
    medium = {"kind": "scattering", "angle": 0.01, "diameter": 3e-3, "layers": layers}
    rig = gaussian_rig([medium, *fourier_lens(0.05)], 20e-6, waist=0.7e-3)
    frames = [simulator(rig, (1, 1), seed).optics(BLANK)[0] for seed in range(3)]
    sigma = beam_radius(np.mean(frames, axis=0), 20e-6) / 2 / 0.05
    assert sigma * np.sqrt(8 * np.log(2)) == pytest.approx(0.01, rel=0.1)


def test_disk_cover_sums_to_the_area():
    axis = Axis(9, 1.0)
    for diameter in (0.3, 2.5, 8.0):
        assert disk_cover(axis, axis, diameter, (0.2, -0.4)).sum() == pytest.approx(np.pi * diameter**2 / 4)
