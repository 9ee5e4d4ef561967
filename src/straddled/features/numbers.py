"""Cells to numbers: the one way, for files, frames and served requests."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

from ..core.errors import StraddledError
from ..core.spelling import spelled
from .notation import (
    BLANKS,
    FULL_WIDTH,
    LIMIT,
    NARROWED,
    PLAIN_NUMBER,
    SPACERS,
    TIDYING,
    UNTIDY,
    WITH_COMMA,
    WITH_POINT,
)

SAMPLED_CELLS = 100_000  # from which a table's decimal mark is judged
SAMPLED_COLUMNS = 500
NATIVE = (np.dtype(np.float32), np.dtype(np.float64))
NO_STRAYS = np.zeros(0, int)


@dataclass
class Tally:
    """What a column has held so far. A stray is a cell that is neither a number nor a blank."""

    rows: int = 0
    numbers: int = 0
    strays: int = 0
    limits: int = 0  # numbers written as <0.05 or >500
    first_stray: str = ""
    first_stray_row: int = 0  # counted from 1

    def add(self, cells: pd.Series, values: np.ndarray, strays: np.ndarray) -> None:
        if len(strays) and not self.strays:
            self.first_stray = str(cells.iloc[strays[0]])[:40]
            self.first_stray_row = self.rows + int(strays[0]) + 1
        self.rows += len(values)
        self.numbers += len(values) - int(np.count_nonzero(np.isnan(values)))
        self.strays += len(strays)


class NumberReader:
    """Reads one table's columns, block after block, and keeps a tally of each.

    A cell such as 1,234 has two readings. It follows the `decimal` mark if one is given, or else the other cells of
    its column, or else those of `sample`, or else the `usual` mark. The numbers and words in `missing` are blanks.
    """

    def __init__(
        self,
        sample: Sequence[pd.Series] = (),
        missing: tuple[float | str, ...] = (),
        decimal: str = "auto",
        usual: str = "auto",
    ) -> None:
        self.missing = missing
        self.blank_numbers = tuple(code for code in missing if not isinstance(code, str))
        self.blank_words = BLANKS | {code.lower() for code in missing if isinstance(code, str)}
        self.given_mark = None if decimal == "auto" else decimal
        usual_mark = None if usual == "auto" else usual
        self.table_mark = self.given_mark or _mark_of_table(sample) or usual_mark
        self.tallies: defaultdict[str, Tally] = defaultdict(Tally)
        self.doubts: dict[str, str] = {}  # a note for each column in which a mark was assumed

    def read(self, cells: pd.Series) -> np.ndarray:
        """The values of one named column, with NaN for blanks and strays."""
        values, strays = self._convert(cells)
        if self.blank_numbers:
            is_code = np.isin(values, np.array(self.blank_numbers, values.dtype))
            values = np.where(is_code, np.nan, values)
        self.tallies[str(cells.name)].add(cells, values, strays)
        return values

    def require_numbers(self) -> None:
        """Refuse a table in which a column that was read is mostly something else."""
        for name, tally in self.tallies.items():
            if tally.strays > tally.numbers:
                raise StraddledError(
                    f"Column {name!r} must hold numbers, but has {tally.first_stray!r}. "
                    "Correct those cells, or leave them blank."
                )

    def notes(self, names: Iterable[str]) -> list[str]:
        """What a user should know about how these columns were read."""
        tallies = {name: self.tallies[name] for name in names}
        strays = [
            f"Column {name!r}: read {tally.strays:,} non-numeric cells as blanks, "
            f"first {tally.first_stray!r} in row {tally.first_stray_row:,}."
            for name, tally in tallies.items()
            if tally.strays
        ]
        limits = [
            f"Column {name!r}: read {tally.limits:,} cells that begin with < or > as the limit itself."
            for name, tally in tallies.items()
            if tally.limits
        ]
        return strays + limits + list(self.doubts.values())[:3]

    def _convert(self, cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """The values, and the positions of the strays."""
        if isinstance(cells.dtype, np.dtype) and cells.dtype in NATIVE:
            return cells.to_numpy(), NO_STRAYS
        if is_text(cells):
            return self._convert_text(cells)
        if cells.dtype.kind in "biuf":
            # Single precision stays so, in order that a missing code such as -999.9 matches.
            is_single = cells.dtype.kind == "f" and getattr(cells.dtype, "itemsize", 8) <= 4
            return cells.to_numpy(np.float32 if is_single else float, na_value=np.nan), NO_STRAYS
        if cells.dtype == object or isinstance(cells.dtype, pd.CategoricalDtype):
            return self._convert_objects(cells.astype(object))
        if pd.api.types.is_numeric_dtype(cells.dtype) and isinstance(cells.dtype, pd.ArrowDtype):  # decimals
            return _floats(cells), NO_STRAYS
        return np.full(len(cells), np.nan), np.flatnonzero(cells.notna())

    def _convert_objects(self, cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """A column of mixed types, as JSON gives. Only what is not yet a number is read as text."""
        is_number = np.array([isinstance(cell, Real | Decimal) for cell in cells], bool)
        others = np.flatnonzero(~is_number & cells.notna().to_numpy())
        values = np.full(len(cells), np.nan)
        values[is_number] = cells[is_number].to_numpy(float)
        values[others], strays = self._convert_text(cells.iloc[others].map(str).astype("string"))
        return values, others[strays]

    def _convert_text(self, cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        if self.table_mark != "comma" and isinstance(cells.dtype, pd.ArrowDtype):
            # Most columns of a file are plain numbers, which Arrow converts many times faster than patterns do.
            with suppress(ValueError):
                return _floats(cells), NO_STRAYS
            with suppress(ValueError):
                return _floats(_trimmed(cells, self.blank_words)), NO_STRAYS

        tidy = _tidied(cells, self.blank_words)
        fits_point = _matches(tidy, WITH_POINT)
        fits_comma = _matches(tidy, WITH_COMMA)
        mark = self.given_mark or _commoner_mark(fits_point, fits_comma)
        if mark is None:
            mark = self.table_mark
            grouping = "[.]" if mark == "comma" else ","
            self._note_doubt(cells[fits_point & fits_comma & _matches(tidy, grouping)])

        has_decimal_comma = fits_comma if mark == "comma" else fits_comma & ~fits_point
        is_number = fits_point | has_decimal_comma
        with_points = tidy.str.replace(".", "", regex=False).str.replace(",", ".", regex=False)
        digits = tidy.mask(has_decimal_comma, with_points).where(is_number)
        values = _floats(digits.str.replace(f"[,{SPACERS}]", "", regex=True))
        values = np.where(_matches(cells, "%"), values / 100, values)
        is_limit = is_number & _matches(cells.str.strip(), LIMIT)
        self.tallies[str(cells.name)].limits += int(np.count_nonzero(is_limit))
        return values, np.flatnonzero(tidy.notna().to_numpy() & ~is_number)

    def _note_doubt(self, doubtful: pd.Series) -> None:
        """These cells have two readings, and their column does not tell which."""
        if doubtful.empty:
            return
        cell = f"{doubtful.iloc[0]!r} in column {doubtful.name!r}"
        if self.table_mark is None:
            raise StraddledError(
                f"{cell} may have a decimal comma or a thousands separator. "
                f"Pass {spelled('decimal', 'comma')} or {spelled('decimal', 'point')}."
            )
        note = f"Read {cell} as thousands, since the table has decimal {self.table_mark}s; see {spelled('decimal')}."
        self.doubts.setdefault(str(doubtful.name), note)


def is_text(cells: pd.Series) -> bool:
    return cells.dtype.kind == "U" or isinstance(cells.dtype, pd.StringDtype)


def is_boolean(cells: pd.Series) -> bool:
    if cells.dtype == object:
        return pd.api.types.infer_dtype(cells) == "boolean"
    return cells.dtype.kind == "b"


def _floats(cells: pd.Series) -> np.ndarray:
    if not isinstance(cells.dtype, pd.ArrowDtype):
        return cells.to_numpy(object, na_value=np.nan).astype(float)
    column = cells.array.__arrow_array__()  # Arrow's own methods, at a tenth of the cost of pandas' for each call
    if not PLAIN_NUMBER.fullmatch(str(column[0].as_py()) if len(column) else ""):
        column.slice(0, 8).cast("double")  # a cast is slow to fail on a long column of words
    return column.cast("double").to_numpy()


def _matches(cells: pd.Series, pattern: str) -> np.ndarray:
    return cells.str.contains(pattern, na=False).to_numpy(bool)


def _trimmed(cells: pd.Series, blank_words: frozenset[str]) -> pd.Series:
    """In lower case, with nothing in place of any word for a blank."""
    cells = cells.str.strip().str.lower()
    return cells.mask(cells.isin(blank_words))


def _tidied(cells: pd.Series, blank_words: frozenset[str] = BLANKS) -> pd.Series:
    cells = _trimmed(cells, blank_words)
    if _matches(cells, FULL_WIDTH.pattern).any():
        cells = cells.str.translate(NARROWED)
    if _matches(cells, UNTIDY.pattern).any():
        for pattern, replacement in TIDYING:
            cells = cells.str.replace(pattern, replacement, regex=True)
    return cells


def _mark_of_table(columns: Sequence[pd.Series]) -> str | None:
    # A wide table is judged by columns from all over it.
    columns = columns[:: 1 + len(columns) // SAMPLED_COLUMNS]
    depth = SAMPLED_CELLS // max(len(columns), 1)
    texts = [_text_cells(cells.iloc[:depth]) for cells in columns if cells.dtype.kind in "OU"]
    if not texts:
        return None
    if len({cells.dtype for cells in texts}) > 1:
        texts = [cells.astype("string") for cells in texts]
    tidy = _tidied(pd.concat(texts, ignore_index=True))
    return _commoner_mark(_matches(tidy, WITH_POINT), _matches(tidy, WITH_COMMA))


def _text_cells(cells: pd.Series) -> pd.Series:
    if is_text(cells):
        return cells
    return pd.Series([cell for cell in cells if isinstance(cell, str)], dtype="string")


def _commoner_mark(fits_point: np.ndarray, fits_comma: np.ndarray) -> str | None:
    """The decimal mark of the cells that have only one reading."""
    points = np.count_nonzero(fits_point)
    commas = np.count_nonzero(fits_comma)
    if points == commas:
        return None
    return "point" if points > commas else "comma"
