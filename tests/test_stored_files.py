"""Files that each format's first release wrote, from made-up data. Never write them again; add a folder per format."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from photelm import Model, Rig
from photelm.data.recording import Recording
from photelm.studies.recorded import recording_scores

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
