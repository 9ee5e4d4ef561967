"""One pass over a log of any length. Each block is scored behind the few rows before it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...features.series.order import OutOfOrderError, Track
from ...io.options import ReadOptions
from ...io.tables import FileTable, Table
from ..answers import Request
from ..scoring import Scored, Scoring, stacked
from .events import Alarms
from .model import Context, SeriesModel


class LogScoring(Scoring):
    model: SeriesModel

    def __init__(self, model: SeriesModel, table: Table, read_options: ReadOptions) -> None:
        super().__init__(model, table, read_options)
        self.read_options = read_options
        self.clock_reader = model.clock_reader(list(table.head.columns), table.name)
        self.untimed = 0

    @property
    def notes(self) -> list[str]:
        untimed = [f"Rows with no time, and so no score: {self.untimed:,}."] if self.untimed else []
        return super().notes + self.clock_reader.notes + untimed

    def blocks(self, request: Request) -> Iterator[Scored]:
        def answered(
            start: int, cells: pd.DataFrame, rows: np.ndarray, scaled: np.ndarray, track: Track, places: np.ndarray
        ) -> Scored:
            judged = self.model.judged(scaled, track, places)
            answers = self.model.answers_for(judged, request)
            return Scored(cells, rows, answers.set_axis(answers.index + start), judged.context)

        yield from self._in_turn(answered, self._followed())
        self.reader.require_numbers()

    def explained(self, block: Scored, reasons: int) -> Scored:
        return block._replace(answers=self.model.with_reasons(block.answers, Context(*block.context), reasons))

    def alarms(self, threshold: float, with_excerpts: bool = False) -> Alarms:
        """A watcher of the blocks."""
        return Alarms(self.model, threshold, self.clock_reader.group_names, with_excerpts)

    def _followed(self) -> Iterator[tuple]:
        follower = self.model.follower()
        for start, cells, rows in self._parsed() if self._comes_in_order() else [self._whole()]:
            stamps = self.clock_reader.read(cells)
            self.untimed += int(np.isnan(stamps.times).sum())
            scaled = self.model.encoder.scale(rows)
            yield start, cells, rows, scaled, *follower.extended(scaled, stamps)

    def _comes_in_order(self) -> bool:
        """Whether each block is later than the one before. It takes a look through the times of a long file."""
        table = self.table
        if table.is_live or not self.model.clock.columns:
            return True
        if (
            not isinstance(table, FileTable)
            or not table.can_be_read_again
            or table.estimated_length() < 2 * len(table.head)
        ):
            return False
        reader = self.model.clock_reader(list(table.head.columns), table.name)
        follower = self.model.follower()
        try:
            for block in FileTable(table.paths, self.read_options).blocks(skip_empty=True):
                follower.extended(np.empty((len(block), 0)), reader.read(block))
        except OutOfOrderError:
            return False
        return True

    def _whole(self) -> tuple[int, pd.DataFrame, np.ndarray]:
        """Rows in any order are sorted in memory."""
        _, cells, rows = zip(*self._parsed(), strict=True)
        return 0, stacked(cells) if len(cells) > 1 else cells[0], np.concatenate(rows)
