"""The order in which files were recorded, as far as their names tell it."""

import re
from collections.abc import Sequence
from itertools import pairwise

_COUNTER = r"\d+"
_DECIMAL = r"\d+(?:[.,p]\d+)?(?:e[-+]\d+)?"
# A hyphen is a minus sign only if some names lack it, and a point is a decimal mark unless 1.1 and 1.10 both occur.
_READINGS = (_DECIMAL, f"[-+]?{_DECIMAL}", _COUNTER)
_ALL_NEGATIVE = re.compile(r"(^|[-_ =/])-#")


def series_order(names: Sequence[str], first_is_bare: bool = False) -> list[int] | None:
    """The positions of `names` by rising number, or None unless they are certainly one numbered series.

    Args:
        names: File names or paths, without their endings.
        first_is_bare: Whether the first name may lack its number, as in stack, stack_1, stack_2.
    """
    texts = [name.casefold().replace("\u2212", "-") for name in names]
    if len(texts) < 2:
        return list(range(len(texts)))
    for number in _READINGS:
        forms = {re.sub(number, "#", text) for text in texts}
        keys = [tuple(map(_value, re.findall(number, text))) for text in texts]
        if len(forms) == 1 and len(set(keys)) == len(keys):
            order = sorted(range(len(keys)), key=keys.__getitem__)
            return order if _is_certain(forms.pop(), [keys[position] for position in order]) else None
    bare = min(texts, key=len)
    later = [position for position, text in enumerate(texts) if text != bare]
    if first_is_bare and len(later) == len(texts) - 1 and all(_continues(bare, texts[n]) for n in later):
        rest = series_order([texts[position] for position in later])
        return rest and [texts.index(bare), *(later[position] for position in rest)]
    return None


def _value(text: str) -> int | float:
    """Whole numbers stay exact, since a time in ns has more digits than a float."""
    return int(text) if text.lstrip("+-").isdecimal() else float(re.sub("[,p]", ".", text))


def _is_certain(form: str, keys: list[tuple[int | float, ...]]) -> bool:
    """False for z_-1, z_-2, which may run either way, and for class3_frame17, which has a counter of its own."""
    fields = list(zip(*keys, strict=True))
    for sign in _ALL_NEGATIVE.finditer(form):
        if len(set(fields[form.count("#", 0, sign.start())])) > 1:
            return False
    counters = (field for field in fields if all(after - before == 1 for before, after in pairwise(sorted(field))))
    return all(list(field) == sorted(field) for field in counters)


def _continues(bare: str, name: str) -> bool:
    return bool(re.fullmatch(re.escape(bare) + r"\W*_?(x|part|file)?[-_ ]?\d+\)?", name))
