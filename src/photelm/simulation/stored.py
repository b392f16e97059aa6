"""Compiled optics as plain arrays, so that a model's file can spare its reader the compiling."""

from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np

from photelm.common.devices import NUMPY, to_numpy
from photelm.common.types import Shape
from photelm.optics.elements.second_pass import Reflection
from photelm.optics.engine.products import Branches, Dense, DenseOnReals, Jones, Screen, Separable, ThreeProductDense
from photelm.optics.engine.steps import Step
from photelm.optics.table import Table
from photelm.simulation.mirrored import Mirrored
from photelm.simulation.modulator import Modulator, Source
from photelm.simulation.onto_modes import OntoModes
from photelm.simulation.operator import Operator
from photelm.simulation.optics import Optics
from photelm.simulation.panel import LitPixels, Window
from photelm.simulation.sensors import SensorPlane

_LAYOUT = 1  # raise it when steps or tiles change their meaning; older products are then compiled anew
_MOST_BYTES = 2**27
_DENSE = Dense, DenseOnReals, ThreeProductDense, OntoModes
_KINDS = {kind.__name__: kind for kind in (Separable, Mirrored, Screen, Jones, *_DENSE, Branches, Reflection)}


def optics_to_tree(optics: Optics) -> dict[str, Any] | None:
    """The products, for `save_archive`. None if they are too large, or if a part has a method of its own."""
    operator = optics.operator
    steps: list[dict[str, Any]] = []
    if not isinstance(operator.sensor, SensorPlane) or optics.others or not optics.rig.laser.is_plain:
        return None
    for step in operator.steps:
        kind = type(step).__name__
        if _KINDS.get(kind) is not type(step):
            return None
        parts = {field.name: getattr(step, field.name) for field in fields(step)}
        parts = {name: to_numpy(part) if hasattr(part, "dtype") else part for name, part in parts.items()}
        steps.append({"kind": kind} | {name: part for name, part in parts.items() if not callable(part)})
    if sum(part.nbytes for step in steps for part in step.values() if isinstance(part, np.ndarray)) > _MOST_BYTES:
        return None
    return {
        "layout": _LAYOUT,
        "tiling": optics.modulator.tiling if isinstance(optics.modulator, Modulator) else None,
        "form": operator.form,
        "steps": steps,
        "sensor": operator.sensor.matrices,
        "batch_size": operator.batch_size // optics.device.batch_factor,
    }


def optics_from_tree(tree: dict[str, Any] | None, rig: Table, cells: Shape) -> Optics | None:
    """Stored optics, in NumPy. None if there is none that this release can use.

    Args:
        tree: What `optics_to_tree` gave.
        cells: (rows, columns) of a pattern.
    """
    if not tree or tree["layout"] != _LAYOUT:
        return None
    modulator: Source
    if tree["tiling"] is None:
        modulator = Window.over(rig.slm, cells)
    else:
        panel = LitPixels(rig, cells)
        modulator = Modulator(panel, *tree["tiling"])
    steps: list[Step] = []
    for stored in tree["steps"]:
        parts: Any = {name: tuple(part) if isinstance(part, list) else part for name, part in stored.items()}
        kind = str(parts.pop("kind"))
        if kind == "Reflection":  # its function is no array, and comes from the rig
            parts["of"] = partial(panel.reflection, mask=np.asarray(panel.trainable_mask.value))
        steps.append(_KINDS[kind](**parts))
    rows, columns, row_weights, column_weights = tree["sensor"]
    sensor = SensorPlane(rows, columns, row_weights, column_weights, NUMPY)
    return Optics(cells, rig, modulator, Operator(tree["form"], steps, sensor, tree["batch_size"]), NUMPY)
