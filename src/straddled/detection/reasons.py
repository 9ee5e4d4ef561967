"""The columns most to blame for a row's score, and the value that the rest of the row gives each."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..core.blocks import blocks
from ..features.schema import Schema

if TYPE_CHECKING:
    from .model import Model

MOST_FAULTS = 3  # columns of one row that are set aside in turn, so that one fault does not distort the others' reasons
NONE = -1  # in place of a column's index


def reasons_for(model: "Model", scaled: np.ndarray, count: int) -> pd.DataFrame:
    """`reason_1`, `expected_1` and so on, for scaled rows. A row has no more reasons than it has values."""
    ranked = min(count, len(model.columns))
    columns = np.full((len(scaled), count), NONE)
    expected = np.full((len(scaled), count), None if model.schema.roles else np.nan)
    for at in blocks(*scaled.shape):
        rows = scaled[at].astype(float)
        order, faults = _ranking(model, rows)
        columns[at, :ranked] = order[:, :ranked]
        for place in range(ranked):
            expected[at, place] = _expected(model, rows, order[:, place], faults)
    return reasons_table(model.columns, columns, expected)


def reasons_table(all_names: tuple[str, ...], columns: np.ndarray, expected: np.ndarray) -> pd.DataFrame:
    """Both arrays are rows by reasons."""
    names = np.array([*all_names, None], object)  # so that NONE finds None
    table = {}
    for place in range(columns.shape[1]):
        table[f"reason_{place + 1}"] = pd.Series(names[columns[:, place]])
        table[f"expected_{place + 1}"] = pd.Series(expected[:, place], dtype=expected.dtype)
    return pd.DataFrame(table)


def _ranking(model: "Model", rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's columns, the most to blame first; and a mask, rows by columns, of those that keep it flagged.

    A bad value puts blame on every column that it is tied to. So while a row is flagged, its worst column is made a
    blank, and the others are ranked anew.
    """
    width = len(model.columns)
    threshold = model.threshold()
    order = np.full((len(rows), width), NONE)
    faults = np.zeros((len(rows), width), bool)
    judged = np.flatnonzero(~np.isnan(rows).all(axis=1))
    for place in range(min(MOST_FAULTS, width)):
        if not len(judged):
            break
        scores, blame = model.blame_scaled(_without(model.schema, rows[judged], faults[judged]))
        worst_first = np.argsort(-blame, axis=1, kind="stable")
        worst_first[np.take_along_axis(blame, worst_first, axis=1) < 0] = NONE  # the blanks
        order[judged, place:] = worst_first[:, : width - place]

        is_flagged = scores > threshold
        faults[judged[is_flagged], worst_first[is_flagged, 0]] = True
        has_more = np.count_nonzero(worst_first != NONE, axis=1) > 1
        judged = judged[is_flagged & has_more]
    return order, faults


def _expected(model: "Model", rows: np.ndarray, columns: np.ndarray, faults: np.ndarray) -> np.ndarray:
    """For one column of each row, the cell that `impute` would write if it and the row's faults were blanks."""
    schema = model.schema
    hidden = faults | (columns[:, None] == np.arange(len(schema.columns)))
    estimates = model.estimates(_without(schema, rows, hidden))
    cells = np.full(len(rows), None if schema.roles else np.nan)
    for column in np.unique(columns[columns != NONE]).tolist():
        chosen = columns == column
        values = schema.column_roles[column].decode(estimates[chosen, schema.spans[column]])
        cells[chosen] = values.tolist()
    return cells


def _without(schema: Schema, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The rows, with blanks where a mask of rows by columns says."""
    return np.where(columns[:, schema.owners], np.nan, rows)
