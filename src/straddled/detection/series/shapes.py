"""The shapes that each feature's windows took in training, and how far a window is from the nearest."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from ...core.blocks import blocks
from ...core.seeds import sample
from ...features.privacy import coarse
from ...features.series.windows import Windows

SEGMENTS = 12
MOST_CENTRES = 128
MOST_WINDOWS = 4000
MEMBERS = 3  # windows that a centre is the mean of, at least
STEPS = 3  # of k-means
ROUGHNESS = 1.25  # its weight, against that of all the segments


@dataclass(frozen=True, eq=False)
class Shapes:
    """A window's outline is the means of its segments, newest first, and its roughness.

    A centre is a mean of several outlines, rounded to a grid and moved off it, so it is no training window.
    """

    centres: np.ndarray  # features by centres by the outline's numbers

    @classmethod
    def fit(cls, windows: Windows, chosen: np.ndarray, rng: np.random.Generator) -> Self:
        index = sample(np.flatnonzero(chosen), MOST_WINDOWS, rng)
        found = [_centres(rng.permutation(points)) for points in _outlines(windows, index)]
        most = max(map(len, found))
        return cls(np.array([np.resize(centres, (most, centres.shape[1])) for centres in found]))

    def nearest(self, windows: Windows) -> tuple[np.ndarray, np.ndarray]:
        """Rows by features: the distance to the nearest centre, and the value with which that centre ends."""
        distances = np.empty(windows.values.shape)
        newest = np.empty(windows.values.shape)
        for feature, points in enumerate(_outlines(windows, slice(None))):
            centres = self.centres[feature]
            chosen = centres.take(_nearest(points, centres), axis=0)
            gaps = points - chosen
            gaps[np.isnan(gaps)] = 0
            distances[:, feature] = np.einsum("rn,rn->r", gaps, gaps)
            newest[:, feature] = chosen[:, 0]
        return np.sqrt(distances / (self.centres.shape[2] - 1)), newest + windows.excused


def _outlines(windows: Windows, index: np.ndarray | slice) -> np.ndarray:
    """Features by rows by numbers. A segment that lacks most of its values is NaN."""
    edges = np.linspace(0, windows.length, min(SEGMENTS, windows.length) + 1).round().astype(int)
    roughness = ROUGHNESS * np.sqrt(len(edges) - 1) * windows.roughness[index]
    outlines = np.empty((len(edges), *roughness.shape))
    outlines[-1] = roughness
    for place, (near, far) in enumerate(pairwise(edges)):
        outlines[place] = windows.trail.mean(near, far, least_share=0.5)[index]
    outlines[:-1] -= windows.excused[index]
    return outlines.transpose(2, 1, 0)


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """By the numbers that each point has."""
    chosen = np.empty(len(points), int)
    squares = np.square(centres).T
    kernel = np.vstack([-2 * centres.T, squares.sum(axis=0)])
    for at in blocks(len(points), 4 * len(centres)):
        padded = np.ones((len(points[at]), len(kernel)))
        padded[:, :-1] = points[at]
        missing = np.isnan(padded)
        if not missing.any():
            chosen[at] = (padded @ kernel).argmin(axis=1)
            continue
        padded[missing] = 0
        chosen[at] = (padded @ kernel - missing[:, :-1] @ squares).argmin(axis=1)
    return chosen


def _centres(points: np.ndarray) -> np.ndarray:
    """By k-means, from points in random order. With blanks, those that have the fewest are completed and used."""
    lacking = np.isnan(points).sum(axis=1)
    points = points[lacking <= np.median(lacking)]
    is_known = ~np.isnan(points)
    means = np.nansum(points, axis=0) / np.maximum(is_known.sum(axis=0), 1)
    points = np.where(is_known, points, means)
    centres = points[: np.clip(len(points) // MEMBERS, 1, MOST_CENTRES)]
    for _ in range(STEPS):
        members = _nearest(points, centres)
        counts = np.bincount(members)
        totals = np.transpose([np.bincount(members, values) for values in points.T])
        is_kept = counts >= min(MEMBERS, counts.max())
        centres = totals[is_kept] / counts[is_kept, None]
    return coarse(centres, np.full(points.shape[1], min(np.ptp(points), 1)))
