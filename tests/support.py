"""What tests in several folders use."""

import csv
import json
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from photelm.data import Roles
from photelm.data.frames import frame_blocks
from photelm.data.loading import load
from photelm.evaluation import pose_problems
from photelm.rig import Rig
from photelm.simulation import Simulator

SMALL = {"slm.active_area": [56, 56], "camera.pixels": [16, 16]}
BENCH_RIG = Rig.load("free-space").with_settings(
    {"slm.pixels": [80, 100], "slm.active_area": [64, 64], "camera.pixels": [20, 20]}
)


def data_path(relative):
    path = Path(os.environ.get("PHOTELM_DATA", "missing")) / relative
    if not path.exists():
        pytest.skip(f"needs $PHOTELM_DATA/{relative}")
    return path


def gap(distance):
    return {"kind": "free-space", "distance": distance}


def fourier_lens(focal_length):
    return [gap(focal_length), {"kind": "lens", "focal_length": focal_length}, gap(focal_length)]


def simulator(rig, cells=(4, 4), seed=0, **options):
    rig = Rig.from_dict(rig) if isinstance(rig, dict) else rig
    return Simulator.of(rig.built(seed), cells, seed, **options)


def patterns(count, cells=(4, 4), seed=0):
    return np.random.default_rng(seed).random((count, *cells), np.float32)


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def blobs(count=120, width=6, classes=3, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    return 3 * np.random.default_rng(99).normal(size=(classes, width))[labels] + rng.normal(size=(count, width)), labels


def csv_rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def result_in(folder):
    return json.loads((Path(folder) / "result.json").read_text(encoding="utf-8"))


def tone(frequency, rate, seconds=0.3):
    return np.sin(2 * np.pi * frequency * np.arange(int(rate * seconds)) / rate)


def measured(data, labels=None, **roles):
    """The data as `fit` loads it."""
    return load(data, Roles(labels=labels, **roles), measured=True)


def frames_of(dataset):
    return np.concatenate(list(frame_blocks(dataset.samples)))


def splits_of(dataset, seed=0, folds=None):
    return [problem.split for problem in pose_problems(dataset, seed, folds)]


def link_or_skip(path, target):
    """Windows makes symbolic links only with a special right, and Wine only pretends to."""
    with suppress(OSError):
        Path(path).symlink_to(target)
    if not Path(path).is_symlink():
        pytest.skip("needs symbolic links")
