"""Which columns give each row its time and its group, and reading them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from ...core.errors import StraddledError
from ..columns import require_columns
from ..levels import distinct_texts, level_key
from .dates import DAY, SECOND, has_year_last, is_day_first, read_dates, read_numbers, texts_of

UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}


class Stamps(NamedTuple):
    """For each row."""

    times: np.ndarray  # in the clock's unit; NaN for a blank
    groups: np.ndarray  # numbered from 0, as they first appear


@dataclass(frozen=True)
class Clock:
    columns: tuple[str, ...] = ()  # none to count the rows, or one, or a date's and a time's
    group: str = ""
    kind: Literal["rows", "numbers", "dates"] = "rows"
    day: float = 0  # its length in the clock's unit, if the times tell the time of day
    day_first: bool | None = None  # in a date such as 01/02/2026
    has_zone: bool | None = None
    step: float = 1  # the usual time from a row to the next
    gap: float = 0  # a longer step than this is a gap; 0 if none is

    @property
    def names(self) -> tuple[str, ...]:
        """All the columns that it reads."""
        return (*self.columns, self.group) if self.group else self.columns

    @property
    def example(self) -> dict[str, Any]:
        """A cell for each of those, which is none of the user's."""
        moment = "2026-01-01 12:00:00" + ("Z" if self.has_zone else "")
        cells: list[Any] = moment.split(maxsplit=len(self.columns) - 1) if self.kind == "dates" else [0.0]
        return dict(zip(self.columns, cells, strict=False)) | ({self.group: "example"} if self.group else {})

    def shown(self, times: np.ndarray) -> pd.Index:
        """As dates, or as the numbers that they were."""
        if self.kind == "dates":
            return pd.to_datetime(np.asarray(times, np.int64), unit="us", utc=bool(self.has_zone))
        return pd.Index(times.astype(np.int64) if (times % 1 == 0).all() else times)

    def length_in_words(self, length: float) -> str:
        """
        >>> Clock(day=86_400).length_in_words(5400), Clock().length_in_words(1)
        ('1.5 hours', '1 row')
        """
        if self.kind != "dates" and not self.day:
            unit = "row" if self.kind == "rows" else "unit"
        else:
            seconds = length * 86_400 / (self.day or DAY)
            unit = next((name for name, size in UNITS.items() if seconds >= size), "second")
            length = seconds / UNITS[unit]
        number = f"{length:,.0f}" if length >= 100 else f"{length:.3g}"
        return f"{number} {unit}{'' if number == '1' else 's'}"

    @property
    def second(self) -> float:
        """Its length in the clock's unit, or NaN if that is not known."""
        return SECOND if self.kind == "dates" else self.day / 86_400 or np.nan


class ClockReader:
    """Reads one table's times and groups, block after block. With `is_strict`, zones must be as in training."""

    def __init__(self, clock: Clock, names: Sequence[str], source: str, is_strict: bool = False) -> None:
        self.clock = clock
        self.source = source
        self.is_strict = is_strict
        self.names = require_columns(clock.names, names, source)
        self.groups: dict[str, int] = {}
        self.group_names: list[str] = []  # as first written
        self.notes: list[str] = []
        self.count = 0
        self.day_first = clock.day_first
        self.has_zone: bool | None = None

    def read(self, block: pd.DataFrame) -> Stamps:
        stamps = Stamps(self._times(block), self._groups(block))
        self.count += len(block)
        return stamps

    def _times(self, block: pd.DataFrame) -> np.ndarray:
        if self.clock.kind == "rows":
            return self.count + 1.0 + np.arange(len(block))
        cells = joined_cells(block[self.names[: len(self.clock.columns)]])
        if self.clock.kind == "numbers":
            return read_numbers(cells)
        if self.day_first is None and has_year_last(cells):
            self.day_first = is_day_first(cells)
            if self.day_first is None:
                self.notes = ["The dates do not tell whether the day or the month comes first; took the day."]
        times, has_zone = read_dates(cells, self.day_first is not False)
        if has_zone is not None:
            self._check_zone(has_zone)
            self.has_zone = has_zone
        return times

    def _check_zone(self, has_zone: bool) -> None:
        if self.has_zone not in (None, has_zone):
            raise StraddledError(f"Only some times of {self.source} have a time zone. Give one to all, or to none.")
        if self.is_strict and self.clock.has_zone not in (None, has_zone):
            theirs, ours = ("a", "none") if has_zone else ("no", "one")
            raise StraddledError(
                f"The times of {self.source} have {theirs} time zone and those of training had {ours}, so the time "
                "of day is not known. Write them as in training."
            )

    def _groups(self, block: pd.DataFrame) -> np.ndarray:
        if not self.clock.group:
            return np.zeros(len(block), np.int32)
        places, texts = distinct_texts(block[self.names[-1]])
        numbers = np.zeros(len(texts), np.int32)
        for place in pd.unique(places):
            numbers[place] = self.groups.setdefault(level_key(texts[place]), len(self.groups))
            if len(self.groups) > len(self.group_names):
                self.group_names.append(texts[place])
        return numbers[places]


def joined_cells(table: pd.DataFrame) -> pd.Series:
    """One column as it is, or a date and a time as one text."""
    if table.shape[1] == 1:
        return table.iloc[:, 0]
    dates, times = (texts_of(cells) for _, cells in table.items())
    dates = dates.str.replace(r"[ T]00:00:00(\.0+)?$", "", regex=True)  # as a workbook has its dates
    return (dates + " " + times).where((dates != "") & (times != ""), "").rename(" and ".join(table.columns))


def with_index_columns(frame: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The frame, in which those of these names that are in its index are columns too. An unnamed one is `index`."""
    levels = {str(name or "index"): place for place, name in enumerate(frame.index.names)}
    wanted = [name for name in names if name in levels and name not in frame.columns]
    return frame.assign(**{name: frame.index.get_level_values(levels[name]) for name in wanted})
