"""Light of several wavelengths or from several points is a weighted sum of the same built rig."""

import numpy as np
import pytest

import photelm
from photelm import PhotelmError, Rig
from photelm.optics import SLM, Camera, Embedding, FreeSpace, Laser, Lens
from photelm.simulation import Optics, Reference

PATTERNS = np.random.default_rng(0).random((3, 8, 8), np.float32)
BLANK = np.zeros((1, 1, 1), np.float32)
MIXED = {"laser.lines": [["532 nm", 2], ["537 nm", 1]], "laser.directions": [[0, 0, 1], ["0.3 mrad", "-0.2 mrad", 1]]}


def focus(laser, elements=(), **slm):
    return Rig(
        laser=laser,
        slm=SLM(active_area=(64, 64), **slm),
        embedding=Embedding(kind="none"),
        elements=[*elements, Lens(focal_length=0.1), FreeSpace(distance=0.1)],
        camera=Camera(pixels=(121, 121), pixel_pitch=20e-6),
    ).built()


def frame(rig, patterns=BLANK):
    return Optics.compile(rig, patterns.shape[1:])(patterns)[0]


def peak(image):
    """(y, x) in m of the brightest spot's center."""
    bright = image * (image > 0.3 * image.max())
    places = 20e-6 * (np.arange(121) - 60)
    return np.array([bright.sum(1) @ places, bright.sum(0) @ places]) / bright.sum()


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def test_a_direction_moves_the_focus_by_the_focal_length_times_its_angle():
    image = frame(focus(Laser(directions=[(4e-3, -6e-3, 1)])))
    assert peak(image) == pytest.approx([0.4e-3, -0.6e-3], abs=5e-6)


@pytest.mark.parametrize("wavelength", [450e-9, 640e-9])
def test_a_carrier_disperses_and_loses_its_blaze(wavelength):
    plain = frame(focus(Laser(), carrier_period=16))
    other = frame(focus(Laser(lines=[(wavelength, 1)]), carrier_period=16))
    assert peak(other)[1] == pytest.approx(0.1 * (wavelength - 532e-9) / (16 * 8e-6), abs=5e-6)
    # A sawtooth of M turns sends sinc(1 - M)^2 into its first order. The height of a focus goes as 1 / wavelength^2.
    height = other.max() / plain.max() * (wavelength / 532e-9) ** 2
    assert height == pytest.approx(np.sinc(1 - 532e-9 / wavelength) ** 2, rel=0.04)


def test_a_lens_that_is_made_of_delays_focuses_every_wavelength_alike():
    """A Zernike defocus of c rad rms over a radius r has the focal length pi r^2 / (2 sqrt(3) c wavelength)."""
    size = -np.pi * 0.5e-3**2 / (2 * np.sqrt(3) * 0.2 * 532e-9)
    laser, plate = Laser(lines=[(700e-9, 1)]), {"kind": "aberration", "diameter": 1e-3, "zernike": [size]}
    expected = frame(focus(laser, [Lens(focal_length=0.2)]))
    assert np.linalg.norm(frame(focus(laser, [plate])) - expected) < 0.02 * np.linalg.norm(expected)


def test_lines_add_by_their_shares_of_the_photons():
    both = frame(focus(Laser(lines=[(532e-9, 3), (700e-9, 1)])), PATTERNS)
    green = frame(focus(Laser()), PATTERNS)
    red = frame(focus(Laser(wavelength=700e-9), phase_scale=532 / 700), PATTERNS)
    assert np.linalg.norm(both - 0.75 * green - 0.25 * red) < 3e-3 * np.linalg.norm(both)
    assert Laser(lines=[(500e-9, 1), (1000e-9, 1)]).mean_wavelength == pytest.approx(2e-6 / 3)


@pytest.mark.parametrize("turn", [0.5, 1.0, 2.0])
def test_speckle_decorrelates_with_the_spread_of_paths(turn):
    """Goodman, Speckle Phenomena in Optics: the intensities correlate as exp(-(spread * change of k)^2)."""
    rig = Rig.load("ground-glass").with_settings({"glass.path_spread": "1 mm"}).built()
    wavelength = 1 / (1 / rig.laser.wavelength + turn / 1e-3 / (2 * np.pi))
    other = rig.with_settings({"laser.lines": [[wavelength, 1]]})
    frames = [Reference(own, (8, 8)).power(PATTERNS[:1]) for own in (rig, other)]
    assert correlation(*frames) == pytest.approx(np.exp(-(turn**2)), abs=0.06)


