"""A device "cuda" that computes on the CPU, and refuses what CUDA refuses.

A tensor is on it if its storage is marked so. What is computed from such tensors is marked too.
"""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

CUDA = torch.device("cuda:0")
WAITING = {"item", "tolist", "nonzero", "__bool__", "__float__", "__int__", "__index__", "cpu"}
MAY_MIX = {"copy_", "_has_compatible_shallow_copy_type", "__set__"}


def is_on_gpu(value):
    if not isinstance(value, torch.Tensor):
        return False
    return getattr(value if value.is_sparse or value.is_sparse_csr else value.untyped_storage(), "on_gpu", False)


def marked(value):
    if isinstance(value, torch.Tensor):
        (value if value.is_sparse or value.is_sparse_csr else value.untyped_storage()).on_gpu = True
    return value


def names(value, kind):
    return isinstance(value, str | torch.device) and str(value).partition(":")[0] == kind


class PretendGPU(TorchFunctionMode):
    waits = 0

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = options or {}, function.__name__
        given = tree_leaves((arguments, options))
        there = any(map(is_on_gpu, given))
        if name == "__get__" and there and function.__self__.__name__ == "device":
            return CUDA
        if name in ("device", "_parse_to"):
            return function(*arguments, **options)
        if there:
            self._check(name, arguments, given)
        arrives = any(names(own, "cuda") for own in given)
        leaves = name == "cpu" or any(names(own, "cpu") for own in given)
        arguments, options = tree_map(lambda own: "cpu" if names(own, "cuda") else own, (arguments, options))
        result = function(*arguments, **options)
        if (arrives and not there) or (leaves and there):
            result = result.clone()  # each device has its own memory
        if name not in MAY_MIX and (arrives or there) and not leaves:
            for own in tree_leaves(result):
                marked(own)
        return result

    def _check(self, name, arguments, given):
        if name in ("numpy", "__array__"):
            raise TypeError("can't convert a cuda:0 tensor to NumPy. Use Tensor.cpu() first.")
        self.waits += name in WAITING
        if name in ("__getitem__", "__setitem__"):  # indices may stay on the CPU
            self.waits += any(is_on_gpu(own) and own.dtype == torch.bool for own in tree_leaves(arguments[1]))
            given = [arguments[0], *(own for own in arguments[2:] if isinstance(own, np.ndarray))]
        for own in () if name in MAY_MIX else given:
            if isinstance(own, torch.Tensor | np.ndarray) and own.ndim and not is_on_gpu(own):
                raise RuntimeError(f"{name}: expected all tensors to be on the same device, but found cuda:0 and cpu.")


@contextmanager
def pretended():
    """PyTorch's modes hold only in the thread that enters them, so all work stays in that."""
    with patch.object(torch.cuda, "device_count", lambda: 1), threadpool_limits(1), PretendGPU() as mode:
        yield mode
