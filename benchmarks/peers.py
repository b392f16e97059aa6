"""The same work here and in the tools that a user would pick instead.

    pip install hcipy prysm aotools pyMMF "setuptools<80"
    python benchmarks/peers.py [job] [modes] [screens]

Needs MNIST and about 10 GB of memory. Run nothing else meanwhile.
"""

import logging
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from photelm import Rig, studies
from photelm.data import load_dataset
from photelm.optics import Fiber, phase_screens
from photelm.readout import ReadoutTrainer, default_folds

from screen_statistics import measured_structure

WAVELENGTH, PITCH, PIXEL = 532e-9, 8e-6, 5.86e-6
IRIS, IRIS_SAMPLES, SUBPIXELS = 2.7e-3, 64, 3  # the coarsest grids that agree to about 1%


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def at_the_iris():
    """What the free-space preset does there: the SLM pixels' own diffraction, and 3 mm of defocus."""
    x = (np.arange(IRIS_SAMPLES) - (IRIS_SAMPLES - 1) / 2) * IRIS / IRIS_SAMPLES
    line = np.sinc(0.93**0.5 * PITCH * x / (WAVELENGTH * 0.2)) * np.exp(
        -1j * np.pi * 3e-3 * x**2 / (WAVELENGTH * 0.05**2)
    )
    return np.outer(line, line).astype(np.complex64)


def with_hcipy():
    import hcipy

    slm, iris, camera = (
        hcipy.make_uniform_grid([count] * 2, [count * pitch] * 2)
        for count, pitch in ((224, PITCH), (IRIS_SAMPLES, IRIS / IRIS_SAMPLES), (64 * SUBPIXELS, PIXEL / SUBPIXELS))
    )
    first = hcipy.MatrixFourierTransform(slm, iris.scaled(2 * np.pi / (WAVELENGTH * 0.2)))
    second = hcipy.MatrixFourierTransform(iris, camera.scaled(2 * np.pi / (WAVELENGTH * 0.05)))
    screen = at_the_iris().ravel()
    return lambda field: np.asarray(second.forward(first.forward(hcipy.Field(field.ravel(), slm)) * screen))


def with_prysm():
    from prysm.conf import config
    from prysm.fttools import MatrixDFTExecutor

    config.precision = 32
    transform, screen = MatrixDFTExecutor(), at_the_iris()
    first = WAVELENGTH * 0.2 / (224 * PITCH) / (IRIS / IRIS_SAMPLES)
    second = WAVELENGTH * 0.05 / IRIS / (PIXEL / SUBPIXELS)
    centered = (-0.5, -0.5)
    return lambda field: transform.dft2(
        transform.dft2(field, first, IRIS_SAMPLES, centered) * screen, second, 64 * SUBPIXELS, centered
    )


def peer_frames(make, panel, patterns):
    """On both cores, in single precision, with the transforms' matrices made once."""
    reflections, beam = panel.slm.reflections().astype(np.complex64), panel.illumination.astype(np.float32)

    def half(propagate, some):
        fields = (propagate(beam * reflections[panel.hologram(pattern[None])[0]]) for pattern in some)
        return [(f.real**2 + f.imag**2).reshape(64, SUBPIXELS, -1).sum(1).reshape(64, 64, -1).sum(2) for f in fields]

    with threadpool_limits(1), ThreadPoolExecutor(2) as pool:
        return np.concatenate(list(pool.map(half, [make(), make()], np.array_split(patterns, 2))))


