"""From a finished training to a model, and the record of which rows it has seen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.network import blocks
from ..data.dataset import Dataset
from ..data.splits import Split, partition
from ..models.model import DEFAULT_QUANTILE, Model
from ..training.loop import Result


def package(result: Result, split: Split, data: Dataset, quantile: float = DEFAULT_QUANTILE) -> Model:
    # A validation file is often rich in anomalies, which would raise the threshold, so it is the last resort.
    held_out = [] if split.tuning is None else [split.tuning]
    held_out += [] if held_out and data.validation else [split.validation]
    model = Model.fit(data.columns, split.scaler, result.network, split.train, np.concatenate(held_out))
    return replace(model, quantile=quantile, missing=data.missing)


def fingerprints(rows: np.ndarray, columns: Sequence[str]) -> np.ndarray:
    """A 64-bit hash of each row, whatever the order of the columns."""
    factors = np.empty(len(columns), np.uint64)
    factors[np.argsort(columns)] = np.random.PCG64(0).random_raw(len(columns)) | 1
    hashes = [
        np.nan_to_num(rows[at].astype(np.float32) + 0, nan=np.finfo("f").min).view(np.uint32) @ factors
        for at in blocks(*rows.shape)
    ]
    return np.concatenate(hashes)


def seen_rows(result: Result, data: Dataset) -> np.ndarray:
    """The fingerprints of the rows that shaped a result's weights."""
    train, _, tuning = partition(data, result.recipe.seed, result.run, result.tuned)
    return np.sort(fingerprints(data.rows, data.columns)[np.concatenate([train, tuning])])
