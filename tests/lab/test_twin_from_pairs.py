"""Twins from pairs. The benches here are plain NumPy, and share no code with photelm."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import savemat

from photelm import PhotelmError, Rig, calibrate_twin, predict, record, run
from photelm.data import load_dataset
from photelm.simulation import Simulator

from support import BENCH_RIG, data_path, result_in


def medium(cells, pixels, seed):
    return np.random.default_rng(seed).normal(size=(cells, pixels, 2)) @ [1, 1j] / np.sqrt(2 * cells)


def counts_of(inputs, pixels=36, modes=1, unmodulated=0.0, black=0.0, drift=0.0):
    flat = inputs.reshape(len(inputs), -1)
    turn = drift * np.linspace(0, 1, len(flat))[:, None]
    light = 0
    for mode in range(modes):
        early, late, constant = (medium(flat.shape[1], pixels, [mode, part]) for part in range(3))
        fields = np.cos(turn) * (flat @ early) + np.sin(turn) * (flat @ late) + unmodulated * constant.sum(axis=0)
        light = light + abs(fields) ** 2
    return np.random.default_rng(5).poisson(2000 * light / light.mean() + black)


def phases_for(count, cells=(4, 4)):
    return np.random.default_rng(1).uniform(0, 2 * np.pi, (count, *cells))


PHASES = phases_for(160)
FRAMES = counts_of(np.exp(1j * PHASES)).reshape(-1, 6, 6)


def r2_of_rig(twin, patterns, frames):
    """The twin as any study simulates it, without the noise that stands for its error."""
    rig = twin.rig.with_settings({"camera.read_noise": 0, "camera.shot_noise": False, "camera.exposure": 1e-3})
    found = Simulator.of(rig.built(), patterns.shape[1:]).expose(patterns, np.arange(len(patterns)))
    return 1 - np.sum((found.reshape(frames.shape) - frames) ** 2) / np.sum((frames - frames.mean(axis=0)) ** 2)


def test_four_frames_for_each_cell_find_the_matrix():
    phases = phases_for(4 * 100, (10, 10))
    twin = calibrate_twin(pairs=(phases, counts_of(np.exp(1j * phases))))
    assert twin.terms == "a coherent matrix" and 0.995 < twin.r2 < 0.9996  # the shot noise allows no more


@pytest.mark.parametrize(
    ("fault", "term"),
    [
        ({"unmodulated": 0.5}, "unmodulated light"),
        ({"black": np.linspace(500, 1500, 36)}, "a black level"),
        ({"modes": 2}, "2 incoherent modes"),
        ({"drift": 0.4}, "slow drift"),
    ],
)
def test_each_term_is_found_and_lives_in_the_rig(fault, term):
    phases = phases_for(400)
    frames = counts_of(np.exp(1j * phases), **fault)
    twin = calibrate_twin(pairs=(phases, frames))
    assert term in twin.terms and twin.r2 > 0.99
    shown = np.exp(1j * phases[320:]).astype(np.complex64)
    assert r2_of_rig(twin, shown, frames[320:]) == pytest.approx(twin.r2, abs=1e-3)


def test_the_last_fifth_is_not_fitted():
    other = np.concatenate([FRAMES[:128], FRAMES[128:][::-1]])
    good, bad = (calibrate_twin(pairs=(PHASES, frames)) for frames in (FRAMES, other))
    assert np.array_equal(good.matrix.matrix, bad.matrix.matrix) and bad.r2 < 0 < good.r2


def test_on_off_patterns_give_a_rig_with_mirrors():
    patterns = np.random.default_rng(2).random((300, 5, 5)) > 0.5
    frames = counts_of(patterns, unmodulated=0.1)
    twin = calibrate_twin(pairs=(patterns, frames))
    assert twin.rig.slm.has_mirrors and twin.r2 > 0.99
    assert r2_of_rig(twin, patterns[240:].astype(np.float32), frames[240:]) == pytest.approx(twin.r2, abs=1e-3)


def test_saturated_pixels_do_not_bend_the_matrix():
    frames = np.minimum(FRAMES, 4095).astype(np.uint16)
    assert np.mean(frames == 4095) > 0.1 and calibrate_twin(pairs=(PHASES, frames)).r2 > 0.995


@pytest.mark.parametrize("fault", ["stuck pixel", "spikes", "offset", "mean taken off"])
def test_a_cameras_defects_leave_the_other_pixels_right(fault):
    frames = FRAMES.astype(float)
    if fault == "stuck pixel":
        frames[:, 2, 3], frames[:, 0, 0] = 65535, 0
    elif fault == "spikes":
        frames[20, 2, 3] = frames[150, 0, 0] = 2e6
    else:
        frames -= 400 if fault == "offset" else frames.mean(axis=0)
    twin = calibrate_twin(pairs=(PHASES, frames))
    assert twin.r2 > 0.99 and "modes" not in twin.terms and "drift" not in " ".join(twin.notes)
    assert abs(twin.matrix.matrix).max() < 6 * abs(twin.matrix.matrix[twin.matrix.matrix != 0]).mean()


def test_two_phases_make_a_twin_with_two_states():
    is_on = np.random.default_rng(2).random((200, 4, 4)) > 0.5
    frames = counts_of(np.exp(1j * np.pi * is_on))
    twin = calibrate_twin(pairs=(np.pi * is_on, frames))
    assert twin.rig.slm.has_mirrors and r2_of_rig(twin, is_on[160:].astype(np.float32), frames[160:]) > 0.99


@pytest.mark.parametrize("shape", [(2, 8), (16,), (6, 24)])
def test_data_fills_a_twin_that_is_not_square(shape):
    twin = calibrate_twin(pairs=(PHASES.reshape(-1, 2, 8), FRAMES))
    samples = np.random.default_rng(0).random((80, *shape))
    assert run((samples, samples.reshape(80, -1)[:, :4].sum(axis=1)), twin.rig).model.front.encoding.cells == (2, 8)


def test_files_as_people_save_them_give_one_twin(photelm):
    expected = calibrate_twin(pairs=(PHASES, FRAMES)).r2
    np.savez("pairs.npz", phases=PHASES, frames=FRAMES)
    savemat("stacks.mat", {"shown": PHASES.transpose(1, 2, 0), "seen": FRAMES.transpose(1, 2, 0)})
    np.savez("lost.npz", frames=np.vstack([FRAMES, np.full((1, 6, 6), np.nan)]), phases=np.vstack([PHASES, PHASES[:1]]))
    Path("tables").mkdir()
    np.savetxt("tables/phases.csv", PHASES.reshape(160, -1), delimiter=",")
    np.savetxt("tables/frames.csv", FRAMES.reshape(160, -1), delimiter=",")
    np.save("degrees.npy", np.degrees(PHASES))
    np.save("camera.npy", FRAMES)
    np.savez("letters.npz", x=PHASES, y=FRAMES)
    Path("pandas").mkdir()
    for name, values in (("phases", PHASES), ("frames", FRAMES)):
        pd.DataFrame(values.reshape(160, -1)).add_prefix("c").to_csv(f"pandas/{name}.csv")
    apart = "camera.npy --patterns degrees.npy --full-turn 360"
    for number, source in enumerate(["pairs.npz", "stacks.mat", "lost.npz", "tables", "pandas", "letters.npz", apart]):
        photelm("calibrate", "twin", "--from", *source.split(), "--out", number)
        assert result_in(str(number))["metrics"]["r2"] == pytest.approx(expected, abs=2e-4), source
    assert "Set aside: 1 of 161" in " ".join(result_in("2")["notes"])
    photelm("run", "digits", "--rig", "0/twin.toml", "--out", "run")
    assert result_in("run")["metrics"]["accuracy"] > 0.5


def test_whole_panels_in_folders_are_paired_by_number_and_reduced_to_cells(photelm):
    mask = np.random.default_rng(3).integers(256, size=(70, 90))
    for name in ("patterns", "frames"):
        Path("bench", name).mkdir(parents=True)
    for number, (phases, frame) in enumerate(zip(PHASES, FRAMES, strict=True)):
        panel = mask + np.pad(np.kron(np.rint(phases * 128 / np.pi), np.ones((10, 10))), [(15, 15), (25, 25)])
        Image.fromarray((panel % 256).astype(np.uint8)).save(f"bench/patterns/slm_{number}.png")
        if number != 50:
            Image.fromarray(frame.astype(np.uint16)).save(f"bench/frames/cam{number:04}.tif")
    assert "--full-turn" in photelm("calibrate", "twin", "--from", "bench", fails=True).err
    photelm("calibrate", "twin", "--from", "bench", "--full-turn", 256, "--out", "twin")
    found = result_in("twin")
    assert found["cells"] == [4, 4] and found["metrics"]["frames"] == 159 and found["metrics"]["r2"] > 0.995


@pytest.mark.parametrize(
    ("phases", "frames", "cause"),
    [
        (PHASES, FRAMES[::-1], "unrelated"),
        (PHASES[:-2], FRAMES[2:], "out of step with the patterns by 2. Leave out that many patterns at the start"),
        (PHASES[:-1], np.delete(FRAMES, 70, axis=0), "as if a frame was lost"),
        (PHASES[:30], FRAMES[:30], "too few: 30 for 16 cells"),
        (PHASES, FRAMES[:100], "160 patterns"),
        (PHASES, np.ones_like(FRAMES), "frames are all the same"),
        (PHASES / (2 * np.pi), FRAMES, "unit is not certain"),
    ],
)
def test_pairs_that_give_no_twin_are_told_why(photelm, phases, frames, cause):
    np.savez("pairs.npz", phases=phases, frames=frames)
    assert cause in photelm("calibrate", "twin", "--from", "pairs.npz", "--out", "twin", fails=True).err
    assert not Path("twin/twin.toml").exists()


def test_a_recording_gives_the_twin_of_its_bench(tmp_path):
    digits = load_dataset("digits")
    recording = record(digits, BENCH_RIG, bench="virtual", out=tmp_path, samples=500)
    twin = calibrate_twin(pairs=recording)
    assert twin.simulated and twin.r2 > 0.95
    answers = predict(run(digits, twin.rig).model, recording)
    assert np.mean(answers["prediction"] == digits.targets[answers["sample"]]) > 0.95
    with pytest.raises(PhotelmError, match="no use for --cells"):
        calibrate_twin(pairs=recording, cells=8)


def test_a_live_bench_of_mirrors():
    small = {"slm.pixels": [60, 80], "slm.active_area": [32, 32], "camera.pixels": [12, 12], "slm.code": "threshold"}
    twin = calibrate_twin(bench="virtual", rig=Rig.load("dmd").with_settings(small), cells=4)
    assert twin.rig.slm.has_mirrors and twin.r2 > 0.95


def test_a_real_diffuser():
    twin = calibrate_twin(pairs=data_path("measured/diffuser-pairs"))
    assert twin.n_frames == 351 and 0.885 < twin.r2 < 0.95 and "slow drift" in twin.terms
