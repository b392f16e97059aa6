"""The error that users are meant to read."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class PhotelmError(ValueError):
    """Bad input or an impossible request. The message names the cause and the remedy."""


def missing_extra(what: str, extra: str) -> PhotelmError:
    """The error for a job, such as "reading a.parquet", that needs an extra which is not installed."""
    # photelm is in no registry. Double quotes are the only ones that cmd.exe, PowerShell and sh all take.
    return PhotelmError(f'{what} needs the extra {extra}. In the folder of photelm, run: pip install ".[{extra}]"')


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices` to a misspelled `word`, or else all of them.

    Args:
        word: What the user typed.
        choices: What would have been understood.
    """
    options = list(choices)
    nearest = difflib.get_close_matches(word.lower(), options, n=1)
    if nearest:
        return f"Did you mean {nearest[0]!r}?"
    if len(options) > 40:
        options[40:] = ["..."]
    return f"Choose from: {', '.join(options)}."


@contextmanager
def blamed_on(part: str) -> Iterator[None]:
    """Start any message with the name of the part at fault.

    Args:
        part: Its name.
    """
    try:
        yield
    except PhotelmError as error:
        raise PhotelmError(f"{part}: {error}") from None
