"""Bursts with a trigger cable: on the virtual bench, under the real ALP4lib, and on Basler's emulator."""

import numpy as np
import pytest

import photelm
from photelm import PhotelmError, Rig
from photelm.data import load_dataset
from photelm.data.recording import Recording
from photelm.lab import BenchFile, open_station
from photelm.lab.pylon import PylonSensor
from photelm.lab.station import random_patterns
from photelm.lab.timing import measure_timing
from photelm.lab.virtual import VirtualSensor

from emulated_bench import Table
from support import BENCH_RIG

DIGITS = load_dataset("digits")
MIRRORS = {"camera.pixels": [16, 16], "slm.code": "threshold", "slm.thresholds": [0.3]}
RIG = Rig.load("dmd").with_settings(MIRRORS)


def triggered(**faults):
    return BenchFile.model_validate({"camera": {"trigger": "Line1"}, "virtual": faults})


def nearest(found, expected):
    return np.argmin(np.linalg.norm(found.reshape(len(found), 1, -1) - expected.reshape(len(expected), -1), axis=2), 1)


@pytest.fixture
def emulated(tmp_path):
    pytest.importorskip("ALP4")

    def record(table, rig=RIG, **options):
        with table.installed():
            return photelm.record(DIGITS, rig, bench=table.bench_file(tmp_path), out=tmp_path / "out", **options)

    return record


def worst_error(table, recording):
    """In counts rms, against the light that the emulation gives each sample."""
    expected = table.light(recording["inputs"][:] > np.float32(0.3)) * recording.facts["exposure"] + 2
    return np.sqrt(np.mean((recording["features"][:] - expected.clip(0, 255)) ** 2, axis=1)).max()


@pytest.mark.parametrize(("lost", "extra", "active"), [(0, 0, 224), (0.01, 0.01, 224), (0.02, 0, 200)])
def test_each_sample_gets_its_own_frame_through_the_vendors_library(emulated, lost, extra, active):
    table = Table(1, lost, extra, pixels=16, cells=8, active=active)  # 200 mirrors start within a byte
    recording = emulated(table, RIG.with_settings({"slm.active_area": [active] * 2}), samples=200)
    assert 0.5 < worst_error(table, recording) < 1.5 and bool(recording.retries) == bool(lost)


def test_a_camera_that_is_slower_than_it_claims_gets_more_time(emulated):
    table = Table(readout=400e-6, pixels=16, cells=8)
    assert worst_error(table, emulated(table, samples=100)) < 1.5


def test_a_missing_cable_is_named(emulated):
    with pytest.raises(
        PhotelmError, match=r"too few frames.*cable leads from the SLM's sync output to the camera's Line1"
    ):
        emulated(Table(cable=False, pixels=16, cells=8), samples=100)


def test_a_stopped_recording_resumes_and_the_guards_hold(emulated, tmp_path):
    table = Table(pixels=16, cells=8)

    def dim(stage, done, total):
        table.power *= 0.1 if stage == "Recording" and done else 1

    with pytest.raises(PhotelmError, match="the light is at 10%"):
        emulated(table, progress=dim)
    assert Recording(tmp_path / "out").done == 1024
    table.power *= 10
    recording = emulated(table)
    assert recording.done == 1797 and worst_error(table, recording) < 1.5
    assert photelm.fit(recording).metrics["accuracy"] > 0.85


@pytest.mark.parametrize(("readout", "limit"), [(150e-6, "the camera's frame rate"), (900e-6, "bursts that fail")])
def test_check_tells_the_rate_and_its_limit(tmp_path, readout, limit):
    pytest.importorskip("ALP4")
    table = Table(readout=readout, pixels=16, cells=8)
    with table.installed():
        result = photelm.check(bench=table.bench_file(tmp_path), rig=RIG, seconds=1)
    (rate,) = (finding for finding in result.checks if finding.what == "Rate")
    assert limit in rate.text and 0.3 < rate.value * 2 * readout < 1


