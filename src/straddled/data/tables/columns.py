"""What a column holds, gathered block by block, and whether that makes it a feature."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from ...models.columns import require_columns
from ..dataset import numbered
from .numbers import NumberReader

ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|idx|index|row|key|#|unnamed(_|: )0|__index_level_0__)$|.*[a-z](Id|ID)$"
)
TIME_NAME = re.compile(r"(?i)(.*[\W_])?(time|timestamp|date|datetime|epoch|unixtime|t|ts)([\W_].*)?$")
DATE_OR_TIME = re.compile(r"\d{1,4}([-/.:])\d{1,2}\1\d{1,4}|\d{1,2}:\d\d")


@dataclass
class Column:
    name: str
    chunks: list[np.ndarray] = field(default_factory=list)
    numbers: int = 0
    strays: int = 0
    first_stray: tuple[int, str] = (0, "")  # its row, from 1, and its text

    def read(self, reader: NumberReader, block: pa.RecordBatch, rows_before: int) -> np.ndarray:
        values, strays = reader.read(self.name, cells := block[self.name])
        self.numbers += len(values) - int(np.isnan(values).sum())
        if len(strays) and not self.strays:
            self.first_stray = rows_before + int(strays[0]) + 1, str(cells[int(strays[0])].as_py())[:40]
        self.strays += len(strays)
        return values

    def store(self, values: np.ndarray) -> None:
        """As float32, unless that would blur the differences between the values."""
        with np.errstate(all="ignore"):
            narrow = values.astype(np.float32)
            blur, spread = np.fmax.reduce(np.abs(values - narrow)), np.fmax.reduce(values) - np.fmin.reduce(values)
        self.chunks.append(values.copy() if blur > 1e-5 * spread and spread > 0 else narrow)

    @property
    def stray_note(self) -> str:
        row, text = self.first_stray
        return f"Column {self.name!r}: read {self.strays:,} non-numeric cells as blanks, first {text!r} in row {row:,}."

    def why_not_numeric(self) -> str | None:
        if self.numbers > self.strays:
            return None
        return "empty" if not self.strays else "dates or times" if DATE_OR_TIME.match(self.first_stray[1]) else "text"

    def why_not_measured(self) -> str | None:
        """Why the numbers only tell the rows apart, if so."""
        values = np.concatenate(self.chunks)
        values = values[~np.isnan(values)]
        if len(values) < 5 or not np.isfinite(values).all():
            return None
        steps = np.diff(values)
        # A time is in order, or is seconds since 1970. A duration or a temperature named T is neither.
        if TIME_NAME.match(self.name) and steps.any() and (np.ptp(np.sign(steps)) < 2 or values.min() > 1e7):
            return "a time"
        if (values != np.round(values)).any():
            return None
        # It counts the rows in any order, or upwards with a few gaps or restarts.
        if (steps == 1).mean() > 0.9 or (np.ptp(values) == len(values) - 1 == len(np.unique(values)) - 1):
            return "a row counter"
        return "an id" if ID_NAME.match(self.name) else None


def feature_names(wanted: Sequence[str], names: Sequence[str], source: str) -> list[str]:
    """A file's names for a model's columns. A file that has no names, and just that many columns, goes by position."""
    by_position = tuple(names) == numbered(len(wanted)) and set(names) != set(wanted)
    return list(names) if by_position else require_columns(wanted, names, source)
