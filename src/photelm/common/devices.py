"""Where arrays live: in NumPy, or in PyTorch on a GPU or the CPU."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from array_api_compat import array_namespace

from photelm.common.errors import PhotelmError, missing_extra
from photelm.common.types import Array


@dataclass(frozen=True)
class Device:
    """A place for arrays. The same code runs on each, through the array API.

    Attributes:
        torch_name: PyTorch's name for it, or None for NumPy.
    """

    torch_name: str | None = None

    @classmethod
    def named(cls, name: "str | Device") -> "Device":
        """The device that a user asks for.

        Args:
            name: "cpu" for NumPy, "cuda" or "cuda:N" for a GPU, or "torch" for the GPU's code on the CPU.
        """
        if isinstance(name, Device):
            return name
        if name == "cpu":
            return cls()
        kind, _, number = str(name).partition(":")
        if name != "torch" and (kind != "cuda" or not (number or "0").isdecimal()):
            raise PhotelmError(f"there is no device {name!r}. Choose from: cpu, cuda, cuda:N, torch.")
        try:
            import torch
        except ImportError:
            raise missing_extra(f"the device {name}", "gpu") from None
        if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
            cause = f"sees {torch.cuda.device_count()} GPUs. Check NVIDIA's driver, or use the device cpu."
            if torch.version.cuda is None:
                cause = (
                    "is a build without CUDA. Without an NVIDIA GPU, use the device cpu. With one, run `pip uninstall "
                    "torch`, and then the command for CUDA from https://pytorch.org/get-started/locally/"
                )
            raise PhotelmError(f"there is no device {name}: PyTorch {torch.__version__} {cause}")
        return cls("cpu" if name == "torch" else name)

    @classmethod
    def of(cls, array: Any) -> "Device":
        """Where an array lives."""
        return cls() if isinstance(array, np.ndarray) else cls(str(array.device))

    @property
    def is_numpy(self) -> bool:
        """Whether arrays here are NumPy's."""
        return self.torch_name is None

    @property
    def batch_factor(self) -> int:
        """How much larger than a processor's cache a batch should be."""
        return 32 if str(self.torch_name).startswith("cuda") else 1

    def put(self, array: Any) -> Array:
        """The array on this device. Indices and constants go the same way as data.

        Args:
            array: A NumPy array or a PyTorch tensor. It is not copied if it is here already.
        """
        if self.torch_name is None:
            return to_numpy(array)
        import torch

        if isinstance(array, np.ndarray):
            array = torch.from_numpy(np.require(array, requirements=["C", "W"]))
        moved: Array = array.to(self.torch_name)
        return moved


NUMPY = Device()


def to_numpy(array: Any) -> Array:
    """The values as a NumPy array, which may share their memory."""
    return array if isinstance(array, np.ndarray) else np.asarray(array.detach().cpu().resolve_conj().numpy())


def like(array: Array, constant: Array) -> Array:
    """`constant` on the device of `array`, so that the two can be combined."""
    return Device.of(array).put(constant)


def look_up(table: Array, indices: Array) -> Array:
    """`table[indices]`, on the device of the indices.

    Args:
        table: (entries,) a NumPy array.
    """
    return table.take(indices) if isinstance(indices, np.ndarray) else like(indices, table)[indices]


def as_type(array: Array, name: str) -> Array:
    """The array with another type of number, uncopied if it has that type already.

    Args:
        name: Such as "float32" or "int64".
    """
    xp = array_namespace(array)
    converted: Array = xp.astype(array, getattr(xp, name), copy=False)
    return converted


def has_gradient(array: Any) -> bool:
    """Whether PyTorch follows what is done with an array, in order to differentiate it."""
    return bool(getattr(array, "requires_grad", False))


def with_slope_of(smooth: Array, stepped: Array) -> Array:
    """The values of `stepped`. A staircase has no useful slope, so any gradient is that of `smooth`."""
    if not has_gradient(smooth):
        return stepped
    passed: Array = stepped.detach() + (smooth - smooth.detach())  # type: ignore[attr-defined]
    return passed


def whole(array: Array) -> Array:
    """The nearest whole numbers, in int32. With a gradient they stay real, and pass it on as if nothing was rounded."""
    return with_slope_of(array, array.round()) if has_gradient(array) else as_type(array.round(), "int32")


def phasor(phase: Array) -> Array:
    """exp(i phase), in the precision of the phase. A cosine and a sine are far quicker than a complex exponential.

    Args:
        phase: In rad, on any device.
    """
    if isinstance(phase, np.ndarray):
        result = np.empty(phase.shape, np.result_type(phase, np.complex64))
        result.real, result.imag = np.cos(phase), np.sin(phase)
        return result
    import torch

    return torch.complex(torch.cos(phase), torch.sin(phase))
