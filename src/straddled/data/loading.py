"""From a name, a path, an array or a DataFrame to a data set."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from ..core.errors import StraddledError, listing, unknown
from ..core.options import as_texts
from ..core.spelling import spelled
from ..features.encoder import as_array
from ..features.schema import Schema
from ..io.options import AS_FOUND, ReadOptions
from ..io.tables import FileTable, FrameTable, Table
from .dataset import Dataset
from .named import NAMED
from .reading import read_table


class HasSchema(Protocol):
    """A data set or a model."""

    @property
    def schema(self) -> Schema: ...


def load(source: Any, validation: Any = None, read_options: ReadOptions = AS_FOUND) -> Dataset:
    """A data set, from any source.

    Args:
        source: A path, the name of a data set, a DataFrame, an array or a Dataset. A DataFrame's columns are chosen
            as a file's are. Every column of an array is used, unless `read_options` are given.
        validation: Rows to report on, in place of a random part. Any of the same kinds, with the same columns.
        read_options: How to read both tables.

    Returns:
        The data set, in its own units.

    Example:
        >>> frame = pd.DataFrame({"flow": [1.5, 2.5, 2.0], "site": "north", "fault": [0, 1, 0]})
        >>> load(frame, read_options=ReadOptions(label="fault")).columns
        ('flow',)
    """
    data = _training_data(source, read_options)
    if validation is None:
        return data
    return replace(data, validation=read_like(validation, data, read_options, need_label=False))


def read_like(source: Any, like: HasSchema, read_options: ReadOptions = AS_FOUND, need_label: bool = True) -> Dataset:
    """Exactly the columns of a data set or a model, from any source that `load` takes."""
    ready = _ready_made(source)
    if ready is None:
        return read_table(_table(source, read_options), read_options, like.schema, need_label)
    if ready.columns != like.schema.columns:
        raise StraddledError(
            f"{spelled('validation')} must have the training data's columns, {listing(like.schema.columns)}, "
            f"but {ready.name} has {listing(ready.columns)}."
        )
    return ready


def _training_data(source: Any, read_options: ReadOptions) -> Dataset:
    given = list(as_texts(read_options, changed_only=True))
    if given and _is_ready_made(source):
        name = source if isinstance(source, str) else source.name
        raise StraddledError(f"{spelled(given[0])} applies to your own tables, not to {name}. Leave it out.")
    ready = _ready_made(source)
    if ready:
        return ready
    if not given and not isinstance(source, str | PathLike | pd.DataFrame):
        array = as_array(source)
        if array.dtype.kind in "biuf":
            return Dataset.of(array if array is source else array.astype(float))
    return read_table(_table(source, read_options), read_options)


def _is_ready_made(source: Any) -> bool:
    return isinstance(source, Dataset) or (isinstance(source, str) and source in NAMED)


def _ready_made(source: Any) -> Dataset | None:
    if not _is_ready_made(source):
        return None
    return source if isinstance(source, Dataset) else NAMED[source]()


def _table(source: Any, read_options: ReadOptions) -> Table:
    if isinstance(source, pd.DataFrame):
        return FrameTable(source, "DataFrame")
    if not isinstance(source, str | PathLike):
        return FrameTable(pd.DataFrame(as_array(source)), "array")
    path = Path(source).expanduser()
    is_bare_word = not path.suffix and len(path.parts) <= 1
    if is_bare_word and not path.exists():
        raise unknown("data set or file", str(source), NAMED)
    return FileTable(path, read_options)
