"""`straddled predict`, and `Model.predict` wherever it needs more than NumPy and pandas."""

from collections.abc import Iterator
from os import PathLike
from typing import Any

import pandas as pd
import pyarrow as pa

from ..detection.answers import Request
from ..detection.model import Model
from ..detection.overview import Overview
from ..detection.prediction import Watcher, as_tables, predictions
from ..detection.scoring import Scored
from ..features.frames import are_paths
from ..reports.console import Console
from ..reports.page import Page, page_path
from .scoring import scoring_of


class Prediction:
    """One pass over a table. When its last block has been taken, it writes any report and says what it found."""

    def __init__(
        self,
        model: Model,
        data: Any,
        request: Request,
        report: str | PathLike | None,
        verbose: bool,
        read_options: dict[str, Any],
    ) -> None:
        self.request = request
        self.console = Console(verbose)
        self.report = page_path(report) if report else None
        self.overview = Overview(model, request.quantile)
        self.scoring = scoring_of(model, data, read_options)

    def blocks(self) -> Iterator[Scored]:
        page = Page(self.scoring, self.overview)
        watchers: list[Watcher] = [self.overview, page] if self.report else [self.overview]
        yield from predictions(self.scoring, self.request, watchers)
        for line in self.scoring.notes:
            self.console.warn(line)
        if self.report:
            page.write(self.report)
            self.console.warn(f"The report is {self.report}")
        for line in self.overview.in_words():
            self.console.warn(line)

    def tables(self) -> Iterator[pa.Table]:
        """As they are written to a file."""
        return as_tables(self.blocks(), self.scoring.carried, numbered=bool(self.request.top))


def predict_whole(
    model: Model,
    data: Any,
    request: Request,
    report: str | PathLike | None,
    verbose: bool,
    read_options: dict[str, Any],
) -> pd.DataFrame:
    """A file's answers as the command gives them, and any other table's by position."""
    prediction = Prediction(model, data, request, report, verbose, read_options)
    if are_paths(data):
        return pa.concat_tables(prediction.tables()).to_pandas()
    return pd.concat([block.answers for block in prediction.blocks()])
