"""The fitted encoder: from a table's cells to the network's features, and back."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import StraddledError
from .columns import with_text_names
from .frames import in_pandas_or_numpy
from .numbers import NumberReader
from .scaler import Scaler
from .schema import Schema


@dataclass(frozen=True, eq=False)
class Encoder:
    """Its schema is chosen when the training table is read, and its scaler is fitted to the training rows alone."""

    schema: Schema
    scaler: Scaler

    def encode(self, data: Any) -> np.ndarray:
        """The features of a whole DataFrame or array, with NaN for blanks."""
        return self.scaler.scale(self.rows(data))

    def rows(self, data: Any) -> np.ndarray:
        """Likewise, but in the table's own units."""
        data = in_pandas_or_numpy(data)
        if isinstance(data, pd.DataFrame):
            return self._codes_blanked(self._rows_of_frame(data))
        array = as_array(flattened(data))
        is_just_features = array.shape[1] == len(self.schema.columns) and not self.schema.roles
        if is_just_features and array.dtype.kind in "biuf":
            return self._codes_blanked(array)
        return self.rows(pd.DataFrame(array))

    def scale(self, rows: np.ndarray) -> np.ndarray:
        """The features of what `Schema.rows` gave."""
        return self.scaler.scale(self._codes_blanked(rows))

    def _codes_blanked(self, rows: np.ndarray) -> np.ndarray:
        missing = self.schema.form.missing_numbers
        if not missing:
            return rows
        # In float32, so that a code such as -999.9 matches however the rows were stored.
        is_code = np.isin(rows.astype(np.float32), np.array(missing, np.float32))
        return np.where(is_code & self.schema.is_number, np.nan, rows)

    def decode(self, features: np.ndarray) -> pd.DataFrame:
        """The table that features stand for, in its own units."""
        return self.schema.cells(self.scaler.unscale(features))

    @property
    def example(self) -> pd.DataFrame:
        """One typical row, which is none of the user's."""
        return self.decode(self.scaler.fill[None])

    def reader_for(
        self, head: pd.DataFrame, source: str, missing: tuple = (), decimal: str = "auto"
    ) -> tuple[list[str], NumberReader]:
        """A table's names for our columns, and a reader of their cells. `missing` adds to the codes of training."""
        form = self.schema.form
        used = self.schema.find(list(head.columns), source)
        return used, NumberReader([head[name] for name in used], (*form.missing, *missing), decimal, form.decimal)

    def _rows_of_frame(self, frame: pd.DataFrame) -> np.ndarray:
        frame = with_text_names(frame)
        used, reader = self.reader_for(frame, "The input")
        rows = self.schema.rows((frame[name] for name in used), reader)
        reader.require_numbers()
        return rows


def flattened(data: Any) -> Any:
    """Each entry of an array of images is one row, as in training."""
    if isinstance(data, np.ndarray) and data.ndim > 2:
        return data.reshape(len(data), math.prod(data.shape[1:]))
    return data


def as_array(data: Any) -> np.ndarray:
    """Anything like an array, as rows by columns."""
    try:
        array = np.asarray(data)
    except (TypeError, ValueError) as error:
        raise StraddledError(f"Data must be a path, a DataFrame, or an array of rows of one length. {error}") from error
    if array.ndim != 2:
        raise StraddledError(f"Data must be rows by columns, got an array of shape {array.shape}.")
    return array
