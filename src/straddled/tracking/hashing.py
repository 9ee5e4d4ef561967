"""An index as an MLflow pyfunc model."""

from os import PathLike
from pathlib import Path

import pandas as pd
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import Array, DataType

from ..core.errors import StraddledError, require_extra
from ..hashing import storage
from ..hashing.index import Index
from ..io.documents import Documents
from ..io.files import scratch_folder
from .logged import log_model, model_name
from .pyfunc import save_bundled
from .runs import Tracker, training_data


def save_index(index: Index, folder: str | PathLike) -> None:
    """Write an index as an MLflow model, which `load_index` and `straddled hash search` open.

    Args:
        index: What `build_index`, `fit_index` or `load_index` gave. The documents' previews are written too.
        folder: A folder that is new or empty. Nothing is ever replaced.

    Returns:
        Nothing.

    Example:
        >>> save_index(index, "posts-model")  # doctest: +SKIP
    """
    require_extra("hashing")  # the model's requirements name its version
    folder = Path(folder).expanduser().absolute()
    folder.parent.mkdir(parents=True, exist_ok=True)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise StraddledError(f"{folder} is not empty. Choose a new folder.")
    outputs = {"code": DataType.string, "ids": Array(DataType.string), "distances": Array(DataType.long)}
    signature = ModelSignature(
        Schema([ColSpec("string", "text")]),
        Schema([ColSpec(kind, name) for name, kind in outputs.items()]),
        ParamSchema([ParamSpec("top", "long", 10)]),
    )
    with scratch_folder() as scratch:
        data = scratch / storage.WITHIN_MLFLOW_MODEL.name
        storage.save(index, data)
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


def log_setup(tracker: Tracker, settings: dict[str, str], documents: Documents) -> None:
    """Of the documents, the store gets a name, a digest and their number."""
    tracker.settings(tracker.parent, settings)
    tracker.input(tracker.parent, "training", documents.name, documents.digest, documents.name, len(documents.texts))


def log_index(tracker: Tracker, index: Index) -> str:
    """Returns the model's id. The store gets the vocabulary, the codes and the ids, but no previews or word counts."""
    sizes = {"documents": len(index.ids), "words": len(index.hasher.vocabulary.words)}
    tracker.measures(tracker.parent, sizes)
    documents = training_data(tracker.client.get_run(tracker.parent))
    name = model_name("hash", documents.name if documents else "texts", f"{index.hasher.bits} bits")
    with scratch_folder() as scratch:
        folder = scratch / "model"
        save_index(index.without_contents, folder)
        return log_model(tracker, tracker.parent, name, folder, sizes)


def log_retrieval(tracker: Tracker, table: pd.DataFrame, folder: Path) -> None:
    """A run for each row of an evaluation, and its files."""
    for row in table.to_dict("records"):
        method = row.pop("method")
        name = method if pd.isna(row["bits"]) else f"{method} {row['bits']}"
        run_id = tracker.start(tracker.parent, "method", name)
        tracker.measures(run_id, row)
        tracker.end(run_id)
    tracker.files(tracker.parent, folder)
