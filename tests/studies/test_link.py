import json

import numpy as np
import pytest
from scipy.special import gammainc, ive, jv, softmax

from photelm import Model, PhotelmError, Result, Rig, link
from photelm.optics import Channel, laguerre_gauss
from photelm.optics.atmosphere.oam_spectrum import oam_spectrum
from photelm.readout import soft
from photelm.studies.link.coding import Code
from photelm.studies.link.dataset import oam_dataset
from photelm.studies.link.transmissions import Transmissions
from photelm.studies.papers.oam_paper import CLAIMS, OamResult, vary_assumptions

from support import csv_rows, fourier_lens, relative_error, result_in, simulator

SMALL = {"laser.wavelength": "1300 nm", "fiber.launch_focal_length": "6 mm"}
TINY = {"screens": 10, "n_features": 64, "settings": {"laser.wavelength": 1550e-9, "fiber.core_diameter": 25e-6}}


def test_bit_llrs_are_positive_for_zero():
    assert soft.gray_labels(4).tolist() == [[0, 0], [0, 1], [1, 1], [1, 0]]
    assert soft.bit_llrs(np.array([[0.5, 0.3, 0.1, 0.1]]))[0] == pytest.approx(np.log([0.8 / 0.2, 0.6 / 0.4]))


def binary_gaussian_channel(count, sigma):
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(count, 1))
    return 2 * (1 - 2 * bits + sigma * rng.normal(size=bits.shape)) / sigma**2, bits


def test_rates_are_the_capacities_of_a_binary_gaussian_channel():
    llrs, bits = binary_gaussian_channel(200_000, 0.979)  # Shannon's limit for rate 1/2, with 15.35% wrong signs
    assert soft.achievable_rate(llrs, bits) == pytest.approx(0.5, abs=5e-3)
    hard = 1 + 0.1535 * np.log2(0.1535) + 0.8465 * np.log2(0.8465)
    assert soft.achievable_rate(soft.hardened(llrs, bits), bits) == pytest.approx(hard, abs=5e-3)


def test_calibration_error_is_the_excess_confidence():
    llrs, bits = binary_gaussian_channel(200_000, 0.979)
    scores = np.hstack([llrs, 0 * llrs])
    assert soft.reliability(softmax(scores, axis=1), bits[:, 0])[1] == pytest.approx(0, abs=3e-3)
    assert soft.reliability(softmax(1e4 * scores, axis=1), bits[:, 0])[1] == pytest.approx(0.1535, abs=3e-3)


def test_soft_decoding_succeeds_where_hard_fails():
    pytest.importorskip("sionna")
    llrs, bits = binary_gaussian_channel(20_000, 0.8)
    rates = Code(b"Light carries this. " * 40).error_rates(llrs, bits[:, 0], np.random.default_rng(0))
    assert rates.uncoded == pytest.approx(0.1056, abs=0.01)  # Q(1 / 0.8)
    assert rates.soft == 0 and rates.hard > 0.01


def test_a_hologram_makes_the_same_far_field_as_the_field_itself():
    x = np.linspace(-3, 3, 48)
    field = laguerre_gauss(2, 0, 1, x, x) + laguerre_gauss(-1, 0, 1, x, x)
    field = (field / np.abs(field).max())[None]
    common = {"elements": fourier_lens(0.1), "camera": {"pixels": [32, 32]}}
    direct, shown = (
        simulator(common | {"slm": {"active_area": [384, 384]} | own, "laser": {"diameter": 6e-3}}, (48, 48)).optics(
            field
        )
        for own in ({"encoding": "field"}, {"encoding": "complex", "carrier_period": 8})
    )
    assert relative_error(shown / shown.sum(), direct / direct.sum()) < 0.06


def test_a_field_rig_compiles_exactly():
    rig = Rig.load("link").with_settings({"fiber.core_diameter": "20 um"})
    fields = np.exp(1j * np.cumsum(np.random.default_rng(0).normal(0, 0.2, (3, 64, 64)), axis=1))
    bench = simulator(rig, (64, 64))
    assert relative_error(bench.optics(fields), bench.optics.reference.power(fields)) < 3e-3


def test_no_screen_is_on_both_sides_and_none_repeats():
    sent = Transmissions(Channel(), 633e-9, (0.02, 0.02), 10, 0)
    screens, split = sent.labels.screen, sent.problem().split
    assert set(screens[split.test]) == {8, 9, 18, 19} == set(range(20)) - set(screens[split.train])
    folds = split.validation_folds().reshape(16, 11)
    assert (folds == folds[:, :1]).all() and len(np.unique(folds)) > 1
    drawn = np.concatenate([block.fields for level in (0, 1) for block in sent.arrivals(level)])
    assert len(np.unique(drawn[:, 0, 20, 20])) == 20


