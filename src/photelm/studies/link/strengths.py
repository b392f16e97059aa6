"""The three ways in which a user gives the strength of turbulence."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from photelm.common.errors import PhotelmError
from photelm.common.units import Quantity
from photelm.optics import Channel, r0_from_cn2, r0_from_strehl
from photelm.optics.atmosphere.profile import USUAL_GROUND_CN2

Numbers: TypeAlias = str | float | Iterable[float | str]
"""One number, several, or a text with commas between them."""

PAPERS_STREHLS = (1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1)


def fried_parameters(
    channel: Channel, wavelength: float, strehl: Numbers | None, r0: Numbers | None = None, cn2: Numbers | None = None
) -> tuple[float, ...]:
    """Fried's parameter in m for each distinct strength; by default for the paper's Strehl ratios.

    Args:
        channel: Its waist converts Strehl ratios, and its distance converts Cn2.
        wavelength: In m.
        r0: Or Fried parameters, in m or as text with units.
        cn2: Or structure constants, in m^(-2/3).
    """
    if sum(given is not None for given in (strehl, r0, cn2)) > 1:
        raise PhotelmError("--strehl, --r0 and --cn2 are three ways to give the strength. Use one of them.")
    if r0 is not None:
        return tuple(_numbers(r0, "--r0", Quantity("m", 1e-6, 1e3, "2 cm").parse))
    if cn2 is None and strehl is None and channel.zenith is not None:
        cn2 = USUAL_GROUND_CN2
    if cn2 is not None:
        return tuple(_along(channel, value, wavelength) for value in _numbers(cn2, "--cn2"))
    ratios = _numbers(PAPERS_STREHLS if strehl is None else strehl, "--strehl")
    return tuple(r0_from_strehl(value, channel.waist) for value in ratios)


def _along(channel: Channel, cn2: float, wavelength: float) -> float:
    """Fried's parameter of the whole path, for a Cn2 at the ground."""
    air = channel.air
    length = float(air.lengths.sum()) if channel.distance else 0.0
    near_ground = r0_from_cn2(cn2, length, wavelength)
    if channel.zenith is None:
        return near_ground
    return r0_from_cn2(cn2 + float(air.aloft.sum()) / length, length, wavelength)


def _numbers(given: Numbers, option: str, parse: Callable[[Any], Any] = float) -> list[float]:
    if isinstance(given, str):
        given = given.split(",")
    parts = given if isinstance(given, Iterable) else [given]
    try:
        return list(dict.fromkeys(parse(part if isinstance(part, str) else float(part)) for part in parts))
    except (ValueError, TypeError) as cause:
        raise PhotelmError(f"{option} takes numbers with commas between them: {cause}.") from None
