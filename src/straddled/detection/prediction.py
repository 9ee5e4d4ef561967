"""Score a file a block at a time, so that memory does not grow with its length."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from threadpoolctl import threadpool_limits

from ..core.errors import StraddledError
from ..features.columns import UNNAMED, distinct
from ..features.numbers import is_text
from ..io.options import AS_FOUND, ReadOptions
from ..io.sources import Paths
from ..io.tables import FileTable
from .model import Model

SCORING_THREADS = 2  # with more, reading or writing is the limit


def predict_file(
    model: Model,
    source: Paths,
    read_options: ReadOptions,
    quantile: float | None,
    reconstruct: bool,
    note: Callable[[str], None],
) -> Iterator[pa.Table]:
    """For each row, in order: its other columns as they were written, then the model's answers."""
    threshold = model.threshold(quantile)
    table = FileTable(source, read_options)
    _check_image_size(table, model)
    used, reader = model.encoder.reader_for(table.head, table.name, read_options.missing_codes, read_options.decimal)
    carried = _carried_columns(table.head, set(used))

    def parsed() -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
        # An empty row is only spacing, unless position is all that tells the rows apart.
        for block in _read_ahead(table.blocks(skip_empty=bool(carried))):
            yield block[carried], model.schema.rows((block[name] for name in used), reader)

    def answered(others: pd.DataFrame, rows: np.ndarray) -> pa.Table:
        return _side_by_side(others, model.predict_scaled(model.encoder.scale(rows), quantile, reconstruct))

    count = 0
    flagged = 0
    for answers in _of_one_schema(_in_threads(answered, parsed())):
        count += len(answers)
        flagged += int(np.count_nonzero(answers["is_anomaly"].to_numpy()))
        yield answers
    reader.require_numbers()
    for line in table.notes + reader.notes(used):
        note(line)
    note(f"Scored {count:,} rows and flagged {flagged:,}, with scores above {threshold:.3g}.")


def predict_whole_file(model: Model, source: Paths, quantile: float | None, reconstruct: bool) -> pd.DataFrame:
    blocks = predict_file(model, source, AS_FOUND, quantile, reconstruct, note=lambda line: None)
    return pa.concat_tables(blocks).to_pandas()


def _check_image_size(table: FileTable, model: Model) -> None:
    """Pixels are found by their numbers, which a larger image would have too."""
    is_folder = table.image_shape and "file" in table.head.columns
    if is_folder and math.prod(table.image_shape or ()) != len(model.columns):
        raise StraddledError(
            f"The images of {table.name} have the shape {table.image_shape}, but the model takes "
            f"{len(model.columns):,} values. Give them the size and colours of the training images."
        )


def _of_one_schema(blocks: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Files of different kinds may hold a carried column in different types."""
    first = next(blocks)
    yield first
    for block in blocks:
        try:
            same = block if block.schema == first.schema else block.cast(first.schema)
        except pa.ArrowException as error:
            raise StraddledError(f"The files hold a column in different types ({error}). Score them apart.") from error
        yield same


def plain_column(cells: pd.Series) -> pa.Array:
    column = pa.array(cells)
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _carried_columns(head: pd.DataFrame, used: set[str]) -> list[str]:
    return [name for name in head.columns if name not in used and not _is_trailing_separator(head[name])]


def _is_trailing_separator(cells: pd.Series) -> bool:
    return str(cells.name).startswith(UNNAMED) and is_text(cells) and bool((cells.str.strip() == "").all())


def _side_by_side(others: pd.DataFrame, answers: pd.DataFrame) -> pa.Table:
    names = distinct([*answers.columns, *others.columns])  # ours keep their names in a clash
    other_names = names[len(answers.columns) :]
    columns = {name: plain_column(cells) for name, (_, cells) in zip(other_names, others.items(), strict=True)}
    for name, cells in answers.items():
        columns[str(name)] = _answer_column(cells)
    return pa.table(columns)


def _answer_column(cells: pd.Series) -> pa.Array:
    """Of one type in every block, even in one that is all blank."""
    if isinstance(cells.dtype, pd.BooleanDtype):
        return pa.array(cells)
    values = cells.to_numpy()
    if str(cells.name).startswith("code_"):
        values = values.astype(np.float32)  # as the network is; further digits would only take time to write
    kind = pa.string() if values.dtype == object else None
    return pa.array(values, kind, from_pandas=True)  # so that NaN is written as a blank


def _read_ahead(blocks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Each block is split into cells while the one before is turned into numbers."""
    with ThreadPoolExecutor(1) as reader:
        block = next(blocks, None)
        while block is not None:
            coming = reader.submit(next, blocks, None)
            yield block
            block = coming.result()


def _in_threads(function: Callable[..., Any], arguments: Iterator[tuple]) -> Iterator[Any]:
    """In order, and only a few blocks ahead, which `Executor.map` would not be."""
    waiting: deque[Future] = deque()
    with threadpool_limits(1), ThreadPoolExecutor(SCORING_THREADS) as pool:
        for each in arguments:
            waiting.append(pool.submit(function, *each))
            if len(waiting) > SCORING_THREADS:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