def test_a_fiber_treats_a_line_as_it_does_a_detuning():
    rig = Rig.load("fiber").with_settings({"fiber.core_diameter": "25 um", "fiber.profile": "step"}).built()
    width = 3e9
    detunings, shares = np.polynomial.hermite_e.hermegauss(9)
    frequencies = 299_792_458 / rig.laser.wavelength + detunings * width / np.sqrt(8 * np.log(2))
    lines = [[299_792_458 / frequency, share] for frequency, share in zip(frequencies, shares, strict=True)]
    plain, by_width, by_lines = (
        Reference(rig.with_settings(own), (8, 8)).power(PATTERNS[:1])
        for own in ({}, {"laser.linewidth": width}, {"laser.lines": lines})
    )
    assert np.linalg.norm(by_lines - by_width) < 0.1 * np.linalg.norm(plain - by_width)


@pytest.mark.parametrize("preset", ["free-space", "diffractive-stack", "scattering", "multi-pass"])
def test_both_routes_and_the_planes_agree(preset):
    rig = Rig.load(preset).with_settings(MIXED).built()
    expected = Reference(rig, (8, 8)).power(PATTERNS)
    assert np.linalg.norm(Optics.compile(rig, (8, 8))(PATTERNS) - expected) < 4e-3 * np.linalg.norm(expected)
    planes = rig.trace(PATTERNS[0])
    assert planes["slm"].share == pytest.approx(Rig.load(preset).trace(PATTERNS[0])["slm"].share, rel=1e-3)


def test_the_planes_show_power_and_not_photons():
    peaks = [
        Rig.trace(focus(Laser(lines=lines)), BLANK[0])["camera"].intensity.max()
        for lines in ([(450e-9, 1)], [(650e-9, 1)], [(450e-9, 1), (650e-9, 1)])
    ]
    assert peaks[2] == pytest.approx(np.average(peaks[:2], weights=[1 / 450, 1 / 650]), rel=1e-3)


def test_a_layer_and_a_saved_model_keep_all_the_waves(tmp_path):
    torch = pytest.importorskip("torch")
    rig = Rig.load("diffractive").with_settings(MIXED)
    layer = photelm.nn.OpticalLayer(rig, cells=(8, 8))
    light = layer.compiled().light(torch.from_numpy(PATTERNS), layer.values()).detach().numpy()
    built = layer.to_rig()
    assert light == pytest.approx(
        built.pooling(Reference(built, (8, 8)).power(PATTERNS)), rel=0.01, abs=1e-3 * float(light.max())
    )

    images = np.random.default_rng(1).random((60, 8, 8))
    result = photelm.run((images, images[:, 0, 0]), rig)
    result.model.save(tmp_path / "model.npz")
    assert photelm.Model.load(tmp_path / "model.npz").predict(images) == pytest.approx(result.model.predict(images))


def test_a_virtual_bench_shows_all_the_waves():
    from photelm.lab.virtual import Faults, virtual_bench

    rig = focus(Laser(directions=[(0, 4e-3, 3), (0, -4e-3, 1)]))
    _, sensor, _ = virtual_bench(rig, Faults(lag=0))
    sensor.set_exposure(2e-7)
    counts = np.mean([sensor.grab() for _ in range(30)], axis=0)
    counts -= np.median(counts)
    assert counts[56:65, 76:85].sum() / counts[56:65, 36:45].sum() == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize(
    ("preset", "settings", "cause"),
    [
        ("convolution", {"laser.lines": [["540 nm", 1]]}, "only at laser.wavelength"),
        ("convolution", {"laser.directions": [[0, 1e-3, 1]]}, "laser.directions must be"),
        ("free-space", {"laser.directions": [[0.2, 0, 1]]}, "off the axis"),
    ],
)
def test_light_that_a_part_cannot_model_is_refused(preset, settings, cause):
    with pytest.raises(PhotelmError, match=cause):
        Reference(Rig.load(preset).with_settings(settings).built(), (8, 8))


def test_the_tools_around_the_simulator_know_the_waves():
    from photelm.studies.arguments import grid_of

    assert grid_of(["laser.lines=[[5e-7,1]],[[5e-7,1],[6e-7,2]]"]) == {
        "laser.lines": [[[5e-7, 1]], [[5e-7, 1], [6e-7, 2]]]
    }
    rig = Rig.load("free-space").with_settings({"slm.active_area": [96, 96], "camera.pixels": [30, 30]})
    red = rig.with_settings({"laser.lines": [["633 nm", 1]]})
    assert red.laser.facts()[0] == "633 nm"
    phases = photelm.calibrate_phase(bench="virtual", rig=red)
    assert phases.phases == pytest.approx(2 * np.pi * phases.values / rig.slm.gray_levels, abs=0.1)
    for calibrate in (photelm.calibrate_rig, photelm.calibrate_twin):
        with pytest.raises(PhotelmError, match="a twin needs one plain wave"):
            calibrate(bench="virtual", rig=rig.with_settings(MIXED))
    with pytest.raises(PhotelmError, match="relative number of photons"):
        rig.with_settings({"laser.lines": ["520 nm", "544 nm"]})
