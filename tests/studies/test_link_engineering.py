from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.io import netcdf_file
from scipy.ndimage import gaussian_filter1d
from scipy.stats import norm, poisson

from photelm import PhotelmError, Result, Rig, link
from photelm.optics import Camera, laguerre_gauss
from photelm.studies.link.alphabets import Alphabet
from photelm.studies.link.availability import Record, availability, read_record
from photelm.studies.link.detectors import detected
from photelm.studies.link.fading import Fades, Outages, needed_information
from photelm.studies.link.methods import METHODS, Estimate
from photelm.studies.link.rivals import KINDS, Rival
from photelm.studies.link.single_mode import SINGLE_MODES, Keyed, keyed, on_off_information

SETTINGS = {"laser.wavelength": 1550e-9, "fiber.core_diameter": 25e-6}
COUNTER = Camera(quantum_efficiency=0.8, read_noise=0)


def test_a_counter_has_poisson_statistics():
    counts = detected(np.full((20_000, 1), 0.25), 10, COUNTER, np.arange(20_000), 0, "any")
    assert np.bincount(counts[:, 0].astype(int))[:5] / 20_000 == pytest.approx(poisson.pmf(range(5), 2), abs=0.01)


def test_on_off_keying_meets_the_quantum_limit():
    assert keyed(np.ones(1), 1, COUNTER, 0).error_rate == pytest.approx(np.exp(-1.6) / 2, abs=0.015)
    lost = np.exp(-1.6)  # a Z channel
    entropies = [-p * np.log2(p) - (1 - p) * np.log2(1 - p) for p in ((1 - lost) / 2, lost)]
    assert on_off_information(np.ones((200, 1)), 1, COUNTER).mean() == pytest.approx(
        entropies[0] - entropies[1] / 2, abs=0.02
    )


def test_rivals_keep_the_light_and_only_astigmatism_tells_the_sign():
    x = np.linspace(-5, 5, 48)
    modes = np.array([laguerre_gauss(order, 0, 1, x, x) for order in (2, -2)], np.complex64) * np.float32(x[1] - x[0])
    light = {kind: Rival.plain(kind, Alphabet.numbered("", 2), modes).sensor(modes)(modes) for kind in KINDS}
    assert [shares.sum(axis=1) for shares in light.values()] == pytest.approx(np.ones((4, 2)), abs=0.02)
    assert light["lens"][0] == pytest.approx(light["lens"][1], abs=1e-5)
    assert np.abs(light["astigmatic"][0] - light["astigmatic"][1]).sum() > 1


def test_log_normal_fades_follow_rices_formula():
    logs = gaussian_filter1d(np.random.default_rng(0).normal(size=(20, 20_000)), 10, mode="wrap")
    fades = Fades.of(np.exp(0.6 * logs / logs.std()), 1e-3)
    threshold = (np.log(0.5) + 0.18) / 0.6
    crossings = np.exp(-(threshold**2) / 2) / (2 * np.pi * np.sqrt(2) * 10e-3)
    assert fades.depth_db == pytest.approx(4.343 * (0.18 + 0.6 * norm.ppf(0.99)), abs=0.2)
    assert fades.mean_duration == pytest.approx(norm.cdf(threshold) / crossings, rel=0.06)


def test_an_interleaver_outlasts_the_bursts():
    information = np.tile(np.arange(100) >= 10, (2, 3)).astype(float)
    assert Outages.of(information, 0.5, 1) == Outages(0.1, 10, 10, pytest.approx(25.5, abs=0.5))  # 10 in 25 may be lost
    assert Outages.of(np.ones((1, 9)), 0.5, 1).interleaver == 0
    assert Outages.of(np.zeros((1, 9)), 0.5, 1).interleaver is None


@pytest.mark.parametrize(("margin", "decodes"), [(0.02, True), (-0.08, False)])
def test_the_real_decoder_needs_that_information(margin, decodes):
    pytest.importorskip("sionna")
    from photelm.studies.link.coding import Code

    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(20_000, 1))
    llrs = 20.0 * (1 - 2 * bits) * (rng.random(bits.shape) < needed_information(0.5) + margin)
    assert (Code(bytes(range(250))).error_rates(llrs, bits[:, 0], rng).soft == 0) == decodes


