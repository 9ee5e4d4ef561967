"""From a name, a path, an array or a DataFrame to a data set."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from ..core.errors import StraddledError, listing, unknown
from ..core.options import as_texts
from ..core.spelling import spelled
from ..features.columns import numbered
from ..features.encoder import as_array
from ..features.frames import are_paths, in_pandas_or_numpy
from ..features.schema import Schema
from ..features.series.clock import with_index_columns
from ..io.formats import image_shape_of
from ..io.images import Images
from ..io.options import AS_FOUND, ReadOptions
from ..io.sources import STANDARD_INPUT, Paths, find_files, is_image
from ..io.tables import FileTable, FrameTable, Table
from .batches import are_batches, as_numpy, read_batches
from .dataset import Dataset
from .labels import Labels, read_labels
from .logs import as_windows
from .named import NAMED
from .reading import read_table


class HasSchema(Protocol):
    """A data set or a model."""

    @property
    def schema(self) -> Schema: ...


def load(source: Any, validation: Any = None, read_options: ReadOptions = AS_FOUND) -> Dataset:
    """A data set, from any source.

    Args:
        source: A file, a folder, a glob or a list of those; the name of a data set; a pandas or polars DataFrame; an
            array, dense or sparse; a tensor; a DataLoader or a `tf.data` set; or a Dataset.
            A DataFrame's columns are chosen as a file's are. Every column of an
            array is used, unless `read_options` are given.
        validation: Rows to report on, in place of a random part. Any of the same kinds, with the same columns.
            Either table may lack the label.
        read_options: How to read both tables.

    Returns:
        The data set, in its own units. With the option `time`, its rows are the windows of the log.

    Example:
        >>> frame = pd.DataFrame({"flow": [1.5, 2.5, 2.0], "site": "north", "fault": [0, 1, 0]})
        >>> load(frame, read_options=ReadOptions(label="fault")).columns
        ('flow', 'site')
    """
    data = _training_data(source, read_options, need_label=validation is None)
    if validation is not None:
        data = replace(data, validation=read_like(validation, data, read_options, need_label=data.labels is None))
    return as_windows(data, data.clock, read_options.window) if data.clock else data


def read_like(source: Any, like: HasSchema, read_options: ReadOptions = AS_FOUND, need_label: bool = True) -> Dataset:
    """Exactly the columns of a data set or a model, from any source that `load` takes."""
    source = _opened(source)
    ready = _ready_made(source)
    if ready is None:
        return read_table(table_of(source, read_options, like.schema), read_options, like.schema, need_label)
    if ready.columns != like.schema.columns:
        raise StraddledError(
            f"{spelled('validation')} must have the training data's columns, {listing(like.schema.columns)}, "
            f"but {ready.name} has {listing(ready.columns)}."
        )
    return ready


def _training_data(source: Any, read_options: ReadOptions, need_label: bool = True) -> Dataset:
    source = _opened(source)
    given = list(as_texts(read_options, changed_only=True))
    if given and _is_ready_made(source):
        name = source if isinstance(source, str) else source.name
        raise StraddledError(f"{spelled(given[0])} applies to your own tables, not to {name}. Leave it out.")
    ready = _ready_made(source)
    if ready:
        return ready
    if not given and not isinstance(source, pd.DataFrame) and not are_paths(source):
        rows, image_shape, shape = _flattened(source)
        if rows.dtype.kind in "biuf":
            rows = rows if isinstance(source, np.ndarray) else rows.astype(float)
            return Dataset("array", rows, numbered(rows.shape[1]), image_shape=image_shape, array_shape=shape)
    return read_table(table_of(source, read_options), read_options, need_label=need_label)


def _opened(source: Any) -> Any:
    """Paths become the files that they name, or a data set if those are images. So do batches."""
    if _is_ready_made(source):
        return source
    if are_batches(source):
        return _of_batches(*read_batches(source))
    if not are_paths(source):
        return as_numpy(source) if hasattr(source, "detach") or hasattr(source, "numpy") else in_pandas_or_numpy(source)
    paths = _files(source)
    return _of_images(Images(paths)) if all(map(is_image, paths)) else paths


def _files(source: Paths) -> list[Path]:
    paths = find_files(source)
    for path in paths:
        is_bare_word = not path.suffix and len(path.parts) <= 1 and path != STANDARD_INPUT
        if is_bare_word and not path.exists():
            if path.name in NAMED and len(paths) > 1:
                raise StraddledError(f"The data set {path.name} cannot be joined with others. Give it alone.")
            raise unknown("data set or file", path.name, NAMED)
    return paths


def _of_batches(inputs: np.ndarray, seconds: np.ndarray | None) -> Dataset:
    """What comes second in a batch is a label, the input again, or what a denoiser should give."""
    if seconds is not None and seconds.shape == inputs.shape and not np.array_equal(inputs, seconds, equal_nan=True):
        return Dataset.with_targets(inputs.astype(np.float32), seconds.astype(np.float32))
    data = replace(_training_data(inputs, AS_FOUND), name="batches")
    if seconds is None or seconds.ndim > 1:
        return data
    labels = read_labels(pd.Series(seconds), "auto")
    return replace(data, labels=labels.values, label_width=labels.width, label_name="label")


def _of_images(images: Images) -> Dataset:
    rows = images.rows()
    labels = read_labels(pd.Series(images.labels), "auto") if any(images.labels) else Labels()
    height, width, *colours = images.shape
    note = f"{images.folder.name}: {len(rows):,} {'colour' if colours else 'grey'} images of {width} x {height} pixels."
    return Dataset(
        images.folder.name,
        rows,
        numbered(rows.shape[1]),
        source=str(images.folder),
        labels=labels.values,
        label_width=labels.width,
        label_name=None if labels.values is None else "folder",
        image_shape=images.shape,
        notes=(note,),
    )


def _flattened(source: Any) -> tuple[np.ndarray, tuple[int, ...] | None, tuple[int, ...]]:
    """An array with a row for each entry, their shape if they are images, and their shape in any case."""
    is_list = isinstance(source, list | tuple) and len(source) > 0
    dimensions = 1 + getattr(source[0], "ndim", 1) if is_list else getattr(source, "ndim", 2)
    if dimensions <= 2:
        rows = as_array(source)
        return rows, None, rows.shape[1:]
    try:
        array = np.asarray(source)
    except ValueError as error:
        raise StraddledError(f"Each entry of the data must have the same shape. {error}") from error
    return array.reshape(len(array), np.prod(array.shape[1:])), image_shape_of(array), array.shape[1:]


def _is_ready_made(source: Any) -> bool:
    return isinstance(source, Dataset) or (isinstance(source, str) and source in NAMED)


def _ready_made(source: Any) -> Dataset | None:
    if not _is_ready_made(source):
        return None
    return source if isinstance(source, Dataset) else NAMED[source]()


def table_of(source: Any, read_options: ReadOptions, like: Schema | None = None, is_live: bool = False) -> Table:
    """Paths, a pandas DataFrame or an array, as blocks of cells. With `is_live`, a pipe's come as they arrive."""
    if isinstance(source, pd.DataFrame):
        clock = like.clock.names if like and like.clock else (read_options.time, read_options.group)
        return FrameTable(with_index_columns(source, clock), "DataFrame")
    if are_paths(source):
        return FileTable(source, read_options, is_live)
    rows, image_shape, shape = _flattened(source)
    table = FrameTable(pd.DataFrame(rows), "array")
    table.image_shape = image_shape
    table.array_shape = shape
    return table
