"""How odd a row is, from two views that fail in different ways.

An autoencoder's residuals show a row that breaks the pattern between columns, but not one that keeps the pattern
and lies where no training row does. The distance to the nearest prototype shows that one.
"""

from dataclasses import dataclass

import numpy as np

from ..nn.principal import principal_axes

MOST_AXES = 256
SHRINKAGE = 0.1  # added to every eigenvalue of a correlation matrix
MOST_PROTOTYPES = 512
ROWS_PER_PROTOTYPE = 5
FEWEST_MEMBERS = 3  # so that a lone outlier is no prototype, and no training row is stored as it is
KMEANS_STEPS = 6


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """A Mahalanobis distance. Its matrix is diagonal plus low rank, which suits any width."""

    mean: np.ndarray
    size: np.ndarray
    axes: np.ndarray
    discounts: np.ndarray  # how much less a step along each axis counts than one outside them all

    @classmethod
    def fit(cls, points: np.ndarray, rng: np.random.Generator) -> "Ellipsoid":
        mean, variance = points.mean(axis=0), points.var(axis=0)
        size = np.sqrt(variance + 0.01 * variance.mean() + 1e-10)  # a constant column must not divide by zero
        standard = ((points - mean) / size).astype(np.float32)
        axes, spread = principal_axes(standard, min(MOST_AXES, len(points) // 2), rng)
        total = standard.var(axis=0).sum()
        floor = SHRINKAGE * total / len(mean) + 1e-10
        outside = max(total - np.square(spread).sum(), 0) / max(len(mean) - len(spread), 1)
        return cls(mean, size, axes, np.maximum(1 - (outside + floor) / (np.square(spread) + floor), 0))

    def distances(self, points: np.ndarray) -> np.ndarray:
        standard = (points - self.mean) / self.size
        return np.sqrt(np.maximum(_squares(standard) - np.square(standard @ self.axes) @ self.discounts, 0))

    def blame(self, points: np.ndarray) -> np.ndarray:
        """For each cell, the root of what its row's squared distance would lose if that cell alone were mended."""
        standard = (points.astype(np.float32) - self.mean) / self.size  # enough to rank the cells
        standard -= standard @ self.axes @ (self.axes * self.discounts).T
        standard /= np.sqrt(1 - np.square(self.axes) @ self.discounts)
        return np.abs(standard, out=standard)


@dataclass(frozen=True, eq=False)
class Prototypes:
    """The distance to the nearest k-means centre, with each column measured against its range."""

    offset: np.ndarray
    span: np.ndarray
    centres: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray, rng: np.random.Generator) -> "Prototypes":
        offset, span = rows.mean(axis=0), np.ptp(rows, axis=0)
        span = np.where(span > 1e-6, span, 1)
        points = ((rows - offset) / span).astype(np.float32)
        count = min(max(len(rows) // ROWS_PER_PROTOTYPE, 1), MOST_PROTOTYPES)
        centres = points[rng.choice(len(rows), count, replace=False)]
        for _ in range(KMEANS_STEPS):
            owners = _nearest(points, centres)
            order, sizes = np.argsort(owners), np.bincount(owners)
            sizes = sizes[sizes > 0]
            centres = np.add.reduceat(points[order], np.cumsum(sizes) - sizes) / sizes[:, None].astype(np.float32)
        return cls(offset, span, centres[sizes >= min(FEWEST_MEMBERS, sizes.max())])

    def distances(self, rows: np.ndarray) -> np.ndarray:
        points = (rows - self.offset) / self.span
        points -= self.centres[_nearest(points, self.centres)]
        return np.sqrt(_squares(points))


def _squares(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """By squared distances less each point's own square. Single precision can only confuse centres that all but tie."""
    excess = points.astype(np.float32) @ (-2 * centres.T)
    excess += _squares(centres)
    return excess.argmin(axis=1)


@dataclass(frozen=True, eq=False)
class Calibration:
    """Puts the two distances on one scale, and holds the scores of held-out rows, from which thresholds come."""

    typical: np.ndarray  # the median of each distance
    spread: np.ndarray  # the standard deviation of its logarithm
    held_out: np.ndarray

    @classmethod
    def fit(cls, distances: np.ndarray) -> "Calibration":
        typical = np.median(distances, axis=0) + 1e-3 * distances.mean(axis=0) + 1e-6
        spread = np.maximum(_log_ratio(distances, typical).std(axis=0), 0.05)
        return cls(typical, spread, np.sort(cls(typical, spread, np.empty(0)).scores(distances)))

    def scores(self, distances: np.ndarray) -> np.ndarray:
        """Roughly, standard deviations above a typical row."""
        return (_log_ratio(distances, self.typical) / self.spread).mean(axis=1)

    def threshold(self, quantile: float) -> float:
        # Hazen's rule, because NumPy's default would flag too many rows when few were held out.
        # The margin keeps rounding from flagging a row that ties with the threshold, as in discrete data many do.
        return float(np.quantile(self.held_out, quantile, method="hazen")) + 1e-6


def _log_ratio(distances: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """0 for a typical distance, and bounded below, since a row is not odd for being exact."""
    return np.log(0.1 + 0.9 * distances / typical)
