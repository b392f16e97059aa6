"""PyTorch, or a message that says how to get it."""

from photelm.common.errors import PhotelmError

try:
    import torch as torch
except ImportError:
    raise PhotelmError("gradients through the optics need PyTorch, an extra: pip install 'photelm[train]'") from None
