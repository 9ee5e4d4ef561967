"""One training in MLflow: its curve while it runs, then its figures and weights."""

import time
from collections.abc import Iterable

from ..analysis.convergence import Convergence
from ..comparison.summary import InitializerRuns
from ..io.files import scratch_folder
from ..training.loop import Epoch, RunResult
from ..training.records import write_result
from .runs import STATUS_TAG, Tracker

LIVE_SECONDS = 5  # between writes of a curve that is still growing


class TrainingLog:
    def __init__(self, runs: Tracker, run_id: str) -> None:
        self.runs, self.run_id = runs, run_id
        self.waiting: dict[int, Epoch] = {}
        self.written = 0  # epochs
        self.written_at = time.monotonic()

    def progress(self, points: Iterable[Epoch]) -> None:
        self.waiting |= {point.epoch: point for point in points if point.epoch >= self.written}
        if time.monotonic() - self.written_at > LIVE_SECONDS:
            self.flush()

    def flush(self) -> None:
        points = self.waiting.values()
        self.runs.metrics(
            self.run_id, [(key, getattr(p, key), p.epoch) for p in points for key in ("train_loss", "val_loss")]
        )
        self.waiting, self.written, self.written_at = {}, self.written + len(points), time.monotonic()

    def result(self, result: RunResult, rule: Convergence) -> None:
        self.progress(map(Epoch._make, result.history.tolist()))
        self.flush()
        figures = InitializerRuns("", [result]).figures(rule)
        for stage, counts in {"dead_units": result.dead_units, "initial_dead_units": result.initial_dead_units}.items():
            figures |= {f"{stage}/layer_{layer}": count for layer, count in enumerate(counts, 1)}
        self.runs.figures(self.run_id, figures)
        with scratch_folder() as folder:
            write_result(result, folder)
            self.runs.files(self.run_id, folder)
        self.runs.tag(self.run_id, {STATUS_TAG: result.status})
