"""A link's symbols: from the names of modes or from a file, and as files for a transmitter."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import listed
from photelm.common.stored_arrays import ARRAY_SUFFIXES, open_arrays
from photelm.common.types import Array
from photelm.optics.atmosphere.beams import Beams, grid_for, hermite_gauss
from photelm.readout import soft

Modes: TypeAlias = str | Path | Iterable[int | tuple[int, int] | str] | Any
"""Names of modes, a file of fields, or the fields themselves."""
MOST_SYMBOLS, USUAL_SYMBOLS = 256, 11
_HIGHEST_ORDER = 150
_MOST_VALUES = 2**27
_KEPT_SPECTRUM = 0.98  # of a given field's power; 1.5 times its band is simulated, and the rest is lost
_MODE = re.compile(r"(hg)?\s*([+-]?\d+)(?:\s*:\s*(\d+))?", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Alphabet:
    """Symbols of equal power, each a sum of the transmitter's `Beams`.

    Attributes:
        title: What kind they are, such as "OAM modes".
        mixing: (symbols, beams) complex weights; None if each beam is a symbol.
        bit_symbols: The symbol for each of `soft.gray_labels`, if that was learned.
        recipe: For a simple alphabet that was tuned, its sizes in words.
    """

    title: str
    names: tuple[str, ...]
    mixing: Array | None = None
    bit_symbols: Array | None = None
    recipe: str = ""

    @classmethod
    def numbered(cls, title: str, count: int, mixing: Array | None = None) -> Self:
        """Symbols that have no names of their own."""
        return cls(title, tuple(str(number + 1) for number in range(count)), mixing)

    def of(self, fields: Array) -> Array:
        """(..., symbols, y, x) the symbols' fields, from those of the beams (..., beams, y, x)."""
        if self.mixing is None:
            return fields
        flat = self.mixing @ fields.reshape(*fields.shape[:-2], -1)
        return np.asarray(flat.reshape(*flat.shape[:-1], *fields.shape[-2:]))

    @property
    def carriers(self) -> Array:
        """The symbol for each Gray label: as learned, or else the largest power of two of them, spread evenly."""
        count = len(self.names)
        spread = np.rint(np.linspace(0, count - 1, 2 ** int(math.log2(count)))).astype(int)
        return spread if self.bit_symbols is None else self.bit_symbols

    @property
    def bit_labels(self) -> list[str]:
        """Each symbol's bits, such as "011". A symbol that carries none has ""."""
        labels = ("".join(map(str, bits)) for bits in soft.gray_labels(len(self.carriers)))
        by_symbol = dict(zip(self.carriers.tolist(), labels, strict=True))
        return [by_symbol.get(symbol, "") for symbol in range(len(self.names))]


