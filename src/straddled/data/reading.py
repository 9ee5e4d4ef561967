"""From a table to a data set: choose the columns, read them, and say what was done."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.errors import StraddledError, listing
from ..core.memory import check_size, require_memory
from ..core.spelling import spelled
from ..features.columns import UNNAMED, FileFormat, find_column, numbered_width
from ..features.numbers import NumberReader
from ..features.profile import EMPTY, ROW_MARKERS, Profile
from ..features.roles import NUMBER, Role, choose_role
from ..features.schema import Schema
from ..io.options import ReadOptions, columns_named
from ..io.tables import Table
from .dataset import Dataset
from .labels import Labels, read_labels


def read_table(table: Table, read_options: ReadOptions, like: Schema | None = None, need_label: bool = True) -> Dataset:
    """The table's columns that can be features, or else exactly those of `like`."""
    names = list(table.head.columns)
    label = _label_column(read_options.label or table.label, names, need_label)
    form = FileFormat(read_options.missing_codes, read_options.decimal, numbered_width(names))
    unused: dict[str, str] = {}  # each column that is no feature, with the reason
    if like:
        candidates = like.find(names, table.name)
    else:
        unused |= dict.fromkeys(columns_named(read_options.ignore, names), "ignored")
        if label:
            unused[label] = "the label"
        candidates = [name for name in names if name not in unused]

    usual_mark = like.form.decimal if like else "auto"
    reader = NumberReader([table.head[name] for name in candidates], form.missing, form.decimal, usual_mark)
    profiles = [Profile(name, reader) for name in candidates]
    labels = _gather(table, profiles, label, form.decimal)

    if like:
        schema = Schema(like.columns, form, like.roles)
    else:
        roles = _choose_roles(profiles, columns_named(read_options.keep, names), unused)
        profiles = [profile for profile in profiles if profile.name in roles]
        schema = Schema(tuple(roles), form, {name: role for name, role in roles.items() if role != NUMBER})
    if not profiles:
        raise StraddledError(f"{table.name} has no numeric column to learn from. {' '.join(_unused_notes(unused))}")

    rows = _assemble(schema, profiles)
    used = [profile.name for profile in profiles]
    has_all_pixels = len(used) == len([name for name in names if name != table.label])
    return Dataset(
        table.name,
        rows,
        schema.columns,
        source=table.source,
        labels=labels.values,
        label_width=labels.width,
        label_name=label,
        image_shape=table.image_shape if has_all_pixels else None,
        form=form,
        roles=schema.roles,
        notes=_notes(table, len(rows), used, unused, reader),
    )


def _label_column(text: str, names: Sequence[str], required: bool) -> str | None:
    if not required and text not in ("first", "last"):
        return find_column(text, names)
    found = columns_named(text, names)
    if len(found) > 1:
        raise StraddledError(
            f"{spelled('label')} takes one column, got {text!r}. Pass the others to {spelled('ignore')}."
        )
    return found[0] if found else None


def _gather(table: Table, profiles: list[Profile], label: str | None, decimal: str) -> Labels:
    """Read every block into the profiles, and return the labels."""
    # Checked before the reading, which may take minutes.
    length = table.estimated_length()
    check_size(table.name, length, len(profiles))
    remedy = "Train on a sample; predict takes any number of rows."
    require_memory(8 * length * len(profiles), f"Reading {table.name}", remedy)

    label_cells = []
    count = 0
    for block in table.blocks(skip_empty=True):
        count += len(block)
        check_size(table.name, count, len(profiles))
        for profile in profiles:
            profile.add(block[profile.name])
        if label:
            label_cells.append(block[label])
    return read_labels(pd.concat(label_cells), decimal) if label_cells else Labels()


def _choose_roles(profiles: list[Profile], kept: list[str], unused: dict[str, str]) -> dict[str, Role]:
    """The role of each column that has one. The others are added to `unused`."""
    roles = {}
    for profile in profiles:
        role = choose_role(profile, keep=profile.name in kept)
        if role:
            roles[profile.name] = role
        else:
            unused[profile.name] = str(profile.why_not_numeric() or profile.why_not_measured())
    return roles


def _assemble(schema: Schema, profiles: list[Profile]) -> np.ndarray:
    """One array of rows. It is filled from the end, and the chunks are released as they are copied."""
    dtypes = {chunk.dtype for profile in profiles for chunk in profile.chunks if chunk.dtype.kind == "f"}
    end = sum(len(chunk) for chunk in profiles[0].chunks)
    rows = np.empty((end, len(schema.features)), np.result_type(np.float32, *dtypes))
    while profiles[0].chunks:
        columns = (pd.Series(profile.chunks.pop(), copy=False) for profile in profiles)
        block = schema.rows(columns, NumberReader())
        rows[end - len(block) : end] = block
        end -= len(block)
    return rows


def _notes(table: Table, count: int, used: list[str], unused: dict[str, str], reader: NumberReader) -> tuple[str, ...]:
    notes = [f"{table.name}: {count:,} rows, {len(used):,} features: {listing(used, 15)}."]
    notes += table.notes
    notes += _unused_notes(unused)
    notes += reader.notes(used)
    blanks = sum(count - reader.tallies[name].numbers for name in used)
    if blanks:
        notes.append(f"{blanks:,} blank or NaN values are imputed, and do not count towards any error.")
    return tuple(notes)


def _unused_notes(unused: dict[str, str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in unused.items():
        is_trailing_separator = reason == EMPTY and name.startswith(UNNAMED)
        if not is_trailing_separator:
            by_reason.setdefault(reason, []).append(name)
    notes = []
    for reason, names in by_reason.items():
        remedy = f" Pass {spelled('keep')} to use it." if reason in ROW_MARKERS else ""
        notes.append(f"Not used ({reason}): {listing(names)}.{remedy}")
    return notes
