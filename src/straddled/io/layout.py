"""Where the header and the data are among a file's first rows.

The table is the first long run of rows of one shape and type, and its header is the row of words above that run.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from ..core.errors import StraddledError, listing
from ..core.spelling import spelled
from ..features.columns import UNNAMED, distinct, joined_name, numbered
from ..features.notation import is_number
from .cells import Kind, Row, are_units, filled_cells, is_filled, padded, quoted, uncommented
from .footers import IS_SUMMARY
from .head import Head
from .options import ReadOptions

HEAD_ROWS = 1000
LONG_RUN = 20  # rows; a shorter run above a longer one is taken for settings


@dataclass(frozen=True)
class Layout:
    names: list[str]
    first: int  # the index of the first row of data
    notes: list[str]
    header: Row  # as written; empty if there is none
    above: list[Row]  # the other rows above the data, which an appended export repeats
    typed: list[int]  # the columns of numbers or times
    has_comments: bool  # whether a leading # marks a comment
    fewest_cells: int  # that a row of data has


def find_layout(rows: Sequence[Row], read_options: ReadOptions, source: str) -> Layout:
    """With the option `header_line`, the rows begin at that line."""
    head = Head(rows, source, read_options.missing_codes)
    notes = []
    if read_options.header_line:
        header_at: int | None = 0
    elif head.typed.any():
        header_at = _header_of_values(head, read_options.header)
    else:
        header_at = _header_of_text(head, read_options.header)

    if header_at is None:
        levels = []
        first = _first_without_header(head)
        names = list(numbered(head.width))
        notes.append(f"No header: the columns are numbered from 0. See {spelled('header')}.")
    else:
        first = _first_below(head, header_at)
        levels = _header_rows(head, header_at, first)
        names = _names(head, levels)
        if len(levels) > 1 and _is_index_name(head, levels[-1] + 1):
            levels.append(levels[-1] + 1)
            names = distinct([head.grid[levels[-1]][0].strip(), *names[1:]])
            first = max(first, levels[-1] + 1)
        if head.like_data[header_at] and not read_options.header_line:
            remedy = spelled("header", "no")
            notes.append(f"Took {quoted(rows[header_at])} for the header; pass {remedy} if it is data.")

    above = [at for at in range(first) if at != header_at and is_filled(rows[at])]
    skipped = [quoted(rows[at]) for at in above if at not in levels]
    if skipped:
        notes.insert(0, f"Skipped above the data: {listing(skipped, 3)}. See {spelled('header_line')}.")
    header = [] if header_at is None else padded(_cells_of_header(head, header_at), head.width)
    typed = np.flatnonzero(head.typed).tolist()
    required = names[: head.required_width]
    fewest_cells = max((at + 1 for at, name in enumerate(required) if not name.startswith(UNNAMED)), default=1)
    return Layout(names, first, notes, header, [rows[at] for at in above], typed, head.has_comments, fewest_cells)


def _header_of_values(head: Head, header: str) -> int | None:
    """`header` is the option of that name: auto, yes or no."""
    if header == "no":
        return None
    top, start = _table_run(head)
    wordy = [at for at in range(top, start) if head.is_wordy(at)]
    whole = [at for at in wordy if head.fits(at) and len(head.rows[at]) >= np.flatnonzero(head.used)[-1]]
    if header == "auto" and not any(head.is_whole[wordy]) and _has_numeric_header(head, start):
        return start
    if whole:
        return _best_header(head, whole)
    # Names that do not fit the rows are an error, but a comment or a title is none.
    unfit = [at for at in wordy if not head.is_comment[at] and len(filled_cells(head.rows[at])) > 1]
    if unfit:
        return unfit[-1]
    return start if header == "yes" or _has_numeric_header(head, start) else None


def _table_run(head: Head) -> tuple[int, int]:
    """The first row that may be the table's header, and the table's first full row."""
    data = np.flatnonzero(head.is_data).tolist()
    if not data:
        return 0, int(head.body[0])
    tops = [0]
    runs = [[data[0]]]
    for at in data[1:]:
        between = range(runs[-1][-1] + 1, at)
        if _opens_table(head, between, earlier=range(tops[-1], runs[-1][0])):
            tops.append(between.start)
            runs.append([])
        runs[-1].append(at)
    enough = min(LONG_RUN, max(map(len, runs)))
    return next((top, run[0]) for top, run in zip(tops, runs, strict=True) if len(run) >= enough)


def _opens_table(head: Head, between: range, earlier: range) -> bool:
    """Whether the rows between two rows of data hold a header, other than the earlier one again."""
    wordy = [at for at in between if head.is_wordy(at) and head.is_whole[at] and not head.value_counts[at]]
    if not wordy:
        return False
    known = [set(uncommented(head.grid[at])) for at in earlier if head.is_wordy(at)]
    for at in wordy:
        cells = set(uncommented(head.grid[at]))
        if any(2 * len(cells & names) > len(cells) for names in known):
            return False
    is_set_apart = not head.is_whole[between.start : wordy[-1]].all()
    is_new = not head.has_known_levels(wordy[-1]) and head.distinct_names(wordy[-1]) >= head.used.sum()
    return (is_set_apart and is_new) or any(head.is_plain_header(at) for at in wordy)


def _best_header(head: Head, candidates: list[int]) -> int:
    """Of several rows of words, such as a station's line, names and units."""

    def merit(at: int) -> tuple[int, bool, bool]:
        words = head.distinct_names(at) - head.values[at].sum()
        return words, not are_units(head.grid[at]), not head.is_comment[at]

    best = max(map(merit, candidates))
    tied = [at for at in candidates if merit(at) == best]
    # Two rows together are names over descriptions. In a narrow table the first is a title or a setting.
    is_pair = tied == [tied[-1] - 1, tied[-1]] and not head.is_comment[tied[0]]
    is_narrow = head.width <= 2 and head.typed.all()
    return tied[0] if is_pair and not is_narrow else tied[-1]


