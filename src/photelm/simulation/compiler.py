"""Reduce a rig's linear optics to its cheapest exact form.

"Exact" means that the only things dropped are directions that carry less than `TOLERANCE` of the field.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from photelm.common.devices import NUMPY, Device, as_type
from photelm.common.errors import PhotelmError
from photelm.common.resources import require_memory
from photelm.common.types import Array
from photelm.optics.elements.second_pass import Reflection
from photelm.optics.engine.steps import (
    Dense,
    Driven,
    FieldShape,
    Jones,
    Operation,
    Screen,
    Separable,
    Step,
    ThreeProductDense,
    propagate,
)
from photelm.simulation.askew import AskewSensor
from photelm.simulation.mirrored import Mirrored, mirrored, real_modes
from photelm.simulation.modulator import Source, exact_modulators
from photelm.simulation.onto_modes import onto_modes
from photelm.simulation.operator import Operator, PixelPlane, SensorPlane
from photelm.simulation.panel import LitPixels, Window
from photelm.simulation.quadrature import thin_nodes
from photelm.simulation.reference import Reference
from photelm.simulation.responses import BATCH_VALUES, principal_directions, responses_of, shapes_along

TOLERANCE = 1e-3
_MAX_MATRIX = 2**27  # entries: 1 GB in single precision
_LEAST_INPUTS_FOR_THREE = 256  # with fewer, the additions cost more than the fourth real product
_PROBES = 8
_LOOKUP_COST = 200  # of one tile's amplitude, in complex multiplications


@dataclass(frozen=True, eq=False, repr=False)
class _Plan:
    form: str
    modulator: Source
    steps: list[Step]
    cost: float
    waist: int = 0
    """For the thin form: how many steps the first factor covers."""
    stepwise_start: bool = False

    @property
    def shapes(self) -> list[FieldShape]:
        return shapes_along(self.steps, (1, *self.modulator.shape))


def compile_optics(reference: Reference, form: str | None = None, device: Device = NUMPY) -> tuple[Source, Operator]:
    """The cheapest modulator and operator that equal the plain propagation.

    Args:
        form: "separable", "dense", "thin" or "staged"; by default the cheapest.
    """
    return _compile(reference, exact_modulators(reference.panel), lambda plan: form in (None, plan.form), device)


def compile_pixels(reference: Reference) -> Operator:
    """An operator for one field at a time on the SLM's own pixels."""
    pixels = Window(*reference.panel.axes)
    _, operator = _compile(
        reference, [pixels], lambda plan: plan.form in ("separable", "staged") or plan.stepwise_start
    )
    steps = [Dense(s.matrix, s.out_shape, s.offset, row_block=1) if isinstance(s, Dense) else s for s in operator.steps]
    return replace(operator, steps=steps)


