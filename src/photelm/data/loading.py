"""The one way in: from what the user names to a data set."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.errors import PhotelmError, suggest
from photelm.common.names import listed
from photelm.common.own_files import is_recording
from photelm.common.resources import require_memory
from photelm.common.samples import Samples, is_table, take
from photelm.common.stored_arrays import ARRAY_SUFFIXES
from photelm.common.table_schema import TableSchema
from photelm.common.types import Array
from photelm.data.containers.arrays import ArrayFile
from photelm.data.containers.base import Container, InMemory, is_one_hot, values_of
from photelm.data.containers.files import MEDIA_SUFFIXES, SampleFiles
from photelm.data.dataset import Dataset, Task
from photelm.data.frames import frame_blocks
from photelm.data.joining import joined, schema_of
from photelm.data.named import NAMED
from photelm.data.pairing import skipped_numbers
from photelm.data.roles import Reading, Roles, SampleAxis, is_path, names_of
from photelm.data.target_images import one_size


def load_dataset(
    source: str | Path | Any,
    target: str | Sequence[str] | Any = None,
    test: str | Path | Any = None,
    task: Task | None = None,
    **roles: Any,
) -> Dataset:
    """Samples with their targets, read as every study reads them.

    Args:
        source: A named set, a file, a folder, or data in memory.
        target: The columns of a table, or arrays of a file, to predict.
        test: Data for testing. Then all of `source` is for training.
        task: Inferred from the targets if it is not given.
        **roles: Further options of `Roles`, such as `group` and `ignore`.
    """
    return load(source, Roles(target=target, test=test, task=task, **roles))


def load_samples(
    source: str | Path | Any, schema: TableSchema | None = None, sample_shape: tuple[int, ...] = (), **reading: Any
) -> tuple[Samples, list[str]]:
    """The samples to predict, with notes: all of a file or folder, or the test part of data that has its own.

    Args:
        source: A named set, a file, a folder, or data in memory.
        schema: How to read a table, if the model was trained on one.
        sample_shape: The shape of a training sample.
        **reading: `key` and `axis` as in `Roles`, and `measured=True` for frames that stay on disk.
    """
    if (known := _known(source)) is not None:
        return known.part(is_test=True).samples, []
    if isinstance(source, tuple) and len(source) == 2 and np.shape(source[0]) != np.shape(source[1]):
        source = source[0]  # the other is the targets
    own = Reading(schema=schema, shape=sample_shape, part="" if reading.get("key") else "test", **reading)
    container = open_container(source, own)
    samples = container.samples()
    if own.measured and container.keys:
        samples = take(samples, container.order(len(samples)))
    notes = [*container.notes, *(f"Set aside: {part}." for part in container.set_aside)]
    if container.has_parts and own.part:
        notes.append(f"Only the test part of {container.name} is predicted. Name another array with --key.")
    return samples, notes


def read_frames(path: str | Path, axis: SampleAxis | None = None, key: str | None = None) -> Array:
    """The stored counts as (frames, height, width), with a last axis of 3 if the colors differ anywhere.

    Args:
        path: A folder of frames, an image file or stack, a video, an array file, or a table with one frame.
        axis: Which axis of an array counts the frames, where that is unclear.
        key: Which array of a file holds the frames.
    """
    samples = load_samples(Path(path), key=key, axis=axis, measured=True, are_pictures=True)[0]
    size = 8 * len(samples) * np.size(next(iter(samples)))
    require_memory(size, f"holding all frames of {path}", "`photelm fit` streams them.")
    frames = np.concatenate(list(frame_blocks(samples)))
    return frames[..., 0] if frames.ndim == 4 and (frames == frames[..., :1]).all() else frames


def load(data: Any, roles: Roles, measured: bool = False) -> Dataset:
    """The data with its roles assigned. `measured` says that the samples are frames or features."""
    reading = reading_of(data, replace(roles, test=None, test_labels=None, test_key=None, test_target=()), measured)
    dataset, has_parts = _read(data, replace(reading, part="train"))
    test, labels = roles.test, roles.test_labels
    if test is None and has_parts:
        test, labels = data, reading.labels
    if test is None:
        return _with_classes(dataset, measured)
    task = _with_classes(dataset, measured).resolve_task()[0]
    later = replace(reading, labels=labels, test=test, test_key=roles.test_key, test_target=roles.test_target)
    later = replace(later, target=names_of(roles.test_target) or reading.target, part="test", ignore=(), time=())
    later = replace(later, task=task if dataset.targets.ndim == 1 else reading.task, schema=schema_of(dataset.samples))
    later = replace(later, group=reading.group if isinstance(reading.group, str) else None)
    held_out = _read(test, later, dataset.image_shape[:2])[0]
    return _with_classes(joined(dataset.part(is_test=False), held_out.part(is_test=True), task), measured)


def reading_of(data: Any, roles: Roles, measured: bool = False) -> Reading:
    """The roles, with names as the target. Values, or the path of a file, move to the labels."""
    target, labels = roles.target, roles.labels
    if isinstance(target, list | tuple):
        are_columns = is_table(data) and len(target) != len(data)
        are_names = are_columns or (all(map(is_path, target)) and len(set(target)) == len(target))
    else:
        are_names = target is None or is_path(target) or isinstance(target, int)
    names = list(names_of(target)) if are_names else []
    if len(names) == 1 and labels is None and _is_file_of_targets(names[0], data, roles.task):
        names, labels = [], names[0]
    elif not are_names and labels is not None:
        raise PhotelmError("labels= and target= both hold targets. Give one of them.")
    elif not are_names:
        labels = target
    return replace(Reading(**vars(roles)), target=tuple(names), labels=labels, measured=measured)


def open_container(given: Any, reading: Reading, skip: Sequence[Path] = ()) -> Container:
    """Whatever holds the data, by its kind. Any file that is of no other kind is a table in text."""
    name = "the test data" if reading.part == "test" and reading.test is not None else "data"
    if not is_path(given) and not hasattr(given, "iloc"):
        return InMemory(name, reading, given)
    if is_path(given):
        path, sheet = locate(given)
        if is_recording(path):
            raise PhotelmError(f"{path} is a recording. Give it to `fit` or `predict`, or `export` it first.")
        is_frame = reading.are_pictures or (reading.measured and reading.shape and reading.schema is None)
        if path.is_file() and path.suffix.lower() in ARRAY_SUFFIXES:
            return ArrayFile(path, reading)
        if path.is_dir() or path.suffix.lower() in MEDIA_SUFFIXES or is_frame:
            return SampleFiles(path, reading, skip)
    from photelm.data.containers.tables import TableColumns  # pandas is slow to import
    from photelm.data.tables.reading import read_table

    if not is_path(given):
        return TableColumns.of_pandas(given, name, reading)
    expected = [*reading.target, *reading.time] if reading.labels is None else []
    return TableColumns(read_table(path, sheet, expected, trained=reading.schema), reading)


def locate(source: str | Path, names: Any = NAMED) -> tuple[Path, str | None]:
    """The path in `source`, and what follows it after a #, as in BOOK.xlsx#SHEET or FILE.csv#no-header."""
    text = os.fspath(source)
    path, sheet = Path(text).expanduser(), None
    for position, letter in enumerate(text):  # a # may also be part of a file's or a sheet's name
        if letter == "#" and not path.exists() and Path(text[:position]).expanduser().is_file():
            path, sheet = Path(text[:position]).expanduser(), text[position + 1 :] or None
    if not path.exists():
        raise PhotelmError(f"{text!r} is neither a file nor a named data set. {suggest(text, names)}")
    return path, sheet


