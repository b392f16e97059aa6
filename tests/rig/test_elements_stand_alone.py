"""An element or a step describes itself, and no other code asks what class or kind it is."""

import ast
from pathlib import Path

import numpy as np
import pytest

import photelm
from photelm import Rig, optics
from photelm.optics.drawing import with_unit
from photelm.rig import preset_names

CLASSES = {
    name: item
    for name, item in vars(optics).items()
    if isinstance(item, type) and issubclass(item, optics.Element) and item is not optics.Element
}
STEPS = {"Separable", "Screen", "Jones", "Dense", "Branches", "Convolutions", "Reflection", "RoundTrips", "Recipe"}
STEPS |= {"Linear", "Driven", "Nonlinear", "Mirrored", "OntoModes", "ThreeProductDense", "DenseOnReals", "FoldedMask"}
NAMES = CLASSES.keys() | STEPS
KINDS = {item.model_fields["kind"].default for item in CLASSES.values()}


def words_in(node):
    return {getattr(inner, key, None) for inner in ast.walk(node) for key in ("id", "attr")}


def is_switch(node):
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("isinstance", "issubclass"):
        return bool(words_in(node.args[1]) & NAMES)
    if isinstance(node, ast.MatchClass):
        return bool(words_in(node.cls) & NAMES)
    if isinstance(node, ast.Compare):
        texts = {inner.value for inner in ast.walk(node) if isinstance(inner, ast.Constant)}
        words = words_in(node)
        return bool(("kind" in words and texts & KINDS) or ("type" in words and words & NAMES))
    return False


@pytest.mark.parametrize("code", ["isinstance(e, optics.Lens | Iris)", "e.kind == 'lens'", "type(s) is Screen"])
def test_the_scan_knows_a_switch(code):
    assert any(map(is_switch, ast.walk(ast.parse(code))))


def test_nothing_switches_on_an_element_or_a_step():
    switches = [
        f"{path}:{node.lineno}"
        for path in Path(photelm.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if is_switch(node)
    ]
    assert not switches


def test_every_preset_names_its_parts_briefly():
    for rig in map(Rig.load, preset_names()):
        assert len(repr(rig)) < 1500
        assert all(element.name in repr(rig) for element in rig.elements)


def test_a_rig_shows_its_drawing_and_none_of_its_arrays():
    rig = Rig.load("scattering").with_settings({"name": "<b>"}).with_arrays({"embedding/mask": np.full(3, 0.125)})
    assert "arrays for: embedding" in repr(rig) and "0.125" not in repr(rig)
    assert "&lt;b&gt;" in rig._repr_html_().partition("<img")[0]


def test_quantities_get_their_prefix():
    assert [with_unit(value) for value in (0, 532e-9, -0.15, 0.9999999, 2e3)] == [
        "0 m",
        "532 nm",
        "-150 mm",
        "1 m",
        "2 km",
    ]
