"""A bench built from first principles, to judge the closed loop. It imports nothing of photelm.

It is the table of the preset `free-space` or `diffractive`, as someone might really have set it up.

    from judge_bench import Table                     # with tests/ on the path, as pytest has it

    table = Table("free-space", seed=3)               # askew, with faults drawn from the seed
    table = Table("diffractive", aligned=True)        # exactly the preset
    table = Table(seed=3, flip_x=True, ghost=0)       # any field of `Faults` can be set
    table = Table(aligned=True, drift=2.0)            # the image walks by 2 pixels in 1,000 patterns
    table = Table("diffractive", seed=3, windows=32)  # quicker: dark beyond 32 pixels from the regions

    photelm.check(bench=table.bench_file(folder))     # photelm sees only the two drivers
    table.faults, table.shown, table.frames, table.clock.now()

In this process the bench file leads to that very table, so the counts add up and the drift goes on. In another
process it builds an equal one. No wait takes any time, since the SLM's driver brings its own clock.

The rig's region lies about the middle of a larger sensor. Pairs are (y, x). The sensor's pixel p, counted from the
middle, sees what an ideal camera sees at R(rotation) F (p - shift) / scale, where F flips and R(a) is
[[cos a, -sin a], [sin a, cos a]].
"""

import json
import math
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from scipy import fft, sparse

WAVELENGTH, SLM_PITCH, PIXEL, FILL = 532e-9, 8e-6, 5.86e-6, 0.93
PANEL = (1200, 1920)
FULL_WELL, ELECTRONS_PER_JOULE = 30_000, 0.7 * WAVELENGTH / (6.62607e-34 * 2.99792e8)
FRAME_TIME = 0.01  # s
TABLES = {}


@dataclass(frozen=True)
class Faults:
    shift: tuple = (0.0, 0.0)  # camera pixels
    rotation: float = 0.0  # degrees
    scale: float = 1.0  # size of the image
    flip_y: bool = False
    flip_x: bool = False
    defocus: float = 0.0  # m that the camera stands too far back
    astigmatism: float = 0.0  # rad at the middle of the pupil's edge: the iris, or the SLM for `diffractive`
    astigmatism_angle: float = 0.0  # rad
    panel_astigmatism: float = 0.0  # rad at the middle of the active area's edge; `free-space` only
    beam_radius: float = math.inf  # at 1/e^2, in widths of the active area
    beam_center: tuple = (0.0, 0.0)  # likewise
    phase_scale: float = 1.0
    gamma: float = 1.0  # phase = 2 pi phase_scale (gray / levels)^gamma
    crosstalk: float = 0.0  # SLM pixels, the standard deviation of a Gaussian
    unmodulated: float = 0.01  # share of the power
    gain: float = 1.0  # counts per electron, over the preset's
    read_noise: float = 7.0  # electrons
    black_level: float = 0.0  # share of the highest count
    ghost: float = 0.0  # share of the light in a displaced copy of the image; no twin models it
    ghost_shift: tuple = (0, 0)  # camera pixels
    vignetting: float = 0.0  # share of the light that is lost in the sensor's corners; no twin models it
    drift: float = 0.0  # camera pixels that the image walks in 1,000 patterns
    drift_after: int = 0  # patterns shown before it starts to
    lag: int = 0  # frames that wait in the camera's buffer


def drawn_faults(seed):
    """At least 3 pixels, 2 degrees, 0.2 mm, 0.8 rad and crosstalk over half a pixel."""
    rng = np.random.default_rng([seed, 77])

    def either_way(low, high):
        return float(rng.choice([-1, 1]) * rng.uniform(low, high))

    distance, direction = rng.uniform(3, 6), rng.uniform(0, 2 * math.pi)
    return Faults(
        shift=(distance * math.sin(direction), distance * math.cos(direction)),
        rotation=either_way(2, 3),
        scale=1 + either_way(0.005, 0.02),
        defocus=either_way(0.2e-3, 0.3e-3),
        astigmatism=rng.uniform(0.8, 1.1),
        astigmatism_angle=rng.uniform(0, math.pi),
        panel_astigmatism=either_way(0.1, 0.3),
        beam_radius=rng.uniform(1.0, 1.6),
        beam_center=(either_way(0, 0.08), either_way(0, 0.08)),
        phase_scale=1 + either_way(0.01, 0.04),
        gamma=1 + either_way(0.01, 0.05),
        crosstalk=rng.uniform(0.5, 0.65),
        unmodulated=rng.uniform(0.01, 0.025),
        gain=rng.uniform(0.8, 1.25),
        read_noise=rng.uniform(7, 14),
        black_level=rng.uniform(0.005, 0.02),
        ghost=rng.uniform(0.005, 0.015),
        ghost_shift=(int(either_way(4, 9)), int(either_way(4, 9))),
        vignetting=rng.uniform(0.05, 0.15),
        lag=int(rng.integers(2)),
    )


