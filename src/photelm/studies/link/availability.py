"""For how much of a measured season each receiver meets a required error rate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from photelm.common.errors import PhotelmError
from photelm.common.names import find_name, listed
from photelm.common.types import Array
from photelm.studies.link.methods import Level
from photelm.studies.link.single_mode import SINGLE_MODES

if TYPE_CHECKING:
    import pandas as pd

_STRENGTHS = 7
_MOST_CN2 = 1e-9  # m^(-2/3); more is no air
_WIND = r"^(?!.*(dir|gust|window|chill)).*(wind|spd|speed)|^ws(ms|kmh|mph|kts?)?$"
_WIND_UNITS = {  # how a unit is written, and its size in m/s
    "km/h": (r"km ?/? ?hr?|kph", 1 / 3.6),
    "knots": (r"knots?|kts?|kn", 1852 / 3600),
    "mph": (r"mph", 0.44704),
}


@dataclass(frozen=True, eq=False)
class Record:
    """A measured record, whose rows each stand for the same length of time.

    Attributes:
        cn2: (rows,) in m^(-2/3).
        wind: (rows,) in m/s, and NaN where it is unknown.
        notes: What the user should know about how it was read.
    """

    cn2: Array
    wind: Array
    notes: list[str]

    def strengths(self) -> list[float]:
        """The values of Cn2 to simulate, at equal ratios from the 1st to the 99.5th percentile."""
        least, most = np.quantile(self.cn2, [0.01, 0.995])
        return list(dict.fromkeys(np.geomspace(least, most, _STRENGTHS).tolist()))


@dataclass(frozen=True)
class Availability:
    """The share of a record's time for which each method is good enough.

    Attributes:
        error_rate: The most symbol errors that are allowed, before any error correction.
        shares: By method: that share, and the ends of its 95% interval over screens.
        rows: How many measurements the record has.
        beyond: The share of them above the strongest simulated turbulence. They count as unavailable.
        coherence_times: Percentiles 1, 50 and 99 of 0.314 r0 / wind in s; none without a wind in the record.
        notes: On how the record was read.
    """

    error_rate: float
    shares: dict[str, tuple[float, float, float]]
    rows: int
    beyond: float
    coherence_times: list[float]
    notes: list[str]


def read_record(source: "str | Path | pd.DataFrame", cn2_column: str | None, wind_column: str | None) -> Record:
    """Read Cn2 and the wind.

    Args:
        cn2_column: Its name; by default the one name that holds "cn2".
        wind_column: Its name; by default the one that reads like a wind speed, if there is one.
    """
    notes: list[str] = []
    units: dict[str, str] = {}
    if not isinstance(source, str | Path):
        where, names = "the record", list(map(str, source.columns))
        column = source.set_axis(names, axis=1).__getitem__
    else:
        file, _, sheet = (str(source), "", "") if Path(source).is_file() else str(source).partition("#")
        path = Path(file).expanduser()
        where = path.name
        if not path.is_file():
            raise PhotelmError(f"there is no file {path}.")
        if path.suffix.lower() in (".nc", ".cdf"):
            variables, units = _netcdf_variables(path)
            names, column = list(variables), variables.__getitem__
        else:
            from photelm.data.tables.reading import read_table

            table = read_table(path, sheet or None, has_header=True)
            # A cell without any digit, such as a logger's "ERR", is a gap.
            for name in table.cells.select_dtypes(["object", "string"]):
                table.cells[name] = table.cells[name].replace(r"^\D+$", "", regex=True)
            names, column, notes = table.names, table.typed, table.notes

    cn2_name = _chosen(names, cn2_column, r"cn2", where, "--cn2-column")
    if cn2_name is None:
        raise PhotelmError(f"{where} has no column named like Cn2. Choose one with --cn2-column: {listed(names)}.")
    cn2 = _numbers(column(cn2_name), cn2_name, where)
    known = cn2 > 0
    if not known.any() or np.median(cn2[known]) > _MOST_CN2:
        raise PhotelmError(
            f"{cn2_name!r} of {where} must hold Cn2 in m^(-2/3), such as 1e-14, not a multiple or a logarithm."
        )
    known &= cn2 <= _MOST_CN2
    if not known.all():
        notes.append(f"Left out for want of a plausible Cn2: {(~known).sum():,} of the {len(cn2):,} rows of {where}.")
    wind_name = _chosen(names, wind_column, _WIND, where, "--wind-column")
    wind = np.full(len(cn2), np.nan) if wind_name is None else _numbers(column(wind_name), wind_name, where)
    if len(wind) != len(cn2):
        raise PhotelmError(f"{wind_name!r} and {cn2_name!r} of {where} differ in length. Check --wind-column.")
    if wind_name is not None:
        unit, size = _wind_unit(units.get(wind_name) or wind_name)
        wind = wind * size
        notes.append(f"The wind is {wind_name!r}, taken to be in {unit} and across the path.")
    return Record(cn2[known], wind[known], notes)


def availability(record: Record, cn2s: Sequence[Any], levels: Sequence[Level], error_rate: float) -> Availability:
    """Interpolate each method's error rate over log Cn2, and count the record's rows at which it is low enough.

    Args:
        cn2s: The simulated strengths, in m^(-2/3).
    """
    order = np.argsort(cn2s)
    simulated, ordered = np.log(np.maximum(cn2s, 1e-30))[order], [levels[number] for number in order]
    measured = np.log(record.cn2)
    within = measured <= simulated[-1] + 1e-6

    def share(errors: Sequence[float]) -> float:
        return float(np.mean(within & (np.interp(measured, simulated, errors) <= error_rate)))

    shares = {}
    for method in levels[0].scores:
        if method != "sorter_share":  # which makes no decision
            scores = np.array([[level.scores[method].mean, *level.scores[method].interval] for level in ordered])
            mean, low, high = map(share, (1 - scores.T).tolist())
            shares[method] = mean, low, high
    for name in SINGLE_MODES:
        errors = np.array(
            [[level.single_mode[name].error_rate, *level.single_mode[name].interval] for level in ordered]
        )
        mean, high, low = map(share, errors.T.tolist())
        shares[name] = mean, low, high
    windy = (record.wind > 0) & (record.wind < 100)
    times = []
    if windy.any():
        r0 = ordered[-1].r0 * np.exp(0.6 * (simulated[-1] - measured[windy]))
        times = np.quantile(0.314 * r0 / record.wind[windy], [0.01, 0.5, 0.99]).tolist()
    return Availability(error_rate, shares, len(measured), float(1 - within.mean()), times, record.notes)


def _wind_unit(label: str) -> tuple[str, float]:
    """The unit that a label such as "Wind (km/h)" states, or else m/s, and its size in m/s."""
    for unit, (written, size) in _WIND_UNITS.items():
        if re.search(rf"(?<![a-z])({written})(?![a-z])", label.lower()):
            return unit, size
    return "m/s", 1.0


def _netcdf_variables(path: Path) -> tuple[dict[str, Array], dict[str, str]]:
    """Each series by its name, and its stated unit, which may be empty."""
    from scipy.io import netcdf_file

    try:
        with path.open("rb") as file, netcdf_file(file, mmap=False, maskandscale=True) as netcdf:
            series = {
                name: own for name, own in netcdf.variables.items() if len(own.shape) == 1 and own.typecode() != "c"
            }
            values = {name: np.ma.filled(own[:].astype(float), np.nan) for name, own in series.items()}
            units = {name: getattr(own, "units", b"").decode("latin-1") for name, own in series.items()}
            return values, units
    except (TypeError, ValueError, IndexError, KeyError, AttributeError):
        raise PhotelmError(
            f"{path.name} is damaged, or is no classic NetCDF file. Convert NetCDF-4 with `nccopy -k classic`."
        ) from None


def _chosen(names: list[str], given: str | None, pattern: str, where: str, option: str) -> str | None:
    if given is not None:
        return names[find_name(given, names, where)]
    found = [name for name in names if re.search(pattern, re.sub(r"[^a-z0-9]", "", name.lower().replace("²", "2")))]
    if len(found) > 1:
        raise PhotelmError(f"{where} has the columns {listed(found)}. Choose one with {option}.")
    return found[0] if found else None


def _numbers(values: Any, name: str, where: str) -> Array:
    try:
        return np.asarray(values.astype(float))
    except (TypeError, ValueError) as cause:
        raise PhotelmError(f"{name!r} of {where} must hold numbers: {cause}.") from None