def _known(data: Any) -> Dataset | None:
    if isinstance(data, str) and data in NAMED:
        return replace(NAMED[data](), public=True)
    return data if isinstance(data, Dataset) else None


def _is_file_of_targets(name: str, data: Any, task: Task | None) -> bool:
    """A column may be called like a folder that happens to exist. Only images come in folders."""
    path = Path(name).expanduser()
    if task == "reconstruction" and is_path(data) and str(data).lower().endswith(ARRAY_SUFFIXES):
        return path.exists() and name not in ArrayFile(locate(data)[0], Reading()).arrays
    return (path.is_file() and bool(path.suffix)) or (task == "reconstruction" and path.exists())


def _read(data: Any, reading: Reading, image_size: tuple[int, ...] = ()) -> tuple[Dataset, bool]:
    """One set of samples with their targets, and whether it is only the training part of its file."""
    if isinstance(data, tuple) and len(data) == 2 and reading.labels is None and not reading.target:
        data, labels = data
        is_image = reading.task != "reconstruction" or np.ndim(labels[0]) >= 2  # there, labels play no part
        reading = replace(reading, labels=labels if is_image else None)
    if (known := _known(data)) is not None:
        return _from_known(known, isinstance(data, str), reading), False
    if is_path(data) and is_path(reading.labels) and locate(data) == locate(reading.labels):
        reading = replace(reading, labels=None)
    source = labels = open_container(data, reading, [locate(reading.labels)[0]] if is_path(reading.labels) else [])
    if reading.labels is not None:
        labels = open_container(reading.labels, replace(reading, labels=None, schema=None, key=None, axis=None))
    if reading.task == "reconstruction":
        samples = source.samples()
        images = labels.images(len(samples), labels is not source)
        targets, shape = _as_targets(samples, images, source, image_size)
    else:
        targets, shape = labels.targets(source), ()
        samples = source.samples(len(targets))
    rows, label_rows = paired(source, len(samples), labels, len(targets))
    groups = _values_named(reading.group, "group", source, rows, labels, label_rows)
    if reading.group is None and (stored := labels.stored_groups()) is not None:
        groups = stored[label_rows]
    times = None if source.times is None else source.times[rows]
    if reading.time and times is None:
        times = _values_named(reading.time[0], "time", source, rows, labels, label_rows)
    roles = [f"the target is {listed(labels.target_names)}"] if labels.target_names else []
    if labels is not source and not labels.met_by_key and (source.keys or is_path(reading.labels)):
        roles.append("samples and targets are paired by position")
        if skipped := skipped_numbers(source.keys):
            source.notes.append(
                f"The files' numbers skip {listed(skipped)}. If the targets do not, the later pairs are wrong. "
                "To be sure, give each target the name of its file."
            )
    roles += [f"the groups are {reading.group}"] if isinstance(reading.group, str) else []
    roles += [f"the time is {listed(reading.time)}"] if reading.time else []
    both = [source] if labels is source else [source, labels]
    dataset = Dataset(
        source.name,
        samples if len(rows) == len(samples) and (np.diff(rows) == 1).all() else take(samples, rows),
        targets[label_rows],
        reading.task or ("classification" if isinstance(labels, SampleFiles) else None),
        None if source.is_test is None else source.is_test[rows],
        groups,
        notes=tuple(note for own in both for note in own.notes),
        image_shape=shape,
        times=times,
        is_shuffled=reading.shuffled,
        is_independent=reading.independent,
        real_inputs=names_of(reading.use),
        roles=tuple(roles),
        set_aside=tuple(part for own in both for part in own.set_aside),
    )
    return dataset, source.has_parts and (labels is source or labels.has_parts)


