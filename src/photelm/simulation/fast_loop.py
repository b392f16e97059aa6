"""A fiber loop whose input changes with every round trip, so that the light itself remembers."""

import math
from dataclasses import replace

import numpy as np

from photelm.common.devices import NUMPY, Device
from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.optics.engine.products import Dense
from photelm.optics.engine.steps import propagate, require_linear
from photelm.optics.table import Table
from photelm.simulation.checks import check_steps
from photelm.simulation.optics import Optics
from photelm.simulation.panel import LitPixels, Window
from photelm.simulation.reference import Reference


def fast_loop(rig: Table, layout: Array, device: Device = NUMPY) -> Optics:
    """Optics whose patterns are (batch, delays, modulators): each modulator's field now and before.

    Args:
        rig: A built rig with one fiber loop. Its echoes add in field.
        layout: (rows, columns) which fast modulator drives each cell of the beam. They stand in for the SLM.
    """
    rig.laser.require_plain("the fast loop")
    reference = Reference(rig, layout.shape)
    loops = [element for element in rig.elements if element.has_echoes]
    guides = [number for number, step in enumerate(reference.path.steps) if step.makes_channels]
    if len(loops) != 1 or len(guides) != 1 or rig.laser.linewidth or not isinstance(reference.panel, LitPixels):
        raise PhotelmError("the fast loop needs a rig with one fiber-loop, no other fiber, and a laser.linewidth of 0.")
    loop, panel, steps = loops[0], reference.panel, reference.path.steps
    require_linear(steps[: guides[0]], "the fast loop")
    check_steps(reference)
    beam = panel.field(panel.hologram(np.zeros((1, *layout.shape))))
    owner = layout[np.ix_(*panel.cell_of)]
    launched = np.concatenate([propagate(steps[: guides[0]], beam * (owner == n)) for n in range(layout.max() + 1)])
    amplitudes = launched.reshape(len(launched), -1).T.astype(np.complex64)
    delayed = loop.echoes(rig.arrays_of(loop.name), rig.laser.wavelength, amplitudes)

    shape = len(delayed), len(launched)
    window = Window(*(replace(axis, count=count) for axis, count in zip(panel.axes, shape, strict=True)))
    responses = Dense(np.hstack(delayed).T * math.sqrt(math.prod(shape)), (1, len(amplitudes)))
    return Optics.compile(
        rig, shape, None, device, reference.starting_with(window, [responses, *steps[guides[0] + 1 :]])
    )
