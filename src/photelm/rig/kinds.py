"""The kinds of element that a rig may list."""

from typing import Any, TypeVar

from photelm import optics
from photelm.common.errors import PhotelmError, suggest
from photelm.common.spec import explained
from photelm.optics import Element

E = TypeVar("E", bound=Element)
_BUILT_IN = (
    optics.FreeSpace,
    optics.Lens,
    optics.Iris,
    optics.ZeroOrderBlock,
    optics.Polarizer,
    optics.ScatteringMedium,
    optics.TransmissionMatrix,
    optics.Fiber,
    optics.FanOut,
    optics.SlmPass,
    optics.FiberLoop,
    optics.MeasuredFiber,
)
_KINDS: dict[str, type[Element]] = {element.model_fields["kind"].default: element for element in _BUILT_IN}


def register_element(element: type[E]) -> type[E]:
    """Let rigs name `element` by the default of its `kind` field. Usable as a class decorator."""
    kind = element.model_fields["kind"].default
    if not isinstance(kind, str) or _KINDS.get(kind) in _BUILT_IN:
        raise PhotelmError(f'{element.__name__} needs a kind of its own, such as `kind: str = "my-part"`.')
    _KINDS[kind] = element
    return element


def make_element(fields: Any) -> Element:
    """An element from a table of its fields."""
    if not isinstance(fields, dict) or not isinstance(fields.get("kind"), str):
        raise PhotelmError(f"every element needs a `kind`. Choose from: {', '.join(_KINDS)}.")
    kind = fields["kind"]
    if kind not in _KINDS:
        from importlib.metadata import entry_points

        for plugin in entry_points(group="photelm.elements", name=kind):
            register_element(plugin.load())
    if kind not in _KINDS:
        raise PhotelmError(f"there is no element of kind {kind!r}. {suggest(kind, _KINDS)}")
    with explained(fields.get("name") or kind):
        return _KINDS[kind].model_validate(fields)
