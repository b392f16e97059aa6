"""A sensor that is turned, mirrored or magnified, so that its pixels do not lie along the simulator's axes.

The intensity is found on an upright grid that is finer than its finest detail. By the sampling theorem that
gives it everywhere, and so its integral over each pixel is a fixed, sparse sum over the grid.
"""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from photelm.common.devices import Device
from photelm.common.resources import require_memory
from photelm.common.types import Array, Shape
from photelm.optics import Camera
from photelm.optics.engine.sampling import Section

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_OVERSAMPLING = 1.4  # beyond Nyquist's limit for the intensity, which lets a short kernel interpolate it
_REACH = 4  # of that kernel, in grid steps
_TABLE_STEPS = 2048  # per grid step
_DISTANCES = np.arange(_REACH * _TABLE_STEPS + 1) / _TABLE_STEPS
_KERNEL = (np.sinc(_DISTANCES) * np.i0(5.5 * np.sqrt(1 - (_DISTANCES / _REACH) ** 2)) / np.i0(5.5)).astype(np.float32)
_PIXELS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class UprightGrid:
    """The points at which the intensity is needed.

    Attributes:
        step: Their spacing, in m.
        lines: For y and for x, their positions in steps from the optical axis. Lines between regions are left out.
    """

    step: float
    lines: tuple[Array, Array]

    @classmethod
    def under(cls, camera: Camera, sections: tuple[Section, Section], margin: float = 0.0) -> Self:
        """The grid that a camera needs.

        Args:
            margin: In m: how far the pixels may move without leaving the grid.
        """
        step = min(section.finest_detail / section.sampling for section in sections) / (2 * _OVERSAMPLING)
        reach = _half_footprint(camera, step) + math.ceil(margin / step)
        lines = []
        for centers in camera.places(*np.indices(camera.pixels)):
            nearest = np.unique(np.rint(centers / step).astype(int))
            lines.append(np.unique(nearest[:, None] + np.arange(-reach, reach + 1)))
        return cls(step, (lines[0], lines[1]))

    def fields(self, section: Section, axis: int) -> Array:
        """(lines, samples) the field of each basis function, scaled so that its square is a power.

        Args:
            axis: 0 for y, 1 for x.
        """
        return np.asarray(section.at(self.lines[axis] * self.step) * math.sqrt(self.step))

    def to_pixels(self, camera: Camera) -> "csr_array":
        """(pixels, points) the sums that integrate the intensity over each pixel. Both are counted row by row."""
        from scipy.sparse import csr_array, vstack

        reach, side = _half_footprint(camera, self.step), camera.pixel_pitch / camera.magnification / self.step
        footprint = np.arange(-reach, reach + 1)
        count, width = math.prod(camera.pixels), len(self.lines[1])
        require_memory(16 * count * len(footprint) ** 2, "a turned or magnified sensor", "Read fewer camera pixels.")
        # A Gauss-Legendre rule over the pixel's own, turned square.
        nodes, rule = np.polynomial.legendre.leggauss(math.ceil(0.6 * side + 1.5))
        weights = (np.outer(rule, rule).reshape(-1, 1) * side**2 / 4).astype(np.float32)
        within = camera.turned(*np.meshgrid(nodes / 2, nodes / 2, indexing="ij"))
        centers = camera.places(*np.indices(camera.pixels).reshape(2, -1))
        blocks = []
        for start in range(0, count, _PIXELS_AT_ONCE):
            kernels, indices = [], []
            for center, inside, lines in zip(centers, within, self.lines, strict=True):
                middle = center[start : start + _PIXELS_AT_ONCE, None] / self.step
                near = np.rint(middle) + footprint
                away = (near - middle).astype(np.float32)[:, None] - (inside / self.step).astype(np.float32).reshape(
                    -1, 1
                )
                kernel = _KERNEL.take((np.abs(away) * _TABLE_STEPS + 0.5).astype(np.int32), mode="clip")
                kernels.append(kernel / kernel.sum(axis=2, keepdims=True))
                indices.append(np.searchsorted(lines, near).clip(0, len(lines) - 1).astype(np.int32))
            values = (kernels[0] * weights).transpose(0, 2, 1) @ kernels[1]
            points = indices[0][:, :, None] * width + indices[1][:, None, :]
            starts = np.arange(len(values) + 1, dtype=np.int32) * len(footprint) ** 2
            block = csr_array((values.ravel(), points.ravel(), starts), (len(values), len(self.lines[0]) * width))
            block.data[np.abs(block.data) < 1e-5 * side**2] = 0
            block.eliminate_zeros()
            blocks.append(block)
        return vstack(blocks, format="csr")


def _half_footprint(camera: Camera, step: float) -> int:
    """In grid steps: how far from its center a pixel draws on the grid."""
    half_width = (abs(math.cos(camera.rotation)) + abs(math.sin(camera.rotation))) * camera.pixel_pitch / 2
    return round(_REACH + half_width / camera.magnification / step)


def on_pixels(to_pixels: Any, intensity: Array, shape: Shape) -> Array:
    """(batch, *shape) the power on each pixel.

    Args:
        to_pixels: From `UprightGrid.to_pixels`, or the same as a sparse tensor.
        intensity: (batch, lines, lines) on the grid.
        shape: (rows, columns) of a frame.
    """
    power: Array = (to_pixels @ intensity.reshape(len(intensity), -1).T).T.clip(0).reshape(-1, *shape)
    return power


def sparse_on(device: Device, to_pixels: "csr_array") -> Any:
    """The same sparse matrix, on a device."""
    if device.is_numpy:
        return to_pixels
    import torch

    entries = to_pixels.tocoo()
    places = np.array([entries.row, entries.col], np.int64)
    sparse = torch.sparse_coo_tensor(places, entries.data, entries.shape, check_invariants=False)
    return sparse.coalesce().to(device.torch_name)
