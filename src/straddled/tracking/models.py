"""Trained networks as MLflow models."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..data.dataset import Dataset
from ..detection.labels import commonest
from ..detection.packaging import seen_rows
from ..detection.shipping import ship
from ..initializers.registry import describe
from ..io.files import scratch_folder
from ..reports.comparison import file_name
from ..training.history import RunResult
from ..training.tasks import TrainingTask
from .runs import Tracker

USUAL_TAG = "straddled.usual_label"
SEEN_ROWS = "seen_rows.npy"


def log_result(tracker: Tracker, run_id: str, result: RunResult, data: Dataset) -> str:
    """Log a run's model, and return its id."""
    model = ship(result, TrainingTask.of(result).split(data), data)
    with scratch_folder() as scratch:
        model.save(scratch / "model")
        return log_saved(tracker, run_id, result, data, scratch / "model")


def log_saved(tracker: Tracker, run_id: str, result: RunResult, data: Dataset, folder: Path) -> str:
    """Log a saved model with what `register` needs to judge it, and return its id."""
    with scratch_folder() as scratch:
        np.save(scratch / SEEN_ROWS, seen_rows(result, data))
        tracker.files(run_id, scratch)
    usual = commonest(data.labels)
    if usual:
        tracker.tag(run_id, {USUAL_TAG: _hashed(usual)})
    return tracker.model(run_id, file_name(describe(result.config.initializer)), folder)


def usual_label(tags: Mapping[str, str], labels: np.ndarray | None) -> str:
    """Which of these labels was the commonest in a run's training rows; empty if none was.

    The store has only its hash, or in runs of release 0.2.0 the label itself.
    """
    names = [] if labels is None else map(str, dict.fromkeys(labels.tolist()))
    return next((name for name in names if tags.get(USUAL_TAG) in (_hashed(name), name)), "")


def _hashed(label: str) -> str:
    return hashlib.sha256(label.encode(errors="replace")).hexdigest()[:12]
