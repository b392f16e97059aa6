"""`OpticalLayer` on every preset with an SLM, and in a network that a plain PyTorch loop trains on MNIST.

    python benchmarks/layer.py presets
    python benchmarks/layer.py mnist [SEED ...]

`presets` compares the light with plain propagation in NumPy, and the gradients to the input and to the trainable values
with finite differences of that. `mnist` also trains the same network without the optics, and scores the trained rig in
the simulator, with the camera's noise and saturation. All figures are simulated.
"""

import sys
import time

import numpy as np
import torch
from torch import nn

from photelm import Rig
from photelm.data import load_dataset
from photelm.nn import OpticalLayer
from photelm.nn.trainables import with_values
from photelm.rig import preset_names
from photelm.simulation import Reference, Simulator, choose_exposure

CELLS, EPOCHS, BATCH = (28, 28), 5, 256


def plain(rig, patterns):
    return rig.pooling(Reference(rig, CELLS).power(patterns)).astype(float)


def check(name):
    rng, layer = np.random.default_rng(0), OpticalLayer(name, CELLS)
    rig, shown = layer.to_rig(), 0.2 + 0.6 * rng.random((4, *CELLS), np.float32)
    patterns, truth = torch.tensor(shown, requires_grad=True), plain(Rig.load(name).built(), shown)
    light, weights = layer.light(patterns), rng.normal(size=truth.shape)
    (light * torch.tensor(weights)).sum().backward()
    error = np.linalg.norm(light.detach().numpy() - truth) / np.linalg.norm(truth)

    # A step must span a few gray levels, or one of the mirrors' thresholds.
    slope = patterns.grad.numpy()
    change = np.sign(slope) * (1 / 64 if rig.slm.adds_gray_levels else 1 / 8)
    difference = np.sum(weights * (plain(rig, shown + change) - plain(rig, shown - change))) / 2
    line = (
        f"{name:18} light off by {error:.0e}; difference over gradient: input {difference / np.sum(slope * change):.3f}"
    )
    for key, value in layer.values().items():
        parameter = layer.optics[key]
        slope = (parameter.grad * torch.autograd.grad(value.sum(), parameter)[0].clamp(min=1e-9) ** -1).numpy()
        change = np.sign(slope) * layer.trainables[key].step / 4  # whole gray levels, to within 2%
        up, down = (with_values(rig, CELLS, {key: value.detach().numpy() + own}) for own in (change, -change))
        difference = np.sum(weights * (plain(up, shown) - plain(down, shown))) / 2
        line += f", {key} {difference / np.sum(slope * change):.3f}"
    print(line, flush=True)


def network_around(middle):
    front = nn.Sequential(
        *(nn.Conv2d(1, 8, 5, padding=2), nn.ReLU(), nn.Conv2d(8, 1, 3, padding=1), nn.BatchNorm2d(1), nn.Sigmoid())
    )
    back = nn.Sequential(nn.BatchNorm1d(20), nn.Linear(20, 128), nn.ReLU(), nn.Linear(128, 10))
    return nn.Sequential(front, middle, back)


def train(network, images, labels):
    steps = EPOCHS * (len(images) // BATCH)
    optimizer = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.02, total_steps=steps)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(images)).split(BATCH)[: steps // EPOCHS]:
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images[rows]), labels[rows]).backward()
            optimizer.step()
            schedule.step()
    return network.eval()


def mnist(seed):
    data = load_dataset("mnist")
    images, labels = torch.tensor(data.samples[:, None] / 255, dtype=torch.float32), torch.tensor(data.targets).long()
    is_test = torch.tensor(data.is_test)
    tested, truth = images[is_test], labels[is_test]
    middles = {"optics": OpticalLayer("diffractive", CELLS, seed), "a matrix in its place": None}
    if seed == 0:
        middles["optics, with tolerances"] = OpticalLayer("diffractive", CELLS, seed, tolerances=True)
    for name, middle in middles.items():
        torch.manual_seed(seed)
        start = time.process_time()
        network = network_around(middle or nn.Sequential(nn.Flatten(), nn.Linear(784, 20)))
        front, _, back = train(network, images[~is_test], labels[~is_test])
        seconds = time.process_time() - start
        with torch.no_grad():
            right = torch.cat([network(some) for some in tested.split(1000)]).argmax(1) == truth
            print(f"seed {seed}, {name}: {right.float().mean():.2%}, trained in {seconds:.0f} CPU s", flush=True)
            if middle is None:
                continue
            simulator = Simulator.of(middle.to_rig(), CELLS, seed)
            simulator, _ = choose_exposure(simulator, front(images[~is_test][:256])[:, 0].numpy())
            counts = simulator.features(front(tested)[:, 0].numpy(), np.arange(len(tested)))
            electrons = counts * (simulator.camera.full_well / simulator.camera.max_count)
            light = torch.tensor(electrons / simulator.detector.electrons_per_share) / middle.unit
            print(f"  its rig in the simulator: {(back(light).argmax(1) == truth).float().mean():.2%}", flush=True)


if sys.argv[1] == "presets":
    for preset in sys.argv[2:] or preset_names():
        if Rig.load(preset).slm.encoding != "field":
            check(preset)
else:
    for own in sys.argv[2:] or [0]:
        mnist(int(own))
