"""Each kind of file, parsed into Arrow's batches of named columns."""

import lzma
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from ..core.errors import StraddledError, listing, unknown
from ..core.memory import check_size
from ..core.spelling import spelled
from ..features.columns import distinct, numbered
from ..features.notation import is_number
from .body import Body
from .cells import Row, filled_cells
from .images import Images
from .layout import HEAD_ROWS, find_layout
from .options import ReadOptions
from .sources import ARRAYS, PARQUET, WORKBOOKS, File
from .text import read_text, unknown_encoding

PICKLES = (".pkl", ".pickle", ".joblib", ".pt")
DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    lzma.LZMAError,
    zlib.error,
    zipfile.BadZipFile,
    CalamineError,
    pa.ArrowException,
)


@dataclass
class Parsed:
    batches: Iterator[pa.RecordBatch]
    notes: list[str] = field(default_factory=list)  # complete once the batches have been read
    length: int = 0  # how many rows the file declares, if it does
    label: str = ""  # the column that the format itself marks as the label
    image_shape: tuple[int, ...] | None = None
    array_shape: tuple[int, ...] | None = None  # of one entry


def parse(file: File, read_options: ReadOptions) -> Parsed:
    _refuse_pickle(file.path, file.name)
    suffix = file.path.suffix.lower()
    if suffix in ARRAYS:
        return _arrays(file, read_options)
    if suffix in PARQUET:
        return _parquet(file.path)
    read = _read_workbook if suffix in WORKBOOKS else read_text
    notes, batches = read(file, read_options)
    return Parsed(batches, notes)


def parse_images(images: Images) -> Parsed:
    """A column for the name of each file, and one for each pixel."""
    width = math.prod(images.shape)
    step = _batch_rows(width)

    def batch(start: int) -> pa.RecordBatch:
        chosen = slice(start, start + step)
        names = [name.as_posix() for name in images.names[chosen]]
        pixels = np.ascontiguousarray(images.rows(chosen).T)
        return pa.record_batch([pa.array(names), *pixels], names=["file", *numbered(width)])

    count = len(images.paths)
    return Parsed(map(batch, range(0, count, step)), length=count, image_shape=images.shape)


def check_file(path: Path) -> None:
    if not path.exists() or path.is_dir():
        raise StraddledError(f"There is no file {path.absolute()}. Check the path.")
    _refuse_pickle(path, path.name)


def _refuse_pickle(path: Path, name: str) -> None:
    if path.suffix.lower() in PICKLES:
        raise StraddledError(f"{name} is a pickle, and opening one runs its code. Save it as CSV, Parquet or .npy.")


@contextmanager
def failures_named(path: Path) -> Iterator[None]:
    try:
        yield
    except StraddledError:
        raise
    except UnicodeError as error:
        raise unknown_encoding(path.name) from error
    except DAMAGE as error:
        first_line = str(error).partition("\n")[0]
        cause = first_line.partition(". ")[0][:120]
        raise StraddledError(
            f"{path.name} cannot be read; it may be cut short, or of another kind than its name says. Save it again "
            f"as text, Excel, Parquet, or a .npy of plain numbers. ({cause})"
        ) from error


def as_text(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    return str(cell)


def open_sheets(path: Path, only: str = "") -> dict[str, CalamineSheet]:
    book = CalamineWorkbook.from_path(path)
    if only and only not in book.sheet_names:
        raise unknown("sheet", only, book.sheet_names)
    names = [only] if only else book.sheet_names
    return {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}


def sheet_rows(sheet: CalamineSheet, most: int | None = None) -> Iterator[Row]:
    return ([as_text(cell) for cell in row] for row in sheet.to_python(nrows=most))


def _read_workbook(file: File, read_options: ReadOptions) -> tuple[list[str], Iterator[pa.RecordBatch]]:
    sheet = _sheet_with_table(open_sheets(file.path, read_options.sheet), file.name)
    top, _ = sheet.start or (0, 0)  # the empty rows above it are left out
    rows = enumerate(sheet_rows(sheet), top + 1)
    numbered_rows = [(line, row) for line, row in rows if line >= (read_options.header_line or 0)]
    head = [row for _, row in numbered_rows[: _head_length(sheet)]]
    layout = find_layout(head, read_options, file.name)
    body = Body(layout, file.name, is_chosen=bool(read_options.header_line))
    return layout.notes, body.data([body.block(numbered_rows[layout.first :])])


def _head_length(sheet: CalamineSheet) -> int:
    return min(HEAD_ROWS, 50 + 100_000 // max(sheet.width, 1))


def _sheet_with_table(sheets: dict[str, CalamineSheet], source: str) -> CalamineSheet:
    """The only one with numbers, or else the one with the most cells."""
    heads = {name: list(sheet_rows(sheet, _head_length(sheet))) for name, sheet in sheets.items()}
    tables = [name for name, head in heads.items() if _has_numbers(head)]
    if len(tables) > 1:
        raise StraddledError(
            f"{source} has tables on the sheets {listing(tables)}. Choose one with {spelled('sheet')}."
        )
    sizes = {name: sum(len(filled_cells(row)) for row in head) for name, head in heads.items()}
    return sheets[tables[0] if tables else max(sizes, key=sizes.__getitem__)]


def _has_numbers(rows: list[Row]) -> bool:
    with_numbers = [row for row in rows if any(map(is_number, row))]
    return len(with_numbers) > 1


def _batch_rows(columns: int) -> int:
    return max(1024, (1 << 21) // max(columns, 1))


def _parquet(path: Path) -> Parsed:
    file = pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16)
    batches = file.iter_batches(_batch_rows(file.metadata.num_columns))
    # Parquet itself remembers only the categories that are text.
    described = (file.schema_arrow.pandas_metadata or {}).get("columns", [])
    categories = {column.get("field_name") for column in described if column.get("pandas_type") == "categorical"}

    def with_categories(batch: pa.RecordBatch) -> pa.RecordBatch:
        named = zip(batch.schema.names, batch.columns, strict=True)
        columns = [column.dictionary_encode() if name in categories else column for name, column in named]
        return pa.record_batch(columns, names=distinct(batch.schema.names))

    return Parsed(map(with_categories, batches), length=file.metadata.num_rows)


def _arrays(file: File, read_options: ReadOptions) -> Parsed:
    path = file.path
    array = _mapped(path)
    labels = None
    if isinstance(array, np.lib.npyio.NpzFile):
        with array as archive:
            array, labels = _rows_and_labels(archive, read_options.sheet, file.name)
    if array.ndim < 2 or array.dtype.kind not in "biuf" or not array.size:
        raise StraddledError(
            f"{file.name} must hold real numbers as rows by columns, but has the shape {array.shape} "
            f"and the type {array.dtype}. Save a two-dimensional numeric array."
        )
    if labels is not None and len(labels) != len(array):
        raise StraddledError(f"{file.name} has {len(array):,} rows but {len(labels):,} labels in y. Make them match.")
    width = math.prod(array.shape[1:])
    check_size(file.name, 1, width)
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

    return Parsed(
        map(batch, range(0, len(array), step)),
        length=len(array),
        label="" if labels is None else "y",
        image_shape=image_shape_of(array),
        array_shape=array.shape[1:],
    )


def image_shape_of(array: np.ndarray) -> tuple[int, ...] | None:
    """The shape of each entry, if that is height by width, in grey or with the colours last."""
    if array.ndim == 3 or array.shape[3:] == (1,):
        return array.shape[1:3]
    return array.shape[1:] if array.shape[3:] == (3,) else None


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