@pytest.mark.parametrize("contrast", [1, 0.004], ids=["distinct", "within a pixel's noise"])
def test_a_lost_and_an_extra_trigger_that_cancel_are_found(monkeypatch, contrast):
    collect, calls = VirtualSensor.collect, []

    def shifted(sensor):
        frames, numbers = collect(sensor)
        calls.append(len(frames))
        return ([*frames[:5], *frames[6:12], *frames[11:]] if len(calls) == 1 else frames), numbers

    monkeypatch.setattr(VirtualSensor, "collect", shifted)
    rig = BENCH_RIG.with_settings({"camera.pixels": [48, 48], "camera.pixel_pitch": 2.4e-6, "slm.gray_levels": 4096})
    with open_station(triggered(), rig) as station:
        measure_timing(station, random_patterns(station, 8))
        patterns = 0.5 + contrast * (np.random.default_rng(0).random((20, 8, 8)) - 0.5) * (1 if contrast == 1 else 4)
        frames, expected = station.expose(patterns), np.concatenate([station.expose(own[None]) for own in patterns])
        assert station.retries["bursts with frames that disagreed"] == 1
        assert station._comparer.alike(*station.probe(expected[:2])) == (contrast < 1)
    assert np.array_equal(nearest(frames, expected), np.arange(20))


def test_equal_patterns_raise_no_alarm():
    with open_station(triggered(flicker=0.03), BENCH_RIG) as station:
        measure_timing(station, random_patterns(station, 8))
        station.expose(np.repeat(random_patterns(station, 2), 100, axis=0))
    assert not any("bursts" in fault for fault in station.retries)


def test_the_virtual_bench_records_the_same_with_and_without_the_cable(tmp_path):
    faulty = triggered(lost_triggers=0.01, extra_triggers=0.01, dropped=0.005, settling=0.004)
    slow, quick = (
        photelm.record(DIGITS, BENCH_RIG, bench=bench, out=tmp_path / name, samples=100)
        for name, bench in (("slow", "virtual"), ("quick", faulty))
    )
    assert np.array_equal(nearest(quick["features"][:], slow["features"][:]), np.arange(100)) and quick.retries


def test_a_trigger_needs_drivers_that_offer_it(tmp_path):
    from judge_bench import Table as PlainTable

    bench = PlainTable(aligned=True).bench_file(tmp_path)
    bench.write_text(bench.read_text() + "trigger = 'Line1'\n")
    with pytest.raises(PhotelmError, match="the SLM's driver has no load, play, least_period"):
        photelm.check(bench=bench)


def test_the_pylon_driver_on_baslers_emulator(monkeypatch):
    monkeypatch.setenv("PYLON_CAMEMU", "1")
    pylon = pytest.importorskip("pypylon.pylon")
    layer = pylon.TlFactory.GetInstance().CreateTl("BaslerCamEmu")  # only that is asked for cameras
    monkeypatch.setattr(pylon.TlFactory, "GetInstance", lambda: layer)
    sensor = PylonSensor(region=[8, 16, 48, 64], pixel_format="Mono12")
    assert (sensor.shape, sensor.bit_depth, sensor.set_exposure(2e-4)) == ((48, 64), 12, pytest.approx(2e-4))
    assert sensor.grab().shape == (48, 64) and 2e-4 < sensor.least_period < 0.2
    for sent in (20, 19, 22):  # the emulator has no real inputs, so software stands in for the cable
        sensor.arm(20, "Software")
        for _ in range(sent):
            sensor._camera.WaitForFrameTriggerReady(1000)
            sensor._camera.ExecuteSoftwareTrigger()
        sensor._camera.WaitForFrameTriggerReady(1000)
        frames, numbers = sensor.collect()
        assert len(frames) == sent and np.all(np.diff(np.array(numbers, np.uint64).astype(np.int64)) <= 1)
    sensor.arm(3, "Line1")
    assert sensor.collect() == ([], []) and sensor.grab().dtype == np.uint16
    sensor.close()
