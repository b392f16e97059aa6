"""Reduce a rig's optics to its cheapest exact form.

"Exact" means that the only things dropped are directions that carry less than `TOLERANCE` of the field.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from photelm.common.devices import NUMPY, Device
from photelm.common.errors import PhotelmError
from photelm.common.resources import require_memory
from photelm.common.types import Array
from photelm.optics.engine.products import Dense, DenseOnReals, Separable, ThreeProductDense
from photelm.optics.engine.steps import FieldShape, Step, propagate
from photelm.optics.table import Table
from photelm.simulation import reading
from photelm.simulation.folded_mask import FoldedMask
from photelm.simulation.lattice import Lattice
from photelm.simulation.merging import merged_steps, polarized_early
from photelm.simulation.mirrored import mirrored, real_modes
from photelm.simulation.modulator import Modulator, Source, exact_modulators, under_open_mask
from photelm.simulation.onto_modes import onto_modes
from photelm.simulation.operator import Operator
from photelm.simulation.panel import MASK, Window
from photelm.simulation.quadrature import fewest_nodes
from photelm.simulation.reference import Reference
from photelm.simulation.responses import BATCH_VALUES, principal_directions, responses_of, shapes_along
from photelm.simulation.sensors import AskewSensor, Features, PixelPlane, Sensor, SensorPlane

TOLERANCE = 1e-3
_ROUGH = 0.2  # of the strongest mode's amplitude. Fainter modes add about 1% of the light
_MAX_MATRIX = 2**27  # entries: 1 GB in single precision
_LEAST_INPUTS_FOR_THREE = 256  # with fewer, the additions cost more than the fourth real product
_PROBES = 8
_LOOKUP_COST = 200  # of one tile's amplitude, in complex multiplications


@dataclass(frozen=True)
class Goal:
    """What optics is compiled for. By default, that is whole frames of the rig as it is.

    Attributes:
        features: Give only the power on each feature's pixels.
        trained: The names of the arrays and fields that stay open, and are given at each call.
        is_rough: Be quick and about a percent off, as is good enough for a step of training.
        single_fields: Take one field at a time on the SLM's own pixels, in place of patterns.
    """

    features: bool = False
    trained: frozenset[str] = frozenset()
    is_rough: bool = False
    single_fields: bool = False


FRAMES = Goal()


@dataclass(frozen=True, eq=False, repr=False)
class _Plan:
    form: str
    source: Source
    steps: list[Step]
    cost: float
    waist: int = 0
    """For the thin form: how many steps the first factor covers."""
    stepwise_start: bool = False

    @property
    def shapes(self) -> list[FieldShape]:
        return shapes_along(self.steps, (1, *self.source.shape))


def compile_optics(
    rig: Table, reference: Reference, form: str | None = None, device: Device = NUMPY, goal: Goal = FRAMES
) -> tuple[Source, Operator]:
    """The cheapest source and operator that equal the plain propagation.

    Args:
        form: "separable", "dense", "thin" or "staged"; by default the cheapest.
    """
    optics = reference.path.open_steps(goal.trained)
    if reference.lands_on_pixels and not all(step.multiplies_out for step in optics):
        return _onto_pixels(rig, reference, optics, device, goal)
    tolerance = TOLERANCE / reference.path.sampling**2
    sides, crossings = reading.frame_sides(reference), None
    if goal.features:
        sides, crossings = reading.feature_sides(rig, reference)
    faintest = _ROUGH if goal.is_rough else tolerance if goal.features else 1e-6
    (down, to_rows), (across, to_columns) = (reading.camera_modes(*side, faintest) for side in sides)
    plan = _cheapest(reference, [*optics, Separable(to_rows, to_columns)], form, goal)

    steps, in_pairs = [step.on(device) for step in plan.steps], False
    if plan.form == "separable":
        assert plan.steps[0].factors is not None
        steps, down, across = [], down @ plan.steps[0].factors[0], across @ plan.steps[0].factors[1]
    elif plan.form != "staged":
        to_camera = (down, sides[0][1]), (across, sides[1][1])
        steps, down, across = _multiplied_out(plan, steps, to_camera, tolerance, device)
    elif device.is_numpy and any(step.is_driven for step in steps) and (last := plan.steps[-1].factors):
        light = _probe(reference, plan.source, steps)
        y = real_modes(down, sides[0][1], np.hstack(list(light)), tolerance)
        x = real_modes(across, sides[1][1], np.vstack(list(light)).T, tolerance)
        if y and x:
            down, across, in_pairs = y[0], x[0], True
            steps[-1] = Separable(y[1] @ last[0], x[1] @ last[1]).on(device)

    widest = max(map(math.prod, shapes_along(steps, plan.shapes[0])))
    batch_size = min(256, 2 ** int(math.log2(max(1, BATCH_VALUES / widest))))
    if device.is_numpy and not all(step.is_linear for step in steps):
        halved = [mirrored(step) for step in steps]
        if halved != steps:  # their additions are quick only within the cache
            steps, batch_size = halved, max(1, batch_size // 8)
    if goal.single_fields:
        steps = [own if own.flat_matrix is None else Dense.in_place_of(own, own.flat_matrix, 1) for own in steps]

    reduced = []
    for at_nodes, (_, rule) in zip((down, across), sides, strict=True):
        if goal.features:
            reduced.append(reading.band_modes(at_nodes, rule, faintest))
        else:
            reduced.append(fewest_nodes(at_nodes, rule, 4 * tolerance, in_pairs))
    (rows, row_weights), (columns, column_weights) = reduced
    sensor: Sensor = SensorPlane(rows, columns, row_weights, column_weights, device)
    if crossings is not None:
        sensor = Features(sensor, crossings, device)
    elif reference.to_pixels is not None:
        sensor = AskewSensor(sensor, reference.to_pixels, reference.pixels, device)
    return plan.source, Operator(plan.form, steps, sensor, batch_size * device.batch_factor, plan.cost)


def _onto_pixels(
    rig: Table, reference: Reference, optics: list[Step], device: Device, goal: Goal
) -> tuple[Source, Operator]:
    """For light that is followed plane by plane, and arrives on the sensor's own pixels."""
    plan = _cheapest(reference, optics, "staged", goal)
    sensor: Sensor = PixelPlane(reference.pixels)
    cost = plan.cost
    if goal.features:
        bands, crossings = reading.feature_bands(rig)
        sensor = Features(sensor, crossings, device, bands)
        if lattice := Lattice.of(rig, reference.path.steps):
            cost += lattice.cost(reference.path.steps[-1]) - plan.steps[-1].cost(plan.shapes[-2])
    steps = [step.on(device) for step in plan.steps]
    return plan.source, Operator("staged", steps, sensor, 4 * device.batch_factor, cost)


