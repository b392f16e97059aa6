import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support import blobs, result_in

QUICK = ("--features", 64)


def everything_in(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())


def test_a_result_holds_no_samples_or_group_names_and_diagnose_reads_the_data_again(photelm, tmp_path):
    x, y = blobs(width=3)
    table = pd.DataFrame(x, columns=list("abc")).assign(who=[f"Zyx{n // 20}" for n in range(120)], label=y)
    table.to_csv("t.csv", index=False)
    photelm("run", "t.csv", "--group", "who", "--out", "r", *QUICK)
    assert not [*Path("r").glob("excerpt*"), *Path("r").glob("figures/examples*")]
    for secret in ("Zyx", str(tmp_path), str(tmp_path).encode("utf-32-le").decode()):
        assert secret.encode() not in everything_in("r")
    photelm("diagnose", "r", "--out", "d")

    photelm("run", "t.csv", "--group", "who", "--keep-samples", "--out", "kept", *QUICK)
    assert b"Zyx" in everything_in("kept") and Path("kept/figures/examples.csv").exists()
    shutil.move("t.csv", "moved.csv")
    assert "--data" in photelm("diagnose", "r", fails=True).err
    table.assign(a=table.a + 1).to_csv("t.csv", index=False)
    assert "checksum" in photelm("diagnose", "r", fails=True).err
    photelm("diagnose", "r", "--data", "moved.csv", "--out", "again")
    assert result_in("again")["cka"] == pytest.approx(result_in("d")["cka"])


def test_fitted_frames_stay_private_too(photelm):
    x, y = blobs(width=36)
    np.savez("h.npz", H=(x + 20).reshape(-1, 6, 6), y=y)
    photelm("fit", "h.npz", "--out", "r")
    assert not [*Path("r").glob("excerpt*"), *Path("r").glob("figures/frames*")]
    photelm("diagnose", "r", "--out", "d")
    assert result_in("d")["regime"] == "class-means"


def test_a_public_set_with_a_private_test_set_is_private(tmp_path):
    from photelm.data import load_dataset

    np.savez(tmp_path / "mine.npz", X=np.ones((5, 8, 8)), y=np.arange(5))
    assert load_dataset("digits").public and not load_dataset("digits", test=tmp_path / "mine.npz").public
