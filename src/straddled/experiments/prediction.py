"""Score a file a block at a time, so that memory does not grow with its length."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..core.errors import StraddledError
from ..data.tables.columns import Column, feature_names
from ..data.tables.files import empty_rows, open_table
from ..data.tables.layout import UNNAMED, distinct
from ..data.tables.numbers import NumberReader
from ..data.tables.reading import Reading
from ..models.model import Model
from ..models.outputs import predictions


def predict_file(
    model: Model, path: Path, reading: Reading, quantile: float | None, reconstruct: bool, note: Callable[[str], None]
) -> Iterator[pa.Table]:
    """For each row, in order: its other columns as they were written, then the model's answers."""
    first, table = open_table(path, reading)
    features = feature_names(model.columns, model.form, first.schema.names, path.name)
    columns, used = [Column(name) for name in features], set(features)
    carried = [
        name
        for name in first.schema.names
        if name not in used and not (name.startswith(UNNAMED) and empty_rows(first.select([name])).all())
    ]
    reader, count, flagged = NumberReader(reading, [first[name] for name in features], model.form.decimal), 0, 0
    for block in table.blocks:
        # An empty row is only spacing, unless position is all that tells the rows apart.
        if carried and (empty := empty_rows(block)).any():
            block = block.filter(~empty)
        if not len(block):
            continue
        rows = np.array([column.read(reader, block, count) for column in columns]).T
        answers = predictions(model, rows, quantile, reconstruct)
        count, flagged = count + len(block), flagged + int(answers.is_anomaly.sum())
        kinds = {"is_anomaly": pa.bool_(), "worst_column": pa.string()}
        added = [pa.array(values, kinds.get(str(name), pa.float64())) for name, values in answers.items()]
        names = distinct([*answers.columns, *carried])  # ours keep their names in a clash
        yield pa.table([*(block[name] for name in carried), *added], names[len(added) :] + names[: len(added)])
    for column in columns:
        if column.strays > column.numbers:
            raise StraddledError(f"Column {column.name!r} must hold numbers, but has {column.first_stray[1]!r}.")
    for line in [
        *table.notes,
        *list(reader.notes.values())[:3],
        *(column.stray_note for column in columns if column.strays),
    ]:
        note(line)
    note(f"Scored {count:,} rows and flagged {flagged:,}, with scores above {model.threshold(quantile):.3g}.")
