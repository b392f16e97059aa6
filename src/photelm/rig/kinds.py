"""The kinds of element that a rig may list."""

from typing import Any, TypeVar

from photelm import optics
from photelm.common.errors import PhotelmError, suggest
from photelm.common.spec import explained
from photelm.optics import Element

E = TypeVar("E", bound=Element)
_BUILT_IN = [
    item
    for item in vars(optics).values()
    if isinstance(item, type) and issubclass(item, Element) and item is not Element
]
_KINDS: dict[str, type[Element]] = {element.model_fields["kind"].default: element for element in _BUILT_IN}


def register_element(element: type[E]) -> type[E]:
    """Let rigs name `element` by the default of its `kind` field. Usable as a class decorator.

    Args:
        element: A subclass of Element with a kind of its own.
    """
    kind = element.model_fields["kind"].default
    owner = _KINDS.get(kind)
    if not isinstance(kind, str) or owner in _BUILT_IN or owner in element.__mro__[1:]:
        raise PhotelmError(f'{element.__name__} needs a kind of its own, such as `kind: str = "my-part"`.')
    _KINDS[kind] = element
    return element


def is_built_in(element: Element) -> bool:
    """Whether the element's class comes with photelm."""
    return type(element) in _BUILT_IN


def check_element(element: Element) -> None:
    """Refuse an element that a rig file or a model would bring back as something else.

    A kind that nothing has claimed yet is registered.
    """
    own, name = type(element), type(element).__name__
    owner = _class_of(element.kind) or _KINDS.setdefault(element.kind, own)
    if owner is not own:
        raise PhotelmError(
            f"{name} has the kind {element.kind!r}, which stands for another class, {owner.__name__}. "
            'Give it a kind of its own, such as `kind: str = "my-part"`, and use `register_element`.'
        )
    if is_built_in(element):
        return
    try:
        comes_back = dict(own.model_validate(element.model_dump(mode="json"))) == dict(element)
    except ValueError:
        comes_back = False
    if not comes_back:
        raise PhotelmError(
            f"{name} has a field that would change on being stored. Annotate each field with its exact "
            "type, made of numbers, text, paths, lists, dictionaries and specs."
        )


def make_element(fields: Any) -> Element:
    """An element from a table of its fields.

    Args:
        fields: A dictionary that includes the element's `kind`.
    """
    if not isinstance(fields, dict) or not isinstance(fields.get("kind"), str):
        raise PhotelmError(f"every element needs a `kind`. Choose from: {', '.join(_KINDS)}.")
    kind = fields["kind"]
    element_class = _class_of(kind)
    if element_class is None:
        raise PhotelmError(
            f"there is no element of kind {kind!r}. {suggest(kind, _KINDS)} "
            "An element of your own needs `register_element` first."
        )
    with explained(fields.get("name") or kind):
        return element_class.model_validate(fields)


def _class_of(kind: str) -> type[Element] | None:
    if kind not in _KINDS:
        from importlib.metadata import entry_points

        for plugin in entry_points(group="photelm.elements", name=kind):
            register_element(plugin.load())
    return _KINDS.get(kind)
