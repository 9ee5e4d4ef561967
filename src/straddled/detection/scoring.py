"""One pass over a table of any length, a block at a time, so that memory does not grow with it."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ..core.errors import StraddledError
from ..features.columns import UNNAMED
from ..features.numbers import is_text
from ..features.roles import NUMBER
from ..io.options import ReadOptions
from ..io.tables import Table
from .answers import Request, answers_for, highest, with_reasons
from .model import Model

SCORING_THREADS = 2  # with more, reading or writing is the limit


class Scored(NamedTuple):
    """Some rows of a table, with the model's answers."""

    cells: pd.DataFrame  # the columns that `Scoring` keeps, as they were written
    rows: np.ndarray  # the features, unscaled
    answers: pd.DataFrame  # its index has each row's position in the whole table
    context: tuple[np.ndarray, ...] = ()  # whatever else the model knows of each row

    def take(self, places: np.ndarray) -> "Scored":
        context = tuple(array[places] for array in self.context)
        return Scored(self.cells.iloc[places], self.rows[places], self.answers.iloc[places], context)


def joined(blocks: Sequence[Scored]) -> Scored:
    cells, rows, answers, contexts = zip(*blocks, strict=True)
    context = tuple(np.concatenate(arrays) for arrays in zip(*contexts, strict=True))
    return Scored(stacked(cells), np.concatenate(rows), pd.concat(answers), context)


def stacked(blocks: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """A column to which files of different kinds give different types becomes text."""
    table = pd.concat(blocks)
    mixed = table.columns[table.dtypes.eq(np.dtype(object))]
    return table.astype(dict.fromkeys(mixed, "string"))


class Scoring:
    """Reads a table for a model.

    Attributes:
        used: The table's name for each of the model's columns.
        carried: Its other columns.
        kept: The columns whose cells stay with the answers: those, and the model's that are not numbers.
    """

    def __init__(self, model: Model, table: Table, read_options: ReadOptions) -> None:
        _check_image_size(table, model)
        self.model = model
        self.table = table
        head = table.head
        self.used, self.reader = model.encoder.reader_for(
            head, table.name, read_options.missing_codes, read_options.decimal
        )
        used = set(self.used)
        self.carried = [name for name in head.columns if name not in used and not _is_trailing_separator(head[name])]
        roles = zip(self.used, model.schema.column_roles, strict=True)
        self.kept = self.carried + [name for name, role in roles if role != NUMBER]

    @property
    def notes(self) -> list[str]:
        """How the table was read; complete once the blocks have been."""
        return self.table.notes + self.reader.notes(self.used)

    def blocks(self, request: Request) -> Iterator[Scored]:
        """Every row in order, once. A `top` in the request would be each block's own: see `Highest`."""

        def answered(start: int, cells: pd.DataFrame, rows: np.ndarray) -> Scored:
            answers = answers_for(self.model, self.model.encoder.scale(rows), request)
            return Scored(cells, rows, answers.set_axis(answers.index + start))

        yield from self._in_turn(answered, self._parsed())
        self.reader.require_numbers()

    def explained(self, block: Scored, reasons: int) -> Scored:
        """Rows that were scored without reasons, with them."""
        scaled = self.model.encoder.scale(block.rows)
        return block._replace(answers=with_reasons(self.model, scaled, block.answers, reasons))

    def _in_turn(self, function: Callable[..., Scored], arguments: Iterator[tuple]) -> Iterator[Scored]:
        """A live table's block is answered before the next is waited for."""
        return starmap(function, arguments) if self.table.is_live else _in_threads(function, arguments)

    def _parsed(self) -> Iterator[tuple[int, pd.DataFrame, np.ndarray]]:
        start = 0
        # An empty row is only spacing, unless position is all that tells the rows apart.
        blocks = self.table.blocks(skip_empty=bool(self.carried))
        for block in blocks if self.table.is_live else _read_ahead(blocks):
            yield start, block[self.kept], self.model.schema.rows((block[name] for name in self.used), self.reader)
            start += len(block)


class Highest:
    """The rows with the highest scores among the blocks added so far, in memory for a few times as many."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.candidates: list[Scored] = []
        self.floor = -np.inf  # what a row must pass to be among them

    def add(self, block: Scored) -> None:
        scores = block.answers.score.to_numpy()
        places = np.flatnonzero(scores > self.floor)
        if len(places) or not self.candidates:
            self.candidates.append(block.take(places))
        if sum(len(each.rows) for each in self.candidates) >= 2 * self.count:
            self.candidates = [self.rows()]
            self.floor = self.candidates[0].answers.score.iloc[-1]

    def rows(self) -> Scored:
        """Highest first."""
        candidates = joined(self.candidates)
        return candidates.take(highest(candidates.answers.score.to_numpy(), self.count))


def _check_image_size(table: Table, model: Model) -> None:
    """Pixels are found by their numbers, which a larger image would have too."""
    is_folder = table.image_shape and "file" in table.head.columns
    if is_folder and math.prod(table.image_shape or ()) != len(model.columns):
        raise StraddledError(
            f"The images of {table.name} have the shape {table.image_shape}, but the model takes "
            f"{len(model.columns):,} values. Give them the size and colours of the training images."
        )


def _is_trailing_separator(cells: pd.Series) -> bool:
    return str(cells.name).startswith(UNNAMED) and is_text(cells) and bool((cells.str.strip() == "").all())


def _read_ahead(blocks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Each block is split into cells while the one before is turned into numbers."""
    with ThreadPoolExecutor(1) as reader:
        block = next(blocks, None)
        while block is not None:
            coming = reader.submit(next, blocks, None)
            yield block
            block = coming.result()


def _in_threads(function: Callable[..., Any], arguments: Iterator[tuple]) -> Iterator[Any]:
    """In order, and only a few blocks ahead, which `Executor.map` would not be."""
    waiting: deque[Future] = deque()
    with threadpool_limits(1), ThreadPoolExecutor(SCORING_THREADS) as pool:
        for each in arguments:
            waiting.append(pool.submit(function, *each))
            if len(waiting) > SCORING_THREADS:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
