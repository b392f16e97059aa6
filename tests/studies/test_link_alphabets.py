"""Alphabets other than OAM: given, tuned and learned."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import savemat
from scipy.special import jn_zeros

import photelm
from photelm import PhotelmError, Result, link
from photelm.common.types import no_progress
from photelm.optics import Camera, Channel, laguerre_gauss
from photelm.optics.atmosphere.beams import Beams, hermite_gauss
from photelm.optics.atmosphere.propagation import Air
from photelm.optics.engine.sampling import Axis
from photelm.readout import soft
from photelm.studies.link.alphabets import Asked, hermite_orders, oam_orders
from photelm.studies.link.bit_labels import best_carriers
from photelm.studies.link.climbing import climb
from photelm.studies.link.modal import ModalChannel, turnable
from photelm.studies.link.single_mode import keyed
from photelm.studies.link.transmissions import Transmissions
from photelm.studies.link.transmitter import Transmitter

from support import relative_error

WAVELENGTH = 1550e-9
SETTINGS = {"laser.wavelength": WAVELENGTH, "fiber.core_diameter": 25e-6}
PATH = Channel(distance=1000, waist=0.02, aperture=0.1, layers=2)
X = np.linspace(-0.04, 0.04, 64)


def overlaps(first, second):
    return first.reshape(len(first), -1).conj() @ second.reshape(len(second), -1).T


def test_two_hermite_modes_in_quadrature_are_a_vortex():
    mixed = (hermite_gauss(1, 0, 0.01, X, X) + 1j * hermite_gauss(0, 1, 0.01, X, X)) / np.sqrt(2)
    assert mixed == pytest.approx(laguerre_gauss(1, 0, 0.01, X, X), abs=1e-9)
    assert hermite_orders(4) == ((0, 0), (1, 0), (0, 1), (2, 0))
    assert oam_orders(4, 2) == [-3, -1, 1, 3]


def test_a_beams_moments_follow_the_gaussian_law():
    beams, rayleigh = Beams.laguerre_gauss([(0, 0), (3, 1)], 0.02), np.pi * 0.02**2 / WAVELENGTH
    assert beams.radius(2 * rayleigh, WAVELENGTH) == pytest.approx(0.02 * np.sqrt(5 * 6), rel=1e-3)
    assert beams.band == pytest.approx(np.sqrt(6) / (np.pi * 0.02), rel=1e-3)


def test_a_transmitter_has_as_many_good_modes_as_its_fresnel_number_and_stays_in_its_aperture():
    transmitter = Transmitter(0.1, PATH, WAVELENGTH, 11)
    beams = transmitter.beams
    assert overlaps(beams.fields, beams.fields) == pytest.approx(np.eye(len(beams.fields)), abs=1e-4)
    fine = Axis(128, 0.001)
    outside = np.hypot(fine.positions, fine.positions[:, None]) > 0.05
    assert np.sum(np.abs(beams.on(fine, np.eye(2), WAVELENGTH)[:, outside]) ** 2, axis=1).max() < 5e-3
    # The passed shares of all modes add up to the product of the areas over (wavelength distance)^2 (Miller, 2000).
    sent = Transmissions(PATH, WAVELENGTH, (np.inf,), 10, 0, None, beams, transmitter.oam(1, 1, 0))
    fresnel_number = (np.pi * 0.05**2 / (WAVELENGTH * 1000)) ** 2
    assert 0.8 * fresnel_number < np.sum(np.abs(sent.calm.fields) ** 2) < fresnel_number
    assert len(beams.fields) == sum((jn_zeros(abs(l), 6) < 13.134).sum() for l in range(-12, 13))  # noqa: E741


@pytest.mark.parametrize("layout", ["rings", "spiral", "square"])
@pytest.mark.parametrize("count", [2, 7, 11, 32])
def test_simple_alphabets_have_equal_power_and_distinct_symbols(layout, count):
    mixing = Transmitter(0.1, PATH, WAVELENGTH, count).gaussians(layout, 0.8, -45, 1).mixing
    assert np.linalg.norm(mixing, axis=1) == pytest.approx(np.ones(count), abs=1e-5)
    assert np.abs(overlaps(mixing, mixing) - np.eye(count)).max() < 0.95


def test_a_turned_matrix_is_the_turned_air():
    sent = Transmissions(PATH.model_copy(update={"modes": ((-2, 0), (1, 0), (0, 1))}), WAVELENGTH, (0.05,), 10, 0)
    modal = ModalChannel.of(sent, no_progress)
    air = sent.path.draw(10, 0.05, np.random.default_rng([0, 0, 0]))
    symbol = np.array([[0.6, 0.64j, 0.48]], np.complex64)

    class QuarterTurn:
        def uniform(self, low, high, shape):
            return np.full(shape, np.pi / 2)

    turned = sent.through(Air([np.rot90(own[:1], 1, (1, 2)) for own in air.screens], air.pointing[:1])).tracked()
    expected = overlaps(modal.modes, np.tensordot(symbol, turned.fields[0], 1))[:, 0]
    assert relative_error(modal.arriving(symbol, np.array([0]), QuarterTurn())[0], expected) < 1e-3
    assert relative_error(modal.arriving(symbol, np.array([0]), None)[0], expected) > 0.3
    assert not modal.matrices[8:].any() and modal.kept_power == pytest.approx(0.98, abs=0.01)


def test_hermite_modes_are_made_turnable_without_changing_them():
    beams, alphabet = Asked.of("hg", 6, None).at(0.02)
    sent = Transmissions(PATH, WAVELENGTH, (0.05,), 10, 0, None, beams, alphabet)
    other = turnable(sent)
    assert sorted(other.beams.orders) == [-2, -1, 0, 0, 1, 2]
    assert relative_error(other.transmitted, sent.transmitted) < 0.03


def test_labels_for_a_ring_of_confusions_are_a_gray_code_and_skip_the_worst_symbol():
    ring = np.random.default_rng(0).permutation(8)
    chances = np.eye(9)
    for first, second in zip(ring, np.roll(ring, 1), strict=True):
        chances[first, second] = chances[second, first] = 0.1
    chances[8, :8] = chances[:8, 8] = 0.05
    carriers = best_carriers(chances, np.arange(9))
    bits = soft.gray_labels(8)[np.argsort(carriers)]
    assert 8 not in carriers and np.abs(bits[ring] - bits[np.roll(ring, 1)]).sum(axis=1).tolist() == [1] * 8


def test_the_search_finds_the_bottom_of_a_bowl_and_asks_once():
    asked = []
    options = {"a": tuple(range(9)), "b": tuple(range(9))}

    def loss(choice):
        asked.append(tuple(choice.values()))
        return (choice["a"] - 7) ** 2 + (choice["b"] - 1) ** 2

    assert climb(loss, options, [{"a": 4, "b": 4}], 2) == ({"a": 7, "b": 1}, 0)
    assert len(asked) == len(set(asked))


def test_one_mode_takes_more_levels_with_more_light():
    found = [keyed(np.ones(1), photons, Camera(quantum_efficiency=1, read_noise=0), 0) for photons in (3, 3000)]
    assert found[0].power_levels <= 4 and found[1].power_levels >= 32
    # No keying can pass the capacity of the Poisson channel, which is about half the log of the photons.
    assert np.log2(3000) / 2 - 1 < found[1].bits_per_symbol < np.log2(3000) / 2


@pytest.mark.parametrize("form", ["npz", "matlab", "bare", "oblong"])
def test_a_file_of_oam_fields_is_the_link_of_those_modes(tmp_path, form):
    fields = 7 * np.array([laguerre_gauss(order, 0, 0.01, X, X) for order in (-1, 0, 2)])
    pitch, options = X[1] - X[0], {}
    file = tmp_path / {"matlab": "a.mat", "bare": "a.npy"}.get(form, "a.npz")
    if form == "matlab":
        savemat(file, {"E": np.moveaxis(fields, 0, 2), "pitch": pitch})
    elif form == "bare":
        np.save(file, fields)
        options["transmitter"] = 64 * pitch
    else:
        np.savez(file, fields=fields[:, 4:-4] if form == "oblong" else fields, pitch=pitch)
    asked = Asked.of(str(file), None, options.get("transmitter"))
    grid = Axis(40, 0.002)
    expected = Beams.laguerre_gauss([(-1, 0), (0, 0), (2, 0)], 0.01).on(grid, np.eye(2), WAVELENGTH)
    assert relative_error(asked.beams.on(grid, np.eye(2), WAVELENGTH), expected) < 0.01
    if form == "npz":
        found = link(modes=file, strehl=0.9, screens=20, n_features=64, settings=SETTINGS)
        assert found.sent.channel.waist == pytest.approx(0.01, rel=0.01) and found.metrics["sorter_centroid"] == 1


def test_hermite_modes_by_name(photelm):
    options = ("--strehl", 0.9, "--screens", 20, "--features", 64, "--set", "fiber.core_diameter=12 um")
    photelm("link", "--modes", "HG0:0, hg1:0,HG0:1", *options, "--out", "l")
    found = Result.load("l")
    assert found.summary()["symbols"]["names"] == ["HG0:0", "HG1:0", "HG0:1"]
    assert found.metrics["sorter_argmax_tip_tilt"] == 1 and found.metrics["sorter_centroid"] > 0.9


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    pytest.importorskip("torch")
    path = {"distance": 1000, "aperture": 0.05, "transmitter": "5cm", "layers": 2, "cn2": 5e-14}
    training = {"train_alphabet": True, "symbols": 4, "plates": 2, "epochs": 120, "n_features": 9}
    extras = {"wind": 5, "steps": 20, "record": pd.DataFrame({"cn2": [1e-14, 1e-12]}), "error_rate": 0.2}
    found = link(screens=160, test_screens=60, photons=1000, settings=SETTINGS, **path, **training, **extras)
    return found, found.save(tmp_path_factory.mktemp("link") / "learned")


def test_a_learned_link_beats_oam_and_works_with_all_the_rest(learned):
    found, folder = learned
    assert np.sum(np.abs(found.sent.transmitted) ** 2, axis=(1, 2)) == pytest.approx(np.ones(4), abs=1e-4)
    scores = found.metrics
    assert scores["receiver"] > 0.9 and scores["unitary"] == pytest.approx(scores["receiver"], abs=0.05)
    assert scores["receiver"] > scores["sorter_centroid_tip_tilt"] and scores["fiber"] > 0.6
    assert found.rivals["lens"].alphabet.title == "Gaussian beams" and scores["camera_only_tip_tilt"] > 0.85
    assert sorted(found.sent.alphabet.bit_labels) == ["00", "01", "10", "11"]
    assert found.availability.shares["receiver"][0] == 0.5
    assert found.fading.levels[0]["receiver"].outages.probability < 0.3
    electrons = 1000 * 10 ** (-sum(found.budget()["receiver"].values()) / 10)
    assert electrons == pytest.approx(700 * found.light.on_camera, rel=0.1)
    assert Result.load(folder).summary() == found.summary()
    assert np.load(folder / "rival/alphabet.npz")["fields"].shape == found.sent.transmitted.shape
    assert found.sent.channel.waist == pytest.approx(0.05 / 3)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert page.index("<h2>Errors against") < page.index("<h2>The alphabet") < page.index("<table")


def test_smooth_plates_have_converged(learned):
    optics, fields = learned[0].model.feature_map, learned[0].sent.trial.tracked().frames(learned[0].sent.alphabet)
    patterns = optics.encoding.patterns(optics.encoding.values(fields[:8]))
    coarse, fine = (photelm.simulation.forward(optics.rig.with_settings({"sampling": own}), patterns) for own in (1, 2))
    assert relative_error(coarse, fine) < 0.05


def test_a_hologram_diffracts_its_symbol(learned):
    found, folder = learned
    slm, beams = photelm.Rig.load("oam-bench").slm, found.sent.path.beams
    wanted = found.sent.alphabet.of(beams.on(Axis(320, 2 * beams.grid.reach / 320), np.eye(2), WAVELENGTH))
    made = []
    for file in sorted((folder / "holograms").iterdir()):
        phase = 2 * np.pi * (np.array(Image.open(file)) / slm.gray_levels - np.arange(320) / slm.carrier_period)
        is_low = np.abs(np.fft.fftfreq(320)) < 0.05
        made.append(np.fft.ifft2(np.fft.fft2(np.exp(1j * phase)) * np.outer(is_low, is_low)))
    sizes = np.linalg.norm(made, axis=(1, 2))
    assert np.abs(overlaps(np.array(made), wanted).diagonal()) / sizes == pytest.approx(np.full(4, 0.975), abs=0.02)
    assert sizes == pytest.approx(sizes.mean(), rel=0.05)
    again = Asked.of(folder / "alphabet.npz", None, None).beams
    assert relative_error(again.on(beams.grid, np.eye(2), WAVELENGTH), found.sent.transmitted) < 0.1


def test_a_saved_link_does_as_well_on_new_screens_and_worse_with_jitter(learned):
    found, folder = learned
    again = link(saved=folder, screens=160, test_screens=60)
    assert again.metrics["receiver_saved"] == pytest.approx(found.metrics["receiver_pooled"], abs=0.06)
    assert again.metrics["camera_only_tip_tilt"] == pytest.approx(found.metrics["camera_only_tip_tilt"], abs=0.08)
    assert not np.allclose(again.levels[0].example.screen, found.levels[0].example.screen)
    assert again.sent.alphabet.bit_labels == found.sent.alphabet.bit_labels
    shaken = link(saved=found, jitter="30urad", screens=30)
    assert shaken.metrics["receiver_saved"] < found.metrics["receiver_pooled"] - 0.1
    with pytest.raises(PhotelmError, match="Leave out --symbols"):
        link(saved=folder, symbols=8)


def test_a_message_over_a_learned_link(learned):
    pytest.importorskip("sionna")
    (errors,) = link(saved=learned[0], screens=40, message=b"Light carries this.").decoding.by_strehl.values()
    assert errors["receiver"].soft == 0 and errors["receiver"].uncoded < 0.1


def test_a_bench_shows_the_symbols_of_a_link(learned, tmp_path):
    settings = {"fiber.core_diameter": "15 um", "camera.pixels": [16, 16]}
    recording = photelm.record(learned[1], bench="virtual", out=tmp_path / "r", screens=10, settings=settings)
    fitted = photelm.fit(recording)
    assert fitted.model.readout.classes.tolist() == ["1", "2", "3", "4"] and fitted.metrics["accuracy"] == 1


def test_no_test_screen_steers_the_design(monkeypatch):
    pytest.importorskip("torch")
    options = {"strehl": 0.5, "modes": "-1,1", "screens": 30, "train_optics": True, "plates": 1, "epochs": 20}
    options |= {"n_features": 4, "marks": False, "settings": SETTINGS}
    first, arrivals = link(**options), Transmissions.arrivals

    def with_other_test_screens(self, level):
        (block,) = arrivals(self, level)
        yield block._replace(fields=np.concatenate([block.fields[:24], block.fields[24:, ::-1]]))

    monkeypatch.setattr(Transmissions, "arrivals", with_other_test_screens)
    second = link(**options)
    assert np.array_equal(first.rig.arrays["plate-1/phase"], second.rig.arrays["plate-1/phase"])
    assert np.array_equal(first.model.readout.weights, second.model.readout.weights)
    assert first.metrics["receiver"] > 0.8 > 0.2 > second.metrics["receiver"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"symbols": 1}, "--symbols"),
        ({"symbols": 3, "modes": "0,1"}, "holds 2 symbols"),
        ({"modes": "HG0:0,1"}, "cannot mix"),
        ({"modes": [0.5, 1]}, "cannot read"),
        ({"modes": "missing.npz"}, "no file"),
        ({"modes": np.eye(64)[:3].reshape(3, 8, 8) + 0j}, "--transmitter"),
        ({"modes": np.ones((3, 8, 8), complex)}, "are the same"),
        ({"modes": np.random.default_rng(0).uniform(0, 6, (3, 8, 8))}, "may be phases"),
        ({"transmitter": "3cm", "waist": "2cm", "train_alphabet": True}, "three times"),
        ({"modes": np.zeros((3, 8, 8)), "transmitter": 0.1}, "some light"),
        ({"transmitter": "10cm"}, "--train-alphabet"),
        ({"transmitter": "wide", "train_alphabet": True}, "--transmitter"),
        ({"test_screens": 195, "screens": 200}, "for testing"),
        ({"readout": "deep"}, "linear or network"),
        ({"saved": "missing"}, "holds no result"),
    ],
)
def test_bad_alphabets_get_a_message(options, message):
    with pytest.raises(PhotelmError, match=message):
        link(**options)
