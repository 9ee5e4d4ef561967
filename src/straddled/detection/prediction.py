"""`predict` for a table of any length: blocks of answers to write, and what they amount to."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.errors import StraddledError
from ..features.columns import distinct
from .answers import ROW_NUMBER, Request
from .scoring import Highest, Scored, Scoring


class Watcher(Protocol):
    """Sees every row of the table in order, whichever rows are asked for."""

    def add(self, block: Scored) -> None: ...


def predictions(scoring: Scoring, request: Request, watchers: Sequence[Watcher]) -> Iterator[Scored]:
    """Every row in order, or the top rows. Only those that are given get reasons."""
    if not request.top:
        yield from watched(scoring.blocks(request), watchers)
        return
    top = Highest(request.top)
    for block in watched(scoring.blocks(replace(request, top=None, reasons=0)), watchers):
        top.add(block)
    yield scoring.explained(top.rows(), request.reasons)


def watched(blocks: Iterator[Scored], watchers: Sequence[Watcher]) -> Iterator[Scored]:
    for block in blocks:
        for watcher in watchers:
            watcher.add(block)
        yield block


def as_tables(blocks: Iterator[Scored], carried: list[str], numbered: bool) -> Iterator[pa.Table]:
    """For each row: its carried columns as they were written, then the model's answers."""
    return _of_one_schema(_side_by_side(block, carried, numbered) for block in blocks)


def _of_one_schema(blocks: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Files of different kinds may hold a carried column in different types."""
    first = next(blocks)
    yield first
    for block in blocks:
        try:
            same = block if block.schema == first.schema else block.cast(first.schema)
        except pa.ArrowException as error:
            raise StraddledError(f"The files hold a column in different types ({error}). Score them apart.") from error
        yield same


def plain_column(cells: pd.Series) -> pa.Array:
    column = pa.array(cells)
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _side_by_side(block: Scored, carried: list[str], numbered: bool) -> pa.Table:
    answers = {str(name): _answer_column(str(name), cells) for name, cells in block.answers.items()}
    if numbered:
        answers = {ROW_NUMBER: pa.array(block.answers.index + 1), **answers}
    names = distinct([*answers, *carried])[len(answers) :]  # ours keep their names in a clash
    others = {name: plain_column(block.cells[own]) for name, own in zip(names, carried, strict=True)}
    return pa.table(others | answers)


def _answer_column(name: str, cells: pd.Series) -> pa.Array:
    """Of one type in every block, even in one that is all blank. NaN is written as a blank."""
    if name.startswith("code_"):  # in single precision, as the network is; further digits would only take time to write
        return pa.array(cells.to_numpy(np.float32), from_pandas=True)
    if name.startswith("expected_") and cells.dtype == object:  # numbers and levels together
        cells = cells.map(cell_text, na_action="ignore").astype(object)
    return pa.array(cells, pa.string() if cells.dtype.kind == "O" else None)


def cell_text(cell: object) -> str:
    """As Arrow writes it in a column of its own type."""
    return str(cell).lower() if isinstance(cell, bool | np.bool_) else str(cell)
