"""What a column of training data holds, gathered block by block."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from .levels import UNCOUNTED, LevelCounter, code_keys, distinct_texts
from .markers import EMPTY, FEWEST_ROWS, IDENTIFIER, TIME, is_date_or_time, number_marker, text_marker
from .numbers import NumberReader, is_boolean

FEW_TEXTS = 1000  # so few in a block are worth counting, even among numbers


@dataclass
class Profile:
    """One column. `chunks` holds its numbers, a block at a time, in as little memory as loses nothing of use."""

    name: str
    reader: NumberReader
    categorical: bool = False  # whether the user says so
    chunks: list[np.ndarray] = field(default_factory=list)
    codes: list[np.ndarray | None] = field(default_factory=list)  # of the texts of each block that has any
    counter: LevelCounter = field(default_factory=LevelCounter)
    typed_as_levels: bool = False
    typed_as_time: bool = False

    def add(self, cells: pd.Series) -> None:
        if self.categorical:
            self.chunks.append(np.full(len(cells), np.nan, np.float32))
            self.codes.append(self.counter.add(cells))
            return
        tally = self.reader.tallies[self.name]
        earlier_strays = tally.strays
        self.chunks.append(_narrowed(self.reader.read(cells)))
        strays = tally.strays - earlier_strays

        self.typed_as_levels |= is_boolean(cells) or str(cells.dtype).startswith(("category", "dictionary"))
        self.typed_as_time |= cells.dtype.kind in "mM"
        has_texts = strays and (tally.strays >= tally.numbers or len(distinct_texts(cells)[1]) <= FEW_TEXTS)
        is_counted = (self.typed_as_levels or has_texts) and not self.typed_as_time
        self.codes.append(self.counter.add(cells) if is_counted else None)

    def pop_numbers(self) -> pd.Series:
        """The last block, which is then released."""
        self.codes.pop()
        return pd.Series(self.chunks.pop(), copy=False)

    def pop_texts(self) -> pd.Series:
        """Likewise."""
        codes = self.codes[-1]
        numbers = self.pop_numbers()
        return numbers if codes is None else self.counter.cells(codes)

    @cached_property
    def is_numeric(self) -> bool:
        """Whole numbers are names if their type says so."""
        tally = self.reader.tallies[self.name]
        if tally.numbers <= tally.strays:
            return False
        return not self.typed_as_levels or any((chunk % 1 > 0).any() for chunk in self.chunks)

    @cached_property
    def levels(self) -> Counter[str]:
        """How many rows have each level."""
        if not self.typed_as_time:
            for at, numbers in enumerate(self.chunks):
                if self.codes[at] is None:
                    self.codes[at] = self.counter.add(pd.Series(numbers))
        return self.counter.levels(code_keys(self.reader.missing))

    @cached_property
    def common_levels(self) -> list[str]:
        """Those that can be stored, the commonest first."""
        common = [level for level, count in self.levels.items() if count >= FEWEST_ROWS and level != UNCOUNTED]
        return sorted(common, key=lambda level: (-self.levels[level], level))

    @cached_property
    def marker(self) -> str | None:
        """What the column is, if it is no feature."""
        if self.is_numeric:
            return number_marker(self.name, np.concatenate(self.chunks))
        if self.typed_as_time:
            return TIME
        if not self.levels:
            return EMPTY
        if self.categorical:
            return None if self.common_levels else IDENTIFIER
        commonest = [level for level, _ in self.levels.most_common(20)]
        if np.mean([is_date_or_time(level) for level in commonest]) > 0.5:
            return TIME
        common_rows = sum(self.levels[level] for level in self.common_levels)
        return text_marker(self.name, self.levels, rare_rows=self.levels.total() - common_rows)


def _narrowed(values: np.ndarray) -> np.ndarray:
    """A copy as float32, unless that would blur the differences between the values."""
    with np.errstate(all="ignore"):
        narrow = values.astype(np.float32)
        blur = np.fmax.reduce(np.abs(values - narrow))
        spread = np.fmax.reduce(values) - np.fmin.reduce(values)
    if spread > 0 and blur > 1e-5 * spread:
        return values.copy()
    return narrow
