"""Categories that another program has saved in another form: lot 01 as 1, or True as 1."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from photelm.common.errors import PhotelmError
from photelm.common.names import as_text, folded, listed

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,3})?")
_TRUTH_PAIRS = (("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"), ("off", "on"))
_TRUTHS = {word: Decimal(value) for pair in _TRUTH_PAIRS for value, word in enumerate(pair)}


def spelled_as_trained(cells: Any, categories: Sequence[str], where: str) -> Any:
    """The column with each category in its training form. A category that is new stays as it is."""
    texts = {cell: as_text(cell) for cell in cells.dropna().unique().tolist()}
    given = {text.casefold() for text in texts.values()} - {""}
    known = {category.casefold(): category for category in categories if category}
    is_truth = any(known.keys() == set(pair) for pair in _TRUTH_PAIRS)
    by_meaning: dict[Decimal | str, list[str]] = {}
    for key, category in known.items():
        by_meaning.setdefault(_meaning(key, is_truth), []).append(category)

    spellings, new_numbers = {}, []
    for cell, text in texts.items():
        if not text or text.casefold() in known:
            continue
        meaning = _meaning(text, is_truth)
        twins = by_meaning.get(meaning, [])
        if not twins and isinstance(meaning, Decimal):
            new_numbers.append(text)
        if all(twin.casefold() in given for twin in twins):
            continue  # it has no twin, or this file itself tells the two apart
        # As text, 1.1 and 1.10 may be two versions.
        is_fraction = isinstance(meaning, Decimal) and meaning != meaning.to_integral_value()
        if len(twins) > 1 or (is_fraction and len(text) != len(twins[0])):
            raise PhotelmError(
                f"{where} holds {text!r}, which may or may not be the training category {' or '.join(twins)}. "
                "Save the column as text, spelled as in training. Give a new category a name that is no number."
            )
        spellings[cell] = twins[0]
    had_words_only = bool(known) and not any(map(_NUMBER.fullmatch, known))
    if had_words_only and new_numbers and len(given) > 1 and given.isdisjoint(known):
        raise PhotelmError(
            f"{where} held the categories {listed(known.values(), 4)} in training, and holds numbers here "
            f"({listed(new_numbers, 4)}). Write the categories as in training."
        )
    return cells.astype(object).map(lambda cell: spellings.get(cell, cell)) if spellings else cells


def _meaning(text: str, is_truth: bool) -> Decimal | str:
    """What all forms of a category share. In a column of truth values, false is 0 and true is 1."""
    if _NUMBER.fullmatch(text):
        return Decimal(text.replace(",", "."))
    return _TRUTHS.get(folded(text), folded(text)) if is_truth else folded(text)
