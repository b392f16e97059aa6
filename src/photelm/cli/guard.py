"""What is checked before any command runs: --out is none of its inputs, and no file of the user's."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from photelm.common.errors import PhotelmError
from photelm.common.own_files import check_replaceable

# Any other parameter may name a file, so a new one is guarded without being listed.
_NEVER_INPUT_FILES = {
    "out",
    "target",
    "ignore",
    "use",
    "test_target",
    "test_key",
    "group",
    "key",
    "time",
    "task",
    "axis",
    "scaling",
    "device",
    "reservoir",
}


def check_out(parameters: Mapping[str, Any]) -> None:
    """Refuse an --out that is one of the command's inputs, or a file that photelm did not write."""
    from photelm.studies.results.written_files import Written

    if parameters.get("out") is None or not (out := Path(parameters["out"])).exists():
        return
    replaced = Written.read(out).unchanged(out) if out.is_dir() else []
    for source in _inputs(parameters):
        if source.samefile(out):
            raise PhotelmError(f"--out {out} is also the input {source}. Choose another --out.")
        if any(source.samefile(out / name) for name in replaced):
            raise PhotelmError(
                f"the input {source} is a part of the result in {out}, which would be replaced. Choose another --out."
            )
    if out.is_file():
        check_replaceable(out, overwrite=True)  # whether its own may be replaced is for the study to say


def _inputs(parameters: Mapping[str, Any]) -> Iterator[Path]:
    """The files and folders that exist and that the parameters name."""
    for name, given in parameters.items():
        if name in _NEVER_INPUT_FILES:
            continue
        for value in given if isinstance(given, list | tuple) else [given]:
            if isinstance(value, Path):
                spellings = [str(value)]
            elif not isinstance(value, str):
                continue
            elif name in ("settings", "vary"):  # KEY=FILE,FILE
                spellings = [part.strip(" \"'") for part in re.split("[=,]", value)[1:]]
            else:  # perhaps BOOK#SHEET
                spellings = [value, value.rpartition("#")[0]]
            for spelling in filter(os.path.exists, spellings):
                if isinstance(value, Path) or not _is_built_in_name(spelling):
                    yield Path(spelling)


def _is_built_in_name(word: str) -> bool:
    """Such a word is never read as a file, so `run digits --out digits` is in order."""
    from photelm.data import named, named_series
    from photelm.rig import preset_names

    return word in (*named.NAMED, *named_series.NAMED, *preset_names(), "virtual", "oam")
