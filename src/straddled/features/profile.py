"""What a column of training data holds, gathered block by block, and the reasons to leave a column out."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from .notation import DATE_OR_TIME
from .numbers import NumberReader, is_boolean

ID_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|idx|index|row|key|#|unnamed(_|: )0|__index_level_0__)$|.*[a-z](Id|ID)$"
)
TIME_NAME = re.compile(r"(?i)(.*[\W_])?(time|timestamp|date|datetime|epoch|unixtime|t|ts)([\W_].*)?$")
SECONDS_TO_1990 = 6.3e8
EMPTY = "empty"
ROW_MARKERS = TIME, COUNTER, ID = "a time", "a row counter", "an id"


@dataclass
class Profile:
    """One column. `chunks` holds its cells, a block at a time, in as little memory as loses nothing of use."""

    name: str
    reader: NumberReader
    chunks: list[np.ndarray] = field(default_factory=list)
    boolean: bool = False

    def add(self, cells: pd.Series) -> None:
        self.boolean = is_boolean(cells)
        self.chunks.append(_narrowed(self.reader.read(cells)))

    def why_not_numeric(self) -> str | None:
        tally = self.reader.tallies[self.name]
        if self.boolean:
            return "text"  # as true and false are in a text file
        if tally.numbers > tally.strays:
            return None
        if not tally.strays:
            return EMPTY
        return "dates or times" if DATE_OR_TIME.match(tally.first_stray) else "text"

    def why_not_measured(self) -> str | None:
        """Why the numbers only tell the rows apart, if so."""
        values = np.concatenate(self.chunks)
        values = values[~np.isnan(values)]
        if len(values) < 5 or not np.isfinite(values).all():
            return None
        if _is_time(self.name, values):
            return TIME
        if (values != np.round(values)).any():
            return None
        all_differ = len(np.unique(values)) == len(values)
        counts_in_any_order = all_differ and np.ptp(values) == len(values) - 1
        if counts_in_any_order or _has_even_steps(values):
            return COUNTER
        if ID_NAME.match(self.name) or (all_differ and self.name.lower().endswith("id")):
            return ID
        return None


def _is_time(name: str, values: np.ndarray) -> bool:
    """A time is in order, or counts from 1970. A duration or a temperature named T does neither."""
    steps = np.diff(values)
    in_order = (steps >= 0).all() or (steps <= 0).all()
    clues = [bool(TIME_NAME.match(name)), bool(in_order), bool(values.min() > SECONDS_TO_1990)]
    return bool(steps.any()) and clues.count(True) >= 2


def _has_even_steps(values: np.ndarray) -> bool:
    """Allowing for a few gaps or restarts."""
    steps = np.diff(values)
    usual_step = np.median(steps)
    return bool(usual_step != 0 and np.mean(steps == usual_step) > 0.9)


def _narrowed(values: np.ndarray) -> np.ndarray:
    """A copy as float32, unless that would blur the differences between the values."""
    with np.errstate(all="ignore"):
        narrow = values.astype(np.float32)
        blur = np.fmax.reduce(np.abs(values - narrow))
        spread = np.fmax.reduce(values) - np.fmin.reduce(values)
    if spread > 0 and blur > 1e-5 * spread:
        return values.copy()
    return narrow
