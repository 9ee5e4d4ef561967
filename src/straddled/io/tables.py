"""Every kind of file as blocks of named columns."""

import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook

from ..core.errors import StraddledError, listing, unknown
from ..core.memory import check_size
from ..features.columns import numbered
from .layout import HEAD_ROWS, distinct, find_layout
from .numbers import is_number, is_text
from .options import ReadOptions
from .text import read_text

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
PICKLES = (".pkl", ".pickle", ".joblib", ".pt")
TOTALS = r"^\s*(grand )?(total|sum|mean|average)s?:?\s*$"


@dataclass
class Table:
    blocks: Iterator[pa.RecordBatch]
    notes: list[str]  # complete once the blocks have been read
    label: str = ""  # the column that the format itself marks as the label
    image_shape: tuple[int, ...] | None = None
    rows: int = 0  # how many the file declares, if it does


def check_file(path: Path) -> None:
    if not path.is_file():
        raise StraddledError(f"There is no file {path.absolute()}. Check the path.")
    if path.suffix.lower() in PICKLES:
        raise StraddledError(
            f"{path.name} is a pickle, and opening one runs its code. Save it as CSV, Parquet or .npy."
        )


def as_text(cell: object) -> str:
    return "" if cell is None else str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def open_table(path: Path, read_options: ReadOptions) -> tuple[pa.RecordBatch, Table]:
    """The file's first block, and the whole table, which starts with that block."""
    check_file(path)
    suffix = path.suffix.lower()
    with failures_named(path):
        if suffix in (".npy", ".npz"):
            table = _arrays(path, read_options)
        elif suffix in PARQUET:
            table = _parquet(path)
        else:
            notes, blocks = _workbook(path, read_options) if suffix in WORKBOOKS else read_text(path, read_options)
            table = Table(_without_tail(blocks, notes), notes)

    def guarded(blocks: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        with failures_named(path):
            yield from filter(len, blocks)

    rest = guarded(table.blocks)
    if (first := next(rest, None)) is None:
        raise StraddledError(f"{path.name} has no rows of data. Give a table with a row for each example.")
    table.blocks = chain([first], rest)
    return first, table


def empty_rows(block: pa.RecordBatch) -> np.ndarray:
    """Which rows of a text file or sheet have nothing in any cell."""
    empty = np.ones(len(block), bool)
    for column in block.columns:
        if not empty.any():
            break
        empty &= pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True) if is_text(column) else False
    return empty


@contextmanager
def failures_named(path: Path) -> Iterator[None]:
    try:
        yield
    except StraddledError:
        raise
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, CalamineError, pa.ArrowException) as error:
        raise StraddledError(
            f"{path.name} cannot be read; it may be cut short, or of another kind than its name says. Save it again "
            f"as text, Excel, Parquet, or a .npy of plain numbers. ({str(error).split('. ')[0].splitlines()[0][:120]})"
        ) from error


def _block_rows(columns: int) -> int:
    return max(1024, (1 << 21) // max(columns, 1))


def _without_tail(blocks: Iterator[pa.RecordBatch], notes: list[str]) -> Iterator[pa.RecordBatch]:
    """The blocks without the empty rows, and any row of totals, that end a sheet."""
    held: list[pa.RecordBatch] = []
    for block in blocks:
        if len(filled := np.flatnonzero(~empty_rows(block))):
            yield from held
            held = [block[: filled[-1] + 1], block[filled[-1] + 1 :]]
        else:
            held.append(block)
    if held and len(last := held[0]):
        column = next(column for column in last.columns if column[-1].as_py().strip())
        word = column[-1].as_py().strip()
        # Average may also be a grade like any other, and is then seldom the only one.
        if len(last) > 2 and np.flatnonzero(pc.match_substring_regex(column, TOTALS, ignore_case=True)).tolist() == [
            len(last) - 1
        ]:
            notes.append(f"Skipped the last row, which is headed {word!r}.")
            last = last[:-1]
        yield last[: np.flatnonzero(~empty_rows(last)).max(initial=-1) + 1]


def _workbook(path: Path, read_options: ReadOptions) -> tuple[list[str], Iterator[pa.RecordBatch]]:
    book = CalamineWorkbook.from_path(path)
    if read_options.sheet and read_options.sheet not in book.sheet_names:
        raise unknown("sheet", read_options.sheet, book.sheet_names)

    names = [read_options.sheet] if read_options.sheet else book.sheet_names
    sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    heads = {
        name: [list(map(as_text, row)) for row in sheet.to_python(nrows=HEAD_ROWS)] for name, sheet in sheets.items()
    }
    numeric = [name for name, head in heads.items() if sum(any(map(is_number, row)) for row in head) > 1]
    if len(numeric) > 1:
        raise StraddledError(f"{path.name} has tables on the sheets {listing(numeric)}. Choose one with --sheet.")
    name = (numeric or list(sheets))[0]
    layout = find_layout(heads[name], read_options.header, path.name)
    rows = (
        (line, list(map(as_text, row))) for line, row in enumerate(sheets[name].to_python(), 1) if line > layout.first
    )
    return layout.notes, iter([layout.block(rows, path.name)])


def _parquet(path: Path) -> Table:
    file = pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16)

    def plain(block: pa.RecordBatch) -> pa.RecordBatch:
        columns = [c.dictionary_decode() if pa.types.is_dictionary(c.type) else c for c in block.columns]
        return pa.record_batch(columns, names=distinct(block.schema.names))

    return Table(map(plain, file.iter_batches(_block_rows(file.metadata.num_columns))), [], rows=file.metadata.num_rows)


def _arrays(path: Path, read_options: ReadOptions) -> Table:
    labels = None
    # Mapped afresh for each block, so that the pages already read do not stay in memory.
    load: Callable[[], np.ndarray] = lambda: np.load(path, mmap_mode="r", allow_pickle=False)  # noqa: E731
    array = load()
    if isinstance(array, np.lib.npyio.NpzFile):
        with array as archive:
            keys = {key.lower(): key for key in archive}
            others = [key for key in archive if key.lower() != "y"]
            name = read_options.sheet or keys.get("x") or (others[0] if len(others) == 1 else "")
            if name not in archive:
                raise StraddledError(f"{path.name} holds the arrays {listing(archive)}. Choose the rows with --sheet.")
            array, labels = archive[name], archive[keys["y"]].ravel() if "y" in keys else None
        load = lambda: array  # noqa: E731
    if array.ndim < 2 or array.dtype.kind not in "biuf" or not array.size:
        raise StraddledError(
            f"{path.name} must hold real numbers as rows by columns, but has the shape {array.shape} "
            f"and the type {array.dtype}. Save a two-dimensional numeric array."
        )
    if labels is not None and len(labels) != len(array):
        raise StraddledError(f"{path.name} has {len(array):,} rows but {len(labels):,} labels in y. Make them match.")
    width = math.prod(array.shape[1:])
    check_size(path.name, 1, width)
    kind, step = np.result_type(array.dtype, np.float32), _block_rows(width)

    def block(start: int) -> pa.RecordBatch:
        columns = list(load()[start : start + step].reshape(-1, width).T.astype(kind, order="C"))
        extra = {} if labels is None else {"y": labels[start : start + step]}
        return pa.record_batch(dict(zip(numbered(width), columns, strict=True)) | extra)

    image_shape = array.shape[1:] if array.ndim == 3 or array.shape[3:] == (3,) else None
    return Table(map(block, range(0, len(array), step)), [], "" if labels is None else "y", image_shape, len(array))
