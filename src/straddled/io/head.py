"""A file's first rows: the shape and the column types of the table among them, and which rows break those."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from ..core.errors import StraddledError
from ..core.memory import check_size
from ..features.notation import is_number
from .cells import REMARKS, Kind, Row, is_comment, is_filled, kind_of, kinds_of, padded, settings_among, table_width


def _with_optional_columns(rows: Sequence[Row], width: int) -> int:
    """The length of a header whose last columns most rows leave off: remarks, or any that some row does fill."""
    for at, (row, below) in enumerate(pairwise(rows)):
        is_header = len(row) > width == len(below) and all(kind_of(cell) == Kind.WORD for cell in row)
        if not is_header:
            continue
        is_filled_later = any(len(later) == len(row) and any(map(is_number, later)) for later in rows[at + 1 :])
        if is_filled_later or all(REMARKS.fullmatch(name.strip()) for name in row[width:]):
            return len(row)
    return width


class Head:
    """A typed column is one of numbers or of times. A header is known by having words in those."""

    def __init__(self, rows: Sequence[Row], source: str, missing: Sequence[float | str]) -> None:
        if not any(map(is_filled, rows)):
            raise StraddledError(f"{source} is empty. Give a table with a row for each example.")
        self.width, _ = table_width(rows)
        self.required_width = self.width
        self.width = _with_optional_columns(rows, self.width)
        rows = [padded(row, self.width) if self.required_width <= len(row) < self.width else row for row in rows]
        self.rows = rows
        self.source = source
        check_size(source, 1, self.width)
        self.grid = [padded(row, self.width) for row in rows]
        self.kinds = np.array([kinds_of(row) for row in self.grid], np.int8)
        codes = {code.lower() for code in missing if isinstance(code, str)}
        is_code = np.array([[cell.strip().lower() in codes for cell in row] for row in self.grid]) if codes else False
        self.values = self.kinds >= Kind.NUMBER
        self.words = self.kinds == Kind.WORD
        self.is_whole = np.array([len(row) == self.width and is_filled(row) for row in rows])
        self.body = self._body()

        self.is_comment = np.array([is_comment(row) for row in rows])
        self.has_comments = not self.is_comment[self.body].mean() > 0.5  # or else the ids are #1, #2 and so on
        self.is_comment &= self.has_comments

        strays = self.words & ~np.asarray(is_code)
        self.typed = self.values[self.body].sum(axis=0) > strays[self.body].sum(axis=0)
        self.used = (self.kinds[self.body] != Kind.BLANK).any(axis=0)
        self.value_counts = self.values[:, self.typed].sum(axis=1)
        self.word_counts = strays[:, self.typed].sum(axis=1)
        self.like_data = (self.value_counts > self.word_counts) & ~self.is_comment
        # A title or a setting fills few cells, and a line with cells to spare belongs to something else.
        is_full = 2 * self.value_counts > np.median(self.value_counts[self.body])
        self.is_data = self.like_data & is_full & np.array([self.fits(at) for at in range(len(rows))])

    def _body(self) -> np.ndarray:
        """The rows that hold the later half of the values, which are safely past any preamble."""
        counts = self.values.sum(axis=1) * self.is_whole
        if np.count_nonzero(counts) < 0.1 * np.count_nonzero(self.is_whole) or not counts.any():
            counts = self.is_whole.astype(int)
        counts[settings_among(self.rows, counts.tolist())] = 0
        return np.flatnonzero((counts > 0) & (2 * counts.cumsum() > counts.sum()))

    def fits(self, at: int) -> bool:
        return not is_filled(self.rows[at][self.width :])

    @cached_property
    def _levels(self) -> dict[int, set[str]]:
        """What each column of text holds."""
        columns = np.flatnonzero(~self.typed).tolist()
        return {column: {self.grid[at][column] for at in self.body} for column in columns}

    def has_known_levels(self, at: int) -> bool:
        """Whether most of the row's text is found again in its columns."""
        known = [self.grid[at][column] in levels for column, levels in self._levels.items() if self.words[at, column]]
        return 2 * sum(known) > len(known)

    def is_wordy(self, at: int) -> bool:
        """Whether the row has words where the table has numbers and times, as a header has."""
        return bool(2 * self.word_counts[at] >= self.typed.sum())

    def is_plain_header(self, at: int) -> bool:
        """Whether the row can hardly be a failed reading: it gives each typed column a word of its own."""
        names = {self.grid[at][column] for column in np.flatnonzero(self.typed & self.words[at])}
        is_index_unnamed = self.typed[0] and self.kinds[at, 0] == Kind.BLANK
        needed = self.typed[1:].sum() if is_index_unnamed else self.typed.sum()
        return bool(len(names) >= max(needed, 2) and self.fits(at) and not self.has_known_levels(at))

    def distinct_names(self, at: int) -> int:
        """How well a row tells the columns apart. The first cell may be blank, as an index has no name."""
        cells = [cell for cell, is_used in zip(self.grid[at], self.used, strict=True) if is_used]
        return len({*cells[:1], *filter(str.strip, cells[1:])})
