"""Tables that give each feature's values a number, by bins of equal width."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...features.privacy import unlike_any_row
from .contract import Evidence

MOST_BINS = 4096
FEWEST_BINS = 16
MOST_ENTRIES = 1 << 17  # of all the features' tables together
# In bins. They differ, so that no round value lies on an edge, where a rounding error would move it across.
MARGIN_BELOW = 0.382
MARGIN_ABOVE = 0.707


@dataclass(frozen=True, eq=False)
class Histograms:
    """Each feature's bins cover its training range. One more at either end takes all that lies beyond."""

    low: np.ndarray  # where the first bin would start, if it were as wide as the others
    per_unit: np.ndarray  # bins
    table: np.ndarray  # features by bins

    @classmethod
    def of_counts(cls, evidence: Evidence) -> Self:
        """How many rows each bin has, blanks aside. The inner bins number a power of 2."""
        rows = evidence.rows
        width = rows.shape[1]
        affordable = min(MOST_ENTRIES // width, 2 * len(rows))
        bins = 2 ** int(np.log2(np.clip(affordable, FEWEST_BINS, MOST_BINS)))

        span = np.ptp(rows, axis=0)
        low = unlike_any_row(rows.min(axis=0), rows, span, direction=-1)
        high = unlike_any_row(rows.max(axis=0), rows, span)
        per_unit = (bins - MARGIN_BELOW - MARGIN_ABOVE) / np.maximum(high - low, 1e-3)
        low = low - (1 + MARGIN_BELOW) / per_unit

        shape = (width, bins + 2)
        empty = cls(low.astype(np.float32), per_unit.astype(np.float32), np.zeros(shape))
        counts = np.bincount(empty.places(rows)[~evidence.blank], minlength=empty.table.size)
        return empty.with_table(counts.reshape(shape))

    @property
    def is_upper(self) -> np.ndarray:
        """The upper half of the bins, where a level's feature lies in the rows that have that level."""
        bins = self.table.shape[1]
        return np.arange(bins) >= bins // 2

    def with_table(self, table: np.ndarray) -> Self:
        return type(self)(self.low, self.per_unit, table.astype(np.float32))

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Each cell's place in the flattened table."""
        width, bins = self.table.shape
        positions = rows.astype(np.float32)
        positions -= self.low
        positions *= self.per_unit
        places = np.clip(positions, 0, bins - 1, out=positions).astype(np.intp)
        places += np.arange(width) * bins
        return places

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return self.table.take(self.places(rows), mode="clip")


def middle_ranks(counts: np.ndarray) -> np.ndarray:
    """For each bin, the share of the rows below its middle one: above 0, and below 1."""
    return (counts.cumsum(axis=1) - counts / 2 + 0.5) / (counts.sum(axis=1, keepdims=True) + 1)
