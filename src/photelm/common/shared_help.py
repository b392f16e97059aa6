"""Options that several functions or classes take are explained once, and that text is put into each docstring."""

import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

Documented = TypeVar("Documented", bound=Callable[..., Any])
# A section of a docstring is a heading with indented lines, and an entry is a name with its more indented lines.
_SECTION = re.compile(r"^(?:Args|Attributes):\n((?: .*\n?)+)", re.MULTILINE)
_ENTRY = re.compile(r"^ {4}\**(\w+): .*(?:\n {8}.*)*", re.MULTILINE)


def shares_options(*groups: type) -> Callable[[Documented], Documented]:
    """Explain the parameters that a docstring leaves out, in the words of the first group that has them.

    Args:
        groups: Classes whose docstrings explain options, under Args or Attributes.
    """

    def with_help(item: Documented) -> Documented:
        explain(item, inspect.signature(item).parameters, groups)
        return item

    return with_help


def explain(item: Any, names: Iterable[str], groups: Iterable[type]) -> None:
    """Rewrite the Args of a docstring to have just these names. Its own words go before those of the groups."""
    if item.__doc__ is None:  # as under python -OO
        return
    entries: dict[str, str] = {}
    for source in (item, *groups):
        entries = _entries_of(source) | entries
    section = "Args:\n" + "".join(entries[name] + "\n" for name in names)
    doc = inspect.cleandoc(item.__doc__) + "\n"
    if "\nArgs:\n" in doc:
        item.__doc__ = _SECTION.sub(lambda _: section, doc, count=1)
    else:
        text, heading, attributes = doc.partition("\nAttributes:\n")
        item.__doc__ = f"{text}\n{section}{heading}{attributes}"


def _entries_of(item: Any) -> dict[str, str]:
    """The entries in the first section of a docstring, by name."""
    section = _SECTION.search(inspect.cleandoc(item.__doc__ or ""))
    return {entry[1]: entry[0] for entry in _ENTRY.finditer(section[1])} if section else {}
