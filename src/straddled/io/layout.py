"""Where the header and the data are among a file's first rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ..core.errors import StraddledError, listing
from ..core.memory import check_size
from ..features.columns import numbered
from .numbers import DATE_OR_TIME, is_blank, is_number

HEAD_ROWS = 200
UNNAMED = "unnamed_"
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
            filled = any(map(str.strip, row))
            if any(map(str.strip, row[width:])) or (filled and len(row) < needed):
                raise StraddledError(
                    f"Line {line:,} of {source} has {len(row)} cells where the table has {needed}: "
                    f"{_quote(row)}. Mend or remove that line."
                )
            if filled or len(row) > 1:
                kept.append(row[:width] + [""] * (width - len(row)))
        columns = zip(*kept, strict=True) if kept else [[]] * width
        return pa.record_batch([pa.array(column, pa.string()) for column in columns], names=self.names)


def table_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The row length that accounts for the most numbers, and how many those are."""
    numbers = Counter[int]()
    for row in rows:
        numbers[len(row)] += sum(map(is_number, row[:1000]))
    return max(numbers.items(), key=lambda item: item[1], default=(0, 0))


def find_layout(rows: Sequence[Row], header: str, source: str) -> Layout:
    width, count = table_width(rows)
    if not count:
        raise StraddledError(
            f"{source} is empty, or has no numbers in its first {HEAD_ROWS} lines. Give a numeric table."
        )
    check_size(source, 1, width)
    grid = [(row + [""] * width)[:width] for row in rows]
    numbers = np.array([list(map(is_number, row)) for row in grid])
    words = ~numbers & ~np.array([list(map(is_blank, row)) for row in grid])
    body = numbers.any(axis=1) & np.array([len(row) == width for row in rows])
    body &= body.cumsum() > body.sum() // 2  # its later half, which is safely past any preamble
    numeric = numbers[body].sum(axis=0) > words[body].sum(axis=0)
    if not numeric.any():
        raise StraddledError(f"{source} has no column that is mostly numbers. Give a numeric table.")
    number_count, word_count = numbers[:, numeric].sum(axis=1), words[:, numeric].sum(axis=1)
    like_data = number_count > word_count
    # A title or a line of metadata fills few cells, and a header has words where the table has numbers.
    full = int(np.argmax(like_data & (2 * number_count > np.median(number_count[body]))))
    wordy = [at for at in range(full) if 2 * word_count[at] >= numeric.sum()]
    top: int | None
    if wordy and header != "no":
        # Of several, such as names over units, the one that best tells the columns apart. An index has no name.
        top = max(wordy, key=lambda at: len({grid[at][0], *filter(str.strip, grid[at][1:])}))
        first = top + 1
        while first in wordy and not (numbers[first].any() or any(map(DATE_OR_TIME.match, grid[first]))):
            first += 1
    elif header == "yes" or (header == "auto" and _numeric_header(grid[full : full + 4], word_count[full])):
        top, first = full, full + 1
    else:
        whole = np.array([len(row) == width and any(row) for row in rows])
        top, first = None, min([full, *np.flatnonzero(whole & (like_data | ~words.any(axis=1)))])

    skipped = [_quote(row) for at, row in enumerate(rows[:first]) if at != top and any(map(str.strip, row))]
    notes = [f"Skipped above the data: {listing(skipped, 3)}."] if skipped else []
    if top is None:
        return Layout(
            list(numbered(width)), first, [*notes, "No header: the columns are numbered from 0. See --header."]
        )
    if not wordy:
        notes.append(f"Took {_quote(rows[top])} for the header; pass --header no if it is data.")
    names = [name.strip() for name in rows[top]]
    if len(names) == width - 1 and (numbers | words)[body, -1].any():
        names.insert(0, "")  # R leaves out the name of its row names
    if len(names) < (numbers | words)[body].any(axis=0).nonzero()[0][-1] + 1 or any(names[width:]):
        raise StraddledError(
            f"The header of {source} has {len(names)} names, but its rows have {width} cells: {_quote(rows[top])}. "
            "Quote any name or number that holds the separator."
        )
    return Layout(distinct((names + [""] * width)[:width]), first, notes)


def distinct(names: Sequence[str]) -> list[str]:
    """The names with blanks filled in and repeats numbered."""
    seen: dict[str, None] = {}
    for position, name in enumerate(names):
        base = name = name or f"{UNNAMED}{position}"
        copies = 0
        while name in seen:
            copies += 1
            name = f"{base}.{copies}"
        seen[name] = None
    return list(seen)


def _numeric_header(rows: Sequence[Row], words: int) -> bool:
    """Whether the first row is names that are mostly numbers, such as 0, 1, 2 or wavelengths."""

    def orderly(row: Row) -> bool:
        try:
            values = np.array([cell.replace(",", ".") for cell in row if is_number(cell)], float)
        except ValueError:
            return False
        steps = np.diff(values)
        counts = len(values) > 1 and (steps == 1).all() and (len(values) > 2 or values[0] == 0)
        years = len(values) > 2 and bool(np.isin(values, range(1800, 2200)).all())
        enough = years or len(values) >= (5 if words else 10)
        return bool(counts or (enough and ((steps > 0).all() or (steps < 0).all())))

    return words > 1 or (orderly(rows[0]) and not all(map(orderly, rows[1:])))


def _quote(row: Row) -> str:
    text = " | ".join(cell for cell in row[:20] if cell.strip())
    return repr(text if len(text) <= 60 else text[:57] + "...")