@dataclass(frozen=True, eq=False)
class Asked:
    """The symbols that a user asks for, before their size is known. One of the three is given.

    Attributes:
        laguerre: Pairs (l, p).
        hermite: Pairs of orders along x and y.
        beams: Fields of the user's own.
    """

    laguerre: tuple[tuple[int, int], ...] = ()
    hermite: tuple[tuple[int, int], ...] = ()
    beams: Beams | None = None

    @classmethod
    def of(cls, modes: Modes | None, symbols: int | None, width: float | None) -> Self:
        """Read `--modes` and `--symbols`.

        Args:
            width: Of the array in m, for fields that do not state their pitch.
        """
        if symbols is not None and not (isinstance(symbols, int | np.integer) and 2 <= symbols <= MOST_SYMBOLS):
            raise PhotelmError(f"--symbols is a whole number from 2 to {MOST_SYMBOLS}, not {symbols}.")
        family = "oam" if modes is None else modes.strip().lower() if isinstance(modes, str) else ""
        if family == "oam":
            return cls(laguerre=tuple((order, 0) for order in oam_orders(symbols or USUAL_SYMBOLS)))
        if family == "hg":
            return cls(hermite=hermite_orders(symbols or USUAL_SYMBOLS))
        if isinstance(modes, Path) or family.endswith(ARRAY_SUFFIXES):
            asked = cls(beams=_read_fields(Path(str(modes)).expanduser(), width))
        elif isinstance(modes, np.ndarray) and modes.ndim == 3:
            asked = cls(beams=_sampled(modes, None, width, "the array"))
        else:
            asked = cls(**_named(modes))
        if symbols not in (None, asked.count):
            raise PhotelmError(
                f"--modes holds {asked.count} symbols, and --symbols asks for {symbols}. Give one of them."
            )
        return asked

    @property
    def count(self) -> int:
        """Of the symbols."""
        return len(self.laguerre or self.hermite or self.beams.fields)  # type: ignore[union-attr]

    def at(self, waist: float) -> tuple[Beams | None, Alphabet | None]:
        """The beams and the alphabet for a waist in m. Laguerre-Gauss modes need neither: a `Channel` holds them."""
        if self.beams is not None:
            return self.beams, Alphabet.numbered("Given fields", self.count)
        if not self.hermite:
            return None, None
        grid = grid_for(max(map(sum, self.hermite)), waist)
        fields = np.array([hermite_gauss(*mode, waist, grid.positions, grid.positions) for mode in self.hermite])
        names = tuple(f"HG{along_x}:{along_y}" for along_x, along_y in self.hermite)
        return Beams((fields * grid.pitch).astype(np.complex64), grid.pitch), Alphabet("Hermite-Gauss modes", names)


