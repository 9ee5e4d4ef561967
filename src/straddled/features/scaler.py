"""From a table's own units to the network's, and back."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core.blocks import blocks

ScaleName = Literal["minmax", "standard", "none"]
FARTHEST = 1e12  # scaled values are held within this, so that their squares fit in float32


@dataclass(frozen=True, eq=False)
class Scaler:
    """scaled = (value - offset) / spread. Both are float64, so a large offset costs no precision."""

    offset: np.ndarray
    spread: np.ndarray
    fill: np.ndarray  # what a blank is read as, once scaled: the column's mean

    @classmethod
    def fit(cls, rows: np.ndarray, index: np.ndarray, scale: ScaleName) -> "Scaler":
        """Fit to rows[index], blanks aside, a block at a time."""
        low, high = np.full((2, rows.shape[1]), np.nan)
        count, mean, squares = np.zeros((3, rows.shape[1]))
        for at in blocks(len(index), rows.shape[1]):
            block = rows[index[at]]
            low, high = np.fmin(low, np.fmin.reduce(block)), np.fmax(high, np.fmax.reduce(block))
            # Welford's update, started within the data so that it does not cancel when the mean is far from zero.
            mean = np.where(count > 0, mean, np.nan_to_num(low))
            blank, deviations = np.isnan(block), block - mean
            deviations[blank] = 0
            count += len(block) - blank.sum(axis=0)
            shift = deviations.sum(axis=0) / np.maximum(count, 1)
            squares += np.einsum("ij,ij->j", deviations, deviations) - count * shift**2
            mean += shift
        offset, spread = {
            "minmax": (np.nan_to_num(low), high - low),
            "standard": (mean, np.sqrt(np.abs(squares) / np.maximum(count, 1))),
            "none": (np.zeros_like(mean), np.ones_like(mean)),
        }[scale]
        if scale != "none":  # a constant column has no spread, so a change counts against its size
            spread = np.where(high > low, spread, np.maximum(np.abs(mean), 1))
        return cls(offset, spread, ((mean - offset) / spread).astype(np.float32))

    def scale(self, rows: np.ndarray, index: np.ndarray | None = None) -> np.ndarray:
        """rows[index], or all the rows, scaled and as float32. Blanks stay NaN."""
        scaled = np.empty((len(rows if index is None else index), rows.shape[1]), np.float32)
        for at in blocks(*scaled.shape):
            block = rows[at if index is None else index[at]] - self.offset
            block /= self.spread
            np.clip(block, -FARTHEST, FARTHEST, out=scaled[at])
        return scaled

    def unscale(self, scaled: np.ndarray) -> np.ndarray:
        return scaled * self.spread + self.offset
