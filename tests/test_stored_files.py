"""Files that each format's first release wrote, from made-up data. Never write them again; add a folder per format."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from photelm import Model, PhotelmError, Rig, fit
from photelm.data.recording import Recording
from photelm.studies.bench.matching import recording_scores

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
