"""What a cell or a row of a text file or a sheet looks like."""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum

from ..features.notation import PLAIN_NUMBER, is_blank, is_number

Row = list[str]
COMMENT = re.compile(r"(#+|%+|!|//)(?!(?i:n/a|div/0|value!|ref!|num!|name\?|null!))[ ]*(?=[^\t,;|])")
TIME = re.compile(r"\s*(\d{1,4}([-/.:])\d{1,2}\2\d{1,4}|\d{1,2}:\d\d|\d{1,2}[- ][A-Za-z]{3}[- ]\d{2,4})")
UNIT = re.compile(
    r"[(\[].*[)\]]|.*[°%/µμ²³^].*|[-=_ ]+|deg.*|[kmcnuMGh]?(?:[msgVAWKNJlLCF]|Pa|Hz|Wh|bar|ohm|sec)"
    r"|rpm|pp[mb]|psi|dB|min|hr?|yr|mo|dy|mn|ft|kts|volts?|amps?|percent|seconds"
)
REMARKS = re.compile(r"(?i)(comment|note|remark|event)s?")
FEWEST_ROWS = 5
JUDGED_CELLS = 200  # of each row, when rows are compared by how many values they hold


class Kind(IntEnum):
    BLANK = 0
    WORD = 1
    NUMBER = 2
    TIME = 3


def kind_of(cell: str) -> Kind:
    if is_number(cell):
        return Kind.NUMBER
    if is_blank(cell):
        return Kind.BLANK
    return Kind.TIME if TIME.match(cell) else Kind.WORD


def kinds_of(row: Row) -> list[Kind]:
    if all(map(PLAIN_NUMBER.fullmatch, row)):  # as most rows of a wide table are
        return [Kind.NUMBER] * len(row)
    return [kind_of(cell) for cell in row]


def is_filled(row: Row) -> bool:
    return any(cell.strip() for cell in row)


def filled_cells(row: Row) -> Row:
    return [cell.strip() for cell in row if cell.strip()]


def is_comment(row: Row) -> bool:
    return bool(row and COMMENT.match(row[0]))


def uncommented(row: Row) -> Row:
    """A header may be written as a comment."""
    cells = [cell.strip() for cell in row]
    if is_comment(row):
        cells[0] = COMMENT.sub("", cells[0], count=1).strip('"')
    return cells


def are_units(row: Row) -> bool:
    cells = filled_cells(uncommented(row))
    units = [cell for cell in cells if UNIT.fullmatch(cell)]
    return 2 * len(units) >= len(cells)


def settings_among(rows: Sequence[Row], value_counts: Sequence[int]) -> list[bool]:
    """Which rows are a key and its value, with some fuller rows below. However many, they are not the table."""
    fuller = [at for at, count in enumerate(value_counts) if count > 1]
    end = fuller[-FEWEST_ROWS] if len(fuller) >= FEWEST_ROWS else 0
    return [
        at < end and value_counts[at] == 1 and not is_filled(row[2:]) and kind_of(row[0]) == Kind.WORD
        for at, row in enumerate(rows)
    ]


def table_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The row length that accounts for the most numbers, and how many those are. Words count for a little."""
    counts = [sum(map(is_number, row[:JUDGED_CELLS])) for row in rows]
    numbers = Counter[int]()
    weights = Counter[int]()
    for row, count, is_setting in zip(rows, counts, settings_among(rows, counts), strict=True):
        if row and not is_setting:
            numbers[len(row)] += count
            weights[len(row)] += 10 * count + len(filled_cells(row[:JUDGED_CELLS]))
    width = max(weights, key=weights.__getitem__, default=0)
    return width, numbers[width]


def padded(row: Row, width: int) -> Row:
    return row[:width] + [""] * (width - len(row))


def quoted(row: Row) -> str:
    """A row, for a message."""
    text = " | ".join(filled_cells(row[:20]))
    return repr(text if len(text) <= 60 else text[:57] + "...")
