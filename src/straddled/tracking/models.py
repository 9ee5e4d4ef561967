"""Trained networks as MLflow models."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..analysis.convergence import Convergence
from ..comparison.result import TrainingResult
from ..comparison.summary import Summary
from ..data.dataset import Dataset
from ..detection.labels import commonest
from ..detection.packaging import seen_rows
from ..detection.shipping import ship
from ..initializers.registry import describe
from ..io.files import scratch_folder
from ..training.history import RunResult
from ..training.tasks import TrainingTask
from .cards import MEASURES
from .logged import log_model, model_name
from .runs import Tracker

USUAL_TAG = "straddled.usual_label"
SEEN_ROWS = "seen_rows.npy"


def log_result(tracker: Tracker, run_id: str, run: RunResult, data: Dataset, rule: Convergence) -> str:
    """Log a run's model, and return its id."""
    task = TrainingTask.of(run)
    split = task.split(data)
    result = TrainingResult(ship(run, split, data), task, run, data, split, rule)
    with scratch_folder() as scratch:
        result.model.save(scratch / "model")
        return log_saved(tracker, run_id, result, scratch / "model")


def log_saved(tracker: Tracker, run_id: str, result: TrainingResult, folder: Path) -> str:
    """Log a saved model with what `register` needs to judge it, and return its id."""
    data = result.data
    with scratch_folder() as scratch:
        np.save(scratch / SEEN_ROWS, seen_rows(result.run, data))
        tracker.files(run_id, scratch)
    usual = commonest(data.labels)
    if usual:
        tracker.tag(run_id, {USUAL_TAG: _hashed(usual)})
    name = model_name(describe(result.run.config.initializer), data.name, tracker.kind)
    measures = {"loss": result.run.kept.val_loss, **baseline_losses(result.summary), **result.run.measures}
    quality = {key: value for key, value in (measures | result.measures).items() if key in MEASURES}
    return log_model(tracker, run_id, name, folder, quality)


def baseline_losses(summary: Summary) -> dict[str, float]:
    """By their names as metrics, such as baseline_pca_loss."""
    return {f"{name.replace(':', '_')}_loss": loss for name, loss in summary.baselines.items()}


def usual_label(tags: Mapping[str, str], labels: np.ndarray | None) -> str:
    """Which of these labels was the commonest in a run's training rows; empty if none was.

    The store has only its hash, or in runs of release 0.2.0 the label itself.
    """
    names = [] if labels is None else map(str, dict.fromkeys(labels.tolist()))
    return next((name for name in names if tags.get(USUAL_TAG) in (_hashed(name), name)), "")


def _hashed(label: str) -> str:
    return hashlib.sha256(label.encode(errors="replace")).hexdigest()[:12]
