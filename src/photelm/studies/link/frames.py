"""What a link's receivers see: fields after turbulence, camera frames, and the ports of an ideal sorter."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.resources import BLOCK_VALUES, require_memory
from photelm.common.types import Array, Progress
from photelm.data import Dataset
from photelm.encoding.fields import FieldEncoding
from photelm.model import FeatureMap
from photelm.optics import Channel, r0_from_strehl
from photelm.optics.atmosphere.channel import Crossing
from photelm.optics.atmosphere.oam_spectrum import oam_spectrum
from photelm.rig import Rig
from photelm.studies.link.light import passed_shares, with_sized_launch

_HEADROOM = 4  # in amplitude, for scintillation, where no SLM limits it
_PLAIN_FEATURES = 1024  # a far field holds no finer detail
_MOST_FRAMES = 2_000_000
_SPARE_ORDERS = 10  # ports of the OAM spectrum that are kept on each side of the alphabet


@dataclass(frozen=True, eq=False)
class Weather:
    """A channel at each Fried parameter in `r0s` (m), with so many independent `screens` at each."""

    channel: Channel
    wavelength: float
    r0s: Sequence[float]
    screens: int
    seed: int

    def __post_init__(self) -> None:
        if self.screens < 10 or not self.r0s or not min(self.r0s) > 0:
            raise PhotelmError("a link needs at least 10 screens, and at least one strength with r0 above 0.")
        most = _MOST_FRAMES // (len(self.r0s) * len(self.channel.modes))
        if self.screens > most:
            raise PhotelmError(
                f"{self.screens:,} screens are too many: a link takes {_MOST_FRAMES:,} frames, one for each "
                f"strength, screen and mode. Give --screens of at most {most:,}."
            )

    @cached_property
    def crossing(self) -> Crossing:
        return Crossing(self.channel, self.wavelength, min(self.r0s))

    @cached_property
    def labels(self) -> tuple[Array, Array, Array]:
        """For each frame in order: its strength's number, its screen's number over all strengths, and its mode."""
        screen, mode = np.divmod(
            np.arange(len(self.r0s) * self.screens * len(self.channel.modes)), len(self.channel.modes)
        )
        return screen // self.screens, screen, mode

    @property
    def is_test(self) -> Array:
        """The last fifth of each strength's screens."""
        return np.asarray(self.labels[1] % self.screens >= self.screens - self.screens // 5)

    def fields(self, level: int, count: int | None = None, stream: int = 0) -> Iterator[tuple[Array, Array]]:
        """Blocks of screens (n, layers, y, x), each with its received fields (n * modes, y, x)."""
        rng, count = np.random.default_rng([self.seed, level, stream]), count or self.screens
        size = max(1, BLOCK_VALUES // 2 // self.crossing.sent.size)
        for start in range(0, count, size):
            screens = self.crossing.screens(min(size, count - start), self.r0s[level], rng)
            received = self.crossing.received(screens, rng)
            yield screens, received.reshape(-1, *received.shape[2:])


@dataclass(eq=False)
class Frames:
    """Arrays with one row per frame, in the order of `Weather.labels`."""

    optics: FeatureMap
    features: Array
    plain_features: Array
    """Of the same camera in the far field, with no fiber."""
    ports: Array
    """(frames, modes) the share of the sent power in each of an ideal sorter's ports."""
    spectra: Array
    """(frames, orders) the share of the received power at each l around the alphabet, over all p."""
    centroids: Array
    """(frames,) the mean l of the whole spectrum."""
    passed: dict[str, float]
    """The share of the light that reaches it which each part passes, from the aperture on."""
    test_light: Array
    """(test frames, rows, columns) the share of the sent power on each sensor pixel."""
    examples: list[tuple[Array, Array, Array]] = field(default_factory=list)
    """For each strength: a screen, the highest mode after it, and the camera's frame."""

    @property
    def sent_share(self) -> float:
        """The sent beam's power, as a share of the rig's laser power."""
        encoding = self.optics.encoding
        assert isinstance(encoding, FieldEncoding)
        return 1 / (encoding.peak**2 * encoding.layout.size)

    @property
    def photon_energy(self) -> float:
        """In J."""
        camera = self.optics.rig.camera
        return camera.quantum_efficiency / camera.electrons_per_joule(self.optics.rig.laser.wavelength)

    @property
    def photons_per_symbol(self) -> float:
        assert self.optics.exposure is not None
        return self.optics.rig.laser.power * self.sent_share * self.optics.exposure / self.photon_energy


def sorter_ports(weather: Weather, fields: Array) -> Array:
    basis = weather.crossing.undisturbed
    return np.asarray(np.abs(fields.reshape(len(fields), -1) @ basis.reshape(len(basis), -1).conj().T) ** 2)


def record_frames(weather: Weather, rig: Rig, progress: Progress, size_launch: bool = False) -> Frames:
    """Show every field to the receiver, the sorters and the bare camera, behind one aperture.

    Args:
        weather: The channel and its screens.
        rig: The receiver.
        progress: Told of each block of frames.
        size_launch: Whether to replace the fiber's objective by one that suits the arriving light.
    """
    is_test, count, clean = weather.is_test, len(weather.is_test), weather.crossing.undisturbed
    values = count * (2 * rig.camera.n_features + _PLAIN_FEATURES) + is_test.sum() * math.prod(rig.camera.pixels)
    require_memory(4 * values, f"holding {count:,} frames", "Use fewer screens, strengths or features.")
    progress("Frames", 0, count)
    encoding = FieldEncoding.of(
        clean.shape[1:], float(np.abs(clean).max()) * (_HEADROOM if rig.slm.encoding == "field" else 1)
    )
    trial = np.concatenate([f for level in range(len(weather.r0s)) for _, f in weather.fields(level, 3, stream=1)])
    if size_launch:
        rig = with_sized_launch(rig, trial)
    sent_orders = [azimuthal for azimuthal, _ in weather.channel.modes]
    orders = oam_spectrum(clean)[0]
    kept = (orders >= min(sent_orders) - _SPARE_ORDERS) & (orders <= max(sent_orders) + _SPARE_ORDERS)
    optics, plain = (FeatureMap.fit(own, encoding, trial, weather.seed) for own in (rig, _without_fiber(rig, weather)))
    frames = Frames(
        optics,
        np.empty((count, rig.camera.n_features), np.float32),
        np.empty((count, plain.rig.camera.n_features), np.float32),
        np.empty((count, len(clean)), np.float32),
        np.empty((count, kept.sum()), np.float32),
        np.empty(count),
        {"aperture": 0.0} | passed_shares(optics, trial),
        np.empty((is_test.sum(), *rig.camera.pixels), np.float32),
    )
    done = 0
    for level in range(len(weather.r0s)):
        for screens, fields in weather.fields(level):
            rows, patterns = np.arange(done, done + len(fields)), encoding.patterns(encoding.values(fields))
            light = optics.simulator.optics(patterns)
            frames.features[rows] = optics.simulator.features_from(light, rows)
            frames.plain_features[rows] = plain.simulator.features(patterns, rows)
            frames.ports[rows] = sorter_ports(weather, fields)
            powers = oam_spectrum(fields)[1]
            shares = powers / np.maximum(powers.sum(axis=1, keepdims=True), 1e-30)
            frames.spectra[rows] = shares[:, kept]
            frames.centroids[rows] = shares @ orders
            frames.passed["aperture"] += float(np.sum(np.abs(fields) ** 2, dtype=float)) / count
            frames.test_light[is_test[:done].sum() :][: is_test[rows].sum()] = light[is_test[rows]] / frames.sent_share
            if len(frames.examples) == level:
                shown = slice(len(clean) - 1, len(clean))
                frames.examples.append(
                    (
                        screens[0].sum(axis=0),
                        fields[shown][0].copy(),
                        optics.simulator.expose(patterns[shown], rows[shown])[0],
                    )
                )
            done += len(rows)
            progress("Frames", done, count)
    return frames


def _without_fiber(rig: Rig, weather: Weather) -> Rig:
    """The same camera behind one lens, whose focal length lets it take in the whole far field."""
    camera, wavelength = rig.camera, rig.laser.wavelength
    window = weather.crossing.axes[1]
    narrowing = rig.slm.active_area[1] * rig.slm.pixel_pitch / (2 * window.reach)
    band = window.reach / weather.crossing.beam_radius / (math.pi * weather.channel.waist) + 0.5 / min(weather.r0s)
    focal_length = min(camera.pixels) * camera.pixel_pitch / 2 / (wavelength * band / narrowing)
    gap = {"kind": "free-space", "distance": focal_length}
    elements = [gap, {"kind": "lens", "focal_length": focal_length}, gap]
    settings = {"slm.encoding": "field", "camera.exposure": None, "camera.offset": (0, 0), "elements": elements}
    return rig.with_settings(settings).with_features(min(_PLAIN_FEATURES, camera.n_features))


def oam_dataset(strehls: Sequence[float], screens: int, wavelength: float, seed: int) -> Dataset:
    """The paper's experiment as complex samples, labeled by l and grouped by screen, for a bench to show."""
    channel = Channel()
    weather = Weather(channel, wavelength, [r0_from_strehl(s, channel.waist) for s in strehls], screens, seed)
    shape = len(weather.is_test), *weather.crossing.undisturbed.shape[1:]
    require_memory(16 * math.prod(shape), "holding the fields", "Use fewer screens or strengths.")
    fields = np.concatenate([block for level in range(len(strehls)) for _, block in weather.fields(level)])
    _, screen, mode = weather.labels
    note = f"Screens are numbered through the Strehl ratios {listed(strehls, 20)}, with {screens} for each."
    return Dataset(
        "oam", fields, np.array(channel.modes)[mode, 0], "classification", weather.is_test, screen, notes=(note,)
    )
