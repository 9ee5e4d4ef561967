"""Write tables as CSV, TSV or Parquet, a block at a time."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from ..core.errors import StraddledError
from ..core.spelling import spelled
from .files import drafted
from .footers import is_text

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet")
ROWS_AT_ONCE = 8192  # as text; a sixth faster than Arrow's 1,024


def check_suffix(path: Path, option: str) -> None:
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise StraddledError(f"{spelled(option)} must be a file ending in {', '.join(SUFFIXES)}; got {path.name!r}.")


def write_file(blocks: Iterator[pa.Table], path: Path, as_written: bool = False) -> None:
    """The file appears only once it is whole."""
    check_suffix(path, "out")
    path.parent.mkdir(parents=True, exist_ok=True)
    with drafted(path) as draft, draft.open("wb") as file:
        write_stream(blocks, file, path.suffix.lower(), as_written)


def write_stream(blocks: Iterator[pa.Table], file: BinaryIO, suffix: str = ".csv", as_written: bool = False) -> None:
    """With `as_written` the cells are all text, and none is guarded against a spreadsheet."""
    if suffix != ".parquet" and not as_written:
        blocks = map(_for_spreadsheets, blocks)
    first = next(blocks)
    if suffix == ".parquet":
        writer = pyarrow.parquet.ParquetWriter(file, first.schema, use_dictionary=False)
    else:
        delimiter = "\t" if suffix == ".tsv" else ","
        options = pyarrow.csv.WriteOptions(delimiter=delimiter, batch_size=ROWS_AT_ONCE)
        writer = pyarrow.csv.CSVWriter(file, first.schema, write_options=options)

    def write(block: pa.Table) -> None:
        writer.write_table(block)
        file.flush()  # for whoever reads the other end of a pipe

    with writer, ThreadPoolExecutor(1) as scribe:  # each block is written while the next is read
        written = scribe.submit(write, first)
        for block in blocks:
            written.result()
            written = scribe.submit(write, block)
        written.result()


def _for_spreadsheets(block: pa.Table) -> pa.Table:
    columns = [_printable(column) for column in block.columns]
    names = _inert(pa.array(block.column_names)).to_pylist()
    return pa.table(columns, names)


def _printable(column: pa.ChunkedArray) -> pa.Array:
    kind = column.type
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType) or "binary" in str(kind):
        column = pa.array([_object_text(cell) for cell in column.to_pylist()], pa.string())
    return _inert(column) if is_text(column) else column


def _object_text(cell: object) -> str | None:
    if not cell:
        return None
    return cell.hex() if isinstance(cell, bytes) else str(cell)


def _inert(cells: pa.Array) -> pa.Array:
    """An apostrophe before any text that a spreadsheet would run as a formula. Signed numbers stay as they are."""
    number = pc.match_substring_regex(cells, r"^\s*[+-][\d.,]*([eE][+-]?\d+)?\s*$")
    return pc.if_else(number, cells, pc.replace_substring_regex(cells, r"^(\s*[=+@-])", r"'\1"))
