"""Every study's function is a command. Its parameters become the options, and its docstring their help."""

import ast
import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click
import docstring_parser

import photelm

_OPTION_NAMES = {"n_features": "features", "settings": "set", "powers": "from", "pairs": "from"}
_METAVARS = {
    "COLUMN": ("target", "ignore", "use", "group", "time", "test_target"),
    "KEY=VALUE": ("settings",),
    "KEY=A,B,...": ("vary",),
    "RIG": ("rig",),
    "DATA": ("test",),
    "PAIRS": ("pairs",),
    "FILE": ("bench", "labels", "test_labels", "powers", "message"),
}
_PYTHON_ONLY = ("progress", "checkpoint")
_SAVING = (
    click.Option(
        ["--out"], type=click.Path(path_type=Path), metavar="DIR", help="Where to write; by default under results/."
    ),
    click.Option(["--overwrite"], is_flag=True, help="Replace an earlier result."),
    click.Option(
        ["--column-width"], metavar="WIDTH", help="Also write each figure as a PDF for a journal, as in 86mm."
    ),
)


def study_summaries() -> dict[str, str]:
    """The first line of each study's docstring, by its function's name. Nothing is imported, so --help is quick."""
    package, summaries = Path(photelm.__file__).parent, {}
    for line in ast.parse((package / "__init__.pyi").read_text(encoding="utf-8")).body:
        if isinstance(line, ast.ImportFrom) and line.module and (name := line.names[0].name).islower():
            source = package.joinpath(*str(line.module).split(".")).with_suffix(".py").read_text(encoding="utf-8")
            summaries[name] = re.findall(rf'^def {name}\(.*?"""([^\n]*)', source, re.DOTALL | re.MULTILINE)[0]
    return summaries


def command_for(function: Callable[..., Any], carry_out: Callable[..., None]) -> click.Command:
    """The command of a study.

    Args:
        function: The study. Parameters without a default, before the `*`, become arguments.
    """
    signature, doc = inspect.signature(function), docstring_parser.google.parse(function.__doc__ or "")
    helps = {own.arg_name: " ".join((own.description or "").split()) for own in doc.params}
    parameters = [
        _parameter(own, helps[name].partition(" In Python")[0])
        for name, own in signature.parameters.items()
        if name not in _PYTHON_ONLY
    ]
    if "out" not in signature.parameters:
        parameters += [option for option in _SAVING if option.name not in signature.parameters]

    def command(**given: Any) -> None:
        given = {name: value for name, value in given.items() if value not in (None, ())}
        carry_out(function, **{name: list(own) if isinstance(own, tuple) else own for name, own in given.items()})

    text = "\n\n".join(filter(None, [doc.short_description, doc.long_description]))
    return click.Command(function.__name__, params=parameters, callback=command, help=text)


def _parameter(parameter: inspect.Parameter, text: str) -> click.Parameter:
    kind, default, name = _simplest_type(parameter.annotation), parameter.default, parameter.name
    is_required, is_repeatable = default is parameter.empty, kind == list[str]
    if is_required and parameter.kind is not parameter.KEYWORD_ONLY:
        return click.Argument(
            [name], type=_click_type(kind), nargs=-1 if is_repeatable else 1, required=True, help=text
        )
    flag = _OPTION_NAMES.get(name, name).replace("_", "-")
    if kind is bool:
        flags = f"--{flag}/--no-{flag}" if default else f"--{flag}"
        return click.Option([flags, name], is_flag=True, default=default, show_default=True, help=text)
    metavar = next((metavar for metavar, names in _METAVARS.items() if name in names), None)
    details: dict[str, Any] = {"metavar": metavar, "multiple": is_repeatable, "required": is_required, "help": text}
    if not (is_required or is_repeatable or default is None or isinstance(default, tuple)):
        details |= {"default": default, "show_default": True}
    return click.Option([f"--{flag}", name], type=_click_type(kind), **details)


def _click_type(kind: Any) -> Any:
    if get_origin(kind) is Literal:
        return click.Choice(get_args(kind))
    if kind is Path:
        return click.Path(path_type=Path)
    return str if kind == list[str] else kind


def _simplest_type(annotation: Any) -> Any:
    """Of the types that a parameter takes in Python, the one that can be typed on a command line."""
    choices = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    if Sequence[str] in choices:
        return list[str]
    for choice in choices:
        if get_origin(choice) is Literal:
            return choice
    return next((kind for kind in (str, Path, bool, float, int) if kind in choices), str)
