"""The array files that a rig names: which ones a rig file may read, and copies that travel with it."""

import hashlib
import io
import os
import zipfile
from pathlib import Path

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.files import atomically, checksum
from photelm.common.spec import map_leaves
from photelm.common.stored_arrays import open_arrays, readable
from photelm.optics import Element
from photelm.rig.kinds import is_built_in

_CURE = (
    "Copy the file there and name it so. Or, if you trust this rig, let photelm collect its arrays: "
    "photelm rig RIG.toml --trust --out NEW.toml"
)


def files_of(element: Element) -> list[Path]:
    """Every path in the element's fields, however deeply nested."""
    leaves: list[object] = []
    map_leaves(element, leaves.append)
    return [leaf for leaf in leaves if isinstance(leaf, Path)]


def confined(file: Path, folder: Path) -> Path:
    """The whole path of a file that a rig file names. One that leads out of `folder` is refused.

    Otherwise a rig from someone else could put any array on this disk into a model that is sent back.
    """
    home = folder.resolve()
    # Judged by its spelling first, since on Windows even resolving a path can contact another machine.
    spelled = Path(os.path.normpath(home / file))
    is_inside = spelled.is_relative_to(home) or spelled.is_relative_to(folder.absolute())
    found = Path(os.path.realpath(spelled)) if is_inside else spelled
    if not found.is_relative_to(home):
        raise PhotelmError(
            f"the rig names {file}, which leads to {found}. "
            f"A rig file reads arrays only from its own folder, {home}. {_CURE}"
        )
    if found.is_file() and (name := _array_stored_elsewhere(found)):
        raise PhotelmError(
            f"{name!r} in {file} refers to another file, and a rig file reads arrays only from its own "
            "folder. Save the array itself in that file. Or, if you trust this rig, let photelm collect "
            "its arrays: photelm rig RIG.toml --trust --out NEW.toml"
        )
    return found


def _array_stored_elsewhere(file: Path) -> str | None:
    """The name of an external link, a virtual data set or an external one in an HDF5 file, if it has any."""
    import h5py

    if not h5py.is_hdf5(file):
        return None
    with readable(file), h5py.File(file, "r") as stored:

        def check(name: str, link: object) -> str | None:
            if isinstance(link, h5py.SoftLink):
                return None  # what it points to is visited too
            if isinstance(link, h5py.ExternalLink):
                return name
            node = stored[name]
            return name if isinstance(node, h5py.Dataset) and (node.is_virtual or node.external) else None

        found: str | None = stored.visititems_links(check)
        return found


def copy_used(element: Element, file: Path, folder: Path) -> Path:
    """Copy what `element` uses of `file` into `folder`, and return the copy's path.

    The copy's name ends in a checksum of its content, so it never takes the place of another file.
    """
    if not file.is_file():
        raise PhotelmError(f"{element.name}: there is no file {file}. Give the path of its array file.")
    if is_built_in(element) and file.suffix.lower() != ".npy":
        content, suffix = _used_arrays(element, file), ".npz"
    else:  # one array, or a file that only the user's own class knows how to read
        content, suffix = file.read_bytes(), file.suffix
    digest = hashlib.sha256(content).hexdigest()
    ending = f"-{digest[:8]}"
    copy = folder / f"{file.stem.removesuffix(ending)}{ending}{suffix}"
    if not os.path.lexists(copy):
        with atomically(copy) as scratch:
            scratch.write_bytes(content)
    elif checksum(copy) != digest:
        raise PhotelmError(f"{copy} is in the way of a copy of {file}. Move it, or choose another folder.")
    return copy


def _used_arrays(element: Element, file: Path) -> bytes:
    """A .npz file of those arrays in `file` that a built-in element reads."""
    arrays = open_arrays(file)
    used = element.names_read_from(file, list(arrays))
    if not used & arrays.keys():
        raise PhotelmError(f"{element.name}: {file} holds {', '.join(arrays) or 'nothing'}. Set `key` to one of them.")
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:  # numpy.savez cannot store an array that is named "file"
        for name in filter(used.__contains__, arrays):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, arrays[name].read(), allow_pickle=False)
    return content.getvalue()