def _header_of_text(head: Head, header: str) -> int | None:
    """In a table without numbers or times: the first full row, unless its cells are found again below."""
    filled = (head.kinds != Kind.BLANK)[:, head.used].sum(axis=1)
    full = np.flatnonzero(head.is_whole & (filled >= np.median(filled[head.body]))).tolist()
    at = next((at for at in full if not head.is_comment[at]), full[0])
    below = [row for row in head.grid[at + 1 :] if row != head.grid[at]]
    known = [any(row[column] == cell for row in below) for column, cell in enumerate(head.grid[at])]
    if header == "no":
        return None
    if 2 * sum(known) <= len(known):
        return at
    if at - 1 in full:
        return at - 1  # written as a comment
    return at if header == "yes" else None


def _first_below(head: Head, header_at: int) -> int:
    """The first row after the header and any units, rules and comments under it."""
    first = header_at + 1
    for at in range(first, len(head.rows)):
        if not is_filled(head.rows[at]):
            continue
        if not head.is_comment[at] and not _describes_columns(head, at):
            break
        first = at + 1
    return first + _summary_length(head.grid[first:])


def _summary_length(rows: list[Row]) -> int:
    """Some sheets keep their statistics at the top."""
    headings = [row[0].strip() for row in rows]
    summaries = list(takewhile(lambda heading: IS_SUMMARY.fullmatch(heading) and heading[0].isalpha(), headings))
    are_unique = all(headings.count(heading) == 1 for heading in summaries)
    return len(summaries) if are_unique and 1 < len(summaries) < len(rows) / 2 else 0


def _describes_columns(head: Head, at: int) -> bool:
    if not head.word_counts[at] or (head.kinds[at] == Kind.TIME).any():
        return False
    if are_units(head.grid[at]) and head.word_counts[at] > head.value_counts[at]:
        return True
    return not head.values[at].any() and not head.has_known_levels(at)


def _header_rows(head: Head, header_at: int, first: int) -> list[int]:
    """The header, with any rows next to it that name groups of columns or tell repeated names apart."""
    rows = [header_at]
    columns = np.flatnonzero(head.used)[1:]

    def count(rows: list[int]) -> int:
        return len(set(zip(*(np.array(_spread(head.grid[at]))[columns] for at in rows), strict=True)))

    def names_groups(at: int) -> bool:
        if at < 0 or not head.is_whole[at] or head.is_comment[at] or head.values[at].any():
            return False
        repeats = head.words[at, columns].all() and count([at]) < len(columns) and not are_units(head.grid[at])
        return bool(repeats) or count([at, *rows]) > count(rows)

    while names_groups(rows[0] - 1):
        rows.insert(0, rows[0] - 1)
    while rows[-1] + 1 < first and head.is_whole[rows[-1] + 1] and count([*rows, rows[-1] + 1]) > count(rows):
        rows.append(rows[-1] + 1)
    return rows


def _spread(row: Row) -> Row:
    """A merged cell is saved as its text and then blanks."""
    spread = row[:1]
    for cell in row[1:]:
        spread.append(cell.strip() or spread[-1])
    return spread


def _is_index_name(head: Head, at: int) -> bool:
    """pandas gives it a row of its own under a header of several rows."""
    return at < len(head.rows) and bool(head.words[at, 0]) and not is_filled(head.grid[at][1:])


def _names(head: Head, rows: list[int]) -> list[str]:
    names = _cells_of_header(head, rows[-1])
    if len(names) <= np.flatnonzero(head.used).max(initial=0) or any(names[head.width :]):
        raise StraddledError(
            f"The header of {head.source} has {len(names)} names, but its rows have {head.width} cells: "
            f"{quoted(head.rows[rows[-1]])}. Quote any name or number that holds the separator, "
            f"or say where the header is with {spelled('header_line')}."
        )
    groups = [_spread(head.grid[at]) for at in rows[:-1]]
    return distinct([joined_name(levels) for levels in zip(*groups, padded(names, head.width), strict=True)])


def _cells_of_header(head: Head, at: int) -> Row:
    names = uncommented(head.rows[at])
    if len(names) == head.width - 1 and head.used[-1]:
        names.insert(0, "")  # R leaves out the name of its row names
    return names


def _has_numeric_header(head: Head, at: int) -> bool:
    """Whether the first full row is names that are mostly numbers, such as 0, 1, 2 or wavelengths."""
    words = head.word_counts[at]
    if words > 1:
        return True
    fewest = 5 if words else 10
    below = head.grid[at + 1 : at + 4]
    return _is_orderly(head.grid[at], fewest) and not all(_is_orderly(row, fewest) for row in below)


def _first_without_header(head: Head) -> int:
    may_be_data = (head.like_data | (head.word_counts == 0)) & head.is_whole & ~head.is_comment
    is_title = (head.value_counts == 0) & head.words.any(axis=1) & head.typed.any()
    return int(np.argmax(may_be_data & ~is_title))


def _is_orderly(row: Row, fewest: int) -> bool:
    """Whether the row's numbers count up, or are in strict order and are years or at least `fewest`."""
    try:
        values = np.array([cell.replace(",", ".") for cell in row if is_number(cell)], float)
    except ValueError:
        return False
    steps = np.diff(values)
    if len(values) > 1 and (steps == 1).all() and (len(values) > 2 or values[0] == 0):
        return True
    are_years = len(values) > 2 and np.isin(values, range(1800, 2200)).all()
    in_order = (steps > 0).all() or (steps < 0).all()
    return bool(in_order and (are_years or len(values) >= fewest))
