"""Time 4,000 screens, and compare them and the ideal sorter with theory: python benchmarks/screen_statistics.py"""

import time

import numpy as np

from photelm.optics import Channel, phase_screens, r0_from_strehl
from photelm.studies.link.transmissions import Transmissions


def measured_structure(screens, lags):
    """Both axes pooled."""
    return [
        np.mean([np.mean((s[:, lag:] - s[:, :-lag]) ** 2) for s in (screens, screens.swapaxes(1, 2))]) for lag in lags
    ]


def noll_variances(screens):
    """Over the inscribed disk: without piston, and without tilt as well."""
    y, x = np.indices(screens.shape[1:]) - (screens.shape[1] - 1) / 2
    disk = np.hypot(y, x) <= screens.shape[1] / 2
    basis = np.linalg.qr(np.column_stack([np.ones(disk.sum()), y[disk], x[disk]]))[0]
    phases = screens[:, disk]
    return tuple(np.mean((phases - phases @ basis[:, :n] @ basis[:, :n].T) ** 2) for n in (1, 3))


if __name__ == "__main__":
    start = time.perf_counter()
    screens = phase_screens(4000, 128, 1e-3, 0.128, rng=0)
    print(f"{(time.perf_counter() - start) / 4:.2f} ms a screen")
    lags = np.array([2, 4, 8, 16, 32, 64])
    print(
        "Structure function over theory at",
        lags,
        np.round(measured_structure(screens, lags) / (6.88 * (lags / 128) ** (5 / 3)), 3),
    )
    print("Noll's variances, 1.030 and 0.134: {:.3f} and {:.3f}".format(*noll_variances(screens)))
    strehls = (0.9, 0.7, 0.5, 0.3, 0.1)
    sent = Transmissions(Channel(), 633e-9, tuple(r0_from_strehl(strehl, 0.01) for strehl in strehls), 4000, seed=0)
    for level, strehl in enumerate(strehls):
        overlaps = [
            np.tensordot(own.fields, sent.path.undisturbed.conj(), ((2, 3), (1, 2))) for own in sent.arrivals(level)
        ]
        ports = np.abs(np.concatenate(overlaps)) ** 2
        share, brightest = ports.diagonal(axis1=1, axis2=2) / ports.sum(axis=2), ports.argmax(axis=2) == np.arange(11)
        print(f"Ideal sorter at Strehl {strehl}: mean share {share.mean():.1%}, brightest port {brightest.mean():.1%}")
