"""How well a receiver tells symbols apart after turbulence, beside fair baselines."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from photelm.common.devices import Device
from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.progress import ProgressBar
from photelm.common.shared_help import shares_options
from photelm.common.types import Progress
from photelm.common.units import Quantity
from photelm.evaluation.scoring import check_training
from photelm.model import Model
from photelm.rig import Rig
from photelm.rig.detectors import with_detector
from photelm.studies.arguments import RigSource, Settings, rig_of, settings_of
from photelm.studies.link.alphabets import Modes
from photelm.studies.link.availability import availability, read_record
from photelm.studies.link.coding import Code, decode_link, message_bytes
from photelm.studies.link.ends import Ends
from photelm.studies.link.fading import follow_in_time
from photelm.studies.link.frames import record_frames
from photelm.studies.link.light import with_sized_launch
from photelm.studies.link.masks import optical_masks
from photelm.studies.link.methods import compare_methods, photon_curves
from photelm.studies.link.prepared import Prepared
from photelm.studies.link.result import LinkResult, link_of
from photelm.studies.link.strengths import Numbers, fried_parameters
from photelm.studies.link.transmissions import Transmissions
from photelm.studies.options import WorkOptions

_WIND = Quantity("m/s", 0.01, 200, "5 m/s")
_TRAINING_SCREENS = 2400  # over all strengths
_MUCH_LIGHT = 1e5  # photons per symbol in training, if the study gives none
_MOST_DETECTORS = 256


@shares_options(WorkOptions)
def link(
    *,
    strehl: Numbers | None = None,
    r0: Numbers | None = None,
    cn2: Numbers | None = None,
    screens: int | None = None,
    test_screens: int | None = None,
    modes: str | Modes | None = None,
    symbols: int | None = None,
    transmitter: str | float | None = None,
    waist: str | float | None = None,
    distance: str | float | None = None,
    layers: int | None = None,
    outer_scale: str | float | None = None,
    inner_scale: str | float | None = None,
    zenith: str | float | None = None,
    uplink: bool = False,
    aperture: str | float | None = None,
    jitter: str | float | None = None,
    photons: float | None = None,
    detector: str = "camera",
    tip_tilt: bool = False,
    train_optics: bool = False,
    train_alphabet: bool = False,
    plates: int = 4,
    epochs: int | None = None,
    marks: bool = True,
    readout: Literal["linear", "network"] = "linear",
    saved: str | Path | Any | None = None,
    ao_order: int = 4,
    wind: str | float | None = None,
    steps: int = 600,
    record: str | Path | None = None,
    cn2_column: str | None = None,
    wind_column: str | None = None,
    error_rate: float = 0.05,
    rig: RigSource = "link",
    n_features: int | None = None,
    settings: Settings = (),
    fec: bool = False,
    code_rate: float | None = None,
    message: str | Path | bytes | None = None,
    seed: int = 0,
    device: str = "cpu",
    progress: Progress | None = None,
) -> LinkResult:
    """Send symbols through turbulence, design both ends, and compare them with sorters, cameras and one mode.

    Lengths and angles are text with a unit, such as 2cm, or numbers in m and rad.

    Args:
        strehl: Strehl ratios, such as 0.5,0.1; by default 1 to 0.1 in tenths. In Python also numbers.
        r0: Or Fried parameters, such as 2cm,1cm. In Python also numbers, in m.
        cn2: Or structure constants in m^(-2/3), such as 1e-15,1e-14, with a distance. In Python also numbers.
        screens: How many screens each strength has; by default 200, or 2,400 in all to train optics.
        test_screens: How many of those are for testing; by default a fifth.
        modes: The alphabet. Laguerre-Gauss modes as l or l:p, such as -1,0,0:1; Hermite-Gauss modes, such as
            HG0:0,HG1:0; oam or hg for the lowest of either; or an array file of fields (symbols, y, x) with their
            pitch in m. By default l from -5 to 5. In Python also a list of numbers l or of pairs (l, p), or an array.
        symbols: How many symbols a learned alphabet has, or one of oam or hg; by default 11.
        transmitter: The diameter of the aperture within which an alphabet is learned; by default 5.1 waists, as
            l = 5 needs. It is also the width of fields that come without a pitch.
        waist: Of the beams at the transmitter; by default 1 cm, or wider to suit the distance.
        distance: The length of the path, such as 1km; by default there is one thin screen.
        layers: How many screens stand along the path; by default 4 if it has a length, or 6 on a slant.
        outer_scale: Of von Karman turbulence, such as 10m; by default the turbulence is Kolmogorov's.
        inner_scale: The size of the smallest eddies, such as 5mm; by default 0.
        zenith: Makes the path a slant one at this angle from the vertical, such as 30deg. The turbulence then
            has the Hufnagel-Valley profile, and --cn2 is its value at the ground, by default 1.7e-14.
        uplink: The slant path starts on the ground. Otherwise it ends there.
        aperture: The diameter of the receiver; by default it takes in the whole undisturbed beam.
        jitter: The transmitter's rms pointing error per axis, such as 5urad.
        photons: Sent per symbol, for the receiver and all rivals; by default as many as fill the camera's range.
            It adds curves of error against photons.
        detector: For all of them: camera (the rig's), photodiode, or counter, which counts photons.
        tip_tilt: Give the receiver a tip-tilt mirror. Rivals are always tried with and without one.
        train_optics: Design and train a receiver of phase plates. It implies --tip-tilt, and needs PyTorch.
        train_alphabet: Learn the sent fields and their bit labels too, starting from any --modes. Each rival then
            gets its best simple alphabet. It implies --train-optics.
        plates: How many plates are trained. With 0, the rig's own optics receives a learned alphabet.
        epochs: The passes over the training frames; by default as many as make 2,400 steps.
        marks: In training, also train an ideal unitary, and the rig's own fiber at its best, to compare with.
        readout: For the receiver and every rival: linear, or network to try a small hidden layer too.
        saved: The folder of an earlier link, whose alphabet, optics and rivals are tried as they are. What you leave
            out of the path and the photons stays as it was, and the telescope suits the aperture.
            In Python also that result.
        ao_order: The highest radial order of Zernike modes that the single-mode link's adaptive optics corrects.
        wind: Its speed across the path at the ground, in m/s. It adds fades, outages and the interleaver's depth.
        steps: How many steps of time are followed in that wind, at each strength.
        record: A table or NetCDF file of measured Cn2 and wind. It adds each receiver's availability, and sets
            the strengths unless you do. In Python also a data frame.
        cn2_column: The name of Cn2 in that record, if it is not plain.
        wind_column: Likewise for the wind speed, in m/s unless its name says km/h, knots or mph.
        error_rate: The share of wrong symbols, before error correction, up to which a receiver is available.
        rig: The receiver, as a preset or a TOML file. The preset `link` gets an objective that suits the
            arriving light, unless you set one. In Python also a `Rig`, which is used as it is.
        n_features: The number of camera features; by default the rig's, or for plates as validation favors.
        settings: Changes to the rig's fields, as in laser.wavelength=1550nm. In Python also a dictionary.
        fec: Send a message through the 5G LDPC code. It needs the extra `fec`.
        code_rate: From 0.2 to 0.9; by default 0.5. It implies --fec.
        message: The file to send; by default 64 images of digits. It implies --fec. In Python also bytes.
        seed: Fixes the screens, the rig's random parts and the noise.

    Returns:
        The scores at each strength, with the trained receiver, its light budget and its figures.
    """
    progress, place = progress or ProgressBar(), Device.named(device)
    path = {"distance": distance, "layers": layers, "zenith": zenith, "uplink": uplink or None, "aperture": aperture}
    path |= {"outer_scale": outer_scale, "inner_scale": inner_scale, "waist": waist, "jitter": jitter}
    path = {key: value for key, value in path.items() if value is not None}
    trains = train_optics or train_alphabet
    if readout not in ("linear", "network"):
        raise PhotelmError(f"--readout is linear or network, not {readout!r}.")
    if detector == "click":
        raise PhotelmError("a link takes the detectors camera, photodiode and counter.")
    if saved is None:
        receiver = with_detector(rig_of(rig, n_features, settings), detector, photons)
        ends = Ends.asked_for(receiver, path, modes, symbols, transmitter, train_alphabet)
    else:
        fixed: dict[str, Any] = {"modes": modes, "symbols": symbols, "transmitter": transmitter, "waist": waist}
        fixed |= {"features": n_features, "set": settings or None, "rig": None if rig == "link" else rig}
        fixed |= {"train-optics": train_optics or None, "train-alphabet": train_alphabet or None}
        if given := [f"--{name}" for name, value in fixed.items() if value is not None]:
            raise PhotelmError(
                f"a saved link brings its laser, its alphabet and its optics. Leave out {listed(given)}."
            )
        earlier = link_of(saved)
        detector = earlier.detector if detector == "camera" else detector
        photons = earlier.light.photons_per_symbol if photons is None and earlier.curves else photons
        receiver, ends = with_detector(earlier.rig, detector, photons), Ends.saved_in(earlier, path)
        tip_tilt = tip_tilt or earlier.tip_tilt
        if strehl is None and r0 is None and cn2 is None and record is None:
            cn2 = [own for own in earlier.sent.cn2s if own is not None] or None
            r0 = None if cn2 else earlier.sent.r0s
    wavelength, channel, tip_tilt = receiver.laser.wavelength, ends.channel, tip_tilt or trains
    if trains:
        _check_training(receiver, plates, epochs, train_alphabet, n_features)
    speed = _wind_speed(wind)
    if not (1 <= ao_order <= 12 and 10 <= steps <= 100_000 and 0 < error_rate < 1):
        raise PhotelmError(
            "give --ao-order from 1 to 12, --steps from 10 to 100,000, and --error-rate between 0 and 1."
        )
    measured = None
    if record is not None:
        if not channel.distance:
            raise PhotelmError("a record of Cn2 needs the length of the path. Give --distance, such as 1km.")
        measured = read_record(record, cn2_column, wind_column)
        if strehl is None and r0 is None and cn2 is None:
            cn2 = measured.strengths()
    r0s = fried_parameters(channel, wavelength, strehl, r0, cn2)
    if screens is None:
        screens = max(200, _TRAINING_SCREENS // max(len(r0s), 1)) if trains else 200
        screens = screens if test_screens is None else screens - screens // 5 + test_screens
    is_retrial = not trains and (saved is not None or bool(receiver.arrays) or ends.beams is not None)
    sent = Transmissions(channel, wavelength, r0s, screens, seed, test_screens, ends.beams, ends.alphabet, is_retrial)
    if not (trains and plates):
        check_training(sent.problem(), receiver.camera.n_features)
    rate, code = 0.5 if code_rate is None else code_rate, None
    if fec or message is not None or code_rate is not None:
        code = Code(message_bytes(message), rate)
    has_objective = any(key.endswith(("launch_focal_length", "launch_fill")) for key in settings_of(settings))
    if rig == "link" and saved is None and not has_objective:
        receiver = with_sized_launch(receiver, sent.trial.tracked(tip_tilt).frames(sent.alphabet))
    ready = Prepared(sent, receiver)
    if trains:
        from photelm.studies.link.design import Brief, designed

        kind = "network" if readout == "network" else "logistic"
        brief = Brief(plates, epochs, n_features is None, marks, kind, photons or _MUCH_LIGHT, place)
        ready = designed(sent, receiver, brief, ends.transmitter, modes is not None, progress)
    elif saved is not None:
        ready = Prepared(sent, receiver, earlier.rivals, saved_readout=earlier.model.readout)

    sent = ready.sent
    frames = record_frames(sent, ready.rig, progress, photons, tip_tilt, ao_order, ready.rivals, ready.marks, place)
    found = compare_methods(
        sent, frames, progress, True, "network" if readout == "network" else "auto", ready.saved_readout
    )
    labeled = replace(sent.alphabet, bit_symbols=found.levels[0].carriers["receiver"]) if ready.rivals else sent.symbols
    fading = None
    if speed is not None:
        fading = follow_in_time(sent, frames, found, speed, steps, rate, ao_order, progress)
    return LinkResult(
        sent=replace(sent, symbols=labeled),  # without the fields that it has kept
        rig=ready.rig,
        model=Model(frames.receivers.optics, found.readout),
        levels=found.levels,
        light=frames.light,
        masks=optical_masks(sent, frames),
        decoding=decode_link(sent, frames, found.levels, code, progress) if code else None,
        detector=detector,
        tip_tilt=tip_tilt,
        ao_order=ao_order,
        training=ready.training,
        curves=None if photons is None else photon_curves(sent, frames, progress),
        fading=fading,
        availability=None if measured is None else availability(measured, sent.cn2s, found.levels, error_rate),
        rivals=ready.rivals,
        transmitter=ends.diameter,
    )


def _wind_speed(wind: str | float | None) -> float | None:
    try:
        return _WIND.parse(wind.strip().removesuffix("m/s") if isinstance(wind, str) else wind)
    except ValueError:
        raise PhotelmError(f"--wind is a speed from 0.01 to 200 in m/s, such as 5 or 5m/s, not {wind!r}.") from None


def _check_training(rig: Rig, plates: int, epochs: int | None, learns_alphabet: bool, n_features: int | None) -> None:
    from photelm.common import pytorch  # noqa: F401  (without PyTorch, say so before the long work)

    if not (0 if learns_alphabet else 1) <= plates <= 16 or not 1 <= (1 if epochs is None else epochs) <= 1000:
        raise PhotelmError("give from 1 to 16 plates, or 0 with --train-alphabet, and from 1 to 1,000 epochs.")
    if rig.slm.encoding != "field" or ((n_features or not plates) and rig.camera.n_features > _MOST_DETECTORS):
        raise PhotelmError(
            f"training needs a rig without an SLM, such as `link`, and at most {_MOST_DETECTORS} --features."
        )
