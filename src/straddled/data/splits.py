"""One run's rows: to train on, to choose by, and to report on."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import StraddledError
from ..core.seeds import sample, stream
from ..features.scaler import ScaleName, Scaler
from ..nn.losses import imputed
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
    tuning: np.ndarray | None  # decides when to stop and which learning rate is best
    labels: np.ndarray | None  # of the validation rows, as the user wrote them
    classes: np.ndarray  # of the validation rows, as indices; -1 for none
    train_classes: np.ndarray

    @property
    def fill(self) -> np.ndarray:
        """What the network sees in place of a blank."""
        return self.scaler.fill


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


def split(
    data: Dataset, scale: ScaleName, seed: int, run: int = 0, tuning: bool = False, classify: bool = False
) -> Split:
    """With `classify`, each row ends with its class, as its target."""
    train, reported, chooser = partition(data, seed, run, tuning)
    whole = data.paper_scaler if scale == "minmax" else None
    scaler = whole or Scaler.fit(data.rows, train, scale)
    held, reported = (data.validation, data.validation.usable) if data.validation else (data, reported)

    def labels(part: Dataset, index: np.ndarray) -> np.ndarray | None:
        return None if part.labels is None else part.labels[index]

    def classes(part: Dataset, index: np.ndarray) -> np.ndarray:
        return data.class_indices(labels(part, index), len(index))

    def rows(part: Dataset, index: np.ndarray) -> np.ndarray:
        scaled = scaler.scale(part.rows, index)
        if not classify:
            return scaled
        if ((targets := classes(part, index)) < 0).any():
            raise StraddledError(f"Some rows of {part.name} have a blank or unknown label. Label or remove them.")
        return np.column_stack([imputed(scaled, scaler.fill), targets])

    tuning_rows = rows(data, chooser) if tuning else None
    marks = labels(held, reported), classes(held, reported), classes(data, train)
    return Split(scaler, rows(data, train), rows(held, reported), tuning_rows, *marks)


def set_aside(data: Dataset, seed: int) -> Dataset:
    """The data with one fixed set of validation rows, for reporting on after the rest has been used to choose."""
    if data.validation:
        return data

    def part(index: np.ndarray) -> Dataset:
        return replace(data, rows=data.rows[index], labels=None if data.labels is None else data.labels[index])

    rest, reported, _ = partition(data, seed, run=0, tuning=False)
    return replace(part(rest), validation=part(reported))
