"""Where arrays live: in NumPy, or in PyTorch on a GPU or the CPU."""

from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar

import numpy as np
from array_api_compat import array_namespace

from photelm.common.errors import PhotelmError
from photelm.common.types import Array

T = TypeVar("T")


@dataclass(frozen=True)
class Device:
    """`torch_name` is PyTorch's name for it, or None for NumPy."""

    torch_name: str | None = None

    @classmethod
    def named(cls, name: "str | Device") -> "Device":
        """NumPy for cpu, a GPU for cuda or cuda:N, and for torch the GPU's code on the CPU."""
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
            raise PhotelmError(
                f"the device {name} needs PyTorch. Install photelm with its extra: pip install '.[gpu]'."
            ) from None
        if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
            raise PhotelmError(
                f"there is no device {name}: PyTorch {torch.__version__} sees {torch.cuda.device_count()} GPUs. "
                "Install a CUDA build of it and the driver, or use the device cpu."
            )
        return cls("cpu" if name == "torch" else name)

    @classmethod
    def of(cls, array: Any) -> "Device":
        return cls() if isinstance(array, np.ndarray) else cls(str(array.device))

    @property
    def is_numpy(self) -> bool:
        return self.torch_name is None

    @property
    def batch_factor(self) -> int:
        """How much larger than a processor's cache a batch should be."""
        return 32 if str(self.torch_name).startswith("cuda") else 1

    def put(self, array: Any) -> Array:
        """The array on this device. Indices and constants go the same way as data."""
        if self.torch_name is None:
            return to_numpy(array)
        import torch

        if isinstance(array, np.ndarray):
            array = torch.from_numpy(np.require(array, requirements=["C", "W"]))
        moved: Array = array.to(self.torch_name)
        return moved

    def holding(self, owner: T) -> T:
        """A copy of a dataclass, with its arrays on this device."""
        assert is_dataclass(owner) and not isinstance(owner, type)
        values = {field.name: getattr(owner, field.name) for field in fields(owner)}
        return replace(
            owner, **{name: self.put(value) for name, value in values.items() if isinstance(value, np.ndarray)}
        )


NUMPY = Device()


def to_numpy(array: Any) -> Array:
    return array if isinstance(array, np.ndarray) else np.asarray(array.cpu().resolve_conj().numpy())


def like(array: Array, constant: Array) -> Array:
    """`constant` on the device of `array`."""
    return Device.of(array).put(constant)


def look_up(table: Array, indices: Array) -> Array:
    """`table[indices]`, on the device of the indices."""
    return table.take(indices) if isinstance(indices, np.ndarray) else like(indices, table)[indices]


def as_type(array: Array, name: str) -> Array:
    """`array` as "float32", "int64" and so on, uncopied if it is that already."""
    xp = array_namespace(array)
    converted: Array = xp.astype(array, getattr(xp, name), copy=False)
    return converted
