"""The bend model beside a real fiber that is pressed at one point.

Data: M. W. Matthes, Y. Bromberg, J. de Rosny and S. M. Popoff, Phys. Rev. X 11, 021060 (2021), MIT license.
"""

import numpy as np
from scipy.linalg import polar
from scipy.optimize import brentq

from photelm.optics import Fiber
from photelm.optics.fiber.coupling import Deformation

FIBER, WAVELENGTH = Fiber(core_diameter=50e-6, na=0.2, n_core=1.45, mixing="none"), 1.55e-6


def overlaps(folder):
    """(ours, theirs) between the solved and the published modes, and the group of each of ours."""
    modes, x = FIBER.modes(WAVELENGTH), 1.636e-6 * (np.arange(41) - 20)
    ours = modes.fields(x, x).reshape(len(modes), -1)
    theirs = np.load(folder / "conversion_matrices.npz")["modes_out"]
    ours, theirs = (basis / np.linalg.norm(basis, axis=1, keepdims=True) for basis in (ours, theirs))
    return ours @ theirs.T, 2 * modes.radial + np.abs(modes.azimuthal) - 1


def compare(folder):
    """Rows of: deformation in um, correlation, then the measured and the modeled shares in own and adjacent groups."""
    overlap, our_groups = overlaps(folder)
    change = polar(overlap)[0]
    groups = np.tile(np.rint(our_groups @ np.abs(change) ** 2), 2)
    apart = np.abs(groups[:, None] - groups)
    bend = Deformation(FIBER.realize(WAVELENGTH, np.random.default_rng(0)), 25e-6, 1, FIBER.bend_width)
    reference = np.load(folder / "TM_modes_5.016.npz")["TM_corr_modes"]

    def model(strength):
        return np.kron(np.eye(2), change.conj().T @ bend(change.astype(np.complex64), strength))

    def correlation(matrix, undeformed=None):
        undeformed = np.eye(len(matrix)) if undeformed is None else undeformed
        return abs(np.vdot(undeformed, matrix)) / np.linalg.norm(undeformed) / np.linalg.norm(matrix)

    def shares(matrix):
        return [np.sum(np.abs(matrix[apart == step]) ** 2) / np.linalg.norm(matrix) ** 2 for step in (0, 1)]

    rows = []
    for file in folder.glob("TM_modes_*.npz"):
        deformation = 1000 * (float(file.stem.rpartition("_")[2]) - 5.05)
        if deformation > -1e-6:
            measured = np.load(file)["TM_corr_modes"]
            target = correlation(measured, reference)
            past = next(s for s in np.arange(0.25, 30, 0.25) if correlation(model(s)) < target)
            strength = brentq(lambda s, target=target: correlation(model(s)) - target, 0, past, xtol=1e-4)
            rows.append([deformation, target, *shares(measured), *shares(model(strength))])
    return np.array(sorted(rows))
