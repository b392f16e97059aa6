"""From a link's options to its path and to what is sent along it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.spec import explained
from photelm.common.units import Quantity
from photelm.optics import Channel
from photelm.optics.atmosphere.beams import Beams
from photelm.rig import Rig
from photelm.studies.link.alphabets import Alphabet, Asked, Modes, embedded_waist
from photelm.studies.link.light import default_waist
from photelm.studies.link.result import LinkResult
from photelm.studies.link.transmitter import WAISTS_ACROSS, Transmitter

_DIAMETER = Quantity("m", 1e-4, 10, "10 cm")
_WAISTS_OF_BEACON = 3  # across an aperture that passes 99% of it


@dataclass(frozen=True, eq=False)
class Ends:
    """A channel, and the `beams` and the `alphabet` that take the place of its modes, if any do.

    Attributes:
        transmitter: Whose beams those are, if the alphabet is yet to be learned.
        diameter: Of the aperture in m within which it is or was learned.
    """

    channel: Channel
    beams: Beams | None
    alphabet: Alphabet | None
    transmitter: Transmitter | None = None
    diameter: float | None = None

    @classmethod
    def asked_for(
        cls,
        rig: Rig,
        path: Mapping[str, Any],
        modes: Modes | None,
        symbols: int | None,
        width: str | float | None,
        learns: bool,
    ) -> Self:
        """Read the options of `link`, with defaults that suit the path's length.

        Args:
            path: The fields of a `Channel` that were given.
            width: The option `transmitter`.
        """
        try:
            diameter, wavelength = _DIAMETER.parse(width), rig.laser.wavelength
        except ValueError as cause:
            raise PhotelmError(f"--transmitter: {cause}.") from None
        asked = Asked.of(modes, symbols, diameter)
        if diameter is not None and not learns and asked.beams is None:
            raise PhotelmError("--transmitter is for --train-alphabet, or a file of fields. Size modes with --waist.")
        plain = _channel(path)
        waist = default_waist(plain, wavelength) if asked.beams is None else embedded_waist(asked.beams)
        if learns and diameter is not None:  # the beacon and the single-mode link leave through it too
            waist = min(waist, diameter / _WAISTS_OF_BEACON)
            if "waist" in path and plain.waist > 1.001 * diameter / _WAISTS_OF_BEACON:
                raise PhotelmError("a Gaussian beam needs a --transmitter of at least three times its --waist.")
        channel = _channel(
            {"waist": waist, "layers": _usual_layers(plain), **path, "modes": () if learns else asked.laguerre}
        )
        beams, alphabet = asked.at(channel.waist)
        if not learns:
            return cls(channel, beams, alphabet)

        transmitter = Transmitter(diameter or WAISTS_ACROSS * channel.waist, channel, wavelength, asked.count)
        if modes is None:  # this one serves only to size the rig's optics
            start = transmitter.gaussians("rings", 0.8, 0, 1)
        else:
            given = beams or Beams.laguerre_gauss(asked.laguerre, channel.waist)
            start = transmitter.sending("Given modes", given.on(transmitter.beams.grid, np.eye(2), wavelength))
        return cls(channel, transmitter.beams, start, transmitter, transmitter.diameter)

    @classmethod
    def saved_in(cls, result: LinkResult, path: Mapping[str, Any]) -> Self:
        """Those of an earlier link, with some fields of its channel changed."""
        sent = result.sent
        kept = sent.channel.model_dump()
        channel = _channel(kept | {"layers": 1} | dict(path))
        is_alike = (bool(channel.distance), channel.zenith is None) == (
            bool(sent.channel.distance),
            sent.channel.zenith is None,
        )
        channel = _channel(kept | ({} if is_alike else {"layers": _usual_layers(channel)}) | dict(path))
        return cls(channel, sent.beams, sent.symbols, diameter=result.transmitter)


def _channel(fields: Mapping[str, Any]) -> Channel:
    with explained():
        return Channel.model_validate(dict(fields))


def _usual_layers(channel: Channel) -> int:
    return 1 if not channel.distance else 4 if channel.zenith is None else 6
