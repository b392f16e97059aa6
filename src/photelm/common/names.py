"""Names and labels as people type them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from photelm.common.errors import PhotelmError, suggest

_ONE_UNIT = (
    r"([fpnuµμmcdhkMGT]?(m|g|s|A|K|V|W|J|N|Hz|Pa|bar|eV|mol|M|[lL]|Ω|[oO]hm|F|C|T|S|rad|sr|lm|lx|cd)"
    r"|°[CF]?|deg ?[CF]?|%|dB[mc]?|min|h|sec|pp[mb]|px|cps|rpm|[aA]\.? ?[uU]\.?|arb\..*|OD|RIU|Å"
    r"|(?i:(count|second|volt|ampere|watt|degree)s?))(\^?-?\d|⁻?[¹²³])?"
)
_UNIT = re.compile(rf"\[\D.*\]|\(?(1/)?{_ONE_UNIT}([/*· ]{_ONE_UNIT})*\)?")


def is_unit(text: str) -> bool:
    """Whether a text is a physical unit, such as mV, (nm) or mW/cm^2, or stands in square brackets."""
    return bool(_UNIT.fullmatch(text))


def folded(name: object) -> str:
    """A name without its letter case, stray spaces and choice of separator."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().replace("_", " ").split())


def find_name(name: object, names: Sequence[object], where: str, what: str = "column") -> int:
    """The position of `name` among `names`: exactly, or else up to case and spaces."""
    texts = [str(other) for other in names]
    matches = [n for n, text in enumerate(texts) if text == str(name)]
    matches = matches or [n for n, text in enumerate(texts) if folded(text) == folded(name)]
    if len(matches) > 1:
        raise PhotelmError(f"{where} has {len(matches)} {what}s named {str(name)!r}. Give each its own name.")
    if not matches:
        raise PhotelmError(f"{where} has no {what} {str(name)!r}. {suggest(str(name), texts)}")
    return matches[0]


def tidy(text: str) -> str:
    """The text without the differences that nobody can see, such as a no-break space."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ")


def as_text(cell: object) -> str:
    """A cell's text, the same whether it was stored as a number or typed."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    return str(cell).upper() if isinstance(cell, bool) else tidy(str(cell)).strip()


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items, for a message.

    Args:
        most: How many are named. The rest are counted.
    """
    texts = [str(item) for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