def job():
    from sklearn.linear_model import Ridge

    mnist = load_dataset("mnist")
    result, whole = timed(lambda: studies.run(mnist, Rig.load("free-space")))
    optics = result.model.feature_map
    simulator, patterns = optics.simulator, optics.encoding.patterns(optics.encoding.values(mnist.samples))
    light, ours = timed(lambda: simulator.optics(patterns[:20_000]))
    per_frame = {}
    for name, make in (("hcipy", with_hcipy), ("prysm", with_prysm)):
        peer_frames(make, simulator.optics.reference.panel, patterns[:4])
        frames, seconds = timed(lambda make=make: peer_frames(make, simulator.optics.reference.panel, patterns[:2000]))
        error = np.linalg.norm(frames * light[:2000].sum() / frames.sum() - light[:2000]) / np.linalg.norm(light[:2000])
        assert error < 0.03, (name, error)
        per_frame[name] = seconds / 2000
        print(
            f"Pattern to camera: {5e1 * ours:.0f} us a frame; {name} {5e2 * seconds:.0f} us, "
            f"{10 * seconds / ours:.1f} x; differ by {error:.1%}"
        )

    counts = np.concatenate(list(optics.stream(mnist.samples, np.arange(70_000))))
    train, test, labels = np.sqrt(counts[:60_000]), np.sqrt(counts[60_000:]), mnist.targets

    def search():
        trainer, folds = ReadoutTrainer("sqrt", classes=np.arange(10), as_bytes=True), default_folds(60_000)
        for rows in np.array_split(np.argsort(folds, kind="stable"), 30):
            trainer.add(counts[rows], labels[rows], folds[rows])
        return trainer.finish(for_good=True)

    readout, searching = timed(search)
    # Refitting Ridge is scikit-learn's quickest way at this size; its RidgeCV takes minutes. One fit is timed, for
    # as many penalties as photelm has tried.
    n_penalties = len(readout.validation.penalties)
    one_hot = np.eye(10, dtype="f4")[labels[:60_000]]
    ridge, last = timed(lambda: Ridge(readout.penalty, solver="cholesky").fit(train, one_hot))
    theirs = (
        last
        + n_penalties
        * timed(lambda: Ridge(readout.penalty, solver="cholesky").fit(train[:48_000], one_hot[:48_000]))[1]
    )
    agreement = np.mean(ridge.predict(test).argmax(axis=1) == readout.scores(counts[60_000:]).argmax(axis=1))
    assert agreement > 0.99
    print(
        f"{n_penalties} penalties: {searching:.1f} s; Ridge {theirs:.0f} s, {theirs / searching:.1f} x; "
        f"the same label for {agreement:.2%}"
    )
    peers = 70_000 * min(per_frame.values()) + theirs
    print(
        f"Whole job: {whole:.1f} s; peers, scaled to 70,000 frames and without noise, {peers:.0f} s, "
        f"{peers / whole:.1f} x"
    )


def modes():
    import pyMMF

    logging.disable()  # its messages would count against its time
    for fiber in (Fiber(core_diameter=50e-6, na=0.22, profile="step", n_core=1.457), Fiber()):
        found, ours = timed(lambda fiber=fiber: fiber.modes(633e-9))
        radius, is_step = 5e5 * fiber.core_diameter, fiber.profile == "step"
        profile = pyMMF.IndexProfile(npoints=16, areaSize=3 * radius)  # so coarse that only beta costs time
        (profile.initStepIndex if is_step else profile.initParabolicGRIN)(n1=fiber.n_core, a=radius, NA=fiber.na)
        solver = pyMMF.propagationModeSolver()
        solver.setIndexProfile(profile)
        solver.setWL(0.633)
        options = {"mode": "SI", "n_jobs": 2} if is_step else {"mode": "radial", "dh": 0.02, "r_max": 2 * radius}
        theirs, seconds = timed(lambda solver=solver, options=options: solver.solve(**options))
        apart = np.abs(1e6 * np.real(theirs.betas)[:, None] - found.beta).min(axis=1)
        assert np.median(apart) < 100
        print(
            f"{fiber.profile} fiber: {len(found)} modes in {ours:.2f} s; pyMMF {theirs.number} in {seconds:.1f} s, "
            f"{seconds / ours:.0f} x; beta differs by a median {np.median(apart):.2g} rad/m"
        )


def screens():
    import aotools

    lags = np.array([2, 16, 64])
    makers = {
        "photelm": lambda: phase_screens(400, 128, 1e-3, 0.05, 0),
        "aotools": lambda: np.array([aotools.ft_phase_screen(0.05, 128, 1e-3, 1e6, 1e-6) for _ in range(400)]),
        "aotools with subharmonics": lambda: np.array(
            [aotools.ft_sh_phase_screen(0.05, 128, 1e-3, 1e6, 1e-6) for _ in range(400)]
        ),
    }
    for name, make in makers.items():
        drawn, seconds = timed(make)
        shares = measured_structure(drawn, lags) / (6.88 * (lags / 50) ** (5 / 3))
        print(
            f"Screens, {name}: {seconds / 0.4:.2f} ms; structure function over theory at {lags} pixels "
            f"{shares.round(2)}"
        )


if __name__ == "__main__":
    for part in (job, modes, screens):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
