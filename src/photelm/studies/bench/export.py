"""A recording as one file for other programs."""

from dataclasses import dataclass
from pathlib import Path

from photelm.common.own_files import own_file
from photelm.data.export import export_recording
from photelm.data.recording import Recording
from photelm.studies.bench.bit_planes import export_patterns
from photelm.studies.bench.exported_setup import packed
from photelm.studies.bench.matching import recorded_setup


@dataclass(frozen=True)
class Export:
    """The file that `export` wrote. It serves wherever a path does.

    Attributes:
        path: The file.
        samples: How many it holds.
        notes: What the user should know about the recording.
    """

    path: Path
    samples: int
    notes: list[str]

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        notes = [f"Note: {note}" for note in self.notes]
        return "\n".join([*notes, f"Wrote {self.samples:,} samples to {self.path}"])


def export(recording: str | Path | Recording, *, out: str | Path, overwrite: bool = False) -> Export:
    """Write a recording's features and labels, or the patterns that its mirrors showed, as one file.

    Args:
        recording: The folder that `record` wrote. In Python also what it returned.
        out: A .npz or .mat file outside the recording, or a .zip file for a mirror array's bit planes.
        overwrite: Replace an earlier export. Files of your own never are.

    Returns:
        The file's path, with the recording's notes.
    """
    out = Path(out).expanduser()
    opened = Recording(recording)
    notes = opened.notes()
    with own_file(out, overwrite):
        if out.suffix.lower() == ".zip":
            export_patterns(opened, out)
        else:
            export_recording(opened, out, packed(recorded_setup(opened)))
    return Export(out, opened.done, notes)
