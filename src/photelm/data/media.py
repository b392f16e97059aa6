"""Sound and video files."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError, missing_extra
from photelm.common.samples import SampleFile, Sound
from photelm.common.stored_arrays import readable
from photelm.common.types import Array

SOUND_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3", ".aif", ".aiff", ".au")
VIDEO_SUFFIXES = (".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv")
_LONGEST_SOUND = 600  # s
_SOUND_BLOCK = 2**18


def read_sound(path: Path) -> Sound:
    """The waveform (time,) or (time, channels) of a sound file, from -1 to 1, with its rate.

    Args:
        path: The file. It need not state its length, as a FLAC stream from a pipe does not.
    """
    import soundfile

    class Stream(soundfile.SoundFile):  # type: ignore[misc]
        def seekable(self) -> bool:
            return False  # or soundfile seeks after each read, which fails at the end of such a stream

    try:
        with Stream(path) as stored:
            rate, most = stored.samplerate, _LONGEST_SOUND * stored.samplerate
            blocks = [stored.read(min(stored.frames, _SOUND_BLOCK), dtype="float32")]
            while len(blocks[-1]) == _SOUND_BLOCK and len(blocks) * _SOUND_BLOCK <= most:
                blocks.append(stored.read(_SOUND_BLOCK, dtype="float32"))
    except soundfile.SoundFileError as cause:
        raise PhotelmError(f"cannot read the sound {path} ({cause}). Replace or remove it.") from None
    if not 0 < sum(map(len, blocks)) <= most:
        raise PhotelmError(f"{path} is empty or longer than {_LONGEST_SOUND} s. Remove it, or cut it up.")
    return Sound(np.concatenate(blocks), rate)


def video_file(path: Path) -> SampleFile:
    """The frames of a video. Most depend on earlier ones, so they are decoded from the start, and best in order."""
    frames, position = _decoded(path), 0

    def read(rows: slice) -> list[Array]:
        nonlocal frames, position
        if rows.start < position:
            frames, position = _decoded(path), 0
        wanted, position = islice(frames, rows.start - position, rows.stop - position), rows.stop
        return [_counts(frame) for frame in wanted]

    return SampleFile(path, sum(1 for _ in _decoded(path)), read)  # the count in the header can be wrong


def _decoded(path: Path) -> Iterator[Any]:
    try:
        import av
    except ImportError:
        raise missing_extra(f"reading {path.name}", "video") from None
    # Given a file and not a name, FFmpeg follows no list of other files or addresses.
    with readable(path), path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": "none"}) as video:
        yield from video.decode(video=0)


def _counts(frame: Any) -> Array:
    """(rows, columns) the stored counts of a gray frame, or (rows, columns, 3) for color."""
    if frame.format.name.startswith("gray"):
        return np.asarray(frame.to_ndarray())
    colors: Array = frame.to_ndarray(format="rgb48le" if frame.format.components[0].bits > 8 else "rgb24")
    return colors