def centered(count, step=1.0):
    return (np.arange(count) - (count - 1) / 2) * step


def saddle(line, angle):
    """rho^2 cos 2 (theta - angle) on a square grid."""
    y, x = line[:, None], line[None, :]
    return (x**2 - y**2) * math.cos(2 * angle) + 2 * x * y * math.sin(2 * angle)


def pixel_envelope(frequencies):
    """The transform along one axis of an SLM pixel, which is a little narrower than its pitch."""
    width = SLM_PITCH * math.sqrt(FILL)
    return width * np.sinc(width * frequencies)


class Relay:
    """Lenses of 200 and 50 mm with a square iris of 2.7 mm between them, and a camera 3 mm behind the image."""

    active, levels, power, bits, sensor = 224, 210, 1e-7, 8, (96, 112)
    least_crosstalk = 0.0

    def __init__(self, faults):
        samples, half_band = 128, 1.35e-3 / (WAVELENGTH * 0.2)
        step = 2 * half_band / samples
        self.frequencies = frequencies = centered(samples, step)  # on the SLM; four times as high at the camera
        forward = np.exp(-2j * np.pi * np.outer(frequencies, centered(self.active, SLM_PITCH)))
        self.forward = (pixel_envelope(frequencies)[:, None] * forward).astype(np.complex64)
        squared = np.add.outer(frequencies**2, frequencies**2)
        phase = -np.pi * WAVELENGTH * (3e-3 + faults.defocus) * 16 * squared
        phase += faults.astigmatism * saddle(frequencies / half_band, faults.astigmatism_angle)
        self.pupil = np.exp(1j * phase).astype(np.complex64)
        self.panel_phase = faults.panel_astigmatism * saddle(centered(self.active, 2 / self.active), 0)
        self.step = PIXEL / 2
        self.lines = [centered(2 * count + 64, self.step) for count in self.sensor]
        self.back = [  # the image is upside down, and a quarter of the size
            (2 * step * np.exp(-8j * np.pi * np.outer(line, frequencies))).astype(np.complex64) for line in self.lines
        ]

    def intensity(self, field, walk):
        spectrum = self.forward @ field @ self.forward.T * self.pupil
        spectrum *= np.exp(8j * np.pi * walk * self.frequencies).astype(np.complex64)
        return np.abs(self.back[0] @ spectrum @ self.back[1].T) ** 2


