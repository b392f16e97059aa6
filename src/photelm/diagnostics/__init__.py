"""Statistics that explain why features work. Each function takes arrays with one sample per row."""

from photelm.diagnostics.geometry import distance_preservation, effective_rank, embed_in_plane, pairwise_distances
from photelm.diagnostics.kernels import KernelFit, cosine_kernel, double_centered, feature_kernel, fit_theories
from photelm.diagnostics.separation import cka, class_separation, regime, target_kernel

__all__ = [
    "KernelFit",
    "cka",
    "class_separation",
    "cosine_kernel",
    "distance_preservation",
    "double_centered",
    "effective_rank",
    "embed_in_plane",
    "feature_kernel",
    "fit_theories",
    "pairwise_distances",
    "regime",
    "target_kernel",
]
