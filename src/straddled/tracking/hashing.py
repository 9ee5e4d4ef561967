"""An index as an MLflow pyfunc model."""

from os import PathLike
from pathlib import Path

import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import Array, DataType

from ..core.errors import StraddledError
from ..hashing import storage
from ..hashing.index import Index
from ..io.documents import Documents
from ..io.files import scratch_folder
from .pyfunc import save_bundled
from .runs import Tracker


def save_index(index: Index, folder: str | PathLike) -> None:
    """As an MLflow model in a new folder, which `load_index` and `straddled hash search` open."""
    (folder := Path(folder).expanduser().absolute()).parent.mkdir(parents=True, exist_ok=True)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise StraddledError(f"{folder} is not empty. Choose a new folder.")
    outputs = {"code": DataType.string, "ids": Array(DataType.string), "distances": Array(DataType.long)}
    signature = ModelSignature(
        Schema([ColSpec("string", "text")]),
        Schema([ColSpec(kind, name) for name, kind in outputs.items()]),
        ParamSchema([ParamSpec("top", "long", 10)]),
    )
    with scratch_folder() as scratch:
        storage.save(index, data := Path(scratch, storage.WITHIN_MLFLOW_MODEL.name))
        example = pd.DataFrame({"text": ["any words"]})
        metadata = {"straddled_format": storage.FORMAT, "bits": index.hasher.bits}
        save_bundled(
            folder,
            "hashing.storage",
            data,
            ("scipy", "scikit-learn", "faiss-cpu"),
            signature=signature,
            input_example=example,
            metadata=metadata,
        )


def log_setup(runs: Tracker, settings: dict[str, str], documents: Documents, source: Path) -> None:
    runs.settings(runs.parent, settings)
    runs.input(runs.parent, "training", documents.name, documents.digest, str(source.absolute()), len(documents.texts))


def log_index(runs: Tracker, index: Index) -> str:
    """The store gets the vocabulary, the codes and the ids, but no document's preview or word counts."""
    with scratch_folder() as scratch:
        save_index(index.without_contents, folder := Path(scratch, "model"))
        return runs.model(runs.parent, "hash", folder)