def oam_orders(count: int, step: int = 1) -> list[int]:
    """So many values of l, a step apart and as near to 0 as can be."""
    return [step * number - step * (count - 1) // 2 for number in range(count)]


def hermite_orders(count: int) -> tuple[tuple[int, int], ...]:
    """The orders along x and y of the lowest Hermite-Gauss modes. In a group, the ends differ most and come first."""
    groups = range(math.isqrt(2 * count) + 1)
    modes = [(total - along_y, along_y) for total in groups for along_y in range(total + 1)]
    return tuple(sorted(modes, key=lambda mode: (sum(mode), min(mode)))[:count])


def _named(modes: Any) -> dict[str, Any]:
    try:
        parts = modes.split(",") if isinstance(modes, str) else list(modes)
        texts = [part if isinstance(part, str) else ":".join(f"{own:g}" for own in np.ravel(part)) for part in parts]
    except (TypeError, ValueError):
        texts = [str(modes)[:40] + "?"]
    found = [_MODE.fullmatch(text.strip()) for text in texts]
    pairs = tuple((int(own[2]), int(own[3] or 0)) for own in found if own)
    kinds = {bool(own[1]) for own in found if own}
    if len(kinds) > 1:
        raise PhotelmError("--modes cannot mix Laguerre-Gauss and Hermite-Gauss modes. Give such fields in a file.")
    if len(pairs) < len(texts) or (kinds == {True} and min(map(min, pairs)) < 0):
        raise PhotelmError(
            "--modes takes Laguerre-Gauss modes as l or l:p, such as -1,0,0:1; Hermite-Gauss modes, such as "
            f"HG0:0,HG1:0; oam or hg; or a .npy, .npz, .mat or HDF5 file of fields. It cannot read {listed(texts)}."
        )
    if not 2 <= len(set(pairs)) == len(pairs) <= MOST_SYMBOLS or max(abs(n) + 2 * m for n, m in pairs) > _HIGHEST_ORDER:
        raise PhotelmError(f"give from 2 to {MOST_SYMBOLS} different modes, of orders up to {_HIGHEST_ORDER}.")
    return {"hermite" if kinds == {True} else "laguerre": pairs}


def _read_fields(file: Path, width: float | None) -> Beams:
    arrays = open_arrays(file)
    stacks = [name for name, array in arrays.items() if len(array.shape) == 3]
    name = "fields" if "fields" in stacks else stacks[0] if len(stacks) == 1 else None
    if name is None or arrays[name].size > _MOST_VALUES:
        raise PhotelmError(
            f"{file.name} holds {listed(arrays) or 'nothing'}. It needs one array of shape (symbols, y, x) and at most "
            f"{_MOST_VALUES:,} values, or among several one that is named fields."
        )
    pitch = arrays["pitch"].read() if "pitch" in arrays else None
    if pitch is not None and not (pitch.size == 1 and pitch.dtype.kind in "fiu" and 1e-8 < pitch.item() < 0.5):
        raise PhotelmError(f"the pitch in {file.name} must be one number in m, such as 0.002.")
    return _sampled(arrays[name].read(), None if pitch is None else pitch.item(), width, file.name)


def _sampled(fields: Array, pitch: float | None, width: float | None, where: str) -> Beams:
    """Fields of unit power, on a grid that is just fine enough for them."""
    if fields.shape[0] == fields.shape[1] != fields.shape[2]:  # as MATLAB stacks them
        fields = np.moveaxis(fields, 2, 0)
    if fields.dtype.kind not in "fciu" or not 2 <= len(fields) <= MOST_SYMBOLS or min(fields.shape[1:]) < 4:
        raise PhotelmError(f"{where} must hold from 2 to {MOST_SYMBOLS} fields as (symbols, y, x), not {fields.shape}.")
    powers = np.sum(np.abs(fields).astype(float) ** 2, axis=(1, 2))
    if not (np.isfinite(powers) & (powers > 0)).all():
        raise PhotelmError(f"every field in {where} must hold finite numbers, and some light.")
    flat = fields.reshape(len(fields), -1) / np.sqrt(powers)[:, None]
    if np.abs(np.triu(flat @ flat.conj().T, 1)).max() > 1 - 1e-6:
        raise PhotelmError(f"two of the fields in {where} are the same, so no receiver can tell them apart.")
    corners = np.abs(flat.reshape(fields.shape)[:, [0, -1]][:, :, [0, -1]])
    if fields.dtype.kind != "c" and np.mean(corners**2) * flat.shape[1] > 0.3:
        raise PhotelmError(
            f"{where} holds real numbers that fill its corners, so they may be phases. Give complex fields, such as "
            "amplitude * exp(1j * phase)."
        )
    if pitch is None and width is None:
        raise PhotelmError(f"{where} has no array named pitch, in m. Give the fields' width as --transmitter.")
    pitch = pitch or (width or 0) / max(fields.shape[1:])

    size = 2 * math.ceil(0.625 * max(fields.shape[1:]))  # room for the ringing of a hard edge
    harmonics = np.fft.fftfreq(size, 1 / size)
    spectra = np.fft.fft2((fields / np.sqrt(powers)[:, None, None]).astype(np.complex64), (size, size), norm="ortho")
    radii = np.hypot(harmonics[:, None], harmonics).ravel()
    bands = [
        np.quantile(radii, _KEPT_SPECTRUM, weights=np.abs(own.ravel()) ** 2, method="inverted_cdf") for own in spectra
    ]
    count = min(size, 2 * math.ceil(1.5 * max(bands) + 2))
    # Sum the harmonics that are kept, at the points of a coarser grid around the array's center.
    kept = np.abs(harmonics) < count / 2
    places = (np.arange(count) - (count - 1) / 2) * size / count
    down, across = (
        np.exp(2j * np.pi * np.outer(places + (length - 1) / 2, harmonics[kept]) / size) / math.sqrt(count)
        for length in fields.shape[1:]
    )
    return Beams((down @ spectra[:, kept][:, :, kept] @ across.T).astype(np.complex64), pitch * size / count)


def embedded_waist(beams: Beams) -> float:
    """The waist in m of the Gaussian modes that spread as these beams do."""
    return math.sqrt(beams.radius(0, 1) / (math.pi * beams.band))
