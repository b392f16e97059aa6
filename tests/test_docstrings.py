"""Every public function, method and class says what it is, and documents each of its parameters or fields."""

import ast
import inspect
import pkgutil
import textwrap
from dataclasses import fields, is_dataclass
from importlib import import_module
from itertools import pairwise

import docstring_parser
import pytest
from pydantic import BaseModel

import photelm

MODULES = [own.name for own in pkgutil.walk_packages(photelm.__path__, "photelm.") if "._" not in own.name]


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


@pytest.mark.parametrize("name", MODULES)
def test_every_public_parameter_is_documented(name):
    module = import_module(name)
    gaps = [] if module.__doc__ else ["the module: no docstring"]
    for own_name, member in vars(module).items():
        if own_name.startswith("_") or getattr(member, "__module__", None) != name:
            continue
        if inspect.isclass(member):
            gaps += gaps_in_class(member)
        elif inspect.isfunction(inspect.unwrap(member)):
            gaps += gaps_in_function(own_name, member, member.__doc__)
    assert not gaps, "\n".join(gaps)
