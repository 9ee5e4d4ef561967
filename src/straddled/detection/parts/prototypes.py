"""The distance to the nearest k-means centre."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...features.privacy import SAME_WITHIN, coarse, distinct_rows, unlike_any_row
from .contract import Evidence, Part, squared_lengths

MOST_PROTOTYPES = 512
ROWS_PER_PROTOTYPE = 5
FEWEST_MEMBERS = 3  # distinct rows, so that a lone outlier is no prototype, and no centre gives away a row
KMEANS_STEPS = 6
LEVELS_APART = 0.5  # of a range: about as far as two values of an evenly spread number are


@dataclass(frozen=True, eq=False)
class Prototypes(Part):
    """Each column is measured against its range."""

    offset: np.ndarray
    span: np.ndarray
    centres: np.ndarray

    @classmethod
    def fit(cls, evidence: Evidence, rng: np.random.Generator) -> Self:
        rows = distinct_rows(evidence.rows)
        span = np.ptp(rows, axis=0)
        offset = unlike_any_row(rows.mean(axis=0), rows, span)
        span = np.where(span > 1e-6, span, 1)
        for category in evidence.categories:
            span[category.start : category.stop - 1] *= 2**0.5 / LEVELS_APART
        points = ((rows - offset) / span).astype(np.float32)
        return cls(offset, span, _off_the_points(_kmeans(points, rng), points))

    def distances(self, evidence: Evidence) -> np.ndarray:
        points = (evidence.rows - self.offset) / self.span
        points -= self.centres[_nearest(points, self.centres)]
        return np.sqrt(squared_lengths(points))


def _kmeans(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The centres that have enough members."""
    count = min(max(len(points) // ROWS_PER_PROTOTYPE, 1), MOST_PROTOTYPES)
    centres = points[rng.choice(len(points), count, replace=False)]
    for _ in range(KMEANS_STEPS):
        owners = _nearest(points, centres)
        sizes = np.bincount(owners)
        sizes = sizes[sizes > 0]
        starts = np.cumsum(sizes) - sizes
        sums = np.add.reduceat(points[np.argsort(owners)], starts)
        centres = sums / sizes[:, None].astype(np.float32)
    return centres[sizes >= min(FEWEST_MEMBERS, sizes.max())]


def _off_the_points(centres: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Among whole numbers a mean is often one of its members, as that of 1, 2 and 3 is."""
    owners = _nearest(points, centres)
    is_centre = np.abs(points - centres[owners]).max(axis=1) <= SAME_WITHIN
    exposed = np.unique(owners[is_centre])
    centres[exposed] = coarse(centres[exposed], np.ptp(points, axis=0))
    return centres


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """By squared distances less each point's own square. Single precision can only confuse centres that all but tie."""
    excess = points.astype(np.float32) @ (-2 * centres.T)
    excess += squared_lengths(centres)
    return excess.argmin(axis=1)
