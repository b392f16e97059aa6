"""Every study's function is a command. Its parameters become the options, and its docstring their help."""

import ast
import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import docstring_parser
import typer

import photelm

_OPTION_NAMES = {"n_features": "features", "settings": "set", "powers": "from"}
_METAVARS = {
    "COLUMN": ("target", "ignore", "use", "group", "time", "test_target"),
    "KEY=VALUE": ("settings",),
    "KEY=A,B,...": ("vary",),
    "RIG": ("rig",),
    "DATA": ("test",),
    "FILE": ("bench", "labels", "test_labels", "powers", "message"),
}
_PYTHON_ONLY = ("progress", "checkpoint")
_SAVING = (
    ("out", Path | None, None, typer.Option(metavar="DIR", help="Where to write; by default under results/.")),
    ("overwrite", bool, False, typer.Option("--overwrite", help="Replace an earlier result.")),
)


def study_summaries() -> dict[str, str]:
    """The first line of each study's docstring, by its function's name. Nothing is imported, so --help is quick."""
    package, summaries = Path(photelm.__file__).parent, {}
    for line in ast.parse((package / "__init__.pyi").read_text(encoding="utf-8")).body:
        if isinstance(line, ast.ImportFrom) and (name := line.names[0].name).islower():
            source = package.joinpath(*str(line.module).split(".")).with_suffix(".py").read_text(encoding="utf-8")
            summaries[name] = re.findall(rf'^def {name}\(.*?"""([^\n]*)', source, re.DOTALL | re.MULTILINE)[0]
    return summaries


def command_for(function: Callable[..., Any], carry_out: Callable[..., None]) -> Callable[..., None]:
    """A function whose signature tells Typer the command's arguments and options.

    Args:
        function: The study. Parameters without a default, before the `*`, become arguments.
        carry_out: Is called with the study and whatever the user gave.
    """
    signature, doc = inspect.signature(function), docstring_parser.google.parse(function.__doc__ or "")
    helps = {own.arg_name: " ".join((own.description or "").split()) for own in doc.params}
    parameters = [
        _parameter(own, helps[name].partition(" In Python")[0])
        for name, own in signature.parameters.items()
        if name not in _PYTHON_ONLY
    ]
    for name, kind, default, option in () if "out" in signature.parameters else _SAVING:
        if name in signature.parameters:
            continue
        annotation = Annotated[kind, option]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )

    def command(**given: Any) -> None:
        carry_out(function, **{name: value for name, value in given.items() if value is not None})

    vars(command)["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {own.name: own.annotation for own in parameters}
    command.__doc__ = "\n\n".join(filter(None, [doc.short_description, doc.long_description]))
    return command


def _parameter(parameter: inspect.Parameter, text: str) -> inspect.Parameter:
    kind, default, name = _simplest_type(parameter.annotation), parameter.default, parameter.name
    metavar = next((metavar for metavar, names in _METAVARS.items() if name in names), None)
    flag = _OPTION_NAMES.get(name, name).replace("_", "-")
    if default is parameter.empty and parameter.kind is not parameter.KEYWORD_ONLY:
        marker = typer.Argument(help=text)
    elif kind is bool:
        marker = typer.Option(f"--{flag}/--no-{flag}" if default else f"--{flag}", help=text)
    else:
        marker = typer.Option(f"--{flag}", metavar=metavar, help=text)
    if default is None or (default is not parameter.empty and (kind == list[str] or isinstance(default, tuple))):
        kind, default = kind | None, None
    return parameter.replace(kind=parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, marker])


def _simplest_type(annotation: Any) -> Any:
    """Of the types that a parameter takes in Python, the one that can be typed on a command line."""
    choices = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    if Sequence[str] in choices:
        return list[str]
    for choice in choices:
        if get_origin(choice) is Literal:
            return choice
    return next((kind for kind in (str, Path, bool, float, int) if kind in choices), str)