def _cheapest(reference: Reference, optics: list[Step], form: str | None, goal: Goal) -> _Plan:
    plans = [plan for start in _starts(reference, optics, goal) for plan in _plans(*start)]
    plans = [plan for plan in plans if form in (None, plan.form)]
    if goal.single_fields or reference.emitters or MASK in goal.trained:
        # A matrix on all pixels would take long to make.
        plans = [plan for plan in plans if plan.form in ("separable", "staged") or plan.stepwise_start]
    if not plans:
        raise PhotelmError("this rig has no such form. Leave the form to the compiler.")
    plan = min(plans, key=lambda plan: plan.cost)
    widest = max(map(math.prod, plan.shapes))
    require_memory(200 * widest, "propagating one field through this rig", "Narrow the beam, or lower `sampling`.")
    return plan


def _starts(reference: Reference, optics: list[Step], goal: Goal) -> Iterator[tuple[Source, list[Step]]]:
    """Each way to get the light off the SLM, with all the steps that then follow."""
    panel = reference.panel
    sources: Sequence[Source] = [panel]
    if goal.single_fields:
        sources = [Window(*panel.axes)]
    elif reference.emitters:
        sources = [reference.emitters]
    elif MASK not in goal.trained:
        sources = exact_modulators(panel)
    for source in sources:
        steps = merged_steps(polarized_early([*source.steps, *optics], (1, *source.shape)))
        yield source, steps
        modulator = under_open_mask(panel, goal.is_rough) if MASK in goal.trained else None
        if modulator and (folded := FoldedMask.ahead_of(steps, modulator)):
            yield modulator, folded


