"""`calibrate rig` and `refine`, on the bench from first principles and on small virtual ones."""

import math

import numpy as np
import pytest
from judge_bench import Table
from sklearn.datasets import load_digits

import photelm
from photelm import PhotelmError, Rig
from photelm.cli import main
from photelm.lab import BenchFile
from photelm.optics import Aberration

SMALL = Rig.load("free-space").with_settings({"slm.active_area": [96, 96], "camera.pixels": [30, 30]})
DIGITS = load_digits()


def virtual(folder, table, **faults):
    table.save(folder / "table.toml")
    return BenchFile.model_validate({"folder": folder, "virtual": {"rig": "table.toml", **faults}})


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twin")
    table = Table(seed=1, flip_x=True, rotation=-87, gamma=1.25, lag=2)
    bench = table.bench_file(folder)
    with pytest.raises(SystemExit, match="0"):
        main(["calibrate", "rig", "--bench", str(bench), "--out", str(folder / "twin")])
    return table, table.frames, bench, folder / "twin"


def test_the_twin_finds_the_faults_of_an_independent_bench(judged):
    table, frames, _, folder = judged
    result, twin, faults = photelm.Result.load(folder), Rig.load(folder / "twin.toml"), table.faults
    assert result.frames == frames < 60
    assert result.correlation > 0.998 and result.correlation_before < 0.3
    assert result.rig.to_dict() == twin.to_dict() and len(repr(result)) < 1500
    assert twin.camera.mirrored and abs(math.degrees(twin.camera.rotation)) == pytest.approx(87, abs=0.05)
    assert twin.camera.magnification == pytest.approx(faults.scale, abs=2e-3)
    assert twin.camera.defocus == pytest.approx(faults.defocus, abs=1e-5)
    assert twin.slm.crosstalk == pytest.approx(faults.crosstalk, abs=0.02)
    assert twin.slm.unmodulated == pytest.approx(faults.unmodulated, abs=0.003)
    assert twin.camera.black_level == pytest.approx(255 * faults.black_level, abs=0.5)
    levels = np.arange(20, 210)
    true_phase = math.tau * faults.phase_scale * (levels / 210) ** faults.gamma
    assert np.std(twin.slm.bare().phase(levels) - true_phase) < 0.02
    found = {own.name: own.value for own in result.fitted}
    assert found["gain"] == pytest.approx(faults.gain * 255 / 30_000, rel=0.1)
    # The fault is a phase at the middle of the iris's edge, where rho^2 = 1/2.
    astigmatism = math.hypot(found["astigmatism in the pupil"], found["oblique astigmatism in the pupil"])
    assert astigmatism * math.sqrt(6) / 2 == pytest.approx(abs(faults.astigmatism), abs=0.03)


def test_a_camera_with_twice_the_magnification_is_found(tmp_path):
    table = Table(seed=7, scale=2.2, rotation=-50)
    result = photelm.calibrate_rig(bench=table.bench_file(tmp_path))
    assert result.correlation > 0.998
    assert result.rig.camera.magnification == pytest.approx(2.2, abs=5e-3)


def test_a_readout_from_the_twin_works_on_that_bench(judged, tmp_path):
    _, _, bench, folder = judged
    trained = photelm.run((DIGITS.images[:500], DIGITS.target[:500]), folder / "twin.toml", n_features=256)
    new = photelm.record(DIGITS.images[500:560], bench=bench, model=trained, out=tmp_path / "new")
    on_bench = photelm.predict(trained, new)["prediction"]
    assert np.mean(on_bench == trained.model.predict(DIGITS.images[500:560])) > 0.93


def test_bad_frames_and_a_wrong_power_are_survived_and_what_is_hidden_is_said(tmp_path):
    table = SMALL.with_settings({"laser.power": "20 uW", "camera.offset": ["12 um", 0], "camera.pixels": [40, 40]})
    bench = virtual(tmp_path, table, lag=3, stale=0.05, dropped=0.05, timeouts=0.05, flicker=0.03)
    result = photelm.calibrate_rig(bench=bench, rig=SMALL)
    assert result.correlation > 0.999 and result.frames < 120
    assert result.rig.camera.offset == pytest.approx((12e-6, 0), abs=3e-7)
    assert {"beam offset along x", "read noise"} <= set(result.undetermined)  # a flat beam has no center


def test_a_bench_that_is_something_else_gets_no_twin(tmp_path):
    frosted = Aberration(diameter=4e-3, zernike=[0] * 20 + [2, -2, 2, 2, -2, 2])
    table = SMALL.with_settings({"elements": [*SMALL.elements[:4], frosted, *SMALL.elements[4:]]})
    result = photelm.calibrate_rig(bench=virtual(tmp_path, table), rig=SMALL)
    assert "does not explain" in result.failure
    result.write_extras(tmp_path)
    assert not (tmp_path / "twin.toml").exists()


@pytest.mark.parametrize(
    ("power", "faults", "cause"),
    [(1e-15, {}, "dark"), (1e-2, {"least_exposure": 1e-3}, "saturated"), (1e-7, {"missed": 1}, "do not follow")],
)
def test_a_bench_that_cannot_be_measured_is_refused(tmp_path, power, faults, cause):
    bench = virtual(tmp_path, SMALL.with_settings({"laser.power": power}), **faults)
    with pytest.raises(PhotelmError, match=cause):
        photelm.calibrate_rig(bench=bench, rig=SMALL)


def test_a_diffuser_gets_a_matrix_after_its_cost_is_said(capsys):
    class Started(Exception):
        pass

    def progress(stage, done, total):
        raise Started(total)

    settings = {"slm.active_area": [32, 32], "camera.pixels": [8, 8]}
    with pytest.raises(Started) as started:
        photelm.calibrate_rig(bench="virtual", rig="scattering", settings=settings, cells=4, progress=progress)
    assert f"{started.value.args[0]:,} patterns" in capsys.readouterr().out


def test_training_on_the_bench_lowers_the_loss_there(tmp_path):
    pytest.importorskip("torch")
    settings = {"slm.pixels": [64, 64], "slm.active_area": [32, 32], "slm.tiles": [1, 1], "camera.pixels": [8, 10]}
    settings |= {"camera.binning": 2, "camera.pixel_pitch": "100 um", "camera.region_step": 8, "laser.power": "80 uW"}
    twin = Rig.load("diffractive").with_settings(settings)
    bench = virtual(tmp_path, twin.with_settings({"camera.offset": ["0.33 mm", "0.25 mm"]}))
    result = photelm.refine((DIGITS.images, DIGITS.target), rig=twin, bench=bench, samples=300, epochs=2)
    assert result.metrics["loss"] < result.metrics["loss_before"] - 0.01
    result.save(tmp_path / "refined")
    assert Rig.load(tmp_path / "refined/rig.toml").embedding.kind == "trained"
