"""Class labels that look like numbers. They are the user's text: 1.10 is not 1.1, and 007 is not 7."""

import re
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from photelm.common.types import Array

_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,3})?")
_INTEGER = re.compile(r"0|-?[1-9]\d{0,14}")


def spelled_labels(texts: Any) -> Array:
    """(samples,) labels as the file spells them, or integers where that loses nothing.

    Where all labels are whole numbers, 1 and 1.0 are one class, under its commoner spelling.
    """
    codes, found = texts.factorize()
    labels = list(found)
    meanings = [_meaning(label) for label in labels]
    if all(_is_whole(meaning) for meaning in meanings):
        commonest = {meanings[code]: labels[code] for code in np.argsort(np.bincount(codes), kind="stable")}
        labels = [commonest[meaning] for meaning in meanings]
    return np.asarray(_as_array(labels)[codes])


def joined_labels(train: Array, test: Array) -> Array:
    """The labels of two files in one array, with a class that both have spelled as in training.

    Args:
        train: (training samples,) text or numbers.
        test: (test samples,) text or numbers.
    """
    if train.dtype == test.dtype and train.dtype.kind != "U":
        return np.concatenate([train, test])
    (known, train_codes), (given, test_codes) = (np.unique(part, return_inverse=True) for part in (train, test))
    known_texts, given_texts = known.astype(str).tolist(), given.astype(str).tolist()
    known_by_meaning, given_by_meaning = _by_meaning(known_texts), _by_meaning(given_texts)
    met = []
    for label in given_texts:
        meaning = _meaning(label)
        twins = known_by_meaning[meaning]
        is_same = len(twins) == 1 and len(given_by_meaning[meaning]) == 1
        if is_same and isinstance(meaning, Decimal) and not _is_whole(meaning):
            # 1.10 meets 1.1 only if its file pads every label to that length.
            padded = given_texts if len(label) > len(twins[0]) else known_texts
            is_same = len({len(re.sub(r"^[^.,]*", "", text)) for text in padded}) == 1
        met.append(twins[0] if is_same else label)
    labels = _as_array([*known_texts, *met])
    return np.asarray(labels[np.concatenate([train_codes, len(known) + test_codes])])


def _meaning(label: str) -> Decimal | str:
    """The number that a label spells, or else its text. Leading zeros make it a code, and no number."""
    if _NUMBER.fullmatch(label):
        return Decimal(label.replace(",", "."))
    return label.upper() if label.upper() in ("TRUE", "FALSE") else label


def _is_whole(meaning: Decimal | str) -> bool:
    return isinstance(meaning, Decimal) and meaning == meaning.to_integral_value()


def _by_meaning(labels: Iterable[str]) -> dict[Decimal | str, list[str]]:
    spellings = defaultdict(list)
    for label in labels:
        spellings[_meaning(label)].append(label)
    return spellings


def _as_array(labels: list[str]) -> Array:
    texts = np.array(labels, str)
    return texts.astype(int) if all(map(_INTEGER.fullmatch, labels)) else texts