def _plans(source: Source, steps: list[Step]) -> Iterator[_Plan]:
    shapes = shapes_along(steps, (1, *source.shape))
    tiles, *between, outputs = map(math.prod, shapes)
    lookup = _LOOKUP_COST * tiles
    costs = [step.cost(shape) for step, shape in zip(steps, shapes, strict=False)]
    if len(steps) == 1 and steps[0].factors is not None:
        yield _Plan("separable", source, steps, lookup + sum(costs))
        return
    yield _Plan("staged", source, steps, lookup + sum(costs))
    if not all(step.multiplies_out for step in steps):
        return
    if tiles * outputs <= _MAX_MATRIX:
        yield _Plan("dense", source, steps, lookup + tiles * outputs)
    for waist, modes in enumerate(between, start=1):
        if steps[waist - 1].flat_matrix is None:
            continue
        if modes * (tiles + outputs) <= _MAX_MATRIX:
            yield _Plan("thin", source, steps, lookup + modes * (tiles + outputs), waist)
        # With many inputs, the way to the waist is as quick step by step, and needs no compiling.
        if modes * outputs <= _MAX_MATRIX:
            cost = lookup + 0.8 * sum(costs[:waist]) + modes * outputs
            yield _Plan("thin", source, steps, cost, waist, stepwise_start=True)


def _probe(reference: Reference, source: Source, steps: Sequence[Step]) -> Array:
    """(fields, rows, columns) the light behind the steps, for patterns with random contrast and with the most."""
    patterns = np.random.default_rng(0).random((_PROBES, *reference.cells), np.float32)
    patterns[::2] = patterns[::2].round()
    patterns[0] = np.indices(reference.cells).sum(axis=0) % 2
    patterns = patterns.astype(np.complex64) if reference.panel.takes_fields else patterns
    return np.concatenate([propagate(steps, source(own), own)[0] for own in patterns[:, None]])


def _multiplied_out(
    plan: _Plan, steps: list[Step], sides: Sequence[reading.Side], tolerance: float, device: Device
) -> tuple[list[Step], Array, Array]:
    """One or two dense steps, and the fields (nodes, rank) along y and x of the modes that they give."""
    is_real = isinstance(plan.source, Modulator) and plan.source.is_real
    if plan.form == "thin":
        narrowest = plan.shapes[plan.waist]
        start, responses = steps[: plan.waist], responses_of(steps[plan.waist :], narrowest, device)
        dense = start if plan.stepwise_start else [_dense(responses_of(start, plan.shapes[0], device), is_real)]
        if device.is_numpy:
            dense = onto_modes(dense, tolerance)
    else:
        responses, dense = responses_of(steps, plan.shapes[0], device), []
    (down, to_rows), (across, to_columns) = (
        principal_directions(responses, axis, side, tolerance) for axis, side in zip((2, 3), sides, strict=True)
    )
    return [*dense, _dense(Separable(to_rows, to_columns).on(device)(responses), is_real and not dense)], down, across


def _dense(responses: Array, takes_reals: bool) -> Dense:
    flat, kind = responses.reshape(len(responses), -1), Dense
    if isinstance(flat, np.ndarray) and takes_reals:
        kind = DenseOnReals
    elif isinstance(flat, np.ndarray) and len(flat) > _LEAST_INPUTS_FOR_THREE and flat.size <= _MAX_MATRIX // 8:
        kind = ThreeProductDense
    return kind(flat[:-1], (responses.shape[2], responses.shape[3]), flat[-1] if flat[-1].any() else None)