class FocalPlane:
    """The SLM and the camera in the two focal planes of a lens of 175 mm. The camera is 0.29 mm off the axis."""

    active, levels, power, bits, sensor = 672, 256, 1e-4, 12, (704, 904)
    least_crosstalk = 0.5
    padded, focal_length = 2048, 0.175

    def __init__(self, faults):
        self.scale = WAVELENGTH * self.focal_length
        self.positions = positions = centered(self.active, SLM_PITCH)
        squared = np.add.outer(positions**2, positions**2)
        self.panel_phase = -np.pi * faults.defocus * squared / (self.scale * self.focal_length)
        self.panel_phase += faults.astigmatism * saddle(positions / positions[-1], faults.astigmatism_angle)
        self.step = self.scale / (self.padded * SLM_PITCH)
        middle = round(0.29e-3 / self.step)
        self.orders = [middle + np.arange(-count // 2 - 64, count // 2 + 64) for count in self.sensor]
        self.lines = [orders * self.step - 0.29e-3 for orders in self.orders]
        down, across = (pixel_envelope(orders * self.step / self.scale) for orders in self.orders)
        self.envelope = ((np.outer(down, across) / self.scale) ** 2).astype(np.float32)

    def intensity(self, field, walk):
        if walk:
            field = field * np.exp(2j * np.pi * walk * self.positions / self.scale).astype(np.complex64)
        field = fft.fft(field, self.padded, axis=0).take(self.orders[0], axis=0, mode="wrap")
        field = fft.fft(field, self.padded, axis=1).take(self.orders[1], axis=1, mode="wrap")
        return np.abs(field) ** 2 * self.envelope


def pixel_sums(optics, faults, lit):
    """A sparse matrix from the intensity on the optics' grid to the power on each lit pixel of the sensor."""
    y, x = (centered(count, 1.0)[index] for count, index in zip(optics.sensor, np.nonzero(lit), strict=True))
    y = (y - faults.shift[0]) * (-1 if faults.flip_y else 1) * PIXEL / faults.scale
    x = (x - faults.shift[1]) * (-1 if faults.flip_x else 1) * PIXEL / faults.scale
    cos, sin = math.cos(math.radians(faults.rotation)), math.sin(math.radians(faults.rotation))
    # Lanczos's kernel, averaged over the width of a pixel, for 256 positions between two samples.
    taps, width = np.arange(-2, 4), PIXEL / faults.scale / optics.step
    away = np.linspace(0, 1, 257)[:, None, None] - taps[:, None] + centered(8, width / 8)
    kernel = np.mean(np.sinc(away) * np.sinc(away / 3) * (abs(away) < 3), axis=2)
    kernel = (kernel * PIXEL / faults.scale / kernel.sum(axis=1, keepdims=True)).astype(np.float32)
    weights, indices = [], []
    for position, line in zip((cos * y - sin * x, sin * y + cos * x), optics.lines, strict=True):
        whole, part = np.divmod((position - line[0]) / optics.step, 1)
        weights.append(kernel[np.rint(256 * part).astype(int)])
        indices.append(np.clip(whole[:, None] + taps, 0, len(line) - 1).astype(np.int32))
    values = weights[0][:, :, None] * weights[1][:, None, :]
    columns = indices[0][:, :, None] * len(optics.lines[1]) + indices[1][:, None, :]
    shape = len(y), len(optics.lines[0]) * len(optics.lines[1])
    return sparse.csr_array((values.ravel(), columns.ravel(), 36 * np.arange(len(y) + 1, dtype=np.int32)), shape)


def blurred(phase, sigma):
    weights = np.exp(-0.5 * (np.arange(3) / sigma) ** 2)
    middle, near, far = (weights / (2 * weights.sum() - 1)).tolist()
    wide = np.pad(phase, 2, mode="edge")
    wide = middle * wide[2:-2] + near * (wide[1:-3] + wide[3:-1]) + far * (wide[:-4] + wide[4:])
    return middle * wide[:, 2:-2] + near * (wide[:, 1:-3] + wide[:, 3:-1]) + far * (wide[:, :-4] + wide[:, 4:])


class Clock:
    def __init__(self):
        self.time = 0.0

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += seconds


class Table:
    """The optics, with a count of the patterns shown and of the frames taken."""

    def __init__(self, preset="free-space", seed=0, aligned=False, windows=0, **changes):
        kind = {"free-space": Relay, "diffractive": FocalPlane}[preset]
        faults = Faults(crosstalk=kind.least_crosstalk) if aligned else drawn_faults(seed)
        self.faults = faults = replace(faults, **changes)
        self.recipe = {"preset": preset, "seed": seed, "windows": windows} | asdict(faults)
        self.optics = optics = kind(faults)
        self.shown = self.frames = 0
        self.clock, self.exposure, self.rng = Clock(), 1e-3, np.random.default_rng([seed, 78])

        line = centered(optics.active, 1 / optics.active)
        squared = np.add.outer((line - faults.beam_center[0]) ** 2, (line - faults.beam_center[1]) ** 2)
        brightness = optics.power / (math.pi * (optics.active * SLM_PITCH) ** 2 / 2)  # the beam just covers the area
        beam = math.sqrt(brightness) * np.exp(-squared / faults.beam_radius**2 + 1j * optics.panel_phase)
        self.beam = beam.astype(np.complex64)
        turns = faults.phase_scale * (np.arange(256) / optics.levels) ** faults.gamma
        self.response = (2 * np.pi * turns).astype(np.float32)

        lit = np.ones(optics.sensor, bool)
        if windows:  # the regions of `diffractive` are 8 pixels wide and 200 apart
            down, across = centered(optics.sensor[0]) % 200 - 100, (centered(optics.sensor[1]) + 100) % 200 - 100
            lit = np.outer(abs(down) < 4 + windows, abs(across) < 4 + windows)
        self.lit, self.sums = np.flatnonzero(lit), pixel_sums(optics, faults, lit)
        down, across = (centered(count, 2 / count) ** 2 / 2 for count in optics.sensor)
        self.throughput = (1 - faults.vignetting * np.add.outer(down, across))[lit].astype(np.float32)
        # Drawing noise would take longer than the optics, so each frame takes a random stretch of one long draw.
        self.deviates = self.rng.standard_normal(len(self.lit) + 2**20, np.float32)
        self.gray, self.power = np.zeros((optics.active, optics.active), np.uint8), None
        self.buffer = [self.exposed() for _ in range(faults.lag)]

    def bench_file(self, folder):
        """Write a bench file for this table into a folder, and return its path."""
        name = f"table-{len(TABLES)}-{id(self)}"
        TABLES[name] = self
        here, path = Path(__file__).resolve(), Path(folder) / f"{name}.toml"
        options = f"options = {{name = '{name}', module = '{__name__}', recipe = '{json.dumps(self.recipe)}'}}"
        path.write_text(f"[slm]\ndriver = '{here}:Panel'\n{options}\n[camera]\ndriver = '{here}:Camera'\n{options}\n")
        return path

    def show(self, gray):
        top, left = ((count - self.optics.active) // 2 for count in PANEL)  # a stop keeps the rest dark
        gray = gray[top : top + self.optics.active, left : left + self.optics.active]
        self.shown += 1
        if not np.array_equal(gray, self.gray):
            self.gray, self.power = gray.copy(), None

    def light(self):
        """The power in W on each lit pixel."""
        faults = self.faults
        phase = self.response.take(self.gray)
        if faults.crosstalk:
            phase = blurred(phase, faults.crosstalk)
        glass = math.sqrt(faults.unmodulated)
        field = np.empty(phase.shape, np.complex64)
        field.real, field.imag = glass + (1 - glass**2) * np.cos(phase), (1 - glass**2) * np.sin(phase)
        walk = faults.drift * PIXEL * max(self.shown - faults.drift_after, 0) / 1000
        intensity = self.optics.intensity(field * self.beam, walk)
        if faults.ghost:
            steps = [round(pixels * PIXEL / self.optics.step) for pixels in faults.ghost_shift]
            intensity += faults.ghost * np.roll(intensity, steps, axis=(0, 1))
        return np.maximum(self.sums @ intensity.ravel(), 0) * self.throughput

    def exposed(self):
        if self.power is None:
            self.power = self.light()
        top, start = 2**self.optics.bits - 1, self.rng.integers(2**20)
        electrons = self.power * (ELECTRONS_PER_JOULE * self.exposure)
        electrons += np.sqrt(electrons + self.faults.read_noise**2) * self.deviates[start : start + len(electrons)]
        counts = top * self.faults.black_level + electrons * (self.faults.gain * top / FULL_WELL)
        frame = np.full(self.optics.sensor, round(top * self.faults.black_level), np.min_scalar_type(top))
        frame.ravel()[self.lit] = np.rint(np.clip(counts, 0, top))
        return frame

    def grab(self):
        self.frames += 1
        self.clock.sleep(max(self.exposure, FRAME_TIME))
        self.buffer.append(self.exposed())
        return self.buffer.pop(0)


def table_named(name, module, recipe):
    """The table that wrote the bench file, or in another process an equal one."""
    tables = getattr(sys.modules.get(module), "TABLES", TABLES)
    if name not in tables:
        tables[name] = Table(**json.loads(recipe))
    return tables[name]


class Panel:
    """The SLM's driver."""

    shape, bit_depth = PANEL, 8

    def __init__(self, **options):
        table = table_named(**options)
        self.show, self.clock = table.show, table.clock

    def close(self):
        pass


class Camera:
    """The camera's driver."""

    def __init__(self, **options):
        self._table = table = table_named(**options)
        self.shape, self.bit_depth, self.grab = table.optics.sensor, table.optics.bits, table.grab

    def set_exposure(self, seconds):
        self._table.exposure = min(max(seconds, 1e-6), 10.0)
        return self._table.exposure

    def close(self):
        pass
