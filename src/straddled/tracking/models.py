"""Trained networks as MLflow models."""

from pathlib import Path

import numpy as np

from ..data.dataset import Dataset
from ..data.splits import Split
from ..detection.labels import commonest
from ..detection.model import DEFAULT_QUANTILE
from ..detection.packaging import package, seen_rows
from ..initializers.registry import describe
from ..io.files import scratch_folder
from ..reports.comparison import file_name
from ..training.blueprint import Checkpoint
from ..training.loop import RunResult
from ..training.tasks import TrainingTask
from .flavours import save_flavour
from .runs import Tracker

USUAL_TAG = "straddled.usual_label"
SEEN_ROWS = "seen_rows.npy"


def save_result(
    result: RunResult, split: Split, data: Dataset, folder: Path, quantile: float = DEFAULT_QUANTILE
) -> None:
    if isinstance(result.network, Checkpoint):
        save_flavour(result.network, split, data, folder)
    else:
        package(result, split, data, quantile).save(folder)


def log_result(runs: Tracker, run_id: str, result: RunResult, data: Dataset) -> str:
    with scratch_folder() as scratch:
        save_result(result, TrainingTask.of(result).split(data), data, folder := Path(scratch, "model"))
        return log_saved(runs, run_id, result, data, folder)


def log_saved(runs: Tracker, run_id: str, result: RunResult, data: Dataset, folder: Path) -> str:
    """Log a saved model with what `register` needs to judge it, and return its id."""
    with scratch_folder() as scratch:
        np.save(Path(scratch, SEEN_ROWS), seen_rows(result, data))
        runs.files(run_id, scratch)
    runs.tag(run_id, {USUAL_TAG: commonest(data.labels)})
    return runs.model(run_id, file_name(describe(result.config.initializer)), folder)