def _compile(
    reference: Reference, sources: Sequence[Source], allowed: Callable[[_Plan], bool], device: Device = NUMPY
) -> tuple[Source, Operator]:
    tolerance = TOLERANCE / reference.path.sampling**2
    if any(isinstance(step, Operation) for step in reference.path.steps) and reference.lands_on_pixels:
        source = min(sources, key=lambda source: math.prod(source.shape))
        steps = [
            device.holding(single_precision(step)) for step in merged_steps([*source.steps, *reference.path.steps])
        ]
        return source, Operator(
            "staged", steps, PixelPlane(shapes_along(steps, (1, *source.shape))[-1][1:]), 4 * device.batch_factor
        )
    sides = reference.camera or [(np.eye(section.axis.count),) * 2 for section in reference.path.sections]
    (down, to_rows), (across, to_columns) = (camera_modes(*side) for side in sides)
    optics = [*reference.path.steps, Separable(to_rows, to_columns)]
    plans = [
        plan
        for modulator in sources
        for plan in _plans(modulator, merged_steps(_polarized_early([*modulator.steps, *optics], modulator)))
        if allowed(plan)
    ]
    if not plans:
        raise PhotelmError("this rig has no such form. Leave the form to the compiler.")
    plan = min(plans, key=lambda plan: plan.cost)
    widest = max(map(math.prod, plan.shapes))
    require_memory(200 * widest, "propagating one field through this rig", "Narrow the beam, or lower `sampling`.")

    steps = [device.holding(single_precision(step)) for step in plan.steps]
    row_basis, column_basis = np.eye(down.shape[1]), np.eye(across.shape[1])
    in_pairs = False
    if plan.form == "separable":
        (only,) = plan.steps
        assert isinstance(only, Separable)
        steps, row_basis, column_basis = [], only.rows, only.columns
    elif plan.form != "staged":
        steps, row_basis, column_basis = _multiplied_out(plan, steps, tolerance, device)
    elif device.is_numpy and any(isinstance(step, Reflection) for step in steps):
        last, light = plan.steps[-1], _probe(reference, plan.modulator, steps)
        assert isinstance(last, Separable)
        y = real_modes(down, sides[0][1], np.hstack(list(light)), tolerance)
        x = real_modes(across, sides[1][1], np.vstack(list(light)).T, tolerance)
        if y and x:
            down, across = y[0], x[0]
            steps[-1] = single_precision(Separable(y[1] @ last.rows, x[1] @ last.columns))
            row_basis, column_basis = np.eye(len(y[1])), np.eye(len(x[1]))
            in_pairs = True
        steps = [mirrored(step) for step in steps]

    nodes, weights = [], []
    for at_nodes, (_, rule) in zip((down @ row_basis, across @ column_basis), sides, strict=True):
        chosen, thinned = thin_nodes(at_nodes, rule, 4 * tolerance, in_pairs)
        nodes.append(at_nodes[chosen])
        weights.append(thinned)
    widest = max(map(math.prod, shapes_along(steps, plan.shapes[0])))
    batch_size = min(256, 2 ** int(math.log2(max(1, BATCH_VALUES / widest))))
    if any(isinstance(step, Mirrored) for step in steps):  # its additions are quick only within the cache
        batch_size = max(1, batch_size // 8)
    plane = SensorPlane(nodes[0], nodes[1], weights[0], weights[1], device)
    sensor = plane if reference.to_pixels is None else AskewSensor(plane, reference.to_pixels, reference.pixels, device)
    return plan.modulator, Operator(plan.form, steps, sensor, batch_size * device.batch_factor)


def _probe(reference: Reference, modulator: Source, steps: Sequence[Step]) -> Array:
    """(fields, rows, columns) the light behind the steps, for patterns with random contrast and with the most."""
    assert isinstance(reference.panel, LitPixels)
    cells = [cell_of.max() + 1 for cell_of in reference.panel.cell_of]
    patterns = np.random.default_rng(0).random((_PROBES, *cells), np.float32)
    patterns[::2] = patterns[::2].round()
    patterns[0] = np.indices(cells).sum(axis=0) % 2
    return np.concatenate([propagate(steps, modulator(own), own)[0] for own in patterns[:, None]])


def camera_modes(at_nodes: Array, weights: Array, faintest: float = 1e-6) -> tuple[Array, Array]:
    """Split the map to the camera's nodes into (nodes, rank) and (rank, samples): a camera sees few modes.

    Args:
        at_nodes: (nodes, samples) the field along one direction.
        weights: (pixels, nodes) the rule that integrates it.
        faintest: Modes that reach the camera with less than this share of the greatest amplitude are dropped.
    """
    root = np.sqrt(weights.sum(axis=0))[:, None]
    left, strengths, right = np.linalg.svd(root * at_nodes, full_matrices=False)
    rank = max(1, np.count_nonzero(strengths > faintest * strengths[0]))
    return left[:, :rank] / root, strengths[:rank, None] * right[:rank]


def _polarized_early(steps: list[Step], modulator: Source) -> list[Step]:
    """The same map, with each polarizer moved ahead of the steps that treat both polarizations alike."""
    for position, step in enumerate(steps):
        shapes = shapes_along(steps, (1, *modulator.shape))
        while (
            isinstance(step, Jones)
            and step.matrix.shape == (1, 2)
            and _treats_alike(steps[position - 1], shapes[position - 1])
        ):
            steps[position - 1 : position + 1] = step, steps[position - 1]
            position -= 1
    return steps


def _treats_alike(step: Step, before: FieldShape) -> bool:
    if isinstance(step, Dense):
        return before[0] == step.shape(before)[0] and len(step.matrix) == before[1] * before[2] and step.offset is None
    return isinstance(step, Separable) or (isinstance(step, Screen) and step.offset is None)


def merged_steps(steps: Sequence[Step]) -> list[Step]:
    """The same map, with every run of separable steps multiplied together."""
    merged: list[Step] = []
    for step in steps:
        last = merged[-1] if merged else None
        if isinstance(last, Separable) and (product := _after(last, step)):
            merged[-1] = product
        elif isinstance(last, Screen) and isinstance(step, Screen) and step.offset is None:
            merged[-1] = Screen(step(last.transmission), None if last.offset is None else step(last.offset))
        else:
            merged.append(step)
    return merged


def _after(first: Separable, second: Step) -> Separable | None:
    """`second` applied after `first`, if that is separable too."""
    if isinstance(second, Separable):
        return Separable(second.rows @ first.rows, second.columns @ first.columns)
    if isinstance(second, Jones) and second.matrix.shape == (1, 1):
        return Separable(first.rows * second.matrix, first.columns)
    if isinstance(second, Screen) and second.offset is None:
        screen = second.transmission
        row, column = np.unravel_index(np.abs(screen).argmax(), screen.shape)
        down, across = screen[:, column, None], screen[row, :, None] / (screen[row, column] or 1)
        if np.abs(down * across.T - screen).max() <= 1e-7 * abs(screen[row, column]):
            return Separable(down * first.rows, across * first.columns)
    return None


def _plans(modulator: Source, steps: list[Step]) -> Iterator[_Plan]:
    shapes = shapes_along(steps, (1, *modulator.shape))
    tiles, *between, outputs = map(math.prod, shapes)
    lookup = _LOOKUP_COST * tiles
    stepwise = sum(step.cost(shape) for step, shape in zip(steps, shapes, strict=False))
    if len(steps) == 1:
        yield _Plan("separable", modulator, steps, lookup + stepwise)
        return
    yield _Plan("staged", modulator, steps, lookup + stepwise)
    if any(isinstance(step, Driven | Operation) for step in steps):
        return
    if tiles * outputs <= _MAX_MATRIX:
        yield _Plan("dense", modulator, steps, lookup + tiles * outputs)
    for waist, modes in enumerate(between, start=1):
        if isinstance(steps[waist - 1], Dense) and modes * (tiles + outputs) <= _MAX_MATRIX:
            yield _Plan("thin", modulator, steps, lookup + modes * (tiles + outputs), waist)
        # With many inputs, the way to the waist is as quick step by step, and needs no compiling.
        if isinstance(steps[waist - 1], Dense) and modes * outputs <= _MAX_MATRIX:
            leading = sum(step.cost(shape) for step, shape in zip(steps[:waist], shapes, strict=False))
            yield _Plan("thin", modulator, steps, lookup + 0.8 * leading + modes * outputs, waist, stepwise_start=True)


def single_precision(step: Step) -> Step:
    """The step with its arrays in complex64.

    Args:
        step: One with a method of its own is left as it is.
    """
    if isinstance(step, Driven | Operation):
        return step
    parts = (as_type(part, "complex64") if hasattr(part, "dtype") else part for part in vars(step).values())
    make: Callable[..., Step] = type(step)
    return make(*parts)


def _multiplied_out(
    plan: _Plan, steps: list[Step], tolerance: float, device: Device
) -> tuple[list[Step], Array, Array]:
    """One or two dense steps, and the bases (inputs, rank) along y and x in which their output is given."""
    if plan.form == "thin":
        narrowest = plan.shapes[plan.waist]
        start, responses = steps[: plan.waist], responses_of(steps[plan.waist :], narrowest, device)
        dense = start if plan.stepwise_start else [_dense(responses_of(start, plan.shapes[0], device))]
        if device.is_numpy:
            dense = onto_modes(dense, tolerance)
    else:
        responses, dense = responses_of(steps, plan.shapes[0], device), []
    (row_basis, to_rows), (column_basis, to_columns) = (
        principal_directions(responses, axis, tolerance) for axis in (2, 3)
    )
    return [*dense, _dense(device.holding(Separable(to_rows, to_columns))(responses))], row_basis, column_basis


def _dense(responses: Array) -> Dense:
    flat = responses.reshape(len(responses), -1)
    pays = isinstance(flat, np.ndarray) and len(flat) > _LEAST_INPUTS_FOR_THREE and flat.size <= _MAX_MATRIX // 8
    return (ThreeProductDense if pays else Dense)(
        flat[:-1], (responses.shape[2], responses.shape[3]), flat[-1] if flat[-1].any() else None
    )