def _from_known(known: Dataset, is_named: bool, reading: Reading) -> Dataset:
    """A named set or a `Dataset`. A named set keeps its groups only if they are asked for."""
    if reading.task == "reconstruction" and (reading.labels is not None or not known.image_shape):
        found = _read(known.samples, replace(reading, group=None))[0]
        public, notes = known.public and reading.labels is None, (*known.notes, *found.notes)
        known = replace(known, targets=found.targets, image_shape=found.image_shape, public=public, notes=notes)
    elif reading.target or reading.labels is not None or reading.ignore or reading.time:
        raise PhotelmError(f"{known.name} has its own columns and targets. Leave out --target, --labels and --ignore.")
    if isinstance(reading.group, str) and known.groups is None:
        raise PhotelmError(f"{known.name} has no groups to split by. Leave --group out.")
    groups = None if is_named and reading.group is None else known.groups
    return replace(
        known,
        task=reading.task or known.task,
        groups=groups if reading.group is None or isinstance(reading.group, str) else values_of(reading.group, "group"),
        is_shuffled=known.is_shuffled or reading.shuffled,
        is_independent=known.is_independent or reading.independent,
        real_inputs=(*known.real_inputs, *reading.use),
    )


def _as_targets(
    samples: Samples, images: Samples | None, source: Container, size: tuple[int, ...]
) -> tuple[Array, tuple[int, ...]]:
    """(images, pixels) for a reconstruction, and the shape of an image."""
    if images is None and source.reading.measured:
        raise PhotelmError("a reconstruction needs the image of each frame. Give them with --labels and --test-labels.")
    stack, notes = one_size(samples if images is None else images, size)
    source.notes += notes
    if images is None:
        source.notes.append("The images that are reconstructed are the samples themselves; --target gives others.")
    return stack.reshape(len(stack), -1), stack.shape[1:]


