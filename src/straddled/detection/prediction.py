"""Score a file a block at a time, so that memory does not grow with its length."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from ..core.errors import StraddledError
from ..io.columns import Column, feature_names
from ..io.layout import UNNAMED, distinct
from ..io.numbers import NumberReader
from ..io.options import ReadOptions
from ..io.tables import empty_rows, open_table
from .model import Model
from .outputs import predictions

SCORING_THREADS = 3  # with more, reading or writing is the limit
KINDS = {"is_anomaly": pa.bool_(), "worst_column": pa.string()}


def predict_file(
    model: Model,
    path: Path,
    read_options: ReadOptions,
    quantile: float | None,
    reconstruct: bool,
    note: Callable[[str], None],
) -> Iterator[pa.Table]:
    """For each row, in order: its other columns as they were written, then the model's answers."""
    first, table = open_table(path, read_options)
    features = feature_names(model.columns, model.form, first.schema.names, path.name)
    columns, used = [Column(name) for name in features], set(features)
    carried = [
        name
        for name in first.schema.names
        if name not in used and not (name.startswith(UNNAMED) and empty_rows(first.select([name])).all())
    ]
    reader = NumberReader(read_options, [first[name] for name in features], model.form.decimal)

    def parsed() -> Iterator[tuple[pa.RecordBatch, np.ndarray]]:
        before = 0
        for block in table.blocks:
            # An empty row is only spacing, unless position is all that tells the rows apart.
            if carried and (empty := empty_rows(block)).any():
                block = block.filter(~empty)
            if len(block):
                yield block.select(carried), np.array([column.read(reader, block, before) for column in columns]).T
                before += len(block)

    def answered(others: pa.RecordBatch, rows: np.ndarray) -> pa.Table:
        answers = predictions(model, rows, quantile, reconstruct)
        added = [pa.array(values, KINDS.get(str(name), pa.float64())) for name, values in answers.items()]
        # The network is float32, so a code's further digits would only take time to write.
        added = [a.cast(pa.float32()) if str(n).startswith("code_") else a for n, a in zip(answers, added, strict=True)]
        names = distinct([*answers.columns, *carried])  # ours keep their names in a clash
        return pa.table([*others.columns, *added], names[len(added) :] + names[: len(added)])

    count = flagged = 0
    for block in _in_threads(answered, parsed()):
        count, flagged = count + len(block), flagged + int(block["is_anomaly"].to_numpy().sum())
        yield block
    for column in columns:
        if column.strays > column.numbers:
            raise StraddledError(f"Column {column.name!r} must hold numbers, but has {column.first_stray[1]!r}.")
    for line in [*table.notes, *list(reader.notes.values())[:3], *(c.stray_note for c in columns if c.strays)]:
        note(line)
    note(f"Scored {count:,} rows and flagged {flagged:,}, with scores above {model.threshold(quantile):.3g}.")


def _in_threads(function: Callable[..., Any], arguments: Iterator[tuple]) -> Iterator[Any]:
    """In order, and only a few blocks ahead, which `Executor.map` would not be."""
    waiting: deque[Future] = deque()
    with threadpool_limits(1), ThreadPoolExecutor(SCORING_THREADS) as pool:
        for each in arguments:
            waiting.append(pool.submit(function, *each))
            if len(waiting) > SCORING_THREADS:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
