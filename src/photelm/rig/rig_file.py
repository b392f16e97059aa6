"""Rigs as commented TOML, and the presets that ship with the package."""

import inspect
import textwrap
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Table

from photelm.common import migrations
from photelm.common.errors import PhotelmError, suggest
from photelm.common.files import check_format
from photelm.common.spec import UNSET_WORDS, Spec, TypedWord, as_typed, means_unset
from photelm.common.units import Quantity

FORMAT = 3
# How None is written where the word would be ambiguous, and how text is written that could pass for None.
_NONE, _TEXT = "$none", "$text"
_COMMENT_COLUMN = 32
_PRESETS = Path(__file__).with_name("presets")


def preset_names() -> list[str]:
    """The names of the rigs that come with photelm, in alphabetical order."""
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
    """The nested dictionaries in a rig file."""
    try:
        return parse(path.read_text(encoding="utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise PhotelmError(f"{path} is not UTF-8 text, as TOML must be. Save it again as UTF-8.") from None


def parse(text: str, origin: str = "the rig") -> dict[str, Any]:
    """The nested dictionaries that some TOML stands for."""
    try:
        fields = tomlkit.parse(text).unwrap()
    except TOMLKitError as cause:
        raise PhotelmError(
            f'{origin} is not valid TOML: {cause}. A value with a unit needs quotes, as in "532 nm".'
        ) from None
    version = fields.pop("format", FORMAT)
    check_format(version, FORMAT, origin)
    fields = {key: _decoded(value) for key, value in fields.items()}
    return fields if version == FORMAT else migrations.rig(fields)


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return [_decoded(item) for item in value]
    if not isinstance(value, dict):
        return value
    if list(value) == [_NONE]:
        return None
    if list(value) == [_TEXT]:
        return value[_TEXT]
    return {key[1:] if key.startswith("$$") else key: _decoded(as_typed(item)) for key, item in value.items()}


def parse_setting(setting: str) -> tuple[str, Any]:
    """The key and value of "KEY=VALUE". The value is TOML, but text needs no quotes."""
    key, equals, value = (part.strip() for part in setting.partition("="))
    if not key or not equals:
        raise PhotelmError(f"{setting!r} is not a setting. Write KEY=VALUE, as in camera.bit_depth=12.")
    try:
        return key, tomlkit.parse(f"value = {value}").unwrap()["value"]
    except TOMLKitError:
        return key, value


def write(rig: Spec, fields: dict[str, Any]) -> str:
    """A rig as TOML, with each field's explanation as a comment.

    Args:
        fields: Its values, as `Rig.to_dict` gives them.
    """
    document = tomlkit.document()
    document.add("format", FORMAT)
    for key, value in rig:
        if isinstance(value, Spec):
            document.add(key, _table(value, fields[key]))
        elif key == "elements":
            tables = tomlkit.aot()
            for element, own in zip(value, fields[key], strict=True):
                tables.append(_table(element, own))
            document.add(key, tables)
        elif key in fields:
            document.add(key, _item(rig, key, fields[key]))
    return document.as_string()


def _table(spec: Spec, fields: dict[str, Any]) -> Table:
    table = tomlkit.table()
    for line in textwrap.wrap(inspect.getdoc(spec) or "", 108):
        table.add(tomlkit.comment(line))
    for key, value in fields.items():
        table.add(key, _item(spec, key, value))
    return table


def _item(spec: Spec, key: str, value: Any) -> Any:
    field = type(spec).model_fields[key]
    for marker in field.metadata:
        if isinstance(marker, Quantity) and value is not None:
            value = marker.format(value)
    if value is None and means_unset(field, TypedWord("none")):
        item = tomlkit.item("none")
    elif isinstance(value, str) and not means_unset(field, as_typed(value)):
        item = tomlkit.item(value)
    else:
        item = _encoded(value)
    if field.description:
        item.comment(" ".join(field.description.split()))
        item.trivia.comment_ws = " " * max(1, _COMMENT_COLUMN - len(f"{key} = {item.as_string()}"))
    return item


def _encoded(value: Any) -> Any:
    """Any value that JSON can hold, as TOML on one line."""
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_encoded, value))
        return array
    table = tomlkit.inline_table()
    if value is None:
        table.append(_NONE, True)
    elif value in UNSET_WORDS:
        table.append(_TEXT, value)
    elif isinstance(value, dict):
        for key, item in value.items():
            table.append(f"${key}" if key.startswith("$") else key, _encoded(item))
    else:
        return tomlkit.item(value)
    return table
