"""Our models as MLflow pyfunc models, which carry their own scoring code."""

import hashlib
import tempfile
from importlib.metadata import version
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model as ModelFile
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from ..analysis.anomalies import commonest
from ..data.dataset import Dataset
from ..data.splits import Split
from ..experiments.packaging import package, seen_rows
from ..experiments.tasks import Training
from ..initializers.registry import describe
from ..models import storage
from ..models.model import DEFAULT_QUANTILE, Model
from ..models.outputs import predictions
from ..reports.comparison import file_name
from ..training.blueprint import Snapshot
from ..training.loop import Result
from .flavours import save_flavour
from .runs import Runs

MODEL_TAG = "straddled.model"  # on a run: the id of the logged model that `register` takes from it
USUAL_TAG = "straddled.usual_label"
SEEN_ROWS = "seen_rows.npy"
BUNDLED = ("core", "models")


def save_result(result: Result, split: Split, data: Dataset, folder: Path, quantile: float = DEFAULT_QUANTILE) -> None:
    if isinstance(result.network, Snapshot):
        save_flavour(result.network, split, data, folder)
    else:
        save_pyfunc(package(result, split, data, quantile), folder, data.positional)


def log_result(runs: Runs, run_id: str, result: Result, data: Dataset) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        save_result(result, Training.of(result).split(data), data, folder := Path(scratch, "model"))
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
    with tempfile.TemporaryDirectory() as scratch:
        storage.save(model, data := Path(scratch, storage.WITHIN_MLFLOW_MODEL.name))
        code = _bundle(Path(scratch))
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=f"{code.name}.models.outputs",
            data_path=str(data),
            code_paths=[str(code)],
            signature=signature,
            input_example=example,
            pip_requirements=[f"{name}=={version(name)}" for name in ("mlflow-skinny", "numpy", "pandas")],
            metadata={"straddled_format": storage.FORMAT, "threshold": model.threshold()},
        )


def log_saved(runs: Runs, run_id: str, result: Result, data: Dataset, folder: Path) -> str:
    """Log a saved model as a run's output, and return its id."""
    client, name = runs.client, file_name(describe(result.recipe.initializer))
    logged = client.create_logged_model(runs.experiment_id, name, run_id, params=client.get_run(run_id).data.params)
    description = ModelFile.load(folder)
    description.run_id, description.model_id = run_id, logged.model_id
    description.save(folder / "MLmodel")
    client.log_model_artifacts(logged.model_id, str(folder))
    client.finalize_logged_model(logged.model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, step=0)])
    with tempfile.TemporaryDirectory() as scratch:
        np.save(Path(scratch, SEEN_ROWS), seen_rows(result, data))
        runs.files(run_id, Path(scratch))
    runs.tag(run_id, {MODEL_TAG: logged.model_id, USUAL_TAG: commonest(data.labels)})
    return str(logged.model_id)


def _bundle(scratch: Path) -> Path:
    """A copy of the scoring source. Its name is its digest, so it shadows neither us nor another model's copy."""
    root = Path(__file__).parents[1]
    sources = {
        path.relative_to(root): path.read_bytes() for part in BUNDLED for path in sorted(root.glob(f"{part}/*.py"))
    }
    copy = scratch / f"straddled_{hashlib.sha256(b''.join(sources.values())).hexdigest()[:12]}"
    for path, content in {Path("__init__.py"): b"", **sources}.items():
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        (copy / path).write_bytes(content)
    return copy
