"""Trained networks as MLflow models."""

from pathlib import Path

import numpy as np
import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from ..data.dataset import Dataset
from ..data.splits import Split
from ..detection import storage
from ..detection.labels import commonest
from ..detection.model import DEFAULT_QUANTILE, Model
from ..detection.outputs import predictions
from ..detection.packaging import package, seen_rows
from ..initializers.registry import describe
from ..io.files import scratch_folder
from ..reports.comparison import file_name
from ..training.blueprint import Checkpoint
from ..training.loop import RunResult
from ..training.tasks import TrainingTask
from .flavours import save_flavour
from .pyfunc import save_bundled
from .runs import Tracker

USUAL_TAG = "straddled.usual_label"
SEEN_ROWS = "seen_rows.npy"


def save_result(
    result: RunResult, split: Split, data: Dataset, folder: Path, quantile: float = DEFAULT_QUANTILE
) -> None:
    if isinstance(result.network, Checkpoint):
        save_flavour(result.network, split, data, folder)
    else:
        save_pyfunc(package(result, split, data, quantile), folder, data.positional)


def log_result(runs: Tracker, run_id: str, result: RunResult, data: Dataset) -> str:
    with scratch_folder() as scratch:
        save_result(result, TrainingTask.of(result).split(data), data, folder := Path(scratch, "model"))
        return log_saved(runs, run_id, result, data, folder)


def save_pyfunc(model: Model, folder: Path, positional: bool) -> None:
    """With `positional` the inputs have no names, which is the only way that MLflow lets a plain array in."""
    # The example is the columns' means, so that no row of the user's travels with the model.
    example = pd.DataFrame([model.scaler.unscale(model.scaler.fill)], columns=model.columns)
    kinds = {"is_anomaly": "boolean", "worst_column": "string"}
    outputs = predictions(model, example.to_numpy(), reconstruct=True).columns
    signature = ModelSignature(
        # Any type, because "double" would refuse integers.
        Schema([ColSpec(AnyType(), None if positional else name) for name in model.columns]),
        Schema([ColSpec(kinds.get(name, "double"), name) for name in outputs]),
        ParamSchema(
            [ParamSpec("quantile", "double", float(model.quantile)), ParamSpec("reconstruct", "boolean", True)]
        ),
    )
    with scratch_folder() as scratch:
        storage.save(model, data := Path(scratch, storage.WITHIN_MLFLOW_MODEL.name))
        metadata = {"straddled_format": storage.FORMAT, "threshold": model.threshold()}
        save_bundled(folder, "detection.outputs", data, signature=signature, input_example=example, metadata=metadata)


def log_saved(runs: Tracker, run_id: str, result: RunResult, data: Dataset, folder: Path) -> str:
    """Log a saved model with what `register` needs to judge it, and return its id."""
    with scratch_folder() as scratch:
        np.save(Path(scratch, SEEN_ROWS), seen_rows(result, data))
        runs.files(run_id, scratch)
    runs.tag(run_id, {USUAL_TAG: commonest(data.labels)})
    return runs.model(run_id, file_name(describe(result.config.initializer)), folder)
