"""Where a result's data lies. A result holds no samples, so `diagnose` reads them again from there."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from photelm.common.errors import PhotelmError
from photelm.common.files import checksum
from photelm.data.containers.files import all_files
from photelm.data.loading import locate
from photelm.data.named import NAMED


@dataclass(frozen=True)
class Source:
    """The files that a study read, and how it read them.

    Attributes:
        paths: Files and folders by their role, such as "data", "test" and "labels".
    """

    paths: dict[str, str]
    options: dict[str, Any]
    checksum: str

    @classmethod
    def of(cls, paths: dict[str, Any], options: dict[str, Any]) -> Self:
        """Take the checksum of the files as they are now.

        Args:
            paths: What the user gave for each role: a path, a named set or None.
        """
        given = {role: str(path) for role, path in paths.items() if path is not None}
        return cls(given, options, _checksum_of(given))._moved(lambda path: str(Path(path).expanduser().absolute()))

    def relative_to(self, folder: Path) -> Self:
        """With paths that start at a result's folder, and so tell little about this machine."""
        with suppress(ValueError):  # on Windows, no path leads to another drive
            return self._moved(lambda path: Path(os.path.relpath(path, folder.resolve())).as_posix())
        return self

    def starting_at(self, folder: Path) -> Self:
        """The reverse of `relative_to`."""
        return self._moved(lambda path: os.path.normpath(folder.resolve() / path))

    def verified(self, moved: dict[str, Any]) -> dict[str, str]:
        """The paths, once their files are known to be unchanged.

        Args:
            moved: By role, new places for any of the files; None where they have not moved.
        """
        paths = self.paths | {role: str(path) for role, path in moved.items() if path is not None}
        remedy = "Say where it is now with --data, --test and --labels, or train again with --keep-samples."
        try:
            found = _checksum_of(paths)
        except PhotelmError:
            raise PhotelmError(
                f"the result holds no samples, and its data is no longer at {', '.join(paths.values())}. {remedy}"
            ) from None
        if found != self.checksum:
            raise PhotelmError(
                f"{', '.join(paths.values())} fails its checksum: it is not the data that the result was trained on. "
                f"{remedy}"
            )
        return paths

    def _moved(self, change: Any) -> Self:
        return replace(self, paths={role: path if path in NAMED else change(path) for role, path in self.paths.items()})


def _checksum_of(paths: dict[str, str]) -> str:
    digest = hashlib.sha256()
    for _, given in sorted(paths.items()):
        if given not in NAMED:
            path = locate(given)[0]
            for file in all_files(path) if path.is_dir() else [path]:
                digest.update(f"{file.relative_to(path).as_posix()} {checksum(file)}".encode())
    return digest.hexdigest()
