"""PyTorch, or a message that says how to get it."""

from photelm.common.errors import missing_extra

try:
    import torch as torch
except ImportError:
    raise missing_extra("taking gradients through the optics", "train") from None
