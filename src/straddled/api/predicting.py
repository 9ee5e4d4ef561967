"""`straddled predict`, and `Model.predict` wherever it needs more than NumPy and pandas."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ..core.errors import StraddledError
from ..core.spelling import spelled
from ..detection.answers import Request
from ..detection.model import Model
from ..detection.overview import Overview
from ..detection.prediction import Watcher, as_tables, predictions
from ..detection.scoring import Scored, Scoring
from ..detection.series.events import Alarms
from ..detection.series.scoring import LogScoring
from ..features.frames import are_paths
from ..io.writing import check_suffix, write_file
from ..reports.console import Console
from ..reports.page import Page, page_path
from .scoring import inputs_of, scoring_of


class Prediction:
    """One pass over a table. When its last block has been taken, it writes any report and says what it found."""

    def __init__(
        self,
        model: Model,
        data: Any,
        request: Request,
        report: str | PathLike | None,
        events: str | PathLike | None,
        verbose: bool,
        read_options: dict[str, Any],
    ) -> None:
        self.request = request
        self.console = Console(verbose)
        self.report = page_path(report) if report else None
        self.overview = Overview(model, request.quantile)
        self.scoring = scoring_of(model, data, read_options, is_live=True)
        self.events = _events_path(events, self.scoring) if events else None
        is_log = isinstance(self.scoring, LogScoring)
        self.alarms = _alarms(self.scoring, self.overview.threshold, bool(report)) if is_log or events else None

    def blocks(self) -> Iterator[Scored]:
        page = Page(self.scoring, self.overview, self.alarms)
        watchers: list[Watcher] = [self.overview, page] if self.report else [self.overview]
        watchers += [self.alarms] if self.alarms else []
        try:
            yield from predictions(self.scoring, self.request, watchers)
        except BaseException:
            if self.scoring.table.is_live:  # which ends by Ctrl-C or a bad row, and cannot be read again
                self._write_events()
            raise
        self._write_events()
        for line in self.scoring.notes:
            self.console.warn(line)
        if self.report:
            page.write(self.report)
            self.console.warn(f"The report is {self.report}")
        for line in self.overview.in_words():
            self.console.warn(line)
        if self.alarms:
            self.console.warn(self.alarms.in_words())

    def _write_events(self) -> None:
        if self.events and self.alarms:
            table = self.alarms.table
            is_text = self.events.suffix.lower() != ".parquet"
            times = {name: str for name in ("start", "end") if is_text and table[name].dtype.kind == "M"}
            write_file(iter([pa.Table.from_pandas(table.astype(times), preserve_index=False)]), self.events)

    def tables(self) -> Iterator[pa.Table]:
        """As they are written to a file."""
        return as_tables(self.blocks(), self.scoring.carried, numbered=bool(self.request.top))


def predict_whole(
    model: Model,
    data: Any,
    request: Request,
    report: str | PathLike | None,
    events: str | PathLike | None,
    verbose: bool,
    read_options: dict[str, Any],
) -> pd.DataFrame:
    """A file's answers as the command gives them, and any other table's by position."""
    prediction = Prediction(model, data, request, report, events, verbose, read_options)
    if are_paths(data):
        return pa.concat_tables(prediction.tables()).to_pandas()
    return pd.concat([block.answers for block in prediction.blocks()])


def events_of(model: Model, data: Any, quantile: float | None, read_options: dict[str, Any]) -> pd.DataFrame:
    scoring = scoring_of(model, data, read_options)
    alarms = _alarms(scoring, model.threshold(quantile))
    for block in scoring.blocks(Request(quantile)):
        alarms.add(block)
    return alarms.table


def _alarms(scoring: Scoring, threshold: float, with_excerpts: bool = False) -> Alarms:
    if not isinstance(scoring, LogScoring):
        raise StraddledError(
            f"Events are stretches of time, and this model takes rows one by one. Train it with {spelled('time')}."
        )
    return scoring.alarms(threshold, with_excerpts)


def _events_path(events: str | PathLike, scoring: Scoring) -> Path:
    """Refuses now a place where they could not be written, or would replace an input."""
    path = Path(events).expanduser()
    check_suffix(path, "events")
    for source in inputs_of(scoring.model, scoring):
        if path.exists() and source.exists() and path.samefile(source):
            raise StraddledError(f"{spelled('events')} would overwrite the input, {source}. Choose another name.")
    return path
