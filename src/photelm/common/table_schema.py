"""How a table was written. A model keeps this, and reads later files by it."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

SCHEMA_KEY = "photelm.schema"
"""Where in its `attrs` a DataFrame holds its file's schema. It is JSON, since pandas copies `attrs` often."""
Content = Literal["text", "fractions", "whole", "index"]
"""What a column holds. An index is whole numbers from 0 up, of which none comes twice."""


@dataclass(frozen=True)
class ColumnFormat:
    """How the cells of one column are read. None stands for what the training file did not show."""

    kind: Literal["text", "number", "date"] | None = None
    """None is a number or a date."""
    decimal_mark: str | None = None
    """A point or a comma."""
    is_percent: bool | None = None
    """Whether the numbers are written as percentages."""
    date_order: str | None = None
    """Such as "%d %m %Y"."""


@dataclass(frozen=True)
class TableSchema:
    """The columns of a training file."""

    names: list[str]
    """All of them, in the file's order."""
    inputs: dict[str, ColumnFormat]
    """How each input column is read, by its name."""
    targets: list[str] = field(default_factory=list)
    """The columns that are predicted."""
    has_header: bool = True
    """Whether a row names the columns."""
    separator: str | None = None
    """None if the file was no text."""
    is_complete: bool = True
    """False if the file may have had more columns after these, which a model of format 1 cannot say."""
    categories: dict[str, list[str]] = field(default_factory=dict)
    """Known values of the text columns, which tell a row from a header. The encoding is what stores them."""
    contents: dict[str, Content | None] = field(default_factory=dict)
    """What the first two columns and the last held, which shows if those of a file without names are shifted."""

    def to_json(self) -> str:
        """The schema as text."""
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The schema that `to_json` wrote."""
        stored: dict[str, Any] = json.loads(text)
        inputs = {name: ColumnFormat(**written) for name, written in stored.pop("inputs").items()}
        return cls(inputs=inputs, **stored)
