"""A fiber loop whose input changes with every round trip, so that the light itself remembers."""

import copy
import math
from dataclasses import replace

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.types import Array
from photelm.optics import FiberLoop
from photelm.optics.engine.steps import Branches, Dense, propagate
from photelm.rig import Realization
from photelm.simulation.optics import Optics
from photelm.simulation.panel import Panel, Window
from photelm.simulation.reference import Reference

_FAINTEST = 0.02  # of the field; older inputs are forgotten
_MOST_DELAYS = 64


def fast_loop(rig: Realization, layout: Array) -> Optics:
    """Optics whose patterns are (batch, delays, modulators): each modulator's field now and before.

    `layout` (rows, columns) says which fast modulator drives each cell of the beam; it stands in for the SLM.
    The optics is one operator per delay, and all of them add in field.
    """

    reference = Reference(rig, layout.shape)
    loops = [element for element in rig.elements if isinstance(element, FiberLoop) and element.mask != "data"]
    guides = [number for number, step in enumerate(reference.path.steps) if isinstance(step, Branches)]
    if len(loops) != 1 or len(guides) != 1 or rig.laser.linewidth or not isinstance(reference.panel, Panel):
        raise PhotelmError("the fast loop needs a rig with one fiber-loop, no other fiber, and a laser.linewidth of 0.")
    loop, panel, steps = loops[0], reference.panel, reference.path.steps
    beam = panel.field(panel.hologram(np.zeros((1, *layout.shape))))
    owner = layout[np.ix_(*panel.cell_of)]
    launched = np.concatenate([propagate(steps[: guides[0]], beam * (owner == n)) for n in range(layout.max() + 1)])
    lead_in, trip, lead_out = loop.sections(rig.arrays_of(loop.name), rig.laser.wavelength)(0.0)
    through = math.sqrt(1 - loop.split)
    circling = lead_in[:, : len(trip) // 2] @ launched.reshape(len(launched), -1).T.astype(np.complex64)
    delayed, enough = [through * lead_out @ circling], _FAINTEST * np.linalg.norm(circling)
    while len(delayed) < _MOST_DELAYS and np.linalg.norm(circling) > enough:
        circling = trip @ circling
        delayed.append(-loop.split * lead_out @ circling)
        circling = through * circling

    shape = len(delayed), len(launched)
    memory = copy.copy(reference)
    memory.panel = Window(*(replace(axis, count=count) for axis, count in zip(panel.axes, shape, strict=True)))
    responses = Dense(np.hstack(delayed).T * math.sqrt(math.prod(shape)), (1, len(trip) // 2))
    memory.path = replace(reference.path, steps=(responses, *steps[guides[0] + 1 :]))
    return Optics.compile(rig, shape, reference=memory)
