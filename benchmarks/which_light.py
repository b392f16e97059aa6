"""Accuracy against the light: python benchmarks/which_light.py spectrum | source | scene | kerr | peer

The first four print the tables of docs/light.md, from 6,000 training and 4,000 test samples of MNIST, for one seed.
peer sets partially coherent light beside torchoptics, which follows the whole mutual coherence: pip install torchoptics
"""

import sys
import time

import numpy as np
from scipy.special import j1

from photelm import PhotelmError, Rig
from photelm.data import Roles, load_dataset
from photelm.data.loading import load
from photelm.evaluation import Inputs, evaluate, pose_problems, sources
from photelm.optics import SLM, Camera, Embedding, FreeSpace, Laser
from photelm.simulation import Optics

CASES = {
    "spectrum": [
        ("free-space", "laser.bandwidth", ["0 nm", "1 nm", "30 nm", "100 nm"]),
        ("scattering", "laser.bandwidth", ["0 nm", "1 nm", "30 nm", "100 nm"]),
        ("fiber", "laser.linewidth", ["0 GHz", "10 GHz", "100 GHz"]),
    ],
    "source": [("free-space", "laser.source_size", ["0.02 mm", "0.1 mm", "0.3 mm"])],
    "scene": [("led", "laser.bandwidth", ["30 nm"])],
    "kerr": [("kerr-fiber", "laser.peak_power", ["1 kW", "0.5 MW", "1.5 MW", "4 MW"])],
}


def accuracies(rows):
    mnist = load_dataset("mnist")
    training, test = ((mnist.samples[own], mnist.targets[own]) for own in (slice(6000), slice(-4000, None)))
    (problem,) = pose_problems(load(training, Roles(test=test)), 0)
    inputs = Inputs.fit(problem, 0)
    for name, source in sources.baselines(inputs, np.pi).items():
        print(f"{name}: {evaluate(problem, source).score.value:.1%}")
    for preset, key, values in rows:
        for value in values:
            start = time.process_time()
            try:
                optics = inputs.optics(Rig.load(preset).with_settings({key: value}), 0)
                found = f"{evaluate(problem, sources.simulated(inputs, optics)).score.value:.1%}"
                found += f" with {len(optics.simulator.optics.reference.waves)} waves"
            except PhotelmError as error:
                found = str(error)
            print(f"{preset}, {key} = {value}: {found}, in {time.process_time() - start:.0f} s", flush=True)


def peer():
    """A phase pattern of 128 um in the light of a disk of 8 mrad, seen from 4 mm. The peer has points, not pixels."""
    import torch
    from torchoptics import SpatialCoherence
    from torchoptics.profiles import schell_model

    wavelength, angle, distance = 532e-9, 8e-3, 4e-3
    pattern = np.round(128 * np.random.default_rng(0).random((4, 4))) / 128
    table = {"slm": SLM(active_area=(16, 16)), "embedding": Embedding(kind="none")}
    table |= {"elements": [FreeSpace(distance=distance)], "camera": Camera(pixels=(24, 24), pixel_pitch=8e-6)}
    coherent, ours = (
        Optics.compile(Rig(laser=laser, **table).built(), (4, 4))(pattern[None].astype(np.float32))[0]
        for laser in (Laser(), Laser(source_size=0.1 * angle))
    )

    def coherence(down, across):
        argument = (np.pi * angle / wavelength * torch.hypot(down, across)).clamp(1e-9).numpy()
        return torch.from_numpy(2 * j1(argument) / argument)

    mutual = schell_model(48, lambda y, x: torch.ones_like(y), coherence, spacing=8e-6 / 3)
    field = SpatialCoherence(mutual, wavelength=wavelength, spacing=8e-6 / 3)
    field = field.modulate(torch.from_numpy(np.kron(np.exp(1j * np.pi * pattern), np.ones((12, 12)))))
    theirs = field.propagate(48, distance, 4e-6, propagation_method="DIM").intensity().numpy()
    theirs = theirs.reshape(24, 2, 24, 2).sum((1, 3))
    for name, own in (("partially coherent", ours), ("coherent", coherent)):
        gap = np.linalg.norm(own / own.sum() - theirs / theirs.sum()) / np.linalg.norm(theirs / theirs.sum())
        print(f"Our {name} frame differs from torchoptics' partially coherent one by {gap:.2%} rms")


if __name__ == "__main__":
    peer() if sys.argv[1] == "peer" else accuracies(CASES[sys.argv[1]])
