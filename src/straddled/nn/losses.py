"""Reconstruction losses, row by row. A blank (NaN) target does not count."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from ..core.blocks import blocks

LossName = Literal["rmse", "mse", "bce"]
# Added to a row's mean square under the root, so that an exact row has a gradient of 0 rather than 0/0.
RMSE_FLOOR = 1e-20


def imputed(rows: np.ndarray, fill: np.ndarray) -> np.ndarray:
    blank = np.isnan(rows)
    return np.where(blank, fill, rows) if blank.any() else rows


def row_losses(loss: LossName, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each row's loss. The paper's RMSE is the mean of these, not the root of the overall mean."""
    if loss == "bce":
        chance = np.clip(outputs, 1e-7, 1 - 1e-7)
        cells = -targets * np.log(chance) - (1 - targets) * np.log1p(-chance)
    else:
        cells = np.square(outputs - targets)
    means = cells.mean(axis=1, where=~np.isnan(targets))
    return np.sqrt(means) if loss == "rmse" else means


def mean_loss(loss: LossName, model: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, fill: np.ndarray) -> float:
    """A model's loss on rows whose blanks it sees as `fill`."""
    sums = (row_losses(loss, model(imputed(rows[at], fill)), rows[at]).sum(dtype=float) for at in blocks(*rows.shape))
    return float(sum(sums)) / len(rows)
