"""Any source of rows as blocks of DataFrames, whose columns have distinct text names."""

import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Protocol

import pandas as pd
import pyarrow as pa

from ..core.errors import StraddledError, listing
from ..features.columns import UNNAMED, match_columns, with_text_names
from .footers import empty_rows
from .formats import Parsed, check_file, failures_named, parse, parse_images
from .images import Images
from .options import ReadOptions
from .sources import STANDARD_INPUT, File, Paths, find_files, is_image, plain_files

MOST_NOTES = 12


class Table(Protocol):
    name: str  # for messages
    source: str  # where it is kept
    head: pd.DataFrame  # its first block
    notes: list[str]  # how it was read; complete once the blocks have been
    label: str  # the column that the format itself marks as the label
    image_shape: tuple[int, ...] | None
    array_shape: tuple[int, ...] | None  # of one entry, if it is an array
    is_live: bool  # whether a later block may have to be waited for

    def estimated_length(self) -> int:
        """How many rows it has, without reading them."""

    def blocks(self, skip_empty: bool) -> Iterator[pd.DataFrame]:
        """All its rows, once. With `skip_empty`, not those that are only spacing in a text file or a sheet."""


class FrameTable:
    """A DataFrame in memory, which is one block."""

    source = "memory"
    label = ""
    is_live = False
    image_shape: tuple[int, ...] | None = None
    array_shape: tuple[int, ...] | None = None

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
    """One file or many, read a block at a time. The cells stay in Arrow's memory, and text stays as written.

    Later files are matched with the first by the names of their columns.
    """

    label: str
    image_shape: tuple[int, ...] | None
    array_shape: tuple[int, ...] | None

    def __init__(self, source: Paths, read_options: ReadOptions, is_live: bool = False) -> None:
        self.paths = find_files(source)
        self.is_live = is_live and self.paths == [STANDARD_INPUT]
        for path in self.paths:
            if path != STANDARD_INPUT:
                check_file(path)
        self.name, self.source = _name_and_place(self.paths)
        self.notes: list[str] = []
        self._later_batches = self._batches(read_options)
        self._first_batch: pa.RecordBatch = next(self._later_batches, None)
        if self._first_batch is None:
            raise _no_rows(self.name)
        self.head = _as_frame(self._first_batch)

    @property
    def can_be_read_again(self) -> bool:
        return all(path != STANDARD_INPUT and path.is_file() for path in self.paths)

    def estimated_length(self) -> int:
        sizes = [path.stat().st_size for path in self.paths if path.is_file() and not is_image(path)]
        if len(sizes) < len(self.paths):
            return self._first_length
        return self._first_length * sum(sizes) // max(sizes[0], self._first_size)

    def blocks(self, skip_empty: bool) -> Iterator[pd.DataFrame]:
        for batch in chain([self._first_batch], self._later_batches):
            empty = empty_rows(batch)
            if skip_empty and empty.any():
                batch = batch.filter(~empty)
            if len(batch):
                yield self.head if batch is self._first_batch else _as_frame(batch)

    def _batches(self, read_options: ReadOptions) -> Iterator[pa.RecordBatch]:
        names: list[str] = []
        first_name = ""
        for file, parsed in self._files(read_options):
            count = 0
            with failures_named(Path(file.name)):
                for batch in filter(len, parsed.batches):
                    if not names:
                        names = batch.schema.names
                        first_name = file.name
                        self._describe(file, parsed, batch)
                    count += len(batch)
                    yield _matched(batch, names, file.name, first_name)
            notes = parsed.notes if count else [f"Skipped {file.name}, which has no rows."]
            new = [note for note in dict.fromkeys(notes) if note not in self.notes]
            self.notes += new[: max(MOST_NOTES - len(self.notes), 0)]

    def _files(self, read_options: ReadOptions) -> Iterator[tuple[File, Parsed]]:
        if all(map(is_image, self.paths)):
            yield File(self.paths[0], self.name), parse_images(Images(self.paths))
            return
        for path in self.paths:
            with failures_named(path):
                for file in plain_files(path, self.is_live):
                    is_left_empty = len(self.paths) > 1 and not file.path.stat().st_size
                    yield file, Parsed(iter(())) if is_left_empty else parse(file, read_options)

    def _describe(self, file: File, parsed: Parsed, first: pa.RecordBatch) -> None:
        """By the first file that has rows."""
        self.is_live = bool(file.later)
        self.label = parsed.label
        self.image_shape = parsed.image_shape
        self.array_shape = parsed.array_shape
        self._first_size = file.path.stat().st_size
        self._first_length = parsed.length
        if not parsed.length:
            # Each cell has 4 bytes beside its text, which stand for its separator and any quotation marks.
            self._first_length = self._first_size * len(first) // first.nbytes


def _name_and_place(paths: list[Path]) -> tuple[str, str]:
    if paths == [STANDARD_INPUT]:
        return "standard input", "standard input"
    if len(paths) == 1:
        return paths[0].name, str(paths[0].absolute())
    folder = Path(os.path.commonpath([path.absolute() for path in paths]))
    return f"{len(paths):,} files in {folder.name}", str(folder)


def _matched(batch: pa.RecordBatch, names: list[str], source: str, first: str) -> pa.RecordBatch:
    """The batch with the columns of the first file. Those without a name, as a trailing separator makes, may differ."""
    own = batch.schema.names
    if own == names:
        return batch
    found = match_columns(names, own)
    lacking = [name for name, match in zip(names, found, strict=True) if not match and not name.startswith(UNNAMED)]
    matched = set(found)
    extra = [name for name in own if name not in matched and not name.startswith(UNNAMED)]
    if lacking or extra:
        parts = [f"{verb} {listing(each)}" for verb, each in (("lacks", lacking), ("adds", extra)) if each]
        raise StraddledError(
            f"{source} has other columns than {first}: it {' and '.join(parts)}. "
            "Give files with the same columns, in any order."
        )
    blanks = pa.repeat("", len(batch))
    return pa.record_batch([batch.column(match) if match else blanks for match in found], names=names)


def _as_frame(batch: pa.RecordBatch) -> pd.DataFrame:
    return batch.to_pandas(types_mapper=_dtype, ignore_metadata=True, use_threads=False)


def _dtype(kind: pa.DataType) -> pd.ArrowDtype | None:
    """None leaves it to Arrow, which makes a category of a dictionary."""
    return None if pa.types.is_dictionary(kind) else pd.ArrowDtype(kind)


def _no_rows(name: str) -> StraddledError:
    return StraddledError(f"{name} has no rows of data. Give a table with a row for each example.")
