"""One training in MLflow: its curve while it runs, then its figures and weights."""

import time
from collections.abc import Iterable
from contextlib import suppress

from ..analysis.convergence import Convergence
from ..comparison.summary import InitializerRuns
from ..io.files import scratch_folder
from ..training.history import Epoch, RunResult
from ..training.records import write_result
from .runs import Tracker
from .store import FAILURES
from .tags import STATUS_TAG

LIVE_SECONDS = 5  # between writes of a curve that is still growing
CURVES = ("train_loss", "val_loss")


class TrainingLog:
    def __init__(self, tracker: Tracker, run_id: str) -> None:
        self.tracker = tracker
        self.run_id = run_id
        self.waiting: dict[int, Epoch] = {}
        self.written = 0  # epochs
        self.written_at = time.monotonic()
        self.is_live = True

    def progress(self, epochs: Iterable[Epoch]) -> None:
        self.waiting |= {epoch.epoch: epoch for epoch in epochs if epoch.epoch >= self.written}
        if time.monotonic() - self.written_at > LIVE_SECONDS:
            self._flush()

    def follow(self, epoch: Epoch) -> None:
        """As `progress`, but a store that fails is left alone until `result`, by when the model is safe."""
        if self.is_live:
            self.is_live = False
            with suppress(*FAILURES):
                self.progress([epoch])
                self.is_live = True

    def result(self, result: RunResult, rule: Convergence) -> None:
        epochs = [Epoch(*values) for values in result.history.tolist()]
        if result.status != "diverged" and result.kept_epoch < epochs[-1].epoch:
            # One more step, back to the weights that early stopping kept: MLflow shows a run by its last values.
            epochs.append(result.kept._replace(epoch=len(epochs)))
        self.progress(epochs)
        self._flush()
        figures = InitializerRuns("", [result]).figures(rule) | {"kept_epoch": result.kept_epoch}
        for stage, counts in {"dead_units": result.dead_units, "initial_dead_units": result.initial_dead_units}.items():
            figures |= {f"{stage}/layer_{layer}": count for layer, count in enumerate(counts, 1)}
        self.tracker.measures(self.run_id, figures)
        with scratch_folder() as folder:
            write_result(result, folder)
            self.tracker.files(self.run_id, folder)
        self.tracker.tag(self.run_id, {STATUS_TAG: result.status})

    def _flush(self) -> None:
        epochs = self.waiting.values()
        self.tracker.curves(
            self.run_id, [(key, getattr(epoch, key), epoch.epoch) for epoch in epochs for key in CURVES]
        )
        self.written += len(epochs)
        self.written_at = time.monotonic()
        self.waiting = {}
