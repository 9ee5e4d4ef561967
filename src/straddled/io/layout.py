"""Where the header and the data are among a file's first rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..core.errors import StraddledError, listing
from ..core.memory import check_size
from ..core.spelling import spelled
from ..features.columns import UNNAMED, distinct, numbered
from ..features.notation import DATE_OR_TIME, is_blank, is_number

HEAD_ROWS = 200
Row = list[str]


@dataclass(frozen=True)
class Layout:
    names: list[str]
    first: int  # the index of the first row of data
    notes: list[str]

    def block(self, rows: Iterable[tuple[int, Row]], source: str) -> pa.RecordBatch:
        """Rows, each with its line number, as columns of text."""
        width = len(self.names)
        needed = max((at + 1 for at, name in enumerate(self.names) if not name.startswith(UNNAMED)), default=1)
        kept = []
        for line, row in rows:
            too_long = is_filled(row[width:])
            too_short = is_filled(row) and len(row) < needed
            if too_long or too_short:
                raise StraddledError(
                    f"Line {line:,} of {source} has {len(row)} cells where the table has {needed}: "
                    f"{_quote(row)}. Mend or remove that line."
                )
            if is_filled(row) or len(row) > 1:
                kept.append(_padded(row, width))
        columns = zip(*kept, strict=True) if kept else [[]] * width
        return pa.record_batch([pa.array(column, pa.string()) for column in columns], names=self.names)


def table_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The row length that accounts for the most numbers, and how many those are."""
    numbers = Counter[int]()
    for row in rows:
        numbers[len(row)] += sum(map(is_number, row[:1000]))
    return max(numbers.items(), key=lambda item: item[1], default=(0, 0))


def is_filled(row: Row) -> bool:
    return any(cell.strip() for cell in row)


def find_layout(rows: Sequence[Row], header: str, source: str) -> Layout:
    """`header` is the option of that name: auto, yes or no."""
    head = Head(rows, source)
    wordy = head.wordy_rows()
    full = head.first_full_row
    header_at: int | None
    if wordy and header != "no":
        header_at = max(wordy, key=head.distinct_names)  # of several, such as names over units
        first = header_at + 1
        while first in wordy and not head.has_value(first):
            first += 1
    elif header == "yes" or (header == "auto" and head.has_numeric_header()):
        header_at = full
        first = full + 1
    else:
        header_at = None
        first = head.first_row_without_header()

    notes = []
    skipped = [_quote(row) for at, row in enumerate(rows[:first]) if at != header_at and is_filled(row)]
    if skipped:
        notes.append(f"Skipped above the data: {listing(skipped, 3)}.")
    if header_at is None:
        notes.append(f"No header: the columns are numbered from 0. See {spelled('header')}.")
        return Layout(list(numbered(head.width)), first, notes)
    if not wordy:
        notes.append(f"Took {_quote(rows[header_at])} for the header; pass {spelled('header', 'no')} if it is data.")
    return Layout(head.names(header_at), first, notes)


class Head:
    """A file's first rows, with each cell sorted into a number, a word or a blank."""

    def __init__(self, rows: Sequence[Row], source: str) -> None:
        self.rows = rows
        self.source = source
        self.width, number_count = table_width(rows)
        if not number_count:
            raise StraddledError(
                f"{source} is empty, or has no numbers in its first {HEAD_ROWS} lines. Give a numeric table."
            )
        check_size(source, 1, self.width)
        self.grid = [_padded(row, self.width) for row in rows]
        self.numbers = np.array([[is_number(cell) for cell in row] for row in self.grid])
        blanks = np.array([[is_blank(cell) for cell in row] for row in self.grid])
        self.words = ~self.numbers & ~blanks

        # The later half of the rows that hold numbers is safely past any preamble.
        candidates = [at for at, row in enumerate(rows) if len(row) == self.width and self.numbers[at].any()]
        self.body = candidates[len(candidates) // 2 :]
        self.numeric_columns = self.numbers[self.body].sum(axis=0) > self.words[self.body].sum(axis=0)
        if not self.numeric_columns.any():
            raise StraddledError(f"{source} has no column that is mostly numbers. Give a numeric table.")

        number_counts = self.numbers[:, self.numeric_columns].sum(axis=1)
        self.word_counts = self.words[:, self.numeric_columns].sum(axis=1)
        self.like_data = number_counts > self.word_counts
        # A title or a line of metadata fills few cells.
        is_full = 2 * number_counts > np.median(number_counts[self.body])
        self.first_full_row = int(np.argmax(self.like_data & is_full))

    def wordy_rows(self) -> list[int]:
        """The rows above the data that have words where the table has numbers, as a header does."""
        return [at for at in range(self.first_full_row) if 2 * self.word_counts[at] >= self.numeric_columns.sum()]

    def distinct_names(self, at: int) -> int:
        """How well a row tells the columns apart. The first cell may be blank, as an index has no name."""
        first, *others = self.grid[at]
        return len({first, *filter(str.strip, others)})

    def has_value(self, at: int) -> bool:
        return bool(self.numbers[at].any()) or any(DATE_OR_TIME.match(cell) for cell in self.grid[at])

    def has_numeric_header(self) -> bool:
        """Whether the first full row is names that are mostly numbers, such as 0, 1, 2 or wavelengths."""
        at = self.first_full_row
        words = self.word_counts[at]
        if words > 1:
            return True
        fewest = 5 if words else 10
        below = self.grid[at + 1 : at + 4]
        return _is_orderly(self.grid[at], fewest) and not all(_is_orderly(row, fewest) for row in below)

    def first_row_without_header(self) -> int:
        is_whole = np.array([len(row) == self.width and any(row) for row in self.rows])
        may_be_data = self.like_data | ~self.words.any(axis=1)
        return int(min([self.first_full_row, *np.flatnonzero(is_whole & may_be_data)]))

    def names(self, header_at: int) -> list[str]:
        names = [name.strip() for name in self.rows[header_at]]
        is_used = (self.numbers | self.words)[self.body].any(axis=0)
        if len(names) == self.width - 1 and is_used[-1]:
            names.insert(0, "")  # R leaves out the name of its row names
        last_used = np.flatnonzero(is_used)[-1]
        if len(names) <= last_used or any(names[self.width :]):
            raise StraddledError(
                f"The header of {self.source} has {len(names)} names, but its rows have {self.width} cells: "
                f"{_quote(self.rows[header_at])}. Quote any name or number that holds the separator."
            )
        return distinct(_padded(names, self.width))


def _is_orderly(row: Row, fewest: int) -> bool:
    """Whether the row's numbers count up, or are in strict order and are years or at least `fewest`."""
    try:
        values = np.array([cell.replace(",", ".") for cell in row if is_number(cell)], float)
    except ValueError:
        return False
    steps = np.diff(values)
    if len(values) > 1 and (steps == 1).all() and (len(values) > 2 or values[0] == 0):
        return True
    are_years = len(values) > 2 and np.isin(values, range(1800, 2200)).all()
    in_order = (steps > 0).all() or (steps < 0).all()
    return bool(in_order and (are_years or len(values) >= fewest))


def _padded(row: Row, width: int) -> Row:
    return row[:width] + [""] * (width - len(row))


def _quote(row: Row) -> str:
    text = " | ".join(cell for cell in row[:20] if cell.strip())
    return repr(text if len(text) <= 60 else text[:57] + "...")
