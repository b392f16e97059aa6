"""What a link's detectors see: the receiver's camera, a camera with no fiber, and ideal sorters."""

import math
from dataclasses import dataclass

import numpy as np

from photelm.common.resources import require_memory
from photelm.common.types import Array, Progress
from photelm.encoding.fields import FieldEncoding
from photelm.model import FeatureMap
from photelm.optics.atmosphere.oam_spectrum import oam_spectrum
from photelm.rig import Rig
from photelm.studies.link.light import Light, passed_shares
from photelm.studies.link.transmissions import Transmissions

_HEADROOM = 4  # in amplitude, for scintillation, where no SLM limits it
_PLAIN_FEATURES = 1024  # a far field holds no finer detail
_SPARE_ORDERS = 10  # ports of the OAM spectrum that are kept on each side of the alphabet


@dataclass(frozen=True, eq=False)
class Example:
    """The last mode on its way through one screen.

    Attributes:
        screen: (y, x) the phase summed over the layers, in rad.
        field: (y, x) the complex amplitude at the receiver.
        frame: (rows, columns) the camera's counts.
    """

    screen: Array
    field: Array
    frame: Array


@dataclass(frozen=True, eq=False)
class Frames:
    """Readings with one row for each frame, in the order of `Transmissions.labels`.

    Attributes:
        optics: The receiver.
        features: (frames, features) its camera's counts.
        plain_features: Those of the same camera in the far field, with no fiber.
        ports: (frames, modes) the share of the sent power in each of an ideal sorter's ports.
        spectra: (frames, orders) the share of the received power at each l around the alphabet, over all p.
        centroids: (frames,) the mean l of the whole spectrum.
        test_light: (test frames, rows, columns) the share of the sent power on each sensor pixel.
        light: How much is sent, and where it goes.
        examples: One for each strength.
    """

    optics: FeatureMap
    features: Array
    plain_features: Array
    ports: Array
    spectra: Array
    centroids: Array
    test_light: Array
    light: Light
    examples: list[Example]


def trial_fields(sent: Transmissions) -> Array:
    """(fields, y, x) after a few screens that no frame meets, on which the optics and the exposure are set.

    Args:
        sent: The experiment.
    """
    return np.concatenate([fields for level in range(len(sent.r0s)) for _, fields in sent.fields(level, 3, stream=1)])


def record_frames(sent: Transmissions, rig: Rig, progress: Progress) -> Frames:
    """Show every field to the receiver, the sorters and the bare camera, behind one aperture.

    Args:
        sent: The experiment.
        rig: The receiver.
        progress: Told of each block of frames.
    """
    count, n_test, camera = len(sent.is_test), int(sent.is_test.sum()), rig.camera
    values = count * (2 * camera.n_features + _PLAIN_FEATURES) + n_test * math.prod(camera.pixels)
    require_memory(4 * values, f"holding {count:,} frames", "Use fewer screens, strengths or features.")
    progress("Frames", 0, count)

    clean, trial = sent.path.undisturbed, trial_fields(sent)
    headroom = _HEADROOM if rig.slm.encoding == "field" else 1
    encoding = FieldEncoding.of(clean.shape[1:], float(np.abs(clean).max()) * headroom)
    sent_share = 1 / (encoding.peak**2 * encoding.layout.size)  # of the rig's laser power
    optics = FeatureMap.fit(rig, encoding, trial, sent.seed)
    plain = FeatureMap.fit(_without_fiber(rig, sent), encoding, trial, sent.seed)
    sent_orders = [azimuthal for azimuthal, _ in sent.channel.modes]
    orders = oam_spectrum(clean)[0]
    kept = (orders >= min(sent_orders) - _SPARE_ORDERS) & (orders <= max(sent_orders) + _SPARE_ORDERS)

    widths = camera.n_features, plain.rig.camera.n_features, len(clean), kept.sum()
    features, plain_features, ports, spectra = (np.empty((count, width), np.float32) for width in widths)
    centroids, arrived = np.empty(count), np.empty(count)
    test_light = np.empty((n_test, *camera.pixels), np.float32)
    test_numbers = np.cumsum(sent.is_test) - 1
    examples: list[Example] = []
    done = 0
    for level in range(len(sent.r0s)):
        for screens, fields in sent.fields(level):
            rows = np.arange(done, done + len(fields))
            patterns = encoding.patterns(encoding.values(fields))
            power = optics.simulator.optics(patterns)
            features[rows] = optics.simulator.features_from(power, rows)
            plain_features[rows] = plain.simulator.features(patterns, rows)
            ports[rows] = sent.path.sorter_ports(fields)
            shares = as_shares(oam_spectrum(fields)[1])
            spectra[rows] = shares[:, kept]
            centroids[rows] = shares @ orders
            arrived[rows] = np.sum(np.abs(fields) ** 2, axis=(1, 2), dtype=float)
            tested = sent.is_test[rows]
            test_light[test_numbers[rows[tested]]] = power[tested] / sent_share
            if len(examples) == level:
                last = [len(clean) - 1]
                frame = optics.simulator.expose(patterns[last], rows[last])[0]
                examples.append(Example(screens[0].sum(axis=0), fields[last][0], frame))
            done += len(rows)
            progress("Frames", done, count)

    assert optics.exposure is not None
    photon_energy = camera.quantum_efficiency / camera.electrons_per_joule(rig.laser.wavelength)
    photons = rig.laser.power * sent_share * optics.exposure / photon_energy
    passed = {"aperture": float(arrived.mean())} | passed_shares(optics, trial)
    light = Light(photons, photon_energy, float(test_light.sum(axis=(1, 2)).mean()), passed)
    return Frames(optics, features, plain_features, ports, spectra, centroids, test_light, light, examples)


def as_shares(powers: Array) -> Array:
    """Each row divided by its sum.

    Args:
        powers: (frames, ports) in any unit.
    """
    return np.asarray(powers / np.maximum(powers.sum(axis=1, keepdims=True), 1e-30))


def _without_fiber(rig: Rig, sent: Transmissions) -> Rig:
    """The same camera behind one lens, whose focal length lets it take in the whole far field."""
    camera, window = rig.camera, sent.path.axes[1]
    narrowing = rig.slm.active_area[1] * rig.slm.pixel_pitch / (2 * window.reach)
    band = window.reach / sent.path.beam_radius / (math.pi * sent.channel.waist) + 0.5 / min(sent.r0s)
    focal_length = min(camera.pixels) * camera.pixel_pitch / 2 / (sent.wavelength * band / narrowing)
    gap = {"kind": "free-space", "distance": focal_length}
    elements = [gap, {"kind": "lens", "focal_length": focal_length}, gap]
    settings = {"slm.encoding": "field", "camera.exposure": None, "camera.offset": (0, 0), "elements": elements}
    return rig.without_arrays().with_settings(settings).with_features(min(_PLAIN_FEATURES, camera.n_features))
