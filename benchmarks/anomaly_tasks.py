"""The anomaly benchmarks' tables, and the two ways to split them.

- One-class: train on half of the normal rows, and test on the other half and the anomalies.
- Unlabelled: train on rows with anomalies among them, and score those same rows.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tables import FOLDER

from straddled.core.seeds import sample

ONE_CLASS_ROWS = 5000
UNLABELLED_ROWS = 10_000
TEST_ROWS = 20_000
PATTERNS = {"adbench": "*.npz", "oddbench": "*.npz", "mixed": "*.csv.gz"}


class Task(NamedTuple):
    train: Any  # an array, or a DataFrame if it has categories
    test: Any
    labels: np.ndarray  # of the test rows; 1 is an anomaly
    is_unlabelled: bool


def names(suite):
    found = sorted(path.name for path in (FOLDER / suite).glob(PATTERNS[suite]))
    if not found:
        raise SystemExit(f"Set STRADDLED_DATA to a folder with {suite}/, as docs/data.md describes.")
    return found


def task(suite, name, protocol, seed):
    rng = np.random.default_rng(seed)
    rows, labels, given_train = _read(suite, name)
    everything = np.arange(len(labels))
    if protocol == "unlabelled":
        train = test = rng.permutation(everything)[:UNLABELLED_ROWS]
    else:
        normal = rng.permutation(everything[labels == 0])
        half = normal[: len(normal) // 2] if given_train is None else rng.permutation(given_train)
        train = half[:ONE_CLASS_ROWS]
        test = sample(np.setdiff1d(everything, half), TEST_ROWS, rng)
    return Task(rows.take(train, axis=0), rows.take(test, axis=0), labels[test], protocol == "unlabelled")


def _read(suite, name):
    """The rows, their labels, and the training rows' indices if the table comes split."""
    path = FOLDER / suite / name
    if suite == "mixed":
        frame = pd.read_csv(path)
        return frame.drop(columns="anomaly"), frame.anomaly.to_numpy(), None
    with np.load(path) as arrays:
        if suite == "adbench":
            return arrays["X"].astype(float), arrays["y"].ravel(), None
        train = arrays["train"]
        labels = np.concatenate([np.zeros(len(train)), arrays["test_labels"].ravel()])
        return np.concatenate([train, arrays["test"]]).astype(float), labels, np.arange(len(train))
