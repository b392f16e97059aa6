"""Which files photelm wrote, and may therefore replace. Every other file is the user's."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from photelm.common.files import check_format, checksum, write_json
from photelm.studies.migrations.files import unrecorded_files
from photelm.studies.results.untrusted import is_plain_file, json_table, stays_inside

FORMAT = 1
RECORD = ".photelm-files.json"


@dataclass(frozen=True)
class Written:
    """The record that a result folder keeps of what photelm wrote there.

    Attributes:
        study: What wrote it; None if the folder has no record.
        files: The checksum of each file, by its path from the folder, with forward slashes.
    """

    study: str | None = None
    files: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The record in a folder, or else what an unrecorded result in it must have written."""
        if not (folder / RECORD).exists():
            return cls(None, {name: checksum(folder / name) for name in unrecorded_files(folder)})
        record = json_table(folder / RECORD)
        if not isinstance(record.get("files"), dict):
            return cls()
        check_format(record.get("format"), FORMAT, folder / RECORD)
        # A folder may come from someone else, and its record must not reach outside it.
        inside = {name: digest for name, digest in record["files"].items() if stays_inside(name, folder)}
        return cls(record.get("study"), inside)

    def save(self, folder: Path) -> None:
        """Write the record."""
        write_json(folder / RECORD, {"format": FORMAT, "study": self.study, "files": self.files})

    def unchanged(self, folder: Path) -> list[str]:
        """The files that are still as they were written. One that has been edited is the user's."""
        return [name for name, digest in self.files.items() if has_content(folder / name, digest)]


def has_content(path: Path, digest: str) -> bool:
    """Whether `path` is a plain file, not a link, with this checksum."""
    return is_plain_file(path) and checksum(path) == digest
