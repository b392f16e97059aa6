"""The error that users are meant to read."""

import difflib
import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class PhotelmError(ValueError):
    """Bad input or an impossible request. The message names the cause and the remedy."""


def missing_extra(what: str, extra: str) -> PhotelmError:
    """The error for a job, such as "reading a.parquet", that needs an extra which is not installed."""
    # photelm is in no registry. Double quotes are the only ones that cmd.exe, PowerShell and sh all take.
    return PhotelmError(f'{what} needs the extra {extra}. In the folder of photelm, run: pip install ".[{extra}]"')


def explanation(error: BaseException) -> str | None:
    """The cause and the remedy of an error that a user can mend. None for any other, which is a bug."""
    if isinstance(error, PhotelmError):
        return str(error)
    text = str(error).rstrip(".") or type(error).__name__
    if isinstance(error, PermissionError):
        return f"{text}. Close any program that has the file open, and check your right to use it."
    if isinstance(error, OSError):
        return f"{text}. Make room on the disk." if error.errno in (errno.ENOSPC, errno.EDQUOT) else f"{text}."
    if isinstance(error, MemoryError) or "DefaultCPUAllocator" in text:
        return f"the memory ran out ({text}). Use fewer features or samples, or close other programs."
    # PyTorch's allocator, CUDA and each of its libraries report this in their own way.
    if isinstance(error, RuntimeError) and ("out of memory" in text or "_ALLOC_FAILED" in text):
        return "the GPU's memory ran out. Use fewer features, end other jobs on the GPU, or use --device cpu."
    return None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices` to a misspelled `word`, or else all of them."""
    options = list(choices)
    nearest = difflib.get_close_matches(word.lower(), options, n=1)
    if nearest:
        return f"Did you mean {nearest[0]!r}?"
    if len(options) > 40:
        options[40:] = ["..."]
    return f"Choose from: {', '.join(options)}."


@contextmanager
def blamed_on(part: str) -> Iterator[None]:
    """Start any message with the name of the part at fault."""
    try:
        yield
    except PhotelmError as error:
        raise PhotelmError(f"{part}: {error}") from None
