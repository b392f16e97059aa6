"""A mirror array that triggers a camera, emulated below the vendors' Python libraries. It imports nothing of photelm.

The real ALP4lib runs on `Controller`, which stands for ViALUX's library as its header describes it. `Camera` stands
for pypylon's InstantCamera. Between them lie a cable and a random medium.

    table = Table(lost=0.01, extra=0.01)
    with table.installed():
        photelm.record(data, "dmd", bench=table.bench_file(folder), out=...)
    table.spent  # the processor time of the emulation itself, in s
"""

import ctypes
import sys
import time
from collections import deque
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

PANEL, ROW_BYTES, LEAST_PICTURE_TIME = (1080, 1920), 256, 105


def emulation(method):
    @wraps(method)
    def timed(self, *arguments):
        start = time.thread_time()
        try:
            return method(self, *arguments)
        finally:
            self.table.spent += time.thread_time() - start

    return timed


class Table:
    """`time` is the bench's own clock in s. The light depends on `cells` x `cells` mirrors across the `active` area."""

    def __init__(self, seed=0, lost=0.0, extra=0.0, cable=True, readout=150e-6, pixels=64, active=224, cells=56):
        self.lost, self.extra, self.cable, self.readout, self.pixels = lost, extra, cable, readout, pixels
        self.lines = [(size - active) // 2 + (2 * np.arange(cells) + 1) * active // (2 * cells) for size in PANEL]
        scale = np.float32(np.sqrt(1e5 / cells**2))  # half of the mirrors give 100 counts in a millisecond
        self.medium = np.random.default_rng(0).standard_normal((cells**2, 2 * pixels**2), np.float32) * scale
        self.rng = np.random.default_rng(seed)
        self.deviates = self.rng.standard_normal(pixels**2 + 2**16, np.float32)
        self.mirrors, self.spent, self.time, self.faults, self.power = np.zeros(cells**2, bool), 0.0, 0.0, 0, 30.0
        self.camera = Camera(self)

    def light(self, mirrors):
        """(patterns, pixels) counts a second."""
        return self.power * np.square(mirrors.astype(np.float32) @ self.medium).reshape(len(mirrors), 2, -1).sum(axis=1)

    def pulses(self, mirrors, period):
        ready = 0.0
        for number, light in enumerate(self.light(mirrors)):
            is_lost, is_extra = self.rng.random(2) < (self.lost, self.extra)
            self.faults += is_lost + is_extra
            if self.cable and self.camera.listens_to("Line1") and not is_lost and number * period >= ready:
                ready = number * period + max(self.readout, self.camera.exposure)
                for _ in range(1 + is_extra):
                    self.camera.expose(light)
        self.time += len(mirrors) * period

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += seconds

    def bench_file(self, folder, trigger='trigger = "Line1"'):
        path = Path(folder) / "emulated.toml"
        path.write_text(f"[slm]\ndriver = 'alp'\noptions = {{folder = '.'}}\n[camera]\ndriver = 'pylon'\n{trigger}\n")
        return path

    @contextmanager
    def installed(self):
        import ALP4

        device = SimpleNamespace(GetSerialNumber=lambda: "1")
        factory = SimpleNamespace(EnumerateDevices=lambda: [device], CreateDevice=lambda found: found)
        pylon = SimpleNamespace(
            TlFactory=SimpleNamespace(GetInstance=lambda: factory),
            InstantCamera=lambda device: self.camera,
            GrabStrategy_OneByOne=0,
            TimeoutHandling_Return=0,
            TimeoutHandling_ThrowException=1,
        )
        library = SimpleNamespace(**vars(ctypes) | {"CDLL": lambda path: Controller(self, ALP4)})
        before = sys.modules.get("pypylon")
        sys.modules["pypylon"] = SimpleNamespace(pylon=pylon)
        try:
            with patch.object(ALP4, "ct", library), patch("photelm.lab.station.Clock", lambda: self):
                yield
        finally:
            del sys.modules["pypylon"]
            sys.modules.update({"pypylon": before} if before else {})


class Controller:
    """Each call returns 0, or the number of one of ViALUX's errors."""

    def __init__(self, table, names):
        self.table, self.names, self.sequences, self.running, self.count = table, names, {}, None, 0

    def AlpDevAlloc(self, *_):
        return 0

    AlpDevFree = AlpProjWait = AlpDevAlloc

    def AlpDevInquire(self, device, what, found):
        sizes = {self.names.ALP_DEV_DISPLAY_HEIGHT: PANEL[0], self.names.ALP_DEV_DISPLAY_WIDTH: PANEL[1]}
        found._obj.value = sizes.get(what, 3)
        return 0

    def AlpDevHalt(self, device):
        self.running, self.table.mirrors = None, np.zeros_like(self.table.mirrors)
        return 0

    def AlpSeqAlloc(self, device, depth, count, found):
        self.count = found._obj.value = self.count + 1
        pictures = np.zeros((count.value, len(self.table.mirrors)), bool)
        ends = {self.names.ALP_FIRSTFRAME: 0, self.names.ALP_LASTFRAME: count.value - 1}
        self.sequences[self.count] = {"pictures": pictures, "time": 33_334} | ends
        return 0 if len(self.sequences) < 8 else 1007

    def AlpSeqFree(self, device, sequence):
        return 1009 if sequence.value == self.running else self.sequences.pop(sequence.value) and 0

    def AlpSeqControl(self, device, sequence, what, value):
        own = self.sequences[sequence.value]
        own[what] = value.value
        return 0 if own[self.names.ALP_FIRSTFRAME] <= own[self.names.ALP_LASTFRAME] else 1005

    def AlpSeqTiming(self, device, sequence, illumination, picture, delay, width, trigger_delay):
        self.sequences[sequence.value] |= {"time": picture.value, "has_edges": 0 < width.value < picture.value}
        return 0 if picture.value >= LEAST_PICTURE_TIME else 1005

    def AlpSeqInquire(self, device, sequence, what, found):
        found._obj.value = {self.names.ALP_MIN_PICTURE_TIME: LEAST_PICTURE_TIME}[what]
        return 0

    @emulation
    def AlpSeqPut(self, device, sequence, offset, count, address):
        own, (rows, columns) = self.sequences[sequence.value], self.table.lines
        count = count.value or len(own["pictures"])
        is_packed = own.get(self.names.ALP_DATA_FORMAT) == self.names.ALP_DATA_BINARY_TOPDOWN
        shape = count, PANEL[0], ROW_BYTES if is_packed else PANEL[1]
        data = np.ctypeslib.as_array(ctypes.cast(address, ctypes.POINTER(ctypes.c_uint8)), shape)[:, rows]
        bits = data[..., columns // 8] >> (7 - columns % 8) & 1 if is_packed else data[..., columns] >> 7
        own["pictures"][offset.value : offset.value + count] = bits.reshape(count, -1)
        return 0

    def AlpProjStartCont(self, device, sequence):
        own, self.running = self.sequences[sequence.value], sequence.value
        (self.table.mirrors,) = own["pictures"][own[self.names.ALP_FIRSTFRAME] : own[self.names.ALP_LASTFRAME] + 1]
        return 0

    @emulation
    def AlpProjStart(self, device, sequence):
        own = self.sequences[sequence.value]
        self.table.pulses(own["pictures"] if own["has_edges"] else own["pictures"][:1], 1e-6 * own["time"])
        return 0


class Node:
    def __init__(self, value, least=0, most=0):
        self.Value, self.Min, self.Max = value, least, most

    def GetValue(self):
        return self.Value


class Camera:
    """A GigE model, with its older names. It claims the frame rate of a readout of 150 us, whatever the table's."""

    def __init__(self, table):
        self.table, self.frames, self.is_grabbing, self.taken, self.seen = table, deque(), False, 0, (None, None)
        for name in ("PixelFormat", "OffsetX", "OffsetY", "MaxNumBuffer", "ExposureAuto", "GainAuto"):
            setattr(self, name, Node(0))
        for name in ("Selector", "Mode", "Source", "Activation"):
            setattr(self, f"Trigger{name}", Node(""))
        self.Width, self.Height = Node(8, 8, table.pixels), Node(8, 8, table.pixels)
        self.ExposureTimeAbs = Node(1000.0, 10.0, 1e6)

    @property
    def exposure(self):
        return 1e-6 * self.ExposureTimeAbs.Value

    @property
    def ResultingFrameRateAbs(self):
        return Node(1 / max(150e-6, self.exposure))

    def Open(self):
        pass

    Close = Open

    def StartGrabbing(self, strategy):
        self.is_grabbing, self.buffers = True, self.MaxNumBuffer.Value

    def StopGrabbing(self):
        self.is_grabbing, self.frames = False, deque()

    def listens_to(self, source):
        return self.is_grabbing and (self.TriggerMode.Value, self.TriggerSource.Value) == ("On", source)

    def WaitForFrameTriggerReady(self, milliseconds, handling):
        assert self.is_grabbing

    @emulation
    def ExecuteSoftwareTrigger(self):
        table = self.table
        if self.seen[0] is not table.mirrors:
            self.seen = table.mirrors, table.light(table.mirrors[None])[0] / table.power
        if self.listens_to("Software"):
            self.expose(table.power * self.seen[1])
        table.sleep(self.exposure + table.readout + 1e-3)

    def expose(self, light):
        mean, start = light * np.float32(self.exposure), self.table.rng.integers(2**16)
        counts = mean + np.sqrt(mean / 40 + 0.1) * self.table.deviates[start : start + len(mean)] + 2.5
        self.taken = self.taken % 65535 + 1  # as GigE counts
        if len(self.frames) < self.buffers:
            self.frames.append((counts.clip(0, 255).astype(np.uint8).reshape(self.table.pixels, -1), self.taken))

    def RetrieveResult(self, milliseconds, handling):
        if not self.frames:
            self.table.sleep(milliseconds / 1e3)
        return Grabbed(*self.frames.popleft()) if self.frames else Grabbed(None, 0)


class Grabbed:
    def __init__(self, frame, number):
        self.frame, self.BlockID = frame, number

    def IsValid(self):
        return self.frame is not None

    GrabSucceeded = IsValid

    def GetArray(self):
        return self.frame.copy()

    def Release(self):
        self.frame = None
