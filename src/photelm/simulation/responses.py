"""What a chain of linear steps does to every unit input."""

import math
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from array_api_compat import array_namespace

from photelm.common.devices import Device, as_type, to_numpy
from photelm.common.resources import for_each_batch
from photelm.common.types import Array
from photelm.optics.engine.products import Dense
from photelm.optics.engine.steps import FieldShape, Step, propagate

BATCH_VALUES = 2**22
_CACHED_VALUES = 2**16
_LEAST_REAL, _MORE_IF_REAL = 64, 1.1  # modes, and their ratio to the complex ones, at which real ones pay


def shapes_along(steps: Sequence[Step], start: FieldShape) -> list[FieldShape]:
    """The shape of a field before the first step, and after each.

    Args:
        start: (polarizations, rows, columns) at the start.
    """
    return list(accumulate(steps, lambda shape, step: step.shape(shape), initial=start))


def responses_of(steps: Sequence[Step], start: FieldShape, device: Device) -> Array:
    """(inputs + 1, *output shape): what each unit input gives, and last what comes out with no input.

    Args:
        start: (polarizations, rows, columns) of the input.
    """
    shapes, count = shapes_along(steps, start), math.prod(start)
    unlit = propagate(steps, device.put(np.zeros((1, *start), np.complex64)))
    responses: Array = array_namespace(unlit).empty((count + 1, *shapes[-1]), dtype=unlit.dtype, device=unlit.device)
    responses[-1] = unlit[0]
    linear = [step.without_constant() for step in steps]
    if device.is_numpy:
        linear = [_real_if_it_is(step) for step in linear]

    def fill(batch: slice) -> None:
        light, rest = _launch(linear, start, range(count)[batch], device)
        responses[batch] = propagate(rest, light)

    size = min(64, max(1, BATCH_VALUES // max(map(math.prod, shapes))))
    for_each_batch(fill, count, size * device.batch_factor, device.is_numpy)
    return responses


class _RealDense(Dense):
    """A real matrix, such as a fiber's modes, takes half the products of a complex one."""

    def _times(self, rows: Array) -> Array:
        product = np.empty((len(rows), self.matrix.shape[1]), rows.dtype)
        product.real, product.imag = np.split(np.concatenate([rows.real, rows.imag]) @ self.matrix, 2)
        return product


def _real_if_it_is(step: Step) -> Step:
    if step.flat_matrix is not None and not step.flat_matrix.imag.any():
        return _RealDense.in_place_of(step, step.flat_matrix.real.copy(order="K"))
    return step


def _launch(steps: Sequence[Step], start: FieldShape, inputs: range, device: Device) -> tuple[Array, Sequence[Step]]:
    """Unit inputs, taken as far as there is a shortcut for them, and the steps that remain."""
    if len(steps) >= 3 and start[0] == 1 and device.is_numpy:
        before, screen, after = steps[0].factors, steps[1].pointwise, steps[2].factors
        if before and screen is not None and after:
            light: list[Array] = []
            rows, columns = np.unravel_index(inputs, start[1:])
            lit_by = {column: np.flatnonzero(before[1][:, column]) for column in np.unique(columns)}
            ways = {column: before[1][x, column, None] * after[1][:, x].T for column, x in lit_by.items()}
            for row in np.unique(rows):
                # On the SLM a tile lights only its own few pixels, and a row of tiles shares its way along y.
                y = np.flatnonzero(before[0][:, row])
                half_way = (after[0][:, y] * before[0][y, row]) @ screen[y]
                light += [half_way[:, lit_by[column]] @ ways[column] for column in columns[rows == row]]
            return np.array(light)[:, None], steps[3:]
    units = np.zeros((len(inputs), math.prod(start)), np.complex64)
    units[np.arange(len(inputs)), inputs] = 1
    return device.put(units.reshape(-1, *start)), steps


def principal_directions(
    responses: Array, axis: int, side: tuple[Array, Array], tolerance: float
) -> tuple[Array, Array]:
    """The few modes along `axis` that hold the light, weighted by their strength.

    Args:
        axis: 2 for rows, 3 for columns.
        side: Along it, the field (nodes, samples) at the camera's nodes, and their weights (pixels, nodes).

    Returns:
        The modes' fields (nodes, rank), and the map (rank, samples) onto them. The fields are real if that takes
        hardly more modes, since the way to the nodes is then half the work.
    """
    grams: dict[int, Array] = {}

    def multiply(batch: slice) -> None:
        unfolded = as_type(responses[batch].swapaxes(0, axis).reshape(responses.shape[axis], -1), "complex128")
        grams[batch.start] = to_numpy(unfolded @ unfolded.conj().T)

    device = Device.of(responses)
    size = max(1, _CACHED_VALUES * device.batch_factor // math.prod(responses.shape[1:]), len(responses) // 256)
    for_each_batch(multiply, len(responses), size, device.is_numpy)
    powers, directions = np.linalg.eigh(sum(grams[start] for start in sorted(grams)))
    basis, inverse = _strongest(powers, directions, tolerance)
    # A camera does not see the phase at a node. Without the wavefront's curvature, the light's band is symmetric.
    at_nodes, root = side[0], np.sqrt(side[1].sum(axis=0))[:, None]
    light = root * at_nodes @ (directions * np.sqrt(powers.clip(0)))
    turns = np.angle(np.sum(light[1:] * light[:-1].conj(), axis=1))
    flattening = np.exp(-1j * np.append(0, np.cumsum(turns)))[:, None]
    shapes, sizes, _ = np.linalg.svd((flattening * light).view(float), full_matrices=False)
    real_basis, real_inverse = _strongest(sizes[::-1] ** 2, shapes[:, ::-1], tolerance)
    if _LEAST_REAL <= len(real_inverse) <= _MORE_IF_REAL * len(inverse):
        return real_basis / root, (real_inverse @ (flattening * root * at_nodes)).astype(np.complex64)
    return at_nodes @ basis, inverse.astype(np.complex64)


def _strongest(powers: Array, directions: Array, tolerance: float) -> tuple[Array, Array]:
    """Of directions in rising order of power, those that hold nearly all: a basis, by strength, and its inverse."""
    kept = np.cumsum(powers) >= tolerance**2 * powers.sum()
    strengths = np.sqrt(np.maximum(powers[kept] / (powers[-1] or 1), 1e-12))
    return directions[:, kept] * strengths, (directions[:, kept].conj() / strengths).T
