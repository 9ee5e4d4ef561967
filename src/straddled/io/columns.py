"""What a column holds, gathered block by block, and whether that makes it a feature."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from ..core.errors import StraddledError, listing
from ..features.columns import FileFormat, numbered, require_columns
from .numbers import DATE_OR_TIME, NumberReader

ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|idx|index|row|key|#|unnamed(_|: )0|__index_level_0__)$|.*[a-z](Id|ID)$"
)
TIME_NAME = re.compile(r"(?i)(.*[\W_])?(time|timestamp|date|datetime|epoch|unixtime|t|ts)([\W_].*)?$")
SECONDS_TO_1990 = 6.3e8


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
        # A time is in order, or counts from 1970. A duration or a temperature named T does neither.
        clues = [bool(TIME_NAME.match(self.name)), np.ptp(np.sign(steps)) < 2, values.min() > SECONDS_TO_1990]
        if steps.any() and sum(clues) > 1:
            return "a time"
        if (values != np.round(values)).any():
            return None
        # It counts the rows in any order, or in even steps with a few gaps or restarts.
        distinct, step = len(np.unique(values)) == len(values), np.median(steps)
        if (step and (steps == step).mean() > 0.9) or (distinct and np.ptp(values) == len(values) - 1):
            return "a row counter"
        return "an id" if ID_NAME.match(self.name) or (distinct and self.name.lower().endswith("id")) else None


def numbered_width(names: Sequence[str]) -> int:
    """How many columns a file has, if they have no names. The label of an .npz does not count."""
    names = names[:-1] if names[-1] == "y" else names
    return len(names) if tuple(names) == numbered(len(names)) else 0


def feature_names(wanted: Sequence[str], form: FileFormat, names: Sequence[str], source: str) -> list[str]:
    """A file's names for a model's columns. With no names it must be laid out as in training, or be only those."""
    width = numbered_width(names)
    if width in (0, form.width):
        return require_columns(wanted, names, source)
    if width != len(wanted):
        raise StraddledError(
            f"{source} has {width} columns and no names, and the model takes {len(wanted)}: {listing(wanted)}. "
            "Give it just those, or the columns of the training file."
        )
    return list(names[:width])
