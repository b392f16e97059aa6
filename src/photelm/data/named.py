"""The data sets that are known by name."""

import gzip
from collections.abc import Callable
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np

from photelm.common.folds import N_FOLDS, stratified_folds
from photelm.common.types import Array
from photelm.data.containers.files import as_files
from photelm.data.dataset import Dataset
from photelm.data.downloads import fetch, fetch_folder

_IDX_FILES = tuple(f"{part}-{kind}-ubyte.gz" for kind in ("images-idx3", "labels-idx1") for part in ("train", "t10k"))
_UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
_MUSHROOM_COLUMNS = """
class cap-shape cap-surface cap-color bruises odor gill-attachment gill-spacing gill-size gill-color
stalk-shape stalk-root stalk-surface-above-ring stalk-surface-below-ring stalk-color-above-ring stalk-color-below-ring
veil-type veil-color ring-number ring-type spore-print-color population habitat"""
_ABALONE_COLUMNS = "sex length diameter height whole-weight shucked-weight viscera-weight shell-weight rings"


def digits() -> Dataset:
    """1,797 handwritten digits of 8 x 8 pixels, of which a fifth is for testing. It needs no download."""
    # Importing scikit-learn would take longer than the rest of a run on these, so its file is read directly.
    file = distribution("scikit-learn").locate_file("sklearn/datasets/data/digits.csv.gz")
    rows = np.loadtxt(str(file), delimiter=",")
    labels = rows[:, -1].astype(int)
    return Dataset(
        "digits",
        rows[:, :-1].reshape(-1, 8, 8),
        labels,
        "classification",
        stratified_folds(labels, N_FOLDS, seed=0) == 0,
        credit="E. Alpaydin and C. Kaynak, UCI Machine Learning Repository, as shipped with scikit-learn.",
    )


def mnist() -> Dataset:
    """70,000 handwritten digits of 28 x 28 pixels, of which 10,000 are for testing."""
    return _idx_images(
        "mnist",
        (
            "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
            "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
            "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
            "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
        ),
        ("https://ossci-datasets.s3.amazonaws.com/mnist/", "https://storage.googleapis.com/cvdf-datasets/mnist/"),
        "Y. LeCun, C. Cortes and C. J. C. Burges, from NIST data. CC BY-SA 3.0.",
    )


def fashion_mnist() -> Dataset:
    """70,000 pictures of ten kinds of clothing, of 28 x 28 pixels, of which 10,000 are for testing."""
    return _idx_images(
        "fashion-mnist",
        (
            "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
            "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
            "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
            "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
        ),
        (
            "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
            "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        ),
        "H. Xiao, K. Rasul and R. Vollgraf (Zalando Research), arXiv:1708.07747. MIT license.",
    )


def fsdd() -> Dataset:
    """3,000 spoken digits, grouped by speaker. Each speaker's first five takes of a digit are for testing."""
    paths = fetch_folder(
        "fsdd",
        "recordings",
        "45a9b976ba3397a2fd5c70a9f2e43c34f442a3a6be47392ecfc41174b678f37e",
        "https://github.com/Jakobovski/free-spoken-digit-dataset/archive/refs/tags/v1.0.10.tar.gz",
    )
    digit, speaker, take = np.array([path.stem.split("_") for path in paths]).T
    credit = "Z. Jackson and the contributors of the Free Spoken Digit Dataset. CC BY-SA 4.0."
    return Dataset("fsdd", as_files(paths), digit.astype(int), "classification", take.astype(int) < 5, speaker, credit)


def mushroom() -> Dataset:
    """5,644 mushrooms, edible or poisonous, split as in Kumari et al. (arXiv:2605.29043)."""
    checksum = "e65d082030501a3ebcbcd7c9f7c71aa9d28fdfff463bf4cf4716a3fe13ac360e"
    table = _uci_table("mushroom", "agaricus-lepiota.data", checksum, _MUSHROOM_COLUMNS)
    table = _in_paper_order(table[table["stalk-root"] != "?"])
    return Dataset(
        "mushroom",
        table.drop(columns="class"),
        np.where(table["class"] == "e", "edible", "poisonous"),
        "classification",
        np.arange(len(table)) >= 4124,
        credit="J. Schlimmer, UCI Machine Learning Repository, doi:10.24432/C5959T. CC BY 4.0.",
        notes=("As in the free-space paper, the 2,480 rows without a stalk root are left out.",),
    )


def abalone() -> Dataset:
    """4,176 sea snails, whose rings give their age, split as in Kumari et al. (arXiv:2605.29043)."""
    checksum = "de37cdcdcaaa50c309d514f248f7c2302a5f1f88c168905eba23fe2fbc78449f"
    table = _in_paper_order(_uci_table("abalone", "abalone.data", checksum, _ABALONE_COLUMNS)).iloc[: 3480 + 696]
    return Dataset(
        "abalone",
        table.drop(columns="rings"),
        table["rings"].to_numpy(float),
        "regression",
        np.arange(len(table)) >= 3480,
        credit="W. Nash, T. Sellers, S. Talbot, A. Cawthorn and W. Ford, UCI Machine Learning Repository. CC BY 4.0.",
        notes=("The free-space paper's split leaves out one of the 4,177 rows.",),
    )


def _uci_table(name: str, file: str, checksum: str, columns: str) -> Any:
    import pandas as pd

    return pd.read_csv(fetch(name, file, checksum, (f"{_UCI}/{name}/",)), names=columns.split())


def _in_paper_order(table: Any) -> Any:
    return table.iloc[np.random.RandomState(42).permutation(len(table))]


def _idx_images(name: str, checksums: tuple[str, ...], mirrors: tuple[str, ...], credit: str) -> Dataset:
    train, test, train_labels, test_labels = (
        _read_idx(fetch(name, file, checksum, mirrors)) for file, checksum in zip(_IDX_FILES, checksums, strict=True)
    )
    labels = np.concatenate([train_labels, test_labels]).astype(int)
    is_test = np.arange(len(labels)) >= len(train)
    return Dataset(name, np.concatenate([train, test]), labels, "classification", is_test, credit=credit)


def _read_idx(path: Path) -> Array:
    content = gzip.decompress(path.read_bytes())
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * len(shape)).reshape(shape)


NAMED: dict[str, Callable[[], Dataset]] = {
    "digits": digits,
    "mnist": mnist,
    "fashion-mnist": fashion_mnist,
    "fsdd": fsdd,
    "mushroom": mushroom,
    "abalone": abalone,
}
