"""The rows under a header, less what a logger or a person put among them: comments, messages and later headers."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.errors import StraddledError, listing
from ..core.spelling import spelled
from ..features.columns import distinct
from .cells import Kind, Row, filled_cells, is_comment, is_filled, kind_of, padded, quoted, uncommented
from .footers import IS_SUMMARY, row_at, without_footer
from .layout import Layout

MOST_ASIDES = 1000  # in one block; more are a table of another shape
PROSE = re.compile(r"[^\W\d]{3}|^\D*$")
SUBTOTALS = ("Subtotal", "subtotal", "SUBTOTAL", "Sub-total", "Sub Total")
WORD_LIKE = r"^\s*[^\s\d+.,(<>$-]"


class Body:
    """With `is_chosen`, the user has said where the table is, so it may end at another."""

    def __init__(self, layout: Layout, source: str, is_chosen: bool) -> None:
        self.layout = layout
        self.source = source
        self.is_chosen = is_chosen
        self._above = [filled_cells(uncommented(row)) for row in layout.above]
        known = {*SUBTOTALS, *layout.header, *(cell for row in layout.above for cell in row)}
        self._known_words = pa.array([cell for cell in known if kind_of(cell) == Kind.WORD], pa.string())
        self._asides: list[str] = []  # the first few lines that were skipped
        self._aside_count = 0

    def block(self, rows: Iterable[tuple[int, Row]]) -> pa.RecordBatch:
        """Rows, each with its line number, as columns of text."""
        names = self.layout.names
        width = len(names)
        needed = self.layout.fewest_cells
        most_asides = self._aside_count + MOST_ASIDES
        kept = []
        is_set_apart = False  # by an empty line, from the last row of data
        for line, row in rows:
            too_long = is_filled(row[width:])
            too_short = len(row) < needed and is_filled(row)
            if not too_long and not too_short:
                if len(row) > 1 or is_filled(row):
                    kept.append(padded(row, width))
                is_set_apart = not is_filled(row)
            elif self._is_aside(row, is_set_apart) and self._aside_count < max(most_asides, len(kept)):
                self._skip(row)
            elif len(set(self.layout.header).intersection(filled_cells(row))) > 1:
                raise self._second_table(row)
            else:
                raise StraddledError(
                    f"Line {line:,} of {self.source} has {len(row)} cells where the table has {needed}: "
                    f"{quoted(row)}. Mend or remove that line."
                )
        columns = zip(*kept, strict=True) if kept else [[]] * width
        return pa.record_batch([pa.array(column, pa.string()) for column in columns], names=names)

    def data(self, batches: Iterable[pa.RecordBatch], is_live: bool = False) -> Iterator[pa.RecordBatch]:
        """Only the rows of data, each value under its own name. The layout's notes gain what was skipped.

        With `is_live`, no row is held back to see whether a footer follows: each batch may end in one.
        """
        notes = self.layout.notes
        exports = self._exports(batches)
        parts = ([each] for each in exports) if is_live else (part for _, part in groupby(exports, itemgetter(0)))
        for export in parts:
            yield from without_footer(map(itemgetter(1), export), self.layout.typed, notes)
        if self._asides:
            notes.append(f"Skipped {self._aside_count:,} lines that are not data, first {listing(self._asides)}.")

    def _exports(self, batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, pa.RecordBatch]]:
        """Each batch with the number of headers above it, and with its columns in the order of the first."""
        names = self.layout.names
        order = None
        export = 0
        for batch in batches:
            start = 0
            kept = np.ones(len(batch), bool)
            for at in self._suspects(batch):
                row = row_at(batch, at)
                cells = uncommented(row)
                if self.layout.header and sorted(cells) == sorted(self.layout.header):
                    yield export, _arranged(batch[start:at].filter(kept[start:at]), order, names)
                    places = {name: place for place, name in enumerate(distinct(cells))}
                    order = [places.get(name, place) for place, name in enumerate(distinct(self.layout.header))]
                    export += 1
                    start = at + 1
                elif row[0] in SUBTOTALS or self._is_comment(row) or self._repeats_preamble(cells):
                    self._skip(row)
                    kept[at] = False
                elif self._is_other_header(cells):
                    self._end_at(row)
                    yield export, _arranged(batch[start:at].filter(kept[start:at]), order, names)
                    return
            rest = batch[start:] if start else batch
            yield export, _arranged(rest if kept.all() else rest.filter(kept[start:]), order, names)
        if export:
            self.layout.notes.append(f"The header comes {export + 1:,} times; each part is read by its own.")

    def _suspects(self, batch: pa.RecordBatch) -> list[int]:
        """The few rows that are worth a look in Python."""
        first = batch.column(0)
        suspect = np.array(pc.is_in(first, self._known_words))
        if self.layout.has_comments:
            suspect |= np.array(pc.match_substring_regex(first, "^(#|%|!|//)"))
        typed = [batch.column(place) for place in self.layout.typed[-2:]]
        if typed:
            suspect |= np.array(pc.is_in(typed[-1], self._known_words))
        if len(typed) == 2:  # another header has a word of its own in each, which NaN and NaN are not
            are_words = [np.array(pc.match_substring_regex(column, WORD_LIKE)) for column in typed]
            suspect |= are_words[0] & are_words[1] & np.array(pc.not_equal(*typed))
        if self.layout.header:  # whose names may be numbers
            same = [np.array(pc.equal(batch.column(place), name)) for place, name in enumerate(self.layout.header[:4])]
            suspect |= np.all(same, axis=0)
        return np.flatnonzero(suspect).tolist()

    def _is_comment(self, row: Row) -> bool:
        """Among rows of the table's shape, #12 may be an id."""
        if not (self.layout.has_comments and is_comment(row)):
            return False
        is_whole = len(filled_cells(row)) > 1 and len(row) == len(self.layout.names)
        return not is_whole or row[0].startswith(("# ", "% ", "! ", "// ")) or 0 in self.layout.typed

    def _repeats_preamble(self, cells: Row) -> bool:
        filled = filled_cells(cells)
        if filled in self._above:
            return True
        # A setting's value may have changed, and units move with their columns.
        is_misplaced = 0 in self.layout.typed and kind_of(cells[0]) == Kind.WORD
        return any(sorted(filled) == sorted(row) or (is_misplaced and row[:1] == cells[:1]) for row in self._above)

    def _is_other_header(self, cells: Row) -> bool:
        words = {cells[place] for place in self.layout.typed if kind_of(cells[place]) == Kind.WORD}
        shared = set(self.layout.header).intersection(filled_cells(cells))
        return len(words) == len(self.layout.typed) and (len(words) > 2 or len(shared) > 1 or bool(shared & words))

    def _is_aside(self, row: Row, is_set_apart: bool) -> bool:
        """Whether a line of another shape is a comment or a message, and so no damaged row of data."""
        cells = filled_cells(row)
        if self._is_comment(row) or cells in self._above or IS_SUMMARY.fullmatch(cells[0]):
            return True
        kinds = [kind_of(cell) for cell in cells]
        if len(cells) == 1:
            return kinds == [Kind.WORD] and bool(PROSE.search(cells[0]))
        is_event = kinds[0] == Kind.TIME and Kind.NUMBER not in kinds and len(self.layout.typed) > 1
        cannot_be_data = 0 in self.layout.typed or (is_set_apart and len(cells) == 2)
        is_keyed = kinds[0] == Kind.WORD and cannot_be_data and len(row) < len(self.layout.names)
        return is_event or is_keyed or any(above[:1] == cells[:1] for above in self._above)

    def _skip(self, row: Row) -> None:
        self._aside_count += 1
        if len(self._asides) < 3:
            self._asides.append(quoted(row))

    def _end_at(self, row: Row) -> None:
        if not self.is_chosen:
            raise self._second_table(row)
        self.layout.notes.append(f"Stopped at another table, headed {quoted(row)}.")

    def _second_table(self, header: Row) -> StraddledError:
        return StraddledError(
            f"{self.source} holds a second table, headed {quoted(header)}, whose columns are not "
            f"{listing(self.layout.names)}. Give both the same names, or choose one with {spelled('header_line')}."
        )


def _arranged(batch: pa.RecordBatch, order: list[int] | None, names: list[str]) -> pa.RecordBatch:
    return batch if order is None else batch.select(order).rename_columns(names)
