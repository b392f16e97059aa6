"""Rigs as commented TOML, and the presets that ship with the package."""

import inspect
import textwrap
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from photelm.common.errors import PhotelmError, suggest
from photelm.common.files import check_format
from photelm.common.spec import Spec
from photelm.common.units import Quantity

FORMAT = 1
_PRESETS = Path(__file__).with_name("presets")


def preset_names() -> list[str]:
    return sorted(path.stem for path in _PRESETS.glob("*.toml"))


def locate(source: str | Path) -> Path:
    """The file of a preset, or else `source` as a path."""
    if source in preset_names():
        return _PRESETS / f"{source}.toml"
    if not isinstance(source, str | Path) or not Path(source).is_file():
        raise PhotelmError(
            f"{str(source)!r} is neither a rig file nor a preset. {suggest(str(source), preset_names())}"
        )
    return Path(source)


def read(path: Path) -> dict[str, Any]:
    try:
        return parse(path.read_text(encoding="utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise PhotelmError(f"{path} is not UTF-8 text, as TOML must be. Save it again as UTF-8.") from None


def parse(text: str, origin: str = "the rig") -> dict[str, Any]:
    try:
        fields = tomlkit.parse(text).unwrap()
    except TOMLKitError as cause:
        raise PhotelmError(
            f'{origin} is not valid TOML: {cause}. A value with a unit needs quotes, as in "532 nm".'
        ) from None
    check_format(fields.pop("format", FORMAT), FORMAT, origin)
    return fields


def parse_setting(setting: str) -> tuple[str, Any]:
    """The key and value of "KEY=VALUE". The value is TOML, but text needs no quotes."""
    key, equals, value = (part.strip() for part in setting.partition("="))
    if not key or not equals:
        raise PhotelmError(f"{setting!r} is not a setting. Write KEY=VALUE, as in camera.bit_depth=12.")
    try:
        return key, tomlkit.parse(f"value = {value}").unwrap()["value"]
    except TOMLKitError:
        return key, value


def write(rig: Spec) -> str:
    lines = [f"format = {FORMAT}", *_fields(rig)]
    for key, value in rig:
        tables = [(f"[[{key}]]", part) for part in value] if isinstance(value, tuple) else [(f"[{key}]", value)]
        for header, part in tables:
            if isinstance(part, Spec):
                lines += ["", *_comment(inspect.getdoc(part)), header, *_fields(part)]
    return "\n".join(lines) + "\n"


def _comment(text: str | None) -> list[str]:
    return textwrap.wrap(text or "", 110, initial_indent="# ", subsequent_indent="# ")


def _fields(spec: Spec) -> list[str]:
    lines = []
    for key, value in spec.model_dump(mode="json").items():
        field = type(spec).model_fields[key]
        if isinstance(value, dict) or key == "elements":
            continue
        for marker in field.metadata:
            if isinstance(marker, Quantity) and value is not None:
                value = marker.format(value)
        line = f"{key} = {tomlkit.item('none' if value is None else value).as_string()}"
        lines.append(f"{line:<31} # {' '.join(field.description.split())}" if field.description else line)
    return lines
