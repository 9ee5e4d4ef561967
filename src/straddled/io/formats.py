"""Each kind of file, parsed into Arrow's batches of named columns."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from ..core.errors import StraddledError, listing, unknown
from ..core.memory import check_size
from ..core.spelling import spelled
from ..features.columns import distinct, numbered
from ..features.notation import is_number
from .layout import HEAD_ROWS, Row, find_layout
from .options import ReadOptions
from .text import read_text

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
PICKLES = (".pkl", ".pickle", ".joblib", ".pt")
TOTALS = r"^\s*(grand )?(total|sum|mean|average)s?:?\s*$"


@dataclass
class Parsed:
    batches: Iterator[pa.RecordBatch]
    notes: list[str] = field(default_factory=list)  # complete once the batches have been read
    length: int = 0  # how many rows the file declares, if it does
    label: str = ""  # the column that the format itself marks as the label
    image_shape: tuple[int, ...] | None = None


def parse(path: Path, read_options: ReadOptions) -> Parsed:
    suffix = path.suffix.lower()
    if suffix in (".npy", ".npz"):
        return _arrays(path, read_options)
    if suffix in PARQUET:
        return _parquet(path)
    read = _read_workbook if suffix in WORKBOOKS else read_text
    notes, batches = read(path, read_options)
    return Parsed(_without_tail(batches, notes), notes)


def check_file(path: Path) -> None:
    if not path.is_file():
        raise StraddledError(f"There is no file {path.absolute()}. Check the path.")
    if path.suffix.lower() in PICKLES:
        raise StraddledError(
            f"{path.name} is a pickle, and opening one runs its code. Save it as CSV, Parquet or .npy."
        )


@contextmanager
def failures_named(path: Path) -> Iterator[None]:
    try:
        yield
    except StraddledError:
        raise
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, CalamineError, pa.ArrowException) as error:
        first_line = str(error).partition("\n")[0]
        cause = first_line.partition(". ")[0][:120]
        raise StraddledError(
            f"{path.name} cannot be read; it may be cut short, or of another kind than its name says. Save it again "
            f"as text, Excel, Parquet, or a .npy of plain numbers. ({cause})"
        ) from error


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def as_text(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return str(cell)


def empty_rows(batch: pa.RecordBatch) -> np.ndarray:
    """Which rows of a text file or sheet have nothing in any cell."""
    empty = np.ones(len(batch), bool)
    for column in batch.columns:
        if not empty.any() or not is_text(column):
            return np.zeros(len(batch), bool)
        empty &= pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True)
    return empty


def _without_tail(batches: Iterator[pa.RecordBatch], notes: list[str]) -> Iterator[pa.RecordBatch]:
    """The batches without the empty rows, and any row of totals, that end a sheet."""
    last = None  # the latest batch that is not empty, up to its last filled row
    spacing: list[pa.RecordBatch] = []  # the empty rows since
    for batch in batches:
        end = _filled_length(batch)
        if end == 0:
            spacing.append(batch)
            continue
        if last is not None:
            yield last
        yield from spacing
        last = batch[:end]
        spacing = [batch[end:]]
    if last is None:
        return
    heading = _heading_of_totals(last)
    if heading:
        notes.append(f"Skipped the last row, which is headed {heading!r}.")
        last = last[:-1]
    yield last[: _filled_length(last)]


def _filled_length(batch: pa.RecordBatch) -> int:
    filled = np.flatnonzero(~empty_rows(batch))
    return int(filled.max(initial=-1)) + 1


def _heading_of_totals(batch: pa.RecordBatch) -> str:
    """The word that marks the last row as totals, if any."""
    column = next(column for column in batch.columns if column[-1].as_py().strip())
    marked = np.flatnonzero(pc.match_substring_regex(column, TOTALS, ignore_case=True))
    # Average may also be a grade like any other, and is then seldom the only one.
    if len(batch) > 2 and marked.tolist() == [len(batch) - 1]:
        return str(column[-1].as_py().strip())
    return ""


def open_sheets(path: Path, only: str = "") -> dict[str, CalamineSheet]:
    book = CalamineWorkbook.from_path(path)
    if only and only not in book.sheet_names:
        raise unknown("sheet", only, book.sheet_names)
    names = [only] if only else book.sheet_names
    return {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}


def sheet_rows(sheet: CalamineSheet, most: int | None = None) -> Iterator[Row]:
    return ([as_text(cell) for cell in row] for row in sheet.to_python(nrows=most))


def _read_workbook(path: Path, read_options: ReadOptions) -> tuple[list[str], Iterator[pa.RecordBatch]]:
    sheets = open_sheets(path, read_options.sheet)
    heads = {name: list(sheet_rows(sheet, HEAD_ROWS)) for name, sheet in sheets.items()}
    tables = [name for name, head in heads.items() if _is_table(head)]
    if len(tables) > 1:
        raise StraddledError(
            f"{path.name} has tables on the sheets {listing(tables)}. Choose one with {spelled('sheet')}."
        )
    name = tables[0] if tables else next(iter(sheets))
    layout = find_layout(heads[name], read_options.header, path.name)
    rows = ((line, row) for line, row in enumerate(sheet_rows(sheets[name]), 1) if line > layout.first)
    return layout.notes, iter([layout.block(rows, path.name)])


def _is_table(rows: list[Row]) -> bool:
    with_numbers = [row for row in rows if any(map(is_number, row))]
    return len(with_numbers) > 1


def _batch_rows(columns: int) -> int:
    return max(1024, (1 << 21) // max(columns, 1))


def _parquet(path: Path) -> Parsed:
    file = pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16)
    batches = file.iter_batches(_batch_rows(file.metadata.num_columns))
    return Parsed(map(_plain_batch, batches), length=file.metadata.num_rows)


def _plain_batch(batch: pa.RecordBatch) -> pa.RecordBatch:
    columns = [
        column.dictionary_decode() if pa.types.is_dictionary(column.type) else column for column in batch.columns
    ]
    return pa.record_batch(columns, names=distinct(batch.schema.names))


def _arrays(path: Path, read_options: ReadOptions) -> Parsed:
    array = _mapped(path)
    labels = None
    if isinstance(array, np.lib.npyio.NpzFile):
        with array as archive:
            array, labels = _rows_and_labels(archive, read_options.sheet, path.name)
    if array.ndim < 2 or array.dtype.kind not in "biuf" or not array.size:
        raise StraddledError(
            f"{path.name} must hold real numbers as rows by columns, but has the shape {array.shape} "
            f"and the type {array.dtype}. Save a two-dimensional numeric array."
        )
    if labels is not None and len(labels) != len(array):
        raise StraddledError(f"{path.name} has {len(array):,} rows but {len(labels):,} labels in y. Make them match.")
    width = math.prod(array.shape[1:])
    check_size(path.name, 1, width)
    dtype = np.result_type(array.dtype, np.float32)
    step = _batch_rows(width)

    def batch(start: int) -> pa.RecordBatch:
        # A .npy is mapped afresh for each batch, so that the pages already read do not stay in memory.
        whole = _mapped(path) if isinstance(array, np.memmap) else array
        rows = whole[start : start + step].reshape(-1, width)
        columns = dict(zip(numbered(width), rows.T.astype(dtype, order="C"), strict=True))
        if labels is not None:
            columns["y"] = labels[start : start + step]
        return pa.record_batch(columns)

    are_images = array.ndim == 3 or array.shape[3:] == (3,)
    return Parsed(
        map(batch, range(0, len(array), step)),
        length=len(array),
        label="" if labels is None else "y",
        image_shape=array.shape[1:] if are_images else None,
    )


def _mapped(path: Path) -> np.ndarray:
    return np.load(path, mmap_mode="r", allow_pickle=False)


def _rows_and_labels(archive: np.lib.npyio.NpzFile, chosen: str, source: str) -> tuple[np.ndarray, np.ndarray | None]:
    keys = {key.lower(): key for key in archive}
    others = [key for key in archive if key.lower() != "y"]
    only = others[0] if len(others) == 1 else ""
    name = chosen or keys.get("x") or only
    if name not in archive:
        raise StraddledError(f"{source} holds the arrays {listing(archive)}. Choose the rows with {spelled('sheet')}.")
    labels = archive[keys["y"]].ravel() if "y" in keys else None
    return archive[name], labels
