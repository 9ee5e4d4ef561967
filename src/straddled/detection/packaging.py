"""From a finished training to a model, and the record of which rows it has seen."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from ..core.blocks import blocks
from ..core.errors import StraddledError
from ..data.dataset import Dataset
from ..data.splits import Split, partition
from ..features.encoder import Encoder
from ..training.history import RunResult
from .detector import Detector
from .drift import Baseline
from .imputer import FIT_ROWS, MOST_FEATURES, Imputer
from .model import DEFAULT_QUANTILE, Model


def package(result: RunResult, split: Split, data: Dataset, quantile: float = DEFAULT_QUANTILE) -> Model:
    if not (np.fmax.reduce(split.train) > np.fmin.reduce(split.train)).any():
        raise StraddledError(
            f"The rows of {data.name} that were trained on are all the same, so a model would be a copy of that row. "
            "Give more rows, and rows that differ."
        )
    with threadpool_limits(1):  # as in training; and during a comparison the other cores are busy
        detector = Detector.fit(result.network, split.fill, split.train, _held_out(split, data), data.schema.categories)
        imputer = _imputer(split, data)
    baseline = Baseline.fit(split.train, split.fill)
    return Model(Encoder(data.schema, split.scaler), result.network, detector, baseline, quantile, imputer)


def _imputer(split: Split, data: Dataset) -> Imputer | None:
    if data.shape[1] > MOST_FEATURES:
        return None
    if len(split.train) >= FIT_ROWS or data.validation:
        return Imputer.fit(split.train, split.fill)
    return Imputer.fit(
        np.concatenate([split.train, _held_out(split, data)]), split.fill
    )  # a short table needs them all


def _held_out(split: Split, data: Dataset) -> np.ndarray:
    """The rows that set the threshold."""
    if split.tuning is None or split.tuning is split.validation:
        return split.validation
    if data.validation:  # such a file is often rich in anomalies, which would raise the threshold
        return split.tuning
    return np.concatenate([split.tuning, split.validation])


def fingerprints(rows: np.ndarray, features: Sequence[str]) -> np.ndarray:
    """A 64-bit hash of each row, whatever the order of the named features."""
    factors = np.empty(len(features), np.uint64)
    factors[np.argsort(features)] = np.random.PCG64(0).random_raw(len(features)) | 1
    hashes = np.empty(len(rows), np.uint64)
    for at in blocks(*rows.shape):
        values = rows[at].astype(np.float32) + 0  # adding 0 makes -0.0 the same as 0.0
        bits = np.nan_to_num(values, nan=-3e38).view(np.uint32)
        hashes[at] = bits @ factors
    return hashes


def seen_rows(result: RunResult, data: Dataset) -> np.ndarray:
    """The fingerprints of the rows that shaped a result's weights."""
    train, _, tuning = partition(data, result.config.seed, result.run, result.tuned)
    hashes = fingerprints(data.rows, data.schema.features)
    return np.sort(hashes[np.concatenate([train, tuning])])
