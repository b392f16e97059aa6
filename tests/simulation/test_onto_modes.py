"""The shortcut into a fiber is taken only where it is exact."""

import numpy as np
import pytest

from photelm import Rig
from photelm.simulation import Optics
from photelm.simulation.onto_modes import OntoModes
from photelm.simulation.stored import optics_from_tree, optics_to_tree

from support import relative_error


@pytest.mark.parametrize(
    ("side", "offset", "first_steps"), [(80, 0, ["OntoModes"]), (79, 0, ["OntoModes"]), (80, 4e-6, ["Separable"])]
)
def test_the_light_is_that_of_the_plain_propagation(side, offset, first_steps):
    settings = {"fiber.launch_offset": [0, offset]}
    rig = Rig.load("link").with_settings(settings).built(0)
    optics = Optics.compile(rig, (side, side))
    steps = optics.operator.steps
    assert [type(step).__name__ for step in steps[:1]] == first_steps
    assert any(isinstance(step, OntoModes) for step in steps)
    fields = np.exp(2j * np.pi * np.random.default_rng(0).random((3, side, side))).astype(np.complex64)
    assert relative_error(optics(fields), optics.reference.power(fields)) < 3e-3
    assert np.array_equal(optics_from_tree(optics_to_tree(optics), rig, (side, side))(fields), optics(fields))


def test_modes_without_symmetry_are_not_taken_for_a_fibers():
    modes = np.random.default_rng(0).standard_normal((81, 5)).astype(np.complex64)
    assert not OntoModes(modes, (1, 5)).is_exact(1e-3)
