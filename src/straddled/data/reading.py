"""From a table to a data set: choose the columns, read them, and say what was done."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..core.errors import StraddledError, listing
from ..core.memory import check_size, require_memory
from ..core.spelling import spelled
from ..features.columns import UNNAMED, FileFormat, find_column, numbered_width, require_columns
from ..features.markers import EMPTY, FEWEST_ROWS
from ..features.numbers import NumberReader
from ..features.profile import Profile
from ..features.roles import NUMBER, Category, Role, choose_role, takes_texts
from ..features.schema import Schema
from ..features.series.clock import ClockReader
from ..io.options import ReadOptions, columns_named
from ..io.tables import Table
from .clocks import check_one_machine, clock_for, clock_notes, fitted_clock
from .dataset import Dataset
from .labels import Labels, read_labels

IGNORED = "ignored"
LABEL = "the label"


def read_table(table: Table, read_options: ReadOptions, like: Schema | None = None, need_label: bool = True) -> Dataset:
    """The table's columns that can be features, or else exactly those of `like`."""
    names = list(table.head.columns)
    label = _label_column(read_options.label or table.label, names, need_label)
    form = FileFormat(read_options.missing_codes, read_options.decimal, numbered_width(names))
    unused: dict[str, str] = {}  # each column that is no feature, with the reason
    clock = like.clock if like else clock_for(table.head, read_options)
    clock_names = require_columns(clock.names, names, table.name) if clock else []
    if like:
        candidates = like.find(names, table.name)
        categorical = [name for name, role in zip(candidates, like.column_roles, strict=True) if takes_texts(role)]
    else:
        unused |= dict.fromkeys(columns_named(read_options.ignore, names), IGNORED)
        if label:
            unused[label] = LABEL
        candidates = [name for name in names if name not in unused and name not in clock_names]
        categorical = columns_named(read_options.categorical, names)

    usual_mark = like.form.decimal if like else "auto"
    reader = NumberReader([table.head[name] for name in candidates], form.missing, form.decimal, usual_mark)
    profiles = [Profile(name, reader, name in categorical) for name in candidates]
    others = _gather(table, profiles, list(dict.fromkeys(filter(None, [label, *clock_names]))))
    labels = read_labels(others[label], form.decimal) if label else Labels()
    stamps = None
    if clock and like:
        stamps = ClockReader(clock, names, table.name).read(others)
    elif clock:
        clock, stamps = fitted_clock(clock, others, table.name)
        check_one_machine(clock, stamps, table.head)

    if like:
        reader.require_numbers()
        schema = Schema(like.columns, form, like.roles)
    else:
        roles = _choose_roles(profiles, columns_named(read_options.keep, names), unused)
        profiles = [profile for profile in profiles if profile.name in roles]
        schema = Schema(tuple(roles), form, {name: role for name, role in roles.items() if role != NUMBER})
    if not profiles:
        raise StraddledError(
            f"{table.name} has no numeric column, category or boolean to learn from. {' '.join(_unused_notes(unused))}"
        )

    rows = _assemble(table.name, schema, profiles)
    has_all_pixels = len(schema.features) == len([name for name in names if name != table.label])
    return Dataset(
        table.name,
        rows,
        schema.columns,
        source=table.source,
        labels=labels.values,
        label_width=labels.width,
        label_name=label,
        image_shape=table.image_shape if has_all_pixels else None,
        array_shape=table.array_shape if has_all_pixels else _of_fewer_columns(table, schema),
        form=form,
        roles=schema.roles,
        unused=unused,
        notes=(
            *_notes(table, len(rows), schema, profiles, unused),
            *(clock_notes(clock, stamps) if clock and stamps else []),
        ),
        clock=clock,
        stamps=stamps,
    )


def _of_fewer_columns(table: Table, schema: Schema) -> tuple[int, ...] | None:
    return (len(schema.features),) if table.array_shape else None


def _label_column(text: str, names: Sequence[str], required: bool) -> str | None:
    if not required and text not in ("first", "last"):
        return find_column(text, names)
    found = columns_named(text, names)
    if len(found) > 1:
        raise StraddledError(
            f"{spelled('label')} takes one column, got {text!r}. Pass the others to {spelled('ignore')}."
        )
    return found[0] if found else None


