"""A rig as a `torch.nn.Module`."""

import math
import weakref
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from photelm.common.devices import Device, to_numpy, with_slope_of
from photelm.common.errors import PhotelmError
from photelm.common.pytorch import torch
from photelm.common.resources import check_seed
from photelm.common.types import Array, Shape
from photelm.nn.counting import counted
from photelm.nn.misalignment import TRAINING_ERRORS, misaligned
from photelm.nn.trainables import offered, with_settled_code, with_trainable_mask, with_values
from photelm.optics.engine.steps import Values
from photelm.rig import Rig
from photelm.simulation import Detector, Optics, Reference
from photelm.simulation.compiler import Goal
from photelm.simulation.panel import MASK

if TYPE_CHECKING:
    from photelm.lab import BenchFile, BenchSource
    from photelm.nn.measuring import Measuring

_ELECTRONS = 2500  # per feature, on average, unless the rig fixes its exposure
_LEARNING_RATE = 0.01  # at which Adam moves each parameter by the step that its element asks for
_UNIT = "camera/unit"  # a trained rig carries it, so that the layers behind it stay valid


class OpticalLayer(torch.nn.Module):  # type: ignore[misc]
    """A rig as a layer of a network, with gradients to its input and to its masks, plates and kernels.

    It takes patterns (batch, rows, columns) from 0 to 1, and gives the light (batch, features) on the camera's
    features, in a unit in which the untrained rig gives about 1. After `eval()`, that is the simulator's light
    without any noise. While training, each call has the camera's noise.
    Gray levels and mirrors are always rounded, and pass gradients on as if they were not.
    If the rig fixes `camera.exposure`, a feature saturates when all its pixels would.

    The parameters are scaled so that Adam trains them all well at a learning rate of about 0.01.

    Args:
        rig: A preset's name, a rig file or a `Rig`.
        cells: (rows, columns) of a pattern.
        seed: Draws what the rig leaves to chance. The noise follows `torch.manual_seed` too.
        settings: Fields to change, such as `{"laser.wavelength": "633 nm"}`.
        n_features: How many features the camera gives; by default the rig's own number.
        trainable: Whether the optics learns. If not, it has no parameters and is compiled to its quickest form.
        tolerances: Whether each call in training is also misaligned within the rig's `tolerances`. That costs some
            accuracy, and is needed for a mask that is to work on a real bench.
        examples: (count, rows, columns) typical patterns. A fan-out's kernels and a mirror array's code suit these.
        bench: A bench file, or "virtual". The forward pass is then measured, and the backward pass is the rig's.
            Only the SLM's mask learns. The bench opens at the first call, and `close` frees it. Unless the rig
            fixes the exposure, it shrinks as the light grows, and the output keeps its unit.

    Attributes:
        cells: (rows, columns) of a pattern.
        n_features: The width of the output.
        trainables: What learns, as it was at the start, by names such as "embedding/mask" or "PART.FIELD".
        unit: The share of the laser's power that gives an output of 1.
    """

    unit: torch.Tensor

    def __init__(
        self,
        rig: str | Path | Rig = "free-space",
        cells: Shape = (28, 28),
        seed: int = 0,
        *,
        settings: Mapping[str, Any] | None = None,
        n_features: int | None = None,
        trainable: bool = True,
        tolerances: bool = False,
        examples: Any = None,
        bench: "BenchSource | None" = None,
    ) -> None:
        super().__init__()
        if np.shape(cells) != (2,) or np.asarray(cells).dtype.kind not in "iu" or min(cells) < 1:
            raise PhotelmError(f"cells must be (rows, columns), such as (28, 28), not {cells!r}.")
        check_seed(seed)
        self.cells = int(cells[0]), int(cells[1])
        self._seed, self._has_tolerances = seed, tolerances
        self.register_buffer("unit", torch.ones(()))

        rig = Rig.load(rig)
        rig = (rig.with_settings(settings) if settings else rig).with_features(n_features)
        examples = None if examples is None else to_numpy(self._checked(examples[:256]))
        rig = with_settled_code(rig, examples).built(seed, examples)
        self._rig = with_trainable_mask(rig, self.cells) if trainable else rig
        self.n_features = rig.camera.n_features
        self.trainables = offered(self._rig, self._reference) if trainable else {}

        self._bench: BenchFile | None = None
        self._counts_per_second = 0.0  # if all the laser's power fell on one feature
        self._measuring: Measuring | None = None
        if bench is not None:
            self._use_bench(bench)

        # Powers of two scale without rounding.
        steps = {name: own.step / _LEARNING_RATE for name, own in self.trainables.items()}
        self._scales = {name: 2.0 ** round(math.log2(step)) for name, step in steps.items()}
        self.optics = torch.nn.ParameterDict()
        for name, own in self.trainables.items():
            start = torch.tensor(np.asarray(own.value, np.float32) / self._scales[name])
            self.optics[_key(name)] = torch.nn.Parameter(start)
        self._compiled: dict[tuple[Device, int | None], Optics] = {}
        typical = self._typical_light(examples)
        self.unit.fill_(float(rig.arrays[_UNIT][0]) if _UNIT in rig.arrays else typical)

    def forward(self, patterns: Any) -> Any:
        """(batch, features) the light, in units of `unit`.

        Args:
            patterns: (batch, rows, columns) or (batch, 1, rows, columns), from 0 to 1 or complex and of size at most 1.
                Three colors, which are shown in turn and add up, are (batch, rows, columns, 3).
        """
        shown = self._checked(patterns)
        if self.training:
            for name, own in self.trainables.items():  # an optimizer knows nothing of their limits
                self.optics[_key(name)].data.clamp_(own.low / self._scales[name], own.high / self._scales[name])
        with torch.autocast(shown.device.type, enabled=False):  # half precision has too few digits for a phase
            shares = self._shares(shown)
        return (shares.clamp(max=self._ceiling * self._rig.camera.binning**2) / self.unit).to(self.unit.dtype)

    def _shares(self, shown: Any) -> Any:
        if not len(shown):
            return torch.zeros((0, self.n_features), device=shown.device)
        if self._bench is not None:
            counts = self.measure(shown, self.values())
            assert self._measuring is not None
            return counts / (self._counts_per_second * self._measuring.first_exposure)
        if not self.training:
            return self.compiled().light(shown, self.values(), self._ceiling)
        # PyTorch's generator decides the noise, as for dropout. Tools that repeat a call rely on that.
        rng = np.random.default_rng([self._seed, int(torch.randint(2**62, ()))])
        electrons, per_share = self.expose(shown, self.values(), rng)
        return electrons / per_share

    def light(self, patterns: Any) -> Any:
        """(batch, features) the simulated share of the laser's power, without noise or saturation.

        Args:
            patterns: As for `forward`.
        """
        with torch.autocast(self.unit.device.type, enabled=False):
            return self.compiled().light(self._checked(patterns), self.values())

    def values(self) -> dict[str, Any]:
        """The `trainables` as they are now, in their own units. The SLM's mask is in shares of `embedding.depth`."""
        return {
            name: (self.optics[_key(name)].float() * self._scales[name]).clamp(own.low, own.high)
            for name, own in self.trainables.items()
        }

    def set_values(self, values: Mapping[str, Any]) -> None:
        """Put other values in place of some `trainables`.

        Args:
            values: As from `values`.
        """
        for name, value in values.items():
            self.optics[_key(name)].data.copy_(torch.as_tensor(value) / self._scales[name])

    def to_rig(self) -> Rig:
        """The rig with what was learned, and with all that was drawn for it. It serves every study, and a bench."""
        learned = {name: to_numpy(value) for name, value in self.values().items()}
        return with_values(self._rig, self.cells, learned).with_arrays({_UNIT: np.array([float(self.unit)])})

    def compiled(self, misalignment: int | None = None) -> Optics:
        """The optics on this layer's device, which is compiled at its first use.

        Args:
            misalignment: None for the exact optics. A number picks one of the quicker, rough ones that training
                draws from, of which 0 is aligned.
        """
        device = Device(str(self.unit.device))
        if (device, misalignment) not in self._compiled:
            rig, goal = self._rig, Goal(True, frozenset(self.trainables), is_rough=misalignment is not None)
            reference = self._reference
            if misalignment:
                rig = misaligned(rig, TRAINING_ERRORS[misalignment], not self._reference.lands_on_pixels)
                reference = Reference(rig, self.cells, self._reference.waves)
            with torch.inference_mode(False), torch.autocast(self.unit.device.type, enabled=False):  # it is kept
                self._compiled[device, misalignment] = Optics.compile(rig, self.cells, None, device, reference, goal)
        return self._compiled[device, misalignment]

    def expose(self, patterns: Any, values: Values, rng: np.random.Generator, aligned: bool = False) -> tuple[Any, Any]:
        """One noisy exposure for training: (batch, features) electrons, and how many all the laser's power would give.

        Args:
            patterns: (batch, *cells) on this layer's device.
            values: As from `values`.
            rng: Draws the misalignment and the noise.
            aligned: Whether to leave the misalignment out.
        """
        camera = self._rig.camera
        misalignment = int(rng.integers(len(TRAINING_ERRORS))) if self._has_tolerances and not aligned else 0
        shares: Any = self.compiled(misalignment if self.trainables else None).light(patterns, values, self._ceiling)
        if camera.exposure is None and camera.photons is not None:
            per_share = camera.photons / (shares.sum(1).mean() + 1e-30)
            return counted(shares * per_share, camera, rng), per_share
        if camera.exposure is None:  # it will be set to suit whatever light there is
            per_share = _ELECTRONS / (shares.mean() + 1e-30)
            variance = shares * per_share
        else:
            per_share = camera.full_well / self._ceiling
            per_frame = shares * per_share * camera.shot_noise + (camera.binning * camera.read_noise) ** 2
            variance = per_frame / camera.frames + (camera.full_well / camera.max_count) ** 2 / 12  # rounding to counts
        noise = torch.from_numpy(rng.standard_normal(tuple(shares.shape), np.float32)).to(shares.device)
        return (shares * per_share + (variance + 1e-3).sqrt() * noise).clamp(min=0), per_share

    def measure(self, patterns: Any, values: Values) -> Any:
        """(batch, features) the bench's counts above the dark level, with the gradient of the rig's simulation.

        Args:
            patterns: (batch, rows, columns) on this layer's device.
            values: As from `values`.
        """
        from photelm.nn.measuring import Measuring

        if self._bench is None or patterns.ndim != 3:
            raise PhotelmError("measuring needs a layer with a `bench`, and patterns in one color.")
        if self._measuring is None:
            learned = with_values(self._rig, self.cells, {name: to_numpy(own) for name, own in values.items()})
            self._measuring = Measuring(self._bench, learned, to_numpy(patterns[:32]), self._seed)
            weakref.finalize(self, self._measuring.close)
        mask = to_numpy(values[MASK]) if MASK in values else None
        counts = torch.from_numpy(self._measuring(to_numpy(patterns), mask)).to(patterns.device)
        shares: Any = self.compiled(0).light(patterns, values)
        gain = counts.mean() / shares.detach().mean()
        self._counts_per_second = self._counts_per_second or float(gain) / self._measuring.first_exposure
        return with_slope_of(shares * gain, counts)

    @property
    def frames_taken(self) -> int:
        """By the bench's camera, since it was opened."""
        return 0 if self._measuring is None else self._measuring.station.grabbed

    def close(self) -> None:
        """Free the bench's devices. Leaving a `with` block does that too, and another call opens them again."""
        if self._measuring is not None:
            self._measuring.close()
            self._measuring = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def extra_repr(self) -> str:
        """What PyTorch prints of the layer."""
        return f"{self._rig.name!r}, cells={self.cells}, n_features={self.n_features}"

    @cached_property
    def _reference(self) -> Reference:
        return Reference(self._rig, self.cells)

    @property
    def _ceiling(self) -> float:
        """The share of the laser's power that fills a pixel. An exposure that is left open will avoid that."""
        camera = self._rig.camera
        if camera.exposure is None:
            return math.inf
        return camera.full_well / Detector(self._rig, camera.exposure, 0).electrons_per_share

    def _checked(self, patterns: Any) -> Any:
        shown = torch.as_tensor(patterns, device=self.unit.device)
        shown = shown[:, 0] if shown.shape[1:] == (1, *self.cells) else shown
        if shown.shape[1:] not in (self.cells, (*self.cells, 3)):
            raise PhotelmError(
                f"the layer takes patterns of the shape (batch, {self.cells[0]}, {self.cells[1]}), with 3 colors last "
                f"if any, and not {tuple(shown.shape)}. "
                "Reshape them, as torch.nn.Unflatten does, or give the layer other `cells`."
            )
        sizes = shown.detach().abs() if shown.is_complex() else shown.detach()
        if not ((sizes >= 0) & (sizes <= 1 + 1e-6)).all():
            raise PhotelmError(
                f"an SLM shows values from 0 to 1, and these run from {float(sizes.min()):.3g} to "
                f"{float(sizes.max()):.3g}. Scale them, or put a torch.nn.Sigmoid in front of the layer."
            )
        return shown.to(torch.complex64 if shown.is_complex() else torch.float32)

    def _use_bench(self, bench: "BenchSource") -> None:
        from photelm.lab import BenchFile

        if not self._rig.laser.field_stop:
            raise PhotelmError("only the active area is rewritten on a bench, so the rig needs laser.field_stop=true.")
        self._bench = BenchFile.load(bench)
        changing = () if self._rig.embedding.on_plate else (MASK,)  # all that a bench can change
        self.trainables = {name: own for name, own in self.trainables.items() if name in changing}

    def _typical_light(self, examples: Array | None) -> float:
        """The mean share on a feature. Asking for it also refuses at once a rig that cannot be simulated."""
        if examples is None:
            examples = np.random.default_rng(0).random((2, *self.cells), np.float32)
            examples = np.exp(2j * np.pi * examples) if self._rig.slm.encoding == "field" else examples
        with torch.no_grad():
            light = self.light(examples[:4])
        if (light > self._ceiling * self._rig.camera.binning**2).float().mean() > 0.98:
            raise PhotelmError("the camera is saturated. Lower laser.power or camera.exposure, or leave that open.")
        mean = float(light.mean())
        if not mean > 1e-12:
            raise PhotelmError("the camera is dark. `Rig.trace` shows where the light goes.")
        return mean

    # A state holds all that was drawn for the rig too, since a seed may give other numbers in a later NumPy.

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for name in self._drawn():
            destination[f"{prefix}drawn/{name}"] = torch.tensor(self._rig.arrays[name])

    def _load_from_state_dict(
        self, state: Any, prefix: str, metadata: Any, strict: bool, missing: list[str], *others: Any
    ) -> None:
        drawn = {}
        for name in self._drawn():
            stored = state.pop(f"{prefix}drawn/{name}", None)
            if stored is None:
                missing.append(f"{prefix}drawn/{name}")
            elif stored.shape != self._rig.arrays[name].shape:
                raise PhotelmError(f"the state is that of another rig: its {name} has the shape {tuple(stored.shape)}.")
            elif not np.array_equal(to_numpy(stored), self._rig.arrays[name]):
                drawn[name] = to_numpy(stored).copy()
        if drawn:
            self._rig, self._compiled = self._rig.with_arrays(drawn), {}
            self.__dict__.pop("_reference", None)  # a copy of a layer has none yet
            self.close()
        super()._load_from_state_dict(state, prefix, metadata, strict, missing, *others)

    def _drawn(self) -> list[str]:
        parts = {"embedding", "camera", *(element.name for element in self._rig.elements)}
        fixed = self._rig.arrays.keys() - self.trainables.keys() - {_UNIT}
        return sorted(name for name in fixed if name.rpartition("/")[0] in parts)

    def __getstate__(self) -> dict[str, Any]:
        kept = {name: value for name, value in vars(self).items() if name != "_reference"}
        return kept | {"_compiled": {}, "_measuring": None}


def _key(name: str) -> str:
    return name.replace(".", "/")  # PyTorch keeps the dot for its own paths
