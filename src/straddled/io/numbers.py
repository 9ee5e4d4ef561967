"""Cells to numbers, however they are spelled."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.errors import StraddledError
from .options import ReadOptions

BLANKS = frozenset(["", "-", "--", ".", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\N{EM DASH}"])
SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
# Rewritten before a cell is matched: minus signs, accountants' brackets, currency and per cent signs.
TIDYING = [
    ("[\N{MINUS SIGN}\N{EN DASH}]", "-"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([\d.,]+)-$", r"-\1"),
    (f"[{SPACERS}]?[$€£¥%][{SPACERS}]?", ""),
]


def _spelling(mark: str, grouping: str) -> str:
    whole = rf"([1-9]\d{{0,2}}([{grouping}{SPACERS}]\d{{3}})+|\d+)"
    return rf"^[+-]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?|inf|infinity)$"


SPELLINGS = {"point": _spelling(".", ","), "comma": _spelling(",", ".")}
_NUMBER = re.compile("|".join(SPELLINGS.values()), re.ASCII)
DATE_OR_TIME = re.compile(r"\d{1,4}([-/.:])\d{1,2}\1\d{1,4}|\d{1,2}:\d\d")
_UNTIDY = re.compile("|".join(pattern for pattern, _ in TIDYING))


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in BLANKS


def is_number(cell: str) -> bool:
    cell = cell.strip().lower()
    if _UNTIDY.search(cell):
        for pattern, replacement in TIDYING:
            cell = re.sub(pattern, replacement, cell)
    return bool(_NUMBER.match(cell))


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


class NumberReader:
    """Reads one file's columns, block after block.

    A cell such as 1,234 has two readings. It follows the other cells of its column, or else of the file,
    or else the `usual` mark.
    """

    def __init__(self, read_options: ReadOptions, first_block: Sequence[pa.Array], usual: str = "auto") -> None:
        self.missing = read_options.missing_codes
        self.given = None if read_options.decimal == "auto" else read_options.decimal
        depth = max(20, 100_000 // max(len(first_block), 1))
        cells = [column[:depth].cast(pa.string()) for column in first_block if is_text(column)]
        self.mark = self.given or (_majority(_fits(_tidy(_trim(pa.concat_arrays(cells))))) if cells else None)
        self.mark = self.mark or (None if usual == "auto" else usual)
        self.notes: dict[str, str] = {}  # by column

    def read(self, name: str, column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """The column's values with NaN for blanks, and the positions of strays: cells that hold something else."""
        if is_text(column):
            values, strays = self._parse(name, column)
        elif pa.types.is_floating(column.type):
            values, strays = column.to_numpy(zero_copy_only=False), NO_STRAYS
        elif pa.types.is_integer(column.type) or pa.types.is_decimal(column.type):
            values, strays = _floats(column), NO_STRAYS
        else:
            values, strays = np.full(len(column), np.nan), np.flatnonzero(_mask(column.is_valid()))
        if self.missing:
            values = np.where(np.isin(values, np.array(self.missing, values.dtype)), np.nan, values)
        return values, strays

    def _parse(self, name: str, column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        if self.mark != "comma":  # most columns need no more than this
            for prepare in (lambda cells: cells, _trim):
                try:
                    _floats(prepare(column[:8]))  # a cast is slow to fail on a long column of text
                    return _floats(prepare(column)), NO_STRAYS
                except pa.ArrowInvalid:
                    pass
        cells = _tidy(_trim(column))
        fits = _fits(cells)
        own = self.given or _majority(fits)
        mark = own or self.mark
        grouping = "." if mark == "comma" else ","
        if not own and (doubtful := fits["point"] & fits["comma"] & _mask(pc.match_substring(cells, grouping))).any():
            cell = f"{column[int(doubtful.argmax())].as_py()!r} in column {name!r}"
            if mark is None:
                raise StraddledError(
                    f"{cell} may have a decimal comma or a thousands separator. Pass --decimal comma or point."
                )
            self.notes.setdefault(name, f"Read {cell} as thousands, since the file has decimal {mark}s; see --decimal.")
        as_comma = fits["comma"] & (~fits["point"] | (mark == "comma"))
        readable = fits["point"] | as_comma
        cells = pc.if_else(as_comma, pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", "."), cells)
        values = _floats(pc.if_else(readable, pc.replace_substring_regex(cells, f"[,{SPACERS}]", ""), None))
        values = np.where(_mask(pc.match_substring(column, "%")), values / 100, values)
        return values, np.flatnonzero(_mask(cells.is_valid()) & ~readable)


NO_STRAYS = np.zeros(0, int)


def _floats(column: pa.Array) -> np.ndarray:
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _mask(flags: pa.Array) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def _trim(column: pa.Array) -> pa.Array:
    """In lower case, with nulls for blanks."""
    cells = pc.ascii_lower(pc.utf8_trim_whitespace(column))
    return pc.if_else(pc.is_in(cells, pa.array(BLANKS)), None, cells)


def _tidy(cells: pa.Array) -> pa.Array:
    if pc.any(pc.match_substring_regex(cells, _UNTIDY.pattern)).as_py():
        for pattern, replacement in TIDYING:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def _fits(cells: pa.Array) -> dict[str, np.ndarray]:
    return {mark: _mask(pc.match_substring_regex(cells, pattern)) for mark, pattern in SPELLINGS.items()}


def _majority(fits: dict[str, np.ndarray]) -> str | None:
    """The decimal mark of the cells that have only one reading."""
    lead = int(fits["point"].sum()) - int(fits["comma"].sum())
    return "point" if lead > 0 else "comma" if lead < 0 else None
