"""The paper's OAM experiment as a data set, for a bench to show."""

import math

import numpy as np

from photelm.common.names import listed
from photelm.common.resources import require_memory
from photelm.data import Dataset
from photelm.optics import Channel
from photelm.studies.link.strengths import Numbers, fried_parameters
from photelm.studies.link.transmissions import Transmissions


def oam_dataset(strehl: Numbers | None, screens: int, wavelength: float, seed: int) -> Dataset:
    """The modes l = -5 to 5 after turbulence, as complex samples that are labeled by l and grouped by screen.

    Args:
        strehl: Strehl ratios, as numbers or as text with commas; None for the paper's, 1 to 0.1.
        screens: How many screens each strength has. The last fifth is for testing.
        wavelength: In m.
    """
    channel = Channel()
    r0s = fried_parameters(channel, wavelength, strehl)
    sent = Transmissions(channel, wavelength, r0s, screens, seed)
    shape = len(sent.is_test), *sent.path.undisturbed.shape[1:]
    require_memory(16 * math.prod(shape), "holding the fields", "Use fewer screens or strengths.")
    fields = np.concatenate([block.fields for level in range(len(r0s)) for block in sent.arrivals(level)]).reshape(
        shape
    )
    _, screen, mode = sent.labels
    note = f"Screens are numbered through the Strehl ratios {listed(sent.strehls, 20)}, with {screens} for each."
    orders = np.array(channel.modes)[mode, 0]
    return Dataset("oam", fields, orders, "classification", sent.is_test, screen, notes=(note,), public=True)
