"""Open a saved or registered model, with our own code and never with the code inside it."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import StraddledError
from ..detection import storage
from ..detection.model import Model
from ..io.files import scratch_folder

if TYPE_CHECKING:
    from ..hashing.index import Index


def load(source: str | PathLike) -> Model:
    """Open a trained model. None of the code that is stored in it is run.

    Args:
        source: The model's folder, or a URI such as models:/NAME@champion.

    Returns:
        The model.

    Example:
        ::

            answers = straddled.load("results/model").predict(frame)
    """
    with folder_of(source) as folder:
        if is_index(folder):
            raise StraddledError(f"{source} is an index of texts. Use `straddled hash search`, or load_index.")
        if is_framework_model(folder):
            raise StraddledError(
                f"{source} is a PyTorch or Keras model, which has no anomaly score. "
                "Open it with mlflow.pyfunc.load_model."
            )
        return storage.load(folder / storage.WITHIN_MLFLOW_MODEL)


def load_index(source: str | PathLike) -> "Index":
    """Open an index of texts, as `straddled hash fit` makes. None of the code that is stored in it is run.

    Args:
        source: The index's folder, or a URI such as models:/NAME@champion.

    Returns:
        The index.

    Example:
        ::

            nearest = straddled.load_index("posts/model").search("sail and keel", top=3)
    """
    from ..hashing import storage

    with folder_of(source) as folder:
        return storage.load(folder / storage.WITHIN_MLFLOW_MODEL)


def is_index(folder: Path) -> bool:
    return (folder / "data" / "index.npz").exists()


def is_framework_model(folder: Path) -> bool:
    return any((folder / "data").glob("model*"))  # where the flavours of both frameworks keep theirs


def is_uri(source: str | PathLike) -> bool:
    return str(source).startswith(("models:/", "runs:/"))


@contextmanager
def folder_of(source: str | PathLike) -> Iterator[Path]:
    if not is_uri(source):
        yield Path(source).expanduser()
        return

    from mlflow.artifacts import download_artifacts  # seconds to import, which a folder does not need

    from .store import open_store, store_errors

    with store_errors(), scratch_folder() as folder:
        open_store(create=False)
        yield Path(download_artifacts(str(source), dst_path=str(folder)))
