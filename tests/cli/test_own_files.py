from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from PIL import Image

from support import blobs, csv_rows, result_in, tone

QUICK = ("--features", 64)


def test_a_table_in_folds_of_groups_then_predict_and_diagnose(photelm):
    x, y = blobs(width=2)
    table = pd.DataFrame(x, columns=["<i>a", "b"]).assign(day=np.arange(120) // 30, code=["07", "x"] * 60)
    table.assign(Kind=np.array(["01", "02", "10"])[y]).to_csv("t.csv", sep=";", decimal=",")
    notes = photelm("run", "t.csv", "--target", "kind", "--group", "day", "--folds", 4, "--out", "r", *QUICK).out
    assert "Taken as a classification" in notes and "numbers the rows" in notes
    assert (result_in("r")["n_test"], len(result_in("r")["folds"])) == (120, 4)

    table[["code", "b", "<i>a"]].iloc[::2].to_excel("new.xlsx", index=False)
    assert "unknown" not in photelm("predict", "r", "new.xlsx", "--out", "p.csv").out
    predicted = [row["prediction"] for row in csv_rows("p.csv")]
    assert np.mean(predicted == np.array(["01", "02", "10"])[y[::2]]) > 0.85

    assert "threshold" in photelm("diagnose", "r", "--out", "d").out
    assert result_in("d")["kernel_fits"]["exact"]["correlation"] > 0.9
    assert len(list(Path("d/figures").glob("*.svg"))) == 7


def test_a_folder_of_images_and_a_table_of_their_names(photelm):
    for number in range(20):
        color = ("red", "blue")[number % 2]
        Path(f"photos/{color}").mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (40 + number, 50), color).save(f"photos/{color}/f{number}.{('png', 'JPG')[number > 9]}")
    Path("photos/red/._f0.png").write_text("left by macOS")
    photelm("run", "photos", "--out", "r", *QUICK)
    photelm("predict", "r", "photos/red", "--out", "p.csv")
    assert [(row["prediction"], Path(row["file"]).stem) for row in csv_rows("p.csv")] == [
        ("red", f"f{number}") for number in range(0, 20, 2)
    ]
    names = [f"{path.parent.name}\\{path.name},{len(path.parent.name)}.5" for path in Path("photos").glob("*/f*")]
    Path("photos/list.csv").write_text("\n".join(["file,target", *names]))
    photelm("run", "photos/list.csv", "--task", "regression", "--out", "t", *QUICK)
    assert result_in("t")["metrics"]["rmse"] < 0.05
    Path("photos/red/f0.png").write_text("damaged")
    assert "f0.png" in photelm("run", "photos", *QUICK, fails=True).err


def test_a_folder_of_sounds_at_mixed_rates(photelm):
    for number in range(20):
        pitch, rate = (400, 1500)[number % 2], (8000, 22_050, 44_100)[number % 3]
        Path(f"clips/{pitch}").mkdir(parents=True, exist_ok=True)
        soundfile.write(f"clips/{pitch}/{number}.wav", 0.5 * tone(pitch + number, rate), rate)
    photelm("run", "clips", "--out", "r", *QUICK)
    soundfile.write("one.flac", 0.1 * np.column_stack([tone(1500, 16_000)] * 2), 16_000)
    photelm("predict", "r", "one.flac", "--out", "p.csv")
    assert csv_rows("p.csv")[0]["prediction"] == "1500"


def test_measured_features_are_diagnosed_without_inputs(photelm):
    x, y = blobs(width=36)
    np.savez("h.npz", H=x + 20, y=y)
    photelm("diagnose", "h.npz", "--out", "d")
    assert (result_in("d")["regime"], result_in("d")["simulated"]) == ("class-means", False)
