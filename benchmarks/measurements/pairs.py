"""A twin on real pairs of pattern and frame: 16 beams behind a diffuser, from github.com/jysru/pim_methods (MIT)."""

from dataclasses import replace

import numpy as np
from scipy.io import loadmat

from photelm import calibrate_twin
from photelm.lab.calibration.measured.matrix import Terms
from photelm.lab.calibration.measured.twin import Choice, Pairs, fit_twin


def compare(folder):
    """The R2 on the last fifth as terms are added, and that of `calibrate twin`, which chooses its own."""
    stored = loadmat(folder / "matMeas.mat")
    counts = stored["B"][:-1].astype(np.float32).reshape(-1, 8, 8)
    pairs, terms, found = Pairs(np.exp(1j * stored["A"][:-1]), counts, counts < 0), Terms(), {}
    for added in ({}, {"black": True}, {"unmodulated": True}):
        terms = replace(terms, **added)
        found[str(terms)] = fit_twin(pairs, Choice(terms, [], 0)).r2
    twin = calibrate_twin(pairs=folder)
    return found | {f"{twin.terms} (what `calibrate twin` chooses)": twin.r2}
