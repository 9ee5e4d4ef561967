"""One training in MLflow: its curve while it runs, then its figures and weights."""

import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from ..analysis.convergence import Convergence
from ..experiments.records import write_result
from ..experiments.summary import Entry
from ..training.loop import Point, Result
from .runs import STATUS_TAG, Runs

LIVE_SECONDS = 5  # between writes of a curve that is still growing


class TrainingLog:
    def __init__(self, runs: Runs, run_id: str) -> None:
        self.runs, self.run_id = runs, run_id
        self.waiting: dict[int, Point] = {}
        self.written = 0  # epochs
        self.written_at = time.monotonic()

    def progress(self, points: Iterable[Point]) -> None:
        self.waiting |= {point.epoch: point for point in points if point.epoch >= self.written}
        if time.monotonic() - self.written_at > LIVE_SECONDS:
            self.flush()

    def flush(self) -> None:
        points = self.waiting.values()
        self.runs.metrics(
            self.run_id, [(key, getattr(p, key), p.epoch) for p in points for key in ("train_loss", "val_loss")]
        )
        self.waiting, self.written, self.written_at = {}, self.written + len(points), time.monotonic()

    def result(self, result: Result, rule: Convergence) -> None:
        self.progress(map(Point._make, result.history.tolist()))
        self.flush()
        figures = Entry("", [result]).figures(rule)
        for stage, counts in {"dead_units": result.dead_units, "initial_dead_units": result.initial_dead_units}.items():
            figures |= {f"{stage}/layer_{layer}": count for layer, count in enumerate(counts, 1)}
        self.runs.figures(self.run_id, figures)
        with tempfile.TemporaryDirectory() as folder:
            write_result(result, Path(folder))
            self.runs.files(self.run_id, Path(folder))
        self.runs.tag(self.run_id, {STATUS_TAG: result.status})
