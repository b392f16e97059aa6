"""What the manual's reference shows says what it is, and documents each of its parameters or fields."""

import ast
import inspect
import pkgutil
import re
import textwrap
from dataclasses import fields, is_dataclass
from importlib import import_module
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import docstring_parser
import pytest
from pydantic import BaseModel

import photelm

REFERENCE = "".join(page.read_text("utf-8") for page in (Path(__file__).parents[1] / "docs/reference").glob("*.md"))


def shown():
    """The reference has the names of the package and of some of its modules, the studies' results, and single names."""
    modules = [photelm, *map(import_module, ["photelm.optics", *re.findall(r"reference: (photelm\S+)", REFERENCE)])]
    items = [getattr(module, name) for module in modules for name in dir(module) if not name.startswith("_")]
    names = re.findall(r"^::: (\S+)", REFERENCE, re.MULTILINE)
    items += [pkgutil.resolve_name(name) for name in names if find_spec("torch") or ".nn." not in name]
    items += [inspect.signature(item).return_annotation for item in items if inspect.isfunction(item)]
    items = [item for item in items if inspect.isclass(item) or inspect.isfunction(inspect.unwrap(item))]
    return {f"{item.__module__}.{item.__qualname__}": item for item in items if item.__module__.startswith("photelm")}


SHOWN = shown()


def described_in(doc):
    return {own.arg_name.lstrip("*") for own in docstring_parser.google.parse(doc or "").params if own.description}


def parameters_of(function):
    return [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]


def fields_with_docstrings(cls):
    body = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0].body
    return {
        field.target.id
        for field, after in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def gaps_in_function(name, function, doc):
    if not doc:
        return [f"{name}: no docstring"]
    return [f"{name}: {own}" for own in parameters_of(function) if own not in described_in(doc)]


def gaps_in_class(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("photelm")]
    described = set().union(*(described_in(base.__doc__) | fields_with_docstrings(base) for base in ours))
    if issubclass(cls, BaseModel):
        needed = list(cls.model_fields)
    elif is_dataclass(cls):
        needed = [field.name for field in fields(cls)]
    else:
        needed = parameters_of(cls.__init__) if cls.__init__.__class__ is type(parameters_of) else []
        needed = [] if getattr(cls, "_is_protocol", False) else needed
    gaps = [f"{cls.__name__}: {name}" for name in needed if name not in described and not name.startswith("_")]
    if not ast.get_docstring(ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0]):
        gaps.append(f"{cls.__name__}: no docstring")
    for name, member in list(vars(cls).items()):
        function = getattr(member, "__func__", None) or getattr(member, "fget", None) or getattr(member, "func", member)
        is_ours = inspect.isfunction(function) and function.__module__.startswith("photelm")
        if is_ours and (name == "__call__" or not name.startswith("_")):
            # A method that overrides another may leave the docstring to that one.
            docs = (getattr(base, name).__doc__ for base in ours if name in vars(base))
            gaps += gaps_in_function(f"{cls.__name__}.{name}", function, next(filter(None, docs), None))
    return gaps


@pytest.mark.parametrize("name", sorted(SHOWN))
def test_every_parameter_in_the_reference_is_documented(name):
    item = SHOWN[name]
    gaps = gaps_in_class(item) if inspect.isclass(item) else gaps_in_function(name, item, item.__doc__)
    assert not gaps, "\n".join(gaps)


def test_the_layer_is_among_them():
    pytest.importorskip("torch")
    assert "photelm.nn.layer.OpticalLayer" in SHOWN
