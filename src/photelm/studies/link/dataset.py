"""The paper's OAM experiment, or a link's own symbols, as a data set, for a bench to show."""

import numpy as np

from photelm.common.names import listed
from photelm.common.resources import require_memory
from photelm.data import Dataset
from photelm.optics import Channel
from photelm.optics.atmosphere.beams import Beams
from photelm.studies.link.alphabets import Alphabet
from photelm.studies.link.strengths import Numbers, fried_parameters
from photelm.studies.link.transmissions import Transmissions


def oam_dataset(
    strehl: Numbers | None, screens: int, wavelength: float, seed: int, link: Transmissions | None = None
) -> Dataset:
    """The modes l = -5 to 5 behind one thin screen, as complex samples that are labeled by l and grouped by screen.

    Args:
        strehl: Strehl ratios, as numbers or as text with commas; None for the paper's, 1 to 0.1.
        screens: How many screens each strength has. The last fifth is for testing.
        wavelength: In m.
        link: Its symbols, as they leave its transmitter, take the place of those modes. They are labeled by their
            names, and by default meet no turbulence.
    """
    channel, beams, symbols = Channel(), None, None
    if link is not None:
        channel, strehl = Channel(modes=(), waist=link.channel.waist), 1 if strehl is None else strehl
        beams, symbols = Beams(link.transmitted, link.path.beams.pitch), Alphabet("", link.alphabet.names)
    sent = Transmissions(
        channel, wavelength, fried_parameters(channel, wavelength, strehl), screens, seed, None, beams, symbols
    )
    require_memory(
        16 * len(sent.is_test) * sent.path.window.count**2, "holding the fields", "Use fewer screens or strengths."
    )
    blocks = (block for level in range(len(sent.r0s)) for block in sent.arrivals(level))
    fields = np.concatenate([block.frames(sent.alphabet) for block in blocks])
    _, screen, symbol = sent.labels
    note = f"Screens are numbered through the Strehl ratios {listed(sent.strehls, 20)}, with {screens} for each."
    name, labels = ("oam", np.array(channel.modes)[:, 0]) if link is None else ("link", np.array(link.alphabet.names))
    return Dataset(
        name, fields, labels[symbol], "classification", sent.is_test, screen, notes=(note,), public=link is None
    )