def test_a_record_reads_alike_from_netcdf_a_table_and_a_data_frame(tmp_path):
    frame = pd.DataFrame({"Cn2_3m": [1e-14, np.nan, 3e-15, -999], "Wind dir": 90.0, "Wind speed": [2.5, 3, 4, 5]})
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_csv(tmp_path / "b.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    with netcdf_file(tmp_path / "c.nc", "w") as file:
        file.createDimension("time", 4)
        for name, values in frame.items():
            file.createVariable(name, "d", ("time",))[:] = values
    for source in (frame, *tmp_path.iterdir()):
        record = read_record(source, None, None)
        assert record.cn2 / 1e-15 == pytest.approx([10, 3]) and record.wind.tolist() == [2.5, 4]
    with pytest.raises(PhotelmError, match="--cn2-column"):
        read_record(frame.assign(Cn2_9m=1e-15), None, None)
    with pytest.raises(PhotelmError, match="logarithm"):
        read_record(frame.assign(Cn2_3m=-14), None, None)


@pytest.mark.parametrize(
    ("name", "speed"), [("Wind speed (km/h)", 10), ("wind_kt", 18.52), ("Wind [mph]", 16.09344), ("WS_ms", 36)]
)
def test_a_loggers_record_keeps_its_wind_unit_and_loses_its_gaps(tmp_path, name, speed):
    path = tmp_path / "log.csv"
    path.write_text(f"Cn2,window_temp,{name}\n1e-15,20,36\nERR,20,36\n--,20,36\n2e-15,20,36\n")
    record = read_record(path, None, None)
    assert record.cn2 / 1e-15 == pytest.approx([1, 2])
    assert record.wind == pytest.approx([speed, speed])
    path.write_text("Cn2;wind\n1,5e-15;3\nERR;3\n2,5e-15;3\n")
    assert read_record(path, None, None).cn2 / 1e-15 == pytest.approx([1.5, 2.5])
    path.write_text("Cn2,wind\n1e-15,3\n<1e-17,3\n2e-15,3\n")
    with pytest.raises(PhotelmError, match="<1e-17"):
        read_record(path, None, None)


def test_availability_counts_the_time_below_the_crossing():
    levels = [
        SimpleNamespace(
            r0=r0,
            scores=dict.fromkeys(METHODS, Estimate(right, (right - 0.05, right))),
            single_mode=dict.fromkeys(SINGLE_MODES, Keyed(1, 0, (0, 0), 1, 2)),
        )
        for r0, right in ((0.01, 0.8), (0.16, 1))
    ]
    record = Record(np.geomspace(1e-16, 1e-12, 1000), np.full(1000, np.nan), [])
    found = availability(record, [1e-13, 1e-15], levels, 0.1)
    assert found.shares["receiver"] == pytest.approx((0.5, 0.375, 0.5), abs=0.002)
    assert found.shares["single_mode_adaptive"][0] == pytest.approx(0.75, abs=0.002) == 1 - found.beyond


def test_a_rig_with_an_slm_makes_no_light():
    light = link(strehl=0.5, modes="0,1", screens=10, rig="free-space", n_features=16).light
    assert 0 < light.on_camera <= 1 and max(light.passed.values()) <= 1.001
    assert np.prod(list(light.passed.values())) == pytest.approx(light.on_camera, rel=0.1)


def test_a_trained_receiver_in_wind_over_a_record(tmp_path):
    pytest.importorskip("torch")
    path = {"modes": [-1, 1], "distance": 500, "aperture": 0.08, "layers": 2, "cn2": 2e-14, "screens": 40}
    options = {
        "photons": 300,
        "detector": "counter",
        "train_optics": True,
        "plates": 2,
        "epochs": 40,
        "marks": False,
        "wind": "5 m/s",
    }
    record = pd.DataFrame({"cn2": [1e-14, 1e-14, 1e-14, 1e-12]})
    found = link(n_features=16, settings=SETTINGS, steps=20, record=record, error_rate=0.2, **path, **options)
    summary = found.summary()
    assert found.metrics["receiver_pooled"] > 0.9 and summary["photons_per_symbol"] == 300
    assert summary["availability"]["shares"]["receiver"][0] == 0.75
    errors = found.curves.errors["receiver"]
    assert errors[0] > errors[-1] == 0
    assert found.fading.levels[0]["best_baseline"].outages.probability < 0.2

    # The budget, the simulator and the photons that were asked for agree.
    electrons = 300 * 10 ** (-sum(summary["budget_db"]["receiver"].values()) / 10)
    assert electrons == pytest.approx(300 * 0.8 * found.light.on_camera, rel=0.05)
    detector, encoding = found.model.feature_map.simulator.detector, found.model.feature_map.encoding
    assert detector.electrons_per_share / (encoding.peak**2 * encoding.layout.size) == pytest.approx(240)

    folder = found.save(tmp_path / "link")
    assert Result.load(folder).summary() == summary
    assert np.array_equal(Rig.load(folder / "rig.toml").arrays["plate-1/phase"], found.rig.arrays["plate-1/phase"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"photons": 0}, "--photons"),
        ({"detector": "counters"}, "counter"),
        ({"wind": "-5"}, "m/s"),
        ({"zenith": "30deg"}, "distance"),
        ({"uplink": True, "distance": 1e3}, "zenith"),
        ({"record": "missing.csv", "distance": 1e3}, "no file"),
        ({"record": "missing.csv"}, "--distance"),
        ({"ao_order": 0}, "--ao-order"),
    ],
)
def test_bad_options_get_a_message(options, message):
    with pytest.raises(PhotelmError, match=message):
        link(**options)
