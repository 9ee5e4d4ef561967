"""Writing estimates into a table's blanks, in each column's own type, and leaving every other cell as it is."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..features.levels import distinct_texts, level_key
from ..features.numbers import NumberReader, is_text
from ..features.roles import takes_texts

if TYPE_CHECKING:
    from .model import Model


def fill_frame(
    model: "Model", frame: pd.DataFrame, used: Sequence[str], reader: NumberReader
) -> tuple[pd.DataFrame, int]:
    """A copy with no blank in the columns `used`, which are the model's; and how many cells were filled."""
    rows = model.schema.rows((frame[name] for name in used), reader)
    blank = np.isnan(rows)
    with_blanks = blank.any(axis=1)
    estimates = model.estimates(model.scaler.scale(rows[with_blanks]))

    filled = frame.copy(deep=False)
    count = 0
    for name, role, span in zip(used, model.schema.column_roles, model.schema.spans, strict=True):
        is_blank = blank[:, span.start]
        if not is_blank.any():
            continue
        values = np.asarray(role.decode(estimates[is_blank[with_blanks], span]))
        if takes_texts(role):
            values = _levels_as_in(frame[name], values)
        else:
            values = _numbers_as_in(frame[name], values, reader.table_mark)
        filled[name] = _with_values(frame[name], is_blank, values)
        count += len(values)
    return filled, count


def _numbers_as_in(cells: pd.Series, numbers: np.ndarray, decimal_mark: str | None) -> np.ndarray:
    if cells.dtype.kind in "iu":
        return np.round(numbers).astype(np.int64)
    if not is_text(cells):
        return numbers
    mark = "," if decimal_mark == "comma" else "."
    return np.array([repr(number).replace(".", mark) for number in numbers.tolist()], object)


def _levels_as_in(cells: pd.Series, levels: np.ndarray) -> np.ndarray:
    """Each level as the column already has it, such as 7.0 for "7"; or else as a cell of its type would be."""
    places, texts = distinct_texts(cells)
    present, firsts = np.unique(places, return_index=True)
    examples = {level_key(texts[place]): cell for place, cell in zip(present, cells.iloc[firsts], strict=True)}
    holds_numbers = cells.dtype.kind in "iuf" or pd.api.types.infer_dtype(cells.astype(object)) in (
        "integer",
        "floating",
    )

    def as_cell(level: object) -> object:
        key = level_key(str(level))
        if key in examples:
            return examples[key]
        if is_text(cells):
            return str(level)
        is_whole = isinstance(level, str) and key.removeprefix("-").isdecimal()
        return int(key) if holds_numbers and is_whole else level

    converted = {level: as_cell(level) for level in set(levels.tolist())}
    return np.fromiter((converted[level] for level in levels.tolist()), object, len(levels))


def _with_values(cells: pd.Series, is_blank: np.ndarray, values: np.ndarray) -> pd.Series:
    """The column keeps its type if that can hold the values, as one of nothing but NaN cannot hold text."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.cat.add_categories(
            pd.Index(pd.unique(values).tolist()).difference(cells.cat.categories, sort=False)
        )
    try:
        column = cells.array.copy()
        column[is_blank] = pd.array(values, cells.dtype)
    except (TypeError, ValueError, NotImplementedError):
        column = cells.astype(object).array.copy()
        column[is_blank] = values
    return pd.Series(column, cells.index, dtype=column.dtype)  # named, or pandas would take objects for text
