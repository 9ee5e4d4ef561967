"""MLflow pyfunc models that carry their own code, and so need no install of this package."""

import hashlib
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from ..detection import storage
from ..detection.model import Model
from ..detection.outputs import predictions
from ..features.columns import numbered
from ..io.files import drafted, scratch_folder


def save_model(model: Model, folder: Path) -> None:
    # The inputs then have no names, which is the only way that MLflow lets a plain array in.
    positional = model.columns == numbered(len(model.columns))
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


def save_bundled(folder: Path, loader: str, data: Path, needs: Sequence[str] = (), **options: Any) -> None:
    """`loader` is one of our modules, which may import its own package and `core`."""
    with scratch_folder() as scratch, drafted(folder) as draft:
        code = _bundle(scratch, ["core", "nn", "features", loader.partition(".")[0]])
        mlflow.pyfunc.save_model(
            str(draft),
            loader_module=f"{code.name}.{loader}",
            data_path=str(data),
            code_paths=[str(code)],
            pip_requirements=[f"{name}=={version(name)}" for name in ("mlflow-skinny", "numpy", "pandas", *needs)],
            **options,
        )


def _bundle(scratch: Path, packages: list[str]) -> Path:
    """A copy of the source. Its name is its digest, so it shadows neither us nor another model's copy."""
    root = Path(__file__).parents[1]
    sources = {
        path.relative_to(root): path.read_bytes() for part in packages for path in sorted(root.glob(f"{part}/*.py"))
    }
    copy = scratch / f"straddled_{hashlib.sha256(b''.join(sources.values())).hexdigest()[:12]}"
    for path, content in {Path("__init__.py"): b"", **sources}.items():
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        (copy / path).write_bytes(content)
    return copy
