"""Any source of rows as blocks of DataFrames, whose columns have distinct text names."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Protocol

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..core.errors import StraddledError
from ..features.columns import with_text_names
from .formats import check_file, empty_rows, failures_named, parse
from .options import ReadOptions


class Table(Protocol):
    name: str  # for messages
    source: str  # where it is kept
    head: pd.DataFrame  # its first block
    notes: list[str]  # how it was read; complete once the blocks have been
    label: str  # the column that the format itself marks as the label
    image_shape: tuple[int, ...] | None

    def estimated_length(self) -> int:
        """How many rows it has, without reading them."""

    def blocks(self, skip_empty: bool) -> Iterator[pd.DataFrame]:
        """All its rows, once. With `skip_empty`, not those that are only spacing in a text file or a sheet."""


class FrameTable:
    """A DataFrame in memory, which is one block."""

    source = "memory"
    label = ""
    image_shape: tuple[int, ...] | None = None

    def __init__(self, frame: pd.DataFrame, name: str) -> None:
        if frame.empty:
            raise _no_rows(name)
        self.name = name
        self.head = with_text_names(frame)
        self.notes: list[str] = []

    def estimated_length(self) -> int:
        return len(self.head)

    def blocks(self, skip_empty: bool) -> Iterator[pd.DataFrame]:
        yield self.head


class FileTable:
    """A file, read a block at a time. The cells stay in Arrow's memory, and those of a text file stay as written."""

    def __init__(self, path: Path, read_options: ReadOptions) -> None:
        check_file(path)
        self.path = path
        self.name = path.name
        self.source = str(path.absolute())
        with failures_named(path):
            parsed = parse(path, read_options)
            self._later_batches = filter(len, parsed.batches)
            self._first_batch: pa.RecordBatch = next(self._later_batches, None)
        if self._first_batch is None:
            raise _no_rows(path.name)
        self.head = _as_frame(self._first_batch)
        self.notes = parsed.notes
        self.label = parsed.label
        self.image_shape = parsed.image_shape
        self._declared_length = parsed.length

    def estimated_length(self) -> int:
        if self._declared_length:
            return self._declared_length
        first = self._first_batch
        characters = sum(pc.sum(pc.binary_length(cells)).as_py() or 0 for cells in first.columns)
        separators_and_quotes = 3 * len(first) * first.num_columns
        return int(self.path.stat().st_size * len(first) // (characters + separators_and_quotes))

    def blocks(self, skip_empty: bool) -> Iterator[pd.DataFrame]:
        with failures_named(self.path):
            for batch in chain([self._first_batch], self._later_batches):
                empty = empty_rows(batch)
                if skip_empty and empty.any():
                    batch = batch.filter(~empty)
                if len(batch):
                    yield _as_frame(batch)


def _as_frame(batch: pa.RecordBatch) -> pd.DataFrame:
    columns = [pd.arrays.ArrowExtensionArray(column) for column in batch.columns]
    return pd.DataFrame(dict(zip(batch.schema.names, columns, strict=True)), copy=False)


def _no_rows(name: str) -> StraddledError:
    return StraddledError(f"{name} has no rows of data. Give a table with a row for each example.")
