"""Open a saved or registered model, with our own code and never with the code inside it."""

import tempfile
from os import PathLike
from pathlib import Path

from ..models import storage
from ..models.model import Model


def load(source: str | PathLike) -> Model:
    """A model from its folder, or from a URI such as models:/NAME@champion."""
    if not str(source).startswith(("models:/", "runs:/")):
        return storage.load(Path(source).expanduser() / storage.WITHIN_MLFLOW_MODEL)

    from mlflow.artifacts import download_artifacts  # seconds to import, which a folder does not need

    from .store import open_store, store_errors

    with store_errors(), tempfile.TemporaryDirectory() as folder:
        open_store(create=False)
        return load(download_artifacts(str(source), dst_path=folder))
