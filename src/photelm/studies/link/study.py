"""How well a receiver tells OAM modes apart after turbulence, beside fair baselines."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.progress import ProgressBar
from photelm.common.spec import explained
from photelm.common.types import Progress
from photelm.evaluation.scoring import check_training
from photelm.model import Model
from photelm.optics import Channel
from photelm.studies.arguments import RigSource, Settings, rig_of, settings_of
from photelm.studies.link.coding import Code, decode_link, message_bytes
from photelm.studies.link.frames import record_frames, trial_fields
from photelm.studies.link.light import default_waist, with_sized_launch
from photelm.studies.link.masks import optical_masks
from photelm.studies.link.methods import compare_methods
from photelm.studies.link.result import LinkResult
from photelm.studies.link.strengths import Numbers, fried_parameters
from photelm.studies.link.transmissions import Transmissions


def link(
    *,
    strehl: Numbers | None = None,
    r0: Numbers | None = None,
    cn2: Numbers | None = None,
    screens: int = 200,
    modes: str | Iterable[int | tuple[int, int]] | None = None,
    waist: str | float | None = None,
    distance: str | float | None = None,
    layers: int | None = None,
    outer_scale: str | float | None = None,
    aperture: str | float | None = None,
    jitter: str | float | None = None,
    rig: RigSource = "link",
    n_features: int | None = None,
    settings: Settings = (),
    fec: bool = False,
    code_rate: float | None = None,
    message: str | Path | bytes | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> LinkResult:
    """Send OAM modes through turbulence into a receiver, and compare it with ideal mode sorters.

    Lengths and angles are text with a unit, such as 2cm, or numbers in m and rad.

    Args:
        strehl: Strehl ratios, such as 0.5,0.1; by default 1 to 0.1 in tenths. In Python also numbers.
        r0: Or Fried parameters, such as 2cm,1cm. In Python also numbers, in m.
        cn2: Or structure constants in m^(-2/3), such as 1e-15,1e-14, with a distance. In Python also numbers.
        screens: How many screens each strength has. A fifth of them is for testing.
        modes: The alphabet, each mode as l or l:p, such as -1,0,0:1; by default l from -5 to 5. In Python
            also a list of numbers l or of pairs (l, p).
        waist: Of the beams at the transmitter; by default 1 cm, or wider to suit the distance.
        distance: The length of the path, such as 1km; by default there is one thin screen.
        layers: How many screens stand along the path; by default 4, if it has a length.
        outer_scale: Of von Karman turbulence, such as 10m; by default the turbulence is Kolmogorov's.
        aperture: The diameter of the receiver; by default it takes in the whole undisturbed beam.
        jitter: The transmitter's rms pointing error per axis, such as 5urad.
        rig: The receiver, as a preset or a TOML file. The preset `link` gets an objective that suits the
            arriving light, unless you set one. In Python also a `Rig`, which is used as it is.
        n_features: The number of camera features; by default the rig's.
        settings: Changes to the rig's fields, as in laser.wavelength=1550nm. In Python also a dictionary.
        fec: Send a message through the 5G LDPC code. It needs the extra `fec`.
        code_rate: From 0.2 to 0.9; by default 0.5. It implies --fec.
        message: The file to send; by default 64 images of digits. It implies --fec. In Python also bytes.
        seed: Fixes the screens, the rig's random parts and the noise.
        progress: Is told each stage and how far it is; by default a bar shows that.

    Returns:
        The scores at each strength, with the trained receiver, its light budget and its figures.
    """
    progress = progress or ProgressBar()
    receiver = rig_of(rig, n_features, settings)
    wavelength = receiver.laser.wavelength
    path = {"distance": distance, "layers": layers, "outer_scale": outer_scale, "aperture": aperture, "jitter": jitter}
    channel = _channel(wavelength, modes=_mode_pairs(modes), waist=waist, **path)
    sent = Transmissions(channel, wavelength, fried_parameters(channel, wavelength, strehl, r0, cn2), screens, seed)
    check_training(sent.problem(), receiver.camera.n_features)
    code = None
    if fec or message is not None or code_rate is not None:
        code = Code(message_bytes(message), 0.5 if code_rate is None else code_rate)
    has_objective = any(key.endswith(("launch_focal_length", "launch_fill")) for key in settings_of(settings))
    if rig == "link" and not has_objective:
        receiver = with_sized_launch(receiver, trial_fields(sent))

    frames = record_frames(sent, receiver, progress)
    levels, readout = compare_methods(sent, frames, progress)
    model, masks = Model(frames.optics, readout), optical_masks(sent, frames)
    decoding = decode_link(sent, frames, levels, code, progress) if code else None
    return LinkResult(
        sent=sent, rig=receiver, model=model, levels=levels, light=frames.light, masks=masks, decoding=decoding
    )


def _channel(wavelength: float, **fields: Any) -> Channel:
    """The channel, with defaults that suit its length in place of the fields that are None."""
    given = {key: value for key, value in fields.items() if value is not None}
    with explained():
        distance = Channel.model_validate(given).distance
        defaults = {"waist": default_waist(distance, wavelength), "layers": 4 if distance else 1}
        return Channel.model_validate(defaults | given)


def _mode_pairs(modes: object) -> object:
    """Each mode as [l, p]. `Channel` checks them, and refuses what is no list."""
    if isinstance(modes, str):
        modes = [mode.split(":") for mode in modes.split(",")]
    if not isinstance(modes, Iterable):
        return modes
    pairs = [np.ravel(mode).tolist() for mode in modes]
    return [[*pair, 0] if len(pair) == 1 else pair for pair in pairs]
