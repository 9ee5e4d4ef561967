"""From a table's own units to the network's, and back."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ..core.blocks import blocks
from .privacy import unlike_any_row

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
        """Fit to rows[index], blanks aside."""
        low, high, mean, deviation = _statistics(rows, index)
        span = high - low
        mean = unlike_any_row(mean, rows, span, index)
        if scale == "minmax":
            low = unlike_any_row(low, rows, span, index, direction=-1)
            high = unlike_any_row(high, rows, span, index)
            offset = np.nan_to_num(low)
            spread = high - low
        elif scale == "standard":
            offset = mean
            spread = deviation
        else:
            offset = np.zeros_like(mean)
            spread = np.ones_like(mean)
        if scale != "none":  # a constant column has no spread, so a change counts against its size
            spread = np.where(span > 0, spread, np.maximum(np.abs(mean), 1))
        fill = (mean - offset) / spread
        return cls(offset, spread, fill.astype(np.float32))

    def scale(self, rows: np.ndarray, index: np.ndarray | None = None) -> np.ndarray:
        """rows[index], or all the rows, scaled and as float32. Blanks stay NaN."""
        count = len(rows) if index is None else len(index)
        scaled = np.empty((count, rows.shape[1]), np.float32)
        for at in blocks(*scaled.shape):
            chosen = at if index is None else index[at]
            block = rows[chosen] - self.offset
            block /= self.spread
            np.clip(block, -FARTHEST, FARTHEST, out=scaled[at])
        return scaled

    def unscale(self, scaled: np.ndarray) -> np.ndarray:
        return scaled * self.spread + self.offset


class Statistics(NamedTuple):
    """Of each column. One that is all blank has NaN as its low and high, and 0 as its mean."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray


def _statistics(rows: np.ndarray, index: np.ndarray) -> Statistics:
    """By Welford's update, a block at a time."""
    width = rows.shape[1]
    low = np.full(width, np.nan)
    high = np.full(width, np.nan)
    count = np.zeros(width)
    mean = np.zeros(width)
    squares = np.zeros(width)
    for at in blocks(len(index), width):
        block = rows[index[at]]
        low = np.fmin(low, np.fmin.reduce(block))
        high = np.fmax(high, np.fmax.reduce(block))
        # The mean starts within the data, so that the squares do not cancel when it is far from zero.
        mean = np.where(count > 0, mean, np.nan_to_num(low))
        blank = np.isnan(block)
        deviations = block - mean
        deviations[blank] = 0
        count += len(block) - blank.sum(axis=0)
        shift = deviations.sum(axis=0) / np.maximum(count, 1)
        squares += np.einsum("ij,ij->j", deviations, deviations) - count * shift**2
        mean += shift
    return Statistics(low, high, mean, np.sqrt(np.abs(squares) / np.maximum(count, 1)))