X = np.linspace(-5, 5, 96)


def test_a_displaced_gaussian_has_its_closed_form_spectrum():
    field = laguerre_gauss(0, 0, 1, X, X - 1.2) * (X[1] - X[0])
    orders, (powers,) = oam_spectrum(field[None])
    assert powers == pytest.approx(ive(orders, 1.2**2), abs=2e-3)


def test_an_angular_grating_gives_bessel_sidebands_at_any_radial_order():
    angle = np.arctan2(X[:, None], X)
    field = laguerre_gauss(-3, 2, 1, X, X) * np.exp(1.5j * np.sin(angle)) * (X[1] - X[0])
    orders, (powers,) = oam_spectrum(field[None])
    assert powers == pytest.approx(jv(orders + 3, 1.5) ** 2, abs=2e-3)


def test_the_centroid_is_the_mean_angular_momentum_after_turbulence():
    fields = Transmissions(Channel(), 633e-9, (0.01,), 10, 0).trial.fields[0]
    x = np.arange(fields.shape[-1]) - (fields.shape[-1] - 1) / 2
    k = 2 * np.pi * np.fft.fftfreq(len(x))
    p_y, p_x = (np.fft.ifft2(np.fft.fft2(fields) * along) for along in (k[:, None], k))
    momentum = np.sum(fields.conj() * (x * p_y - x[:, None] * p_x), axis=(1, 2)).real
    orders, powers = oam_spectrum(fields)
    assert powers @ orders / powers.sum(axis=1) == pytest.approx(momentum, abs=0.1)  # 0.5 would change a decision


@pytest.mark.parametrize(("wavelength", "distance", "aperture"), [(1550e-9, 1000, 0.1), (1064e-9, 5000, 0.3)])
def test_a_long_link_keeps_its_light_and_accounts_for_the_rest(wavelength, distance, aperture):
    path = {"modes": [0, (0, 1), 4], "distance": distance, "aperture": aperture}
    found = link(strehl=1, screens=10, n_features=64, settings={"laser.wavelength": wavelength}, **path)
    passed, waist = found.light.passed, np.sqrt(wavelength * distance / np.pi)
    u = (aperture / 2 / waist) ** 2  # 2 r^2 / w^2, one Rayleigh range on
    assert passed["aperture"] == pytest.approx(
        np.mean([gammainc(1, u), 1 - (1 + u**2) * np.exp(-u), gammainc(5, u)]), abs=0.01
    )
    assert passed["fiber"] == pytest.approx(1, abs=0.05)
    assert np.prod(list(passed.values())) == pytest.approx(found.light.on_camera, rel=0.02)
    assert found.metrics["sorter_centroid"] == 1  # the ports tell the two modes of l = 0 apart


@pytest.mark.parametrize(
    ("claim", "interval", "verdict"),
    [
        (0, (41, 48), "direction agrees, size does not"),
        (0, (2, 8), "direction agrees, size does not"),
        (0, (18, 25), "direction and size agree"),
        (0, (-25, -15), "disagrees"),
        (0, (-3, 20), "inconclusive"),
        (2, (25, 35), "disagrees"),
        (2, (-2, 2), "agrees"),
        (3, (-9, -2), "direction agrees"),
        (3, (0, 0), "disagrees"),
    ],
)
def test_verdicts_are_two_sided(claim, interval, verdict):
    assert CLAIMS[claim].verdict(*interval) == verdict


def test_link_from_screens_to_masks():
    found = link(strehl=[0.9, 0.4], screens=100, modes=range(-2, 3), n_features=1024, settings=SMALL)
    result = found.summary()
    calm, rough = result["levels"]
    assert (calm["strehl"], rough["strehl"]) == (0.9, 0.4)
    assert rough["receiver"] > rough["sorter_argmax"] + 0.15 > rough["sorter_share"] + 0.15
    assert rough["best_baseline"] == rough["sorter_centroid"] == 1
    assert "sorter of all radial orders, centroid)" in result["headline"]
    assert result["margins"]["receiver"]["sorter_centroid"]["mean"] == pytest.approx(rough["receiver"] - 1)
    assert calm["camera_only"] == pytest.approx(0.6, abs=0.12)  # l = 0, and half of the rest
    optical = result["all_optical"]
    assert optical["accuracies"][8][-1] == pytest.approx(optical["linear_accuracy"], abs=0.03)
    assert optical["accuracies"][8][0] < 0.5
    assert result["metrics"]["receiver"] == pytest.approx((calm["receiver"] + rough["receiver"]) / 2)
    assert len(found.tables["likelihoods"]) == 200
    assert found.model.predict(found.sent.undisturbed).tolist() == [0, 1, 2, 3, 4]
    # Glass of index 1.48, 0.28 m of air, and 2 ns of electronics
    fiber = found.rig.elements[0]
    assert optical["latency"] == pytest.approx((1.48 * fiber.length + 0.281) / 3e8 + 2e-9, rel=0.03)


