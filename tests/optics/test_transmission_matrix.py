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
    power = simulator(Rig.load(tmp_path / "rig.toml")).optics(shown).reshape(3, -1)
    cell_share = (16e-6) ** 2 / (np.pi * 0.5e-3**2)
    expected = cell_share * np.abs(np.exp(1j * np.pi * shown.reshape(3, -1)) @ MATRIX.T) ** 2
    assert relative_error(power, expected / np.linalg.norm(MATRIX, 2) ** 2) < 5e-3


@pytest.mark.parametrize(("matrix", "message"), [(MATRIX[:, :15], "input_shape"), (MATRIX * np.nan, "NaN")])
def test_a_bad_matrix_is_named(tmp_path, matrix, message):
    np.save(tmp_path / "t.npy", matrix)
    (tmp_path / "rig.toml").write_text(RIG % "t.npy")
    with pytest.raises(PhotelmError, match=message):
        simulator(Rig.load(tmp_path / "rig.toml"))


FULL = np.random.default_rng(1).normal(size=(8, 16)).view(complex)  # four modes in each polarization


def through_fiber(folder, matrix, **fields):
    """The power at the camera, scaled back to the unit of `matrix`."""
    modes = np.linalg.qr(np.random.default_rng(2).normal(size=(25, 4)))[0].T
    np.savez(folder / "modes.npz", modes_in=modes, modes_out=modes)
    np.save(folder / "t.npy", matrix)
    fiber = {"kind": "measured-fiber", "file": folder / "t.npy", "modes_file": folder / "modes.npz"}
    fiber |= {"input_pitch": "5 um", "output_pitch": "5 um", "launch_focal_length": "2 mm", **fields}
    rig = {"slm": {"active_area": [8, 8]}, "camera": {"pixels": [6, 6]}, "elements": [fiber]}
    power = simulator(rig).optics(patterns(3))
    return power * np.linalg.norm(matrix if matrix.ndim == 2 else FULL, 2) ** 2


def test_a_fiber_measured_for_one_polarization_at_either_end(tmp_path):
    both = through_fiber(tmp_path, FULL)
    assert relative_error(through_fiber(tmp_path, FULL[:, :4]), both) < 1e-4  # the laser is horizontal
    assert relative_error(through_fiber(tmp_path, FULL[:4]) + through_fiber(tmp_path, FULL[4:]), both) < 1e-4


@pytest.mark.parametrize("axis", [0, -1])
def test_one_matrix_of_a_stack(tmp_path, axis):
    stack = np.stack([FULL.T, FULL, 2 * FULL.conj()], axis)
    assert relative_error(through_fiber(tmp_path, stack, index=1), through_fiber(tmp_path, FULL)) < 1e-4
    for fields in ({}, {"index": 3}):
        with pytest.raises(PhotelmError, match="holds 3 matrices"):
            through_fiber(tmp_path, stack, **fields)


def test_a_stack_that_could_run_either_way_is_asked_about(tmp_path):
    stack = np.stack([FULL.T, FULL] * 4, -1)
    with pytest.raises(PhotelmError, match="stack_axis"):
        through_fiber(tmp_path, stack, index=1)
    chosen = through_fiber(tmp_path, stack, index=1, stack_axis="last")
    assert relative_error(chosen, through_fiber(tmp_path, FULL)) < 1e-4