def paired(
    source: Container, count: int, labels: Container, n_labels: int, partner: str = "target"
) -> tuple[Array, Array]:
    """The samples that have a target, and where each one's target is. Position serves only where no key does.

    Args:
        partner: What messages call a target.
    """
    order = source.order(count)
    rows = None if labels is source else labels.rows_for(source, count)
    if rows is None and count != n_labels:
        remedy = " If the camera split a stack over several files, give their folder." if count < n_labels else ""
        raise PhotelmError(
            f"{source.name} has {count:,} samples, and there are {n_labels:,} {partner}s. Give one for each.{remedy}"
        )
    if rows is None and labels is not source:
        for side in (source, labels):
            if not side.is_ordered:
                raise PhotelmError(
                    f"the files in {side.name} are not one numbered series ({listed(side.keys, 3)}), or their names "
                    "can be read in several ways, as when a counter starts anew after 9999, so their order is not "
                    f"certain. Give each {partner} the name of its sample's file, or number the files with one counter."
                )
        rows = labels.order(count)[np.argsort(order)]
    rows = np.arange(count) if rows is None else rows
    kept = order if source.reading.measured or labels is not source else np.arange(count)
    kept = kept[rows[kept] >= 0]
    if len(kept) < count:
        source.set_aside.append(f"{count - len(kept):,} of the {count:,} samples, for want of a {partner}")
    if len(kept) < n_labels:
        source.set_aside.append(f"{n_labels - len(kept):,} of the {n_labels:,} {partner}s, for want of a sample")
    return kept, rows[kept]


def _values_named(
    given: Any, role: str, source: Container, rows: Array, labels: Container, label_rows: Array
) -> Array | None:
    """(samples,) the groups or times: a column beside the targets or the samples, or the values themselves."""
    if not isinstance(given, str):
        values = None if given is None else values_of(given, role)
        if values is not None and values.shape != rows.shape:
            raise PhotelmError(f"there are {len(rows):,} samples, and {role}s of shape {values.shape}. Give one each.")
        return values
    for container, own in ((labels, label_rows), (source, rows)):
        if (values := container.column(given)) is not None:
            if values.ndim != 1 or len(values) <= own.max():
                raise PhotelmError(f"{given!r} in {container.name} has the shape {values.shape}. Give one value each.")
            return np.asarray(values[own])
    raise PhotelmError(f"{source.name} has no column or array {given!r}. Check --{role}.")


def _with_classes(dataset: Dataset, measured: bool) -> Dataset:
    """Several columns that the user names are several numbers, unless they are the labels of measured features."""
    may_be_classes = dataset.task in (None, "classification") and (measured or not is_table(dataset.samples))
    if not may_be_classes or not is_one_hot(dataset.targets):
        return dataset
    notes = (*dataset.notes, "The targets are one-hot, and taken as classes counted from 0.")
    return replace(dataset, targets=dataset.targets.argmax(axis=1), task="classification", notes=notes)
