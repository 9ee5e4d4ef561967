"""From a name, a path or an array to a data set."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.errors import StraddledError, listing, unknown
from ..core.memory import check_size, require_memory
from ..core.options import as_texts
from ..features.columns import FileFormat, find_column
from ..io.columns import Column, feature_names, numbered_width
from ..io.layout import UNNAMED
from ..io.numbers import NumberReader
from ..io.options import ReadOptions, columns_named
from ..io.tables import empty_rows, open_table
from .dataset import Dataset
from .named import NAMED

AS_FOUND = ReadOptions()


def load(source: Any, validation: str | PathLike | None = None, read_options: ReadOptions = AS_FOUND) -> Dataset:
    if not isinstance(source, str | PathLike):
        data = Dataset.of(np.asarray(source, None if isinstance(source, np.ndarray) else float))
    elif source in NAMED:
        if given := as_texts(read_options, changed_only=True):
            raise StraddledError(f"--{next(iter(given))} applies to your own files, not to {source}. Leave it out.")
        data = NAMED[str(source)]()
    elif (path := Path(source).expanduser()).suffix or path.exists() or len(path.parts) > 1:
        data = read_file(path, read_options)
    else:
        raise unknown("data set or file", str(source), NAMED)
    if validation is None:
        return data
    return replace(data, validation=read_file(Path(validation).expanduser(), read_options, data, need_label=False))


def read_file(path: Path, read_options: ReadOptions = AS_FOUND, like: Any = None, need_label: bool = True) -> Dataset:
    """A table's numeric columns, or else exactly those of `like`."""
    first, table = open_table(path, read_options)
    names = first.schema.names
    label = _label(read_options.label or table.label, names, required=need_label)
    if like is None:
        reasons = dict.fromkeys(columns_named(read_options.ignore, names), "ignored") | (
            {label: "the label"} if label else {}
        )
        columns = [Column(name) for name in names if name not in reasons]
    else:
        reasons, columns = {}, [Column(name) for name in feature_names(like.columns, like.form, names, path.name)]

    reader = NumberReader(
        read_options, [first[column.name] for column in columns], like.form.decimal if like else "auto"
    )
    _check_room(path, first, table.rows, len(columns))
    labels, count = [], 0
    for block in table.blocks:
        block = block.filter(~empty) if (empty := empty_rows(block)).any() else block
        check_size(path.name, count + len(block), len(columns))
        for column in columns if len(block) else []:
            column.store(column.read(reader, block, count))
        labels += [block[label]] if label else []
        count += len(block)

    if like is None:
        kept = columns_named(read_options.keep, names)
        for column in columns:
            if reason := column.why_not_numeric() or (column.name not in kept and column.why_not_measured()):
                reasons[column.name] = reason
        columns = [column for column in columns if column.name not in reasons]
    if not columns:
        raise StraddledError(f"{path.name} has no numeric column to learn from. {' '.join(_unused(reasons))}")
    used = [column.name for column in columns]
    notes = [
        f"{path.name}: {count:,} rows, {len(used):,} features: {listing(used, 15)}.",
        *table.notes,
        *_unused(reasons),
    ]
    notes += [column.stray_note for column in columns if column.strays]
    notes += list(reader.notes.values())[:3]
    if blanks := count * len(columns) - sum(column.numbers for column in columns):
        notes.append(f"{blanks:,} blank or NaN values are imputed, and do not count towards any error.")
    return Dataset(
        path.name,
        _assemble(columns, count),
        like.columns if like else tuple(used),
        source=str(path.absolute()),
        labels=_classes(pa.concat_arrays(labels), replace(read_options, missing="")) if label else None,
        label_name=label,
        image_shape=table.image_shape if len(used) == len(names) - bool(table.label) else None,
        form=FileFormat(read_options.missing_codes, read_options.decimal, numbered_width(names)),
        from_file=True,
        notes=tuple(notes),
    )


def _check_room(path: Path, first: pa.RecordBatch, rows: int, columns: int) -> None:
    """Before the reading, which may take minutes. A text file's length is judged by its first block."""
    if not rows:
        characters = sum(pc.sum(pc.binary_length(cells)).as_py() or 0 for cells in first.columns)
        rows = path.stat().st_size * len(first) // (characters + 3 * len(first) * first.num_columns)
    check_size(path.name, rows, columns)
    require_memory(8 * rows * columns, f"Reading {path.name}", "Train on a sample; predict takes any number of rows.")


def _label(text: str, names: Sequence[str], required: bool) -> str | None:
    if not required and text not in ("first", "last"):
        return find_column(text, names)
    found = columns_named(text, names)
    if len(found) > 1:
        raise StraddledError(f"--label takes one column, got {text!r}. Pass the others to --ignore.")
    return found[0] if found else None


def _unused(reasons: dict[str, str]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        if reason != "empty" or not name.startswith(UNNAMED):  # those are only trailing separators
            groups.setdefault(reason, []).append(name)
    remedy = dict.fromkeys(("a row counter", "an id", "a time"), " Pass --keep to use it.")
    return [f"Not used ({reason}): {listing(names)}.{remedy.get(reason, '')}" for reason, names in groups.items()]


def _assemble(columns: list[Column], count: int) -> np.ndarray:
    """One array of rows. The chunks are released as they are copied."""
    kind = np.result_type(*{chunk.dtype for column in columns for chunk in column.chunks})
    rows, end = np.empty((count, len(columns)), kind), count
    while columns[0].chunks:
        block = np.array([column.chunks.pop() for column in columns]).T
        rows[end - len(block) : end] = block
        end -= len(block)
    return rows


def _classes(cells: pa.Array, read_options: ReadOptions) -> np.ndarray:
    """Numbers if all the labels are, with NaN for blanks; otherwise text, with "" for blanks."""
    values, strays = NumberReader(read_options, [cells]).read("label", cells)
    if not len(strays):
        return values
    return np.char.strip(cells.cast(pa.string()).fill_null("").to_numpy(zero_copy_only=False).astype(str))
