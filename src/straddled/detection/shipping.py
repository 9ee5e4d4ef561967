"""What a finished run gives the user: a model that takes rows in their own units, and can be saved."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..adapters.slots import infer
from ..data.dataset import Dataset
from ..data.splits import Split
from ..training.framework import Checkpoint
from ..training.history import RunResult
from ..training.serving import served, served_as_given
from .contamination import UNKNOWN, Contamination
from .model import DEFAULT_QUANTILE, Model
from .packaging import package
from .series.packaging import package_log


@dataclass(frozen=True, eq=False)
class PackagedModel:
    """A trained PyTorch or Keras model, with the scaling built in. It has no anomaly score.

    Attributes:
        model: The `torch.nn.Module` or the Keras model that is saved.
        example: Two made-up rows that it takes.
        classes: For a classifier, the class of each output.
        trained: The model within it, as your factory makes it, with the trained weights.
    """

    model: Any
    example: np.ndarray
    classes: list[Any]
    trained: Any

    def predict(self, rows: Any) -> np.ndarray:
        """The model's outputs for `rows`, an array of examples, flat or not. Reconstructions come in its shape."""
        given = np.asarray(rows, self.example.dtype)
        outputs = infer(self.model, given.reshape(len(given), *self.example.shape[1:]))
        return outputs.reshape(given.shape) if outputs.size == given.size and not self.classes else outputs

    def save(self, folder: str | PathLike) -> None:
        """Write it to `folder`, which must be new, in its framework's MLflow flavour."""
        from ..tracking.flavours import save_flavour

        save_flavour(self, Path(folder).expanduser())


def ship(
    result: RunResult,
    split: Split,
    data: Dataset,
    quantile: float = DEFAULT_QUANTILE,
    contamination: Contamination = UNKNOWN,
) -> Model | PackagedModel:
    if isinstance(result.network, Checkpoint):
        return _in_own_units(result.network, split, data)
    if data.log:
        return package_log(result.network, split, data.log, quantile, contamination)
    return package(result, split, data, quantile, contamination)


def _in_own_units(checkpoint: Checkpoint, split: Split, data: Dataset) -> PackagedModel:
    model = checkpoint.model()
    trainable = checkpoint.trainable
    # Two rows, because one would fix the batch size. They are no rows of the user's.
    if data.packing:
        example = np.zeros_like(data.packing.unpack(split.train[:1])[0]).repeat(2, axis=0)
        return PackagedModel(served_as_given(trainable, model, data.packing), example, [], model)
    example = np.array([split.scaler.unscale(split.fill)] * 2, np.float32)
    classifies = trainable.config.classifies
    with trainable.random_state(checkpoint.run):
        whole, shape = served(trainable, model, split.scaler, data)
    return PackagedModel(whole, example.reshape(2, *shape), data.classes.tolist() if classifies else [], model)
