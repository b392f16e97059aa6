import numpy as np
import pytest
from scipy.io import savemat

from photelm import PhotelmError, Rig

from support import patterns, relative_error, simulator

MATRIX = np.random.default_rng(0).normal(size=(36, 32)).view(complex)
RIG = """
laser.diameter = "1 mm"
slm.active_area = [8, 8]
camera.pixels = [6, 6]
elements = [{kind = "transmission-matrix", file = "%s"}]
"""


@pytest.mark.parametrize("name", ["t.npy", "t.npz", "t.mat"])
def test_a_matrix_beside_the_rig_file_gives_its_own_intensities(tmp_path, name):
    np.save(tmp_path / "t.npy", MATRIX)
    np.savez(tmp_path / "t.npz", T=MATRIX)
    savemat(tmp_path / "t.mat", {"T": MATRIX})
    (tmp_path / "rig.toml").write_text(RIG % name)
    shown = np.round(patterns(3) * 128) / 128
    power = simulator(Rig.load(tmp_path / "rig.toml")).power(shown).reshape(3, -1)
    cell_share = (16e-6) ** 2 / (np.pi * 0.5e-3**2)
    expected = cell_share * np.abs(np.exp(1j * np.pi * shown.reshape(3, -1)) @ MATRIX.T) ** 2
    assert relative_error(power, expected / np.linalg.norm(MATRIX, 2) ** 2) < 5e-3


@pytest.mark.parametrize(("matrix", "message"), [(MATRIX[:, :15], "input_shape"), (MATRIX * np.nan, "NaN")])
def test_a_bad_matrix_is_named(tmp_path, matrix, message):
    np.save(tmp_path / "t.npy", matrix)
    (tmp_path / "rig.toml").write_text(RIG % "t.npy")
    with pytest.raises(PhotelmError, match=message):
        simulator(Rig.load(tmp_path / "rig.toml"))