def test_a_message_through_the_real_decoder(tmp_path):
    pytest.importorskip("sionna")
    (tmp_path / "m.txt").write_text("Light carries this. " * 6)
    found = link(r0=0.03, screens=50, modes="-3,-1,1,3", message=tmp_path / "m.txt", n_features=256, settings=SMALL)
    assert "receiver soft" in str(found.page())
    by_photons = list(found.summary()["decoding"]["by_photons"].values())
    assert by_photons[0]["receiver"]["soft"] > 0.2 and by_photons[-1]["receiver"]["soft"] == 0


def test_the_command_gives_what_python_gives_and_its_result_loads(photelm):
    path = ("--cn2", "0,1e-14", "--distance", "1km", "--modes", "-1,0:1,1", "--screens", 10, "--features", 64)
    rig = ("--set", "laser.wavelength=1550 nm", "--set", "fiber.core_diameter=25 um")
    printed = photelm("link", *path, *rig, "--out", "l").out
    found, loaded = link(cn2=np.array([0, 1e-14]), distance=1000.0, modes=[-1, (0, 1), 1], **TINY), Result.load("l")
    assert found.headline in printed and len(repr(loaded)) < 1500
    assert loaded.summary() == found.summary() and json.loads(json.dumps(found.summary())) == result_in("l")
    assert found.summary()["levels"][0]["r0"] is None and found.sent.channel.layers == 4
    assert all(table.equals(loaded.tables[name]) for name, table in found.tables.items())
    assert list(loaded.figures) == list(found.figures)
    assert list(loaded.page().chart("crosstalk").rows) == list(found.page().chart("crosstalk").rows)
    assert len(csv_rows("l/likelihoods.csv")) == 12
    assert np.load("l/masks.npz")["masks"].shape == (3, *found.rig.camera.pixels)
    assert len(Model.load("l").predict(found.sent.undisturbed)) == 3


def test_the_arrays_that_a_rig_carries_are_used():
    rig = Rig.load("link").with_settings(TINY["settings"]).with_features(64).built(5)
    used = link(strehl=0.5, modes="0,1", screens=10, rig=rig).model.feature_map.rig
    assert rig.arrays_of("fiber") and all(np.array_equal(used.arrays[name], rig.arrays[name]) for name in rig.arrays)


def test_each_changed_assumption_is_judged():
    found = link(strehl=[0.9, 0.5], modes="-1,1", **TINY)
    result = OamResult(**vars(found), variations=vary_assumptions(found))
    claims = result.summary()["claims"]
    unchanged, other_convention = claims["variations"][:2]
    assert unchanged["leads"] == [row[1] for row in claims["verdicts"]] != other_convention["leads"]
    assert unchanged["leads"][0] == found.margin("receiver", "sorter_share").in_points()
    assert unchanged["verdicts"][2] == "not run"
    assert "Leads by 20.32" in repr(result)


def test_the_fields_for_a_bench_are_the_same_from_text_and_from_numbers():
    typed, given = (oam_dataset(strehl, 10, 633e-9, 0) for strehl in ("1,0.5", [1, 0.5]))
    assert np.array_equal(typed.samples, given.samples) and typed.public
    assert typed.targets.tolist() == list(range(-5, 6)) * 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strehl": "0.5,1.2"}, "Strehl ratio"),
        ({"strehl": "0.0001"}, "samples across"),
        ({"strehl": "0,5;0,3"}, "commas"),
        ({"strehl": []}, "at least one strength"),
        ({"strehl": 0.5, "r0": 0.01}, "Use one of them"),
        ({"cn2": 1e-14}, "distance"),
        ({"modes": "1,1"}, "different modes"),
        ({"modes": "1:0:2,3"}, "modes"),
        ({"modes": 11}, "modes"),
        ({"screens": 3}, "at least 10"),
        ({"screens": 10**12}, "at most 18,181"),
        ({"waist": "10"}, "1 cm"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_links_get_a_message(options, message):
    with pytest.raises(PhotelmError, match=message):
        link(**options)


def test_more_photons_than_the_laser_gives_in_any_exposure_are_no_darkness():
    found = link(strehl=0.9, modes="0,1,2", photons=1e15, **TINY | {"screens": 30})
    assert found.metrics["receiver"] == 1 and found.light.photons_per_symbol == 1e15
