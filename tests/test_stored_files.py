"""Files that each format's first release wrote, from made-up data. Never write them again; add a folder per format."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from photelm import Model, PhotelmError, Rig, fit
from photelm.data.recording import Recording
from photelm.simulation import forward
from photelm.studies.bench.matching import recorded_setup, recording_scores

from support import relative_error

ROWS = np.arange(60)
TABLE = pd.DataFrame({"size": ROWS % 20, "color": np.array(["red", "blue", "gray"])[ROWS // 20]})
LABELS = np.where((ROWS % 20 > 9) ^ (ROWS < 20), "yes", "no")


@pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("stored/format-*")), ids=lambda path: path.name)
def test_stored_files_open_whole(folder):
    assert Rig.load(folder / "rig.toml").elements[7].attenuation == 6
    assert np.mean(Model.load(folder / "model.npz").predict(TABLE) == LABELS) > 0.9
    recording, fitted = Recording(folder / "recording"), Model.load(folder / "fitted.npz")
    assert np.array_equal(recording.column("targets"), LABELS)
    assert np.mean(fitted.readout.decide(recording_scores(fitted, recording)) == LABELS) > 0.9


def test_a_rig_and_a_model_of_format_2_keep_their_lossy_cover_glass(tmp_path):
    folder = Path(__file__).parent / "stored/format-2"
    then, rig = np.load(folder / "answers.npz"), Rig.load(folder / "rig.toml")
    rig.save(tmp_path / "rig.toml")
    assert Rig.load(tmp_path / "rig.toml") == rig and rig.slm.cover_glass == "lossy"
    Model.load(folder / "model.npz").save(tmp_path / "model.npz")
    for place in (folder, tmp_path):
        # Another processor may round a camera count the other way.
        assert relative_error(Model.load(place / "model.npz").scores(TABLE), then["scores"]) < 0.01
    light = forward(Model.load(folder / "model.npz").feature_map.rig, then["patterns"])
    assert relative_error(light, then["light"]) < 1e-4


@pytest.mark.parametrize(
    ("line", "amplitude"), [("format = 1", 0.8), ("format = 2", 0.8), ("format = 3", 0.96), ("", 0.96)]
)
def test_a_rig_files_format_says_what_its_cover_glass_leaves(line, amplitude):
    assert Rig.from_toml(f"{line}\nslm.unmodulated = 0.04").slm.modulated_amplitude == pytest.approx(amplitude)


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_an_old_recording_keeps_its_cover_glass_and_still_matches_a_bench_of_today(name):
    setup = recorded_setup(Recording(Path(__file__).parent / "stored" / name / "recording"))
    assert setup.rig.slm.modulated_amplitude == pytest.approx(0.9)
    assert setup.difference(replace(setup, rig=setup.rig.with_settings({"slm.cover_glass": "lossless"}))) is None


def test_files_of_format_1_are_checked_as_far_as_they_allow():
    folder, notes = Path(__file__).parent / "stored/format-1", []
    recording, fitted = Recording(folder / "recording"), Model.load(folder / "fitted.npz")
    assert fitted.recorded_with is None
    recording_scores(fitted, recording, notes)
    assert "not certain" in notes[0]
    with pytest.raises(PhotelmError, match="other camera features"):
        recording_scores(replace(fitted, front=replace(fitted.front, binning=2)), recording)
    fitted = fit(recording.path).model
    assert np.mean(fitted.readout.decide(recording_scores(fitted, recording)) == LABELS) > 0.9
    shifted = replace(fitted.recorded_with, reference=np.roll(fitted.recorded_with.reference, 20))
    with pytest.raises(PhotelmError, match="optics has changed"):
        recording_scores(replace(fitted, recorded_with=shifted), recording)


def test_a_color_model_of_format_1_answers_as_it_did():
    folder = Path(__file__).parent / "stored/format-1"
    then = np.load(folder / "color-answers.npz")
    assert Model.load(folder / "color-convolution.npz").scores(then["images"]) == pytest.approx(
        then["scores"], abs=1e-3
    )
