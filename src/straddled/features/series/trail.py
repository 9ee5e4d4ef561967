"""Means over any span of each row's past, at a cost that does not grow with the span."""

import numpy as np

GRAIN = 2.0**-28
FARTHEST = 1e4  # values are held within this, so that their sums in grains fit in 64 bits
MOSTLY = 0.75  # of a span must have values, for its mean to stand for all of it


class Trail:
    """Running sums in whole grains. They are exact, so a mean is the same wherever a block of rows begins.

    A span goes from `near` rows back, where 0 is the row itself, to just before `far`. It ends early at a gap.
    """

    def __init__(self, values: np.ndarray, ages: np.ndarray) -> None:
        blank = np.isnan(values)
        self.has_blanks = bool(blank.any())
        self.ends = np.arange(1, len(values) + 1)
        self.starts = self.ends - 1 - ages
        grains = np.rint(np.where(blank, 0, values) / GRAIN).astype(np.int64)
        self.totals = _running(grains)
        self.counts = _running(~blank) if self.has_blanks else np.arange(len(values) + 1)[:, None]

    def mean(self, near: int, far: int, least_share: float = 0) -> np.ndarray:
        """NaN where the span has no value, or less than this share of its values."""
        return self.mean_and_share(near, far, least_share)[0]

    def mean_and_share(self, near: int, far: int, least_share: float = 0) -> tuple[np.ndarray, np.ndarray]:
        """Also the share of the span that has values, which may be one column for all."""
        newest = np.maximum(self.ends - near, self.starts)
        oldest = np.maximum(self.ends - far, self.starts)
        counts = self.counts.take(newest, axis=0) - self.counts.take(oldest, axis=0)
        totals = self.totals.take(newest, axis=0) - self.totals.take(oldest, axis=0)
        is_enough = counts >= max(least_share * (far - near), 1)
        return totals * (GRAIN / np.where(is_enough, counts, np.nan)), counts / (far - near)


def _running(values: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(values) + 1, values.shape[1]), np.int64)
    np.cumsum(values, axis=0, out=sums[1:])
    return sums
