"""One run's rows: to train on, to choose by, and to report on."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import StraddledError
from ..core.seeds import sample, stream
from ..features.scaler import ScaleName, Scaler, fit_scaler
from ..features.tails import NO_GLITCHES, Glitches
from ..nn.losses import imputed
from .dataset import Dataset
from .groups import row_groups, whole_groups

VALIDATION_SHARE = 0.2
TUNING_SHARE = 0.1
MAX_TUNING_ROWS = 20_000
EARLY_SHARE = 1 - VALIDATION_SHARE - TUNING_SHARE


@dataclass(frozen=True, eq=False)
class Split:
    """Scaled float32 rows, with NaN for blanks and glitches."""

    scaler: Scaler
    train: np.ndarray
    validation: np.ndarray
    tuning: np.ndarray | None  # decides when to stop and which learning rate is best
    labels: np.ndarray | None  # of the validation rows, as the user wrote them
    classes: np.ndarray  # of the validation rows, as indices; -1 for none
    train_classes: np.ndarray
    train_index: np.ndarray  # the places of the training rows in the table
    tuning_index: np.ndarray
    glitches: Glitches = NO_GLITCHES

    @property
    def fill(self) -> np.ndarray:
        """What the network sees in place of a blank."""
        return self.scaler.fill


def with_groups(data: Dataset) -> Dataset:
    """The data, knowing which of its rows must be held out together."""
    return data if data.groups is not None else replace(data, groups=row_groups(data.rows, data.schema.features))


def partition(data: Dataset, seed: int, run: int, tuning: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The indices of the training, validation and tuning rows.

    Each run draws its own validation rows. The tuning rows are the same for all runs of a seed,
    so that no run reports on a row by which another one chose. A log is split forward in time.
    """
    rest = data.usable
    needed = 3 if tuning and not data.validation else 2
    if len(rest) < needed:
        raise StraddledError(
            f"Training and validating need at least {needed} rows with values, and {data.name} has {len(rest)}. "
            "Give one row for each example and one column for each feature."
        )
    if data.log:
        validation_start = len(rest) - (0 if data.validation else _share(rest, VALIDATION_SHARE))
        tuning_start = validation_start - (_share(rest, TUNING_SHARE) if tuning else 0)
        return rest[:tuning_start], rest[validation_start:], rest[tuning_start:validation_start]
    tuning_index = rest[:0]
    if tuning:
        tuning_index = whole_groups(rest, data.groups, TUNING_SHARE, stream(seed, "tuning"), MAX_TUNING_ROWS)
    rest = np.setdiff1d(rest, tuning_index, assume_unique=True)
    validation_count = 0 if data.validation else _share(rest, VALIDATION_SHARE)
    validation_index = sample(rest, validation_count, stream(seed, "split", run))
    train_index = np.setdiff1d(rest, validation_index, assume_unique=True)
    return train_index, validation_index, tuning_index


def validation_rows(data: Dataset, scaler: Scaler, seed: int, run: int, tuning: bool) -> np.ndarray:
    """A split's validation rows as a model would be given them: scaled, and with their glitches."""
    if data.validation:
        return scaler.scale(data.validation.rows, data.validation.usable)
    _, index, _ = partition(data, seed, run, tuning)
    return scaler.scale(data.rows, index)


def _share(index: np.ndarray, share: float) -> int:
    return max(round(share * len(index)), 1)


def split(
    data: Dataset, scale: ScaleName, seed: int, run: int = 0, tuning: bool = False, classify: bool = False
) -> Split:
    """With `classify`, each row ends with its class, as its target."""
    train_index, validation_index, tuning_index = partition(data, seed, run, tuning)
    if data.paper_scaler and scale == "minmax":
        scaler, glitches = data.paper_scaler, NO_GLITCHES
    else:
        scaler, glitches = fit_scaler(data.rows, train_index, scale, data.schema.owners)
    validation = data.validation or data
    if data.validation:
        validation_index = data.validation.usable

    def classes(part: Dataset, index: np.ndarray) -> np.ndarray:
        return data.class_indices(_labels(part, index), len(index))

    def rows(part: Dataset, index: np.ndarray) -> np.ndarray:
        scaled = glitches.blanked(scaler.scale(part.rows, index), part.rows, index)
        if len(glitches.features):
            scaled[np.isnan(scaled).all(axis=1)] = scaler.fill  # a row with no value has no loss
        if not classify:
            return scaled
        targets = classes(part, index)
        if (targets < 0).any():
            raise StraddledError(f"Some rows of {part.name} have a blank or unknown label. Label or remove them.")
        return np.column_stack([imputed(scaled, scaler.fill), targets])

    return Split(
        scaler,
        train=rows(data, train_index),
        validation=rows(validation, validation_index),
        tuning=rows(data, tuning_index) if tuning else None,
        labels=_labels(validation, validation_index),
        classes=classes(validation, validation_index),
        train_classes=classes(data, train_index),
        train_index=train_index,
        tuning_index=tuning_index,
        glitches=glitches,
    )


def _labels(data: Dataset, index: np.ndarray) -> np.ndarray | None:
    return None if data.labels is None else data.labels[index]


def set_aside(data: Dataset, seed: int) -> Dataset:
    """The data with one fixed set of validation rows, for reporting on after the rest has been used to choose."""
    if data.validation:
        return data

    def part(index: np.ndarray) -> Dataset:
        return replace(data, rows=data.rows[index], labels=_labels(data, index), groups=None)

    rest, reported, _ = partition(data, seed, run=0, tuning=False)
    return replace(part(rest), validation=part(reported))
