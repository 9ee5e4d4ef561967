"""What ends a table without being data: empty rows, summary statistics and notes."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.errors import listing
from .cells import Kind, Row, filled_cells, kind_of

TOTAL = r"(grand |sub-?)?(total|sum|mean|average)s?|avg|summe|gesamt|mittelwert|moyenne"
# These may also be a person, a state or a direction, so one alone proves nothing.
STATISTIC = r"min(imum)?|max(imum)?|median|s\.?d|st(an)?d(ard)?[. ]*(dev(iation)?|err(or)?)?|stdev|var(iance)?|count|n"
IS_TOTAL = re.compile(rf"(?i)({TOTAL})\.?( ?\(.*\))?:?")
IS_SUMMARY = re.compile(rf"(?i)({TOTAL}|{STATISTIC}|range|sem?|cv|rsd|[257][05]%)\.?( ?\(.*\))?:?")
SENTENCE = re.compile(r".*: .*|(\S+ ){3}.*")
MOST_ROWS = 30  # that a footer has


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def empty_rows(batch: pa.RecordBatch) -> np.ndarray:
    """Which rows of a text file or sheet have nothing in any cell."""
    empty = np.ones(len(batch), bool)
    for column in batch.itercolumns():
        if not empty.any() or not is_text(column):
            return np.zeros(len(batch), bool)
        empty &= pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True)
    return empty


def row_at(batch: pa.RecordBatch, at: int) -> Row:
    return [str(column[at].as_py()) for column in batch.columns]


def without_footer(batches: Iterable[pa.RecordBatch], typed: list[int], notes: list[str]) -> Iterator[pa.RecordBatch]:
    """`typed` are the columns of numbers or times."""
    held: list[pa.RecordBatch] = []  # from the latest batch that is too long to be all footer
    for batch in batches:
        end = _filled_length(batch)
        if end > MOST_ROWS or (end and sum(map(len, held[1:])) > MOST_ROWS):
            yield from held
            held = []
        held += [batch] if end in (0, len(batch)) else [batch[:end], batch[end:]]
    held = list(filter(len, held))
    if not held:
        return
    tail = held[0] if len(held) == 1 else pa.Table.from_batches(held).combine_chunks().to_batches()[0]
    start, headings = _footer(tail[: _filled_length(tail)], typed)
    if headings:
        notes.append(f"Skipped under the data, the rows headed {listing(map(repr, headings))}.")
    left = _filled_length(tail[:start])
    for batch in held:
        yield batch if left >= len(batch) else batch[:left]
        left = max(left - len(batch), 0)


def _filled_length(batch: pa.RecordBatch) -> int:
    filled = np.flatnonzero(~empty_rows(batch))
    return int(filled.max(initial=-1)) + 1


def _footer(batch: pa.RecordBatch, typed: list[int]) -> tuple[int, list[str]]:
    """Its first row, and the heading of each of its rows."""
    start = len(batch)
    headings: list[str] = []
    found: list[str] = []  # the headings so far, from the last row up
    is_sure = False
    for at in range(len(batch) - 1, max(len(batch) - MOST_ROWS, 1), -1):
        row = row_at(batch, at)
        cells = filled_cells(row)
        if not cells:
            continue
        place = next(place for place, cell in enumerate(row) if cell.strip())
        is_summary = bool(IS_SUMMARY.fullmatch(cells[0]))
        # Average may also be a grade like any other, and is then seldom the only one.
        is_alone = pc.sum(pc.equal(batch.column(place), batch.column(place)[at])).as_py() == 1
        if not is_alone or (kind_of(cells[0]) != Kind.WORD and not is_summary):
            break
        is_out_of_place = place in typed and not cells[0].endswith("%")
        is_remark = len(cells) < len(typed) and all(kind_of(cell) == Kind.WORD for cell in cells)
        is_note = (is_out_of_place and is_remark) or (len(cells) == 1 < len(row) and SENTENCE.fullmatch(cells[0]))
        found.insert(0, cells[0][:40])
        summaries = [heading for heading in found if IS_SUMMARY.fullmatch(heading)]
        if is_summary:
            is_sure = is_out_of_place or bool(IS_TOTAL.fullmatch(cells[0])) or len(summaries) > 1
        unmarked = found[1 : len(found) - len(headings)]  # the rows between this one and the footer so far
        strangers = [heading for heading in unmarked if heading not in summaries and not is_out_of_place]
        if (is_note and not unmarked) or (is_summary and is_sure and len(strangers) < len(summaries)):
            start = at
            headings = list(found)
    return start, headings
