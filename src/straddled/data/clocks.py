"""From the options `time` and `group` and a table's cells to its clock."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.errors import StraddledError, listing
from ..core.spelling import spelled
from ..features.markers import TIME, is_date_or_time
from ..features.series import dates
from ..features.series.clock import Clock, ClockReader, Stamps, joined_cells
from ..features.series.order import is_first, time_order
from ..io.options import ReadOptions, columns_named
from .dataset import Dataset
from .groups import has_memory

ROWS = "rows"  # as the time, for a table that is in order and has no clock
GAP_STEPS = 4  # usual steps; a longer step is a gap
GAP_LONG_STEPS = 3  # or, where steps are uneven, times a long one
LONG_STEP = 0.9  # the quantile
OFTEN = 0.2  # of the rows


def clock_for(head: pd.DataFrame, read_options: ReadOptions) -> Clock | None:
    """As far as the first rows tell. `fitted_clock` finds the rest."""
    if not read_options.time:
        return None
    names = list(head.columns)
    groups = columns_named(read_options.group, names)
    if len(groups) > 1:
        raise StraddledError(f"{spelled('group')} takes one column, got {listing(groups)}. Join them into one.")
    group = groups[0] if groups else ""
    if read_options.time == ROWS and ROWS not in names:
        return Clock(group=group)

    columns = _date_and_time(columns_named(read_options.time, names), head)
    if group in columns:
        raise StraddledError(f"{spelled('time')} and {spelled('group')} both name {group!r}. Give each its own column.")
    cells = joined_cells(head[columns])
    texts = dates.texts_of(cells.head(1000))
    are_numbers = dates.all_match(texts, dates.NUMERAL) and not dates.all_match(texts, dates.PACKED)
    return Clock(tuple(columns), group, "numbers" if are_numbers or cells.dtype.kind == "m" else "dates")


def _date_and_time(columns: list[str], head: pd.DataFrame) -> list[str]:
    """In that order. A date or a time of day alone is joined by the other, if the table has just one such column."""
    if len(columns) > 2:
        raise StraddledError(
            f"{spelled('time')} takes one column, or a date's and a time's; got {listing(columns)}. Join them into one."
        )
    texts = {name: dates.texts_of(cells) for name, cells in head.head(100).items() if cells.dtype.kind not in "iufb"}
    hours = [name for name, cells in texts.items() if dates.all_match(cells, dates.TIME_OF_DAY)]
    days = [name for name, cells in texts.items() if _are_days(cells) and name not in hours]
    if len(columns) == 1 and len(hours) == len(days) == 1 and columns[0] in (*days, *hours):
        return [*days, *hours]
    return sorted(columns, key=lambda name: name in hours)


def _are_days(texts: pd.Series) -> bool:
    is_date = texts[texts != ""].map(is_date_or_time).to_numpy(bool)
    return bool(
        len(is_date) and is_date.all() and not texts.str.contains(r"\d:\d\d(?:$|[^:])|[1-9]\d?:\d\d|:\d?[1-9]").any()
    )


def fitted_clock(clock: Clock, cells: pd.DataFrame, source: str) -> tuple[Clock, Stamps]:
    """`cells` are all those of the clock's columns."""
    reader = ClockReader(clock, list(cells.columns), source)
    stamps = reader.read(cells)
    order = time_order(stamps, clock)
    steps = np.diff(stamps.times[order], prepend=0)[~is_first(stamps.groups[order])]
    steps = steps[steps > 0]
    if clock.kind == "rows":
        return clock, stamps
    if clock.kind == "dates":
        _check_within_a_day(stamps)
    if not len(steps):
        raise StraddledError(
            f"The time {listing(clock.columns)} never moves on in {source}"
            + (f", within any one {clock.group}" if clock.group else "")
            + f". Name another column, or pass {spelled('time', ROWS)} if the rows are in order."
        )
    step = float(np.median(steps))
    gap = max(GAP_STEPS * step, GAP_LONG_STEPS * float(np.quantile(steps, LONG_STEP, method="lower")))
    if clock.kind == "numbers":
        return replace(clock, step=step, gap=gap, day=86_400 * dates.ticks_in_a_second(stamps.times)), stamps
    found = replace(clock, step=step, gap=gap, day=dates.DAY, day_first=reader.day_first, has_zone=reader.has_zone)
    return found, stamps


def _check_within_a_day(stamps: Stamps) -> None:
    """Times of day with no date cannot be sorted, once they have passed midnight."""
    times = pd.Series(stamps.times).dropna()
    leaps = times.groupby(stamps.groups[times.index]).diff().abs()
    if times.between(0, dates.DAY).all() and (leaps > dates.DAY / 2).any():
        raise StraddledError(
            f"The times have no date, and go past midnight. Name the column of dates too, as in "
            f"{spelled('time', 'Date,Time')}, or pass {spelled('time', ROWS)} if the rows are in order."
        )


def clock_notes(clock: Clock, stamps: Stamps) -> list[str]:
    order = time_order(stamps, clock)
    is_later = ~is_first(stamps.groups[order])
    steps = np.diff(stamps.times[order], prepend=0)[is_later]
    notes = []
    if clock.columns:
        step = clock.length_in_words(clock.step)
        first, last = clock.shown(np.array([np.nanmin(stamps.times), np.nanmax(stamps.times)]))
        notes.append(f"Time: {' and '.join(clock.columns)}, from {first} to {last}, in steps of {step}.")
    if clock.group:
        notes.append(f"Groups, each with its own past: {stamps.groups.max() + 1:,} values of {clock.group}.")
    if (np.diff(order, prepend=0)[is_later] < 0).any():
        notes.append("The rows were not in time order, and are taken in it.")
    gap = clock.length_in_words(clock.gap)
    counts = {
        f"Gaps of more than {gap}, which no window spans": steps > (clock.gap or np.inf),
        "Rows with the time of the row before, which are taken in the table's order": steps == 0,
        "Rows with no time, which are left out": np.isnan(stamps.times),
    }
    return notes + [f"{what}: {np.count_nonzero(which):,}." for what, which in counts.items() if which.any()]


def time_suggested(data: Dataset) -> list[str]:
    """For a table that was read without a clock, a note if it is plainly a log."""
    if data.paper_scaler or data.holds_images or not has_memory(data.rows):
        return []
    time = next((name for name, reason in data.unused.items() if reason == TIME), ROWS)
    return [f"Each row is much like the one before. Pass {spelled('time', time)} to judge it with its past."]


def check_one_machine(clock: Clock, stamps: Stamps, head: pd.DataFrame) -> None:
    """Refuse times that repeat because the rows of several machines are mixed. `head` has the table's first rows."""
    if clock.group or not clock.columns:
        return
    times = pd.Series(stamps.times).dropna()
    if times.duplicated().mean() < OFTEN:
        return
    head = head.head(20_000)
    time = head[list(clock.columns)].astype("str")
    most_at_once = times.value_counts().max()
    for name in head.columns.difference(clock.columns, sort=False):
        cells = head[name].astype("str")
        is_a_key = not time.assign(key=cells).duplicated().any()
        if is_a_key and (time.duplicated().any() or cells.nunique() == 1) and cells.nunique() <= 2 * most_at_once:
            raise StraddledError(
                f"The times repeat, once for each value of {name!r}. Pass {spelled('group', name)} to keep those "
                f"apart, or {spelled('time', ROWS)} if the rows are one sequence."
            )
