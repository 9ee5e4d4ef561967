"""From a finished training to a model, and the record of which rows it has seen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.blocks import blocks
from ..data.dataset import Dataset
from ..data.splits import Split, partition
from ..training.loop import RunResult
from .model import DEFAULT_QUANTILE, Model


def package(result: RunResult, split: Split, data: Dataset, quantile: float = DEFAULT_QUANTILE) -> Model:
    # A validation file is often rich in anomalies, which would raise the threshold, so it is the last resort.
    held_out = split.validation
    if split.tuning is not None and split.tuning is not held_out:
        held_out = split.tuning if data.validation else np.concatenate([split.tuning, held_out])
    with threadpool_limits(1):  # as in training; and during a comparison the other cores are busy
        model = Model.fit(data.columns, split.scaler, result.network, split.train, held_out)
    return replace(model, quantile=quantile, form=data.form)


def fingerprints(rows: np.ndarray, columns: Sequence[str]) -> np.ndarray:
    """A 64-bit hash of each row, whatever the order of the columns."""
    factors = np.empty(len(columns), np.uint64)
    factors[np.argsort(columns)] = np.random.PCG64(0).random_raw(len(columns)) | 1
    hashes = [
        np.nan_to_num(rows[at].astype(np.float32) + 0, nan=-3e38).view(np.uint32) @ factors
        for at in blocks(*rows.shape)
    ]
    return np.concatenate(hashes)


def seen_rows(result: RunResult, data: Dataset) -> np.ndarray:
    """The fingerprints of the rows that shaped a result's weights."""
    train, _, tuning = partition(data, result.config.seed, result.run, result.tuned)
    return np.sort(fingerprints(data.rows, data.columns)[np.concatenate([train, tuning])])
