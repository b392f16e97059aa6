"""Training the same optics here and in torchoptics, with the same loop, batches and readout.

    pip install torchoptics
    python benchmarks/training.py

`diffractive-stack` is trained on digits to the end by both. `diffractive` would take torchoptics days on MNIST,
so one step of each is timed there. Times are CPU seconds.
"""

import time
from dataclasses import replace

import numpy as np
import torch
import torchoptics

from photelm.common.devices import Device
from photelm.data import load_dataset
from photelm.evaluation import Inputs, pose_problems
from photelm.nn import OpticalLayer
from photelm.simulation.panel import MASK
from photelm.training.descent import descend
from photelm.training.disturbances import showing
from photelm.training.optics import optical_learner

CPU, EPOCHS = Device("cpu"), 5
torchoptics.set_default_dtype(torch.float32)


class Peer:
    """A rig of gaps, lenses and plates in torchoptics, on the SLM's grid. It takes the place of our optics."""

    def __init__(self, ours, rig):
        self.rig, self.panel, self.ours = rig, ours.reference.panel, ours

    def __getattr__(self, name):
        return getattr(self.ours, name)

    def light(self, patterns, values, ceiling=None):
        rig, pitch = self.rig, self.rig.slm.pixel_pitch
        light = CPU.put(self.panel.illumination.astype(np.float32)) * self.panel.reflection(patterns, values[MASK])
        field = torchoptics.Field(light, wavelength=rig.laser.wavelength, spacing=pitch)
        z = 0.0
        for element in rig.elements:
            z += element.path_length
            if element.kind == "phase-plate":
                field = field.propagate(element.pixels, z, pitch).modulate(
                    torch.exp(1j * values[f"{element.name}/phase"])
                )
            elif element.kind == "lens":  # the gap in front of it changes no intensity in its focal plane
                lens = torchoptics.elements.Lens(light.shape[1:], element.focal_length, spacing=pitch)
                field, z = lens(field), 0.0
        camera = rig.camera
        intensity = field.propagate(camera.extent, z, camera.pixel_pitch, camera.offset).intensity()
        rows, columns = camera.sensor_lines
        return torch.nn.functional.avg_pool2d(intensity[:, None, rows][..., columns], camera.binning).flatten(1)


def both(name, data):
    problem = pose_problems(load_dataset(data))[0]
    inputs = Inputs.fit(problem, 0)
    layers = {who: OpticalLayer(name, inputs.encoding.cells) for who in ("photelm", "torchoptics")}
    peer = Peer(layers["photelm"].compiled(0), layers["photelm"].to_rig())
    layers["torchoptics"].compiled = lambda misalignment=None: peer
    show = showing(inputs)
    values = {key: value.detach().requires_grad_() for key, value in layers["photelm"].values().items()}
    some = CPU.put(show(np.arange(256), None))
    with torch.no_grad():
        lights = [layer.compiled(0).light(some[:4], values).ravel() for layer in layers.values()]
    print(f"{name}: the detectors' light correlates by {np.corrcoef(lights)[0, 1]:.3f} between the two")
    return problem, values, {who: optical_learner(layer, show, some) for who, layer in layers.items()}


problem, _, learners = both("diffractive-stack", "digits")
for who, learner in learners.items():
    start = time.process_time()
    curve = descend(replace(learner, batch_size=64), problem, EPOCHS).curve
    print(f"  {who}: {curve[-1].validation:.1%} on validation samples in {time.process_time() - start:.1f} s")

_, values, learners = both("diffractive", "mnist")
for (who, learner), count in zip(learners.items(), (256, 4), strict=True):
    for _ in range(2):  # the first warms up
        start = time.process_time()
        learner.features(np.arange(count), values, None)[0].sum().backward()
    print(f"  {who}: {1e3 * (time.process_time() - start) / count:.3g} ms per sample and step")
