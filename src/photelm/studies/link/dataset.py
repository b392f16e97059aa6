"""The paper's OAM experiment as a data set, for a bench to show."""

import math

import numpy as np

from photelm.common.names import listed
from photelm.common.resources import require_memory
from photelm.data import Dataset
from photelm.optics import Channel
from photelm.optics.atmosphere.turbulence import strehl_from_r0
from photelm.studies.link.frames import Weather
from photelm.studies.link.strengths import Numbers, fried_parameters


def oam_dataset(strehl: Numbers | None, screens: int, wavelength: float, seed: int) -> Dataset:
    """The modes l = -5 to 5 after turbulence, as complex samples that are labeled by l and grouped by screen.

    Args:
        strehl: Strehl ratios, as numbers or as text with commas; None for the paper's, 1 to 0.1.
        screens: How many screens each strength has. The last fifth is for testing.
        wavelength: In m.
        seed: Fixes the screens.
    """
    channel = Channel()
    r0s = fried_parameters(channel, wavelength, strehl)
    weather = Weather(channel, wavelength, r0s, screens, seed)
    shape = len(weather.is_test), *weather.crossing.undisturbed.shape[1:]
    require_memory(16 * math.prod(shape), "holding the fields", "Use fewer screens or strengths.")
    fields = np.concatenate([block for level in range(len(r0s)) for _, block in weather.fields(level)])
    _, screen, mode = weather.labels
    strehls = [round(strehl_from_r0(r0, channel.waist), 9) for r0 in r0s]
    note = f"Screens are numbered through the Strehl ratios {listed(strehls, 20)}, with {screens} for each."
    orders = np.array(channel.modes)[mode, 0]
    return Dataset("oam", fields, orders, "classification", weather.is_test, screen, notes=(note,), public=True)
