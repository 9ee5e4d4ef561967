"""Fill a file's blanks a block at a time, so that memory does not grow with its length."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ..features.notation import is_number
from ..features.roles import Category
from ..io.options import AS_FOUND, ReadOptions
from ..io.sources import STANDARD_INPUT, Paths
from ..io.tables import FileTable
from .filling import fill_frame
from .model import Model
from .prediction import plain_column


def impute_file(
    model: Model, source: Paths, read_options: ReadOptions, note: Callable[[str], None]
) -> Iterator[pa.Table]:
    """The table's rows in order, with no blank in the model's columns."""
    table = FileTable(source, read_options)
    used, reader = model.encoder.reader_for(table.head, table.name, read_options.missing_codes, read_options.decimal)

    rows = 0
    cells = 0
    # An empty row is only spacing, unless position is all that tells the rows apart.
    for block in table.blocks(skip_empty=len(used) < len(table.head.columns)):
        filled, count = fill_frame(model, block, used, reader)
        rows += len(block)
        cells += count
        yield pa.table({name: plain_column(column) for name, column in filled.items()})
    reader.require_numbers()
    for line in table.notes + reader.notes(used):
        note(line)
    note(f"Filled {cells:,} blanks in {rows:,} rows.")


def adds_no_formula(model: Model, paths: list[Path]) -> bool:
    """Whether a spreadsheet would run no cell of the filled copy that it would not run in the files themselves."""
    are_text = all(path == STANDARD_INPUT or {".csv", ".tsv"} & set(path.suffixes) for path in paths)
    levels = [level for role in model.schema.roles.values() if isinstance(role, Category) for level in role.named]
    return are_text and not any(level.startswith(tuple("=+-@")) and not is_number(level) for level in levels)


def impute_whole_file(model: Model, source: Paths) -> pd.DataFrame:
    return pa.concat_tables(impute_file(model, source, AS_FOUND, note=lambda line: None)).to_pandas()
