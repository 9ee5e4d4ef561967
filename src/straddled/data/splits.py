"""One run's rows: to train on, to choose by, and to report on."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import StraddledError
from ..core.seeds import sample, stream
from ..models.scaler import ScaleName, Scaler
from .dataset import Dataset

VALIDATION_SHARE = 0.2
TUNING_SHARE = 0.1
MAX_TUNING_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Split:
    """Scaled float32 rows, with NaN for blanks."""

    scaler: Scaler
    train: np.ndarray
    validation: np.ndarray
    tuning: np.ndarray | None = None  # decides when to stop and which learning rate is best
    labels: np.ndarray | None = None  # of the validation rows


def partition(data: Dataset, seed: int, run: int, tuning: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The indices of the training, validation and tuning rows.

    Each run draws its own validation rows. The tuning rows are the same for all runs of a seed,
    so that no run reports on a row by which another one chose.
    """
    rest = data.usable
    if len(rest) < (needed := 2 + (tuning and not data.validation)):
        raise StraddledError(
            f"Training and validating need at least {needed} rows with values, and {data.name} has {len(rest)}. "
            "Give one row for each example and one column for each feature."
        )
    count = min(max(round(TUNING_SHARE * len(rest)), 1), MAX_TUNING_ROWS) if tuning else 0
    chooser = sample(rest, count, stream(seed, "tuning"))
    rest = np.setdiff1d(rest, chooser, assume_unique=True)
    count = 0 if data.validation else max(round(VALIDATION_SHARE * len(rest)), 1)
    reported = sample(rest, count, stream(seed, "split", run))
    return np.setdiff1d(rest, reported, assume_unique=True), reported, chooser


def split(data: Dataset, scale: ScaleName, seed: int, run: int = 0, tuning: bool = False) -> Split:
    train, reported, chooser = partition(data, seed, run, tuning)
    scaler = data.paper_scaler if data.paper_scaler and scale == "minmax" else Scaler.fit(data.rows, train, scale)
    held, reported = (data.validation, data.validation.usable) if data.validation else (data, reported)
    return Split(
        scaler,
        train=scaler.scale(data.rows, train),
        validation=scaler.scale(held.rows, reported),
        tuning=scaler.scale(data.rows, chooser) if tuning else None,
        labels=None if held.labels is None else held.labels[reported],
    )


def set_aside(data: Dataset, seed: int) -> Dataset:
    """The data with one fixed set of validation rows, for reporting on after the rest has been used to choose."""
    if data.validation:
        return data

    def part(index: np.ndarray) -> Dataset:
        return replace(data, rows=data.rows[index], labels=None if data.labels is None else data.labels[index])

    rest, reported, _ = partition(data, seed, run=0, tuning=False)
    return replace(part(rest), validation=part(reported))