def _gather(table: Table, profiles: list[Profile], others: list[str]) -> pd.DataFrame:
    """Read every block into the profiles, and return the cells of the other columns that are named."""
    # Checked before the reading, which may take minutes.
    _check_room(table.name, table.estimated_length(), len(profiles))

    cells = []
    count = 0
    for block in table.blocks(skip_empty=True):
        count += len(block)
        check_size(table.name, count, len(profiles))
        for profile in profiles:
            profile.add(block[profile.name])
        cells.append(block[others])
    return pd.concat(cells, ignore_index=True)


def _choose_roles(profiles: list[Profile], kept: list[str], unused: dict[str, str]) -> dict[str, Role]:
    """The role of each column that has one. The others are added to `unused`."""
    roles = {}
    for profile in profiles:
        role = choose_role(profile, keep=profile.name in kept)
        if role:
            roles[profile.name] = role
            continue
        if profile.categorical or profile.name in kept:
            raise StraddledError(
                f"Column {profile.name!r} cannot be a feature: it holds no numbers to use, and no level that "
                f"{FEWEST_ROWS} rows share. Leave it out of {spelled('keep')} and {spelled('categorical')}."
            )
        is_trailing_separator = profile.marker == EMPTY and profile.name.startswith(UNNAMED)
        if not is_trailing_separator:
            unused[profile.name] = str(profile.marker)
    return roles


def _assemble(name: str, schema: Schema, profiles: list[Profile]) -> np.ndarray:
    """One array of rows. It is filled from the end, and the chunks are released as they are copied."""
    pairs = list(zip(profiles, schema.column_roles, strict=True))
    dtypes = {chunk.dtype for profile, role in pairs if not takes_texts(role) for chunk in profile.chunks}
    end = sum(len(chunk) for chunk in profiles[0].chunks)
    _check_room(name, end, len(schema.features))
    rows = np.empty((end, len(schema.features)), np.result_type(np.float32, *dtypes))
    while profiles[0].chunks:
        columns = (profile.pop_texts() if takes_texts(role) else profile.pop_numbers() for profile, role in pairs)
        block = schema.rows(columns, NumberReader(missing=schema.form.missing))
        rows[end - len(block) : end] = block
        end -= len(block)
    return rows


def _check_room(name: str, length: int, width: int) -> None:
    check_size(name, length, width)
    require_memory(8 * length * width, f"Reading {name}", "Train on a sample; predict takes any number of rows.")


def _notes(
    table: Table, count: int, schema: Schema, profiles: list[Profile], unused: dict[str, str]
) -> tuple[str, ...]:
    reader = profiles[0].reader
    used = [profile.name for profile in profiles]
    numbers = [name for name, role in zip(used, schema.column_roles, strict=True) if not takes_texts(role)]
    notes = [f"{table.name}: {count:,} rows, {len(used):,} features: {listing(used, 15)}."]
    notes += _role_notes(schema)
    notes += table.notes
    notes += _unused_notes(unused)
    notes += reader.notes(numbers)
    blanks = sum(count - reader.tallies[name].numbers for name in numbers)
    if blanks:
        notes.append(f"{blanks:,} blank or NaN values are imputed, and do not count towards any error.")
    return tuple(notes)


def _role_notes(schema: Schema) -> list[str]:
    """Nothing where all the features are numbers."""
    if not schema.roles:
        return []
    kinds = {}
    for name, role in zip(schema.columns, schema.column_roles, strict=True):
        levels = f" ({_counted_levels(role)})" if isinstance(role, Category) else ""
        kinds[name + levels] = role.kind
    return [f"Used as a {kind}: {listing(names, 15)}." for kind, names in grouped(kinds).items()]


def _counted_levels(role: Category) -> str:
    count = len(role.named) + len(role.minor)
    return "1 level" if count == 1 else f"{count:,} levels"


def _unused_notes(unused: dict[str, str]) -> list[str]:
    notes = []
    for reason, names in grouped(unused).items():
        remedy = "" if reason in (IGNORED, LABEL, EMPTY) else f" Pass {spelled('keep')} to use it."
        notes.append(f"Not used ({reason}): {listing(names)}.{remedy}")
    return notes


def grouped(roles: Mapping[str, str]) -> dict[str, list[str]]:
    """The columns of each role."""
    groups: dict[str, list[str]] = {}
    for name, role in roles.items():
        groups.setdefault(role, []).append(name)
    return groups
