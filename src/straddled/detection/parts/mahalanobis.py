"""Mahalanobis distances, of the residuals and of the rows themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...features.privacy import unlike_any_row
from ...nn.principal import principal_axes
from .contract import Evidence, Part, squared_lengths

MOST_AXES = 256
SHRINKAGE = 0.1  # added to every eigenvalue of a correlation matrix


@dataclass(frozen=True, eq=False)
class Ellipsoid(Part):
    """A covariance matrix that is diagonal plus low rank, which suits any width."""

    mean: np.ndarray
    size: np.ndarray
    axes: np.ndarray
    discounts: np.ndarray  # how much less a step along each axis counts than one outside them all

    @classmethod
    def around(cls, points: np.ndarray, rng: np.random.Generator) -> Self:
        mean = points.mean(axis=0)
        variance = points.var(axis=0)
        size = np.sqrt(variance + 0.01 * variance.mean() + 1e-10)  # a constant column must not divide by zero
        standard = ((points - mean) / size).astype(np.float32)
        axes, deviations = principal_axes(standard, min(MOST_AXES, len(points) // 2), rng)

        along_axes = np.square(deviations)
        total = standard.var(axis=0).sum()
        other_directions = max(len(mean) - len(along_axes), 1)
        outside_axes = max(total - along_axes.sum(), 0) / other_directions
        floor = SHRINKAGE * total / len(mean) + 1e-10
        discounts = np.maximum(1 - (outside_axes + floor) / (along_axes + floor), 0)
        return cls(unlike_any_row(mean, points, np.ptp(points, axis=0)), size, axes, discounts)


class Residuals(Ellipsoid):
    """How unusual the network's errors on a row are."""

    @classmethod
    def fit(cls, evidence: Evidence, rng: np.random.Generator) -> Self:
        return cls.around(evidence.rows - evidence.outputs, rng)

    def distances(self, evidence: Evidence) -> np.ndarray:
        residuals = evidence.rows - evidence.outputs
        residuals[evidence.blank] = 0
        standard = (residuals - self.mean) / self.size
        discount = np.square(standard @ self.axes) @ self.discounts
        squares = squared_lengths(standard) - discount
        if evidence.categories:
            squares -= self._surplus(standard, evidence.categories)
        return np.sqrt(np.maximum(squares, 0))

    def _surplus(self, standard: np.ndarray, categories: Sequence[slice]) -> np.ndarray:
        """What the levels of each category add to a squared distance, beyond the share of one column."""
        whitened = standard - (standard @ self.axes * (1 - np.sqrt(1 - self.discounts))) @ self.axes.T
        surplus = np.zeros(standard.shape[1])
        for span in categories:
            surplus[span.start : span.stop - 1] = 1 - _level_share(span)
        return np.square(whitened) @ surplus


class Inputs(Ellipsoid):
    """Names the worst column. The residuals cannot, as the network smears one bad cell over all of them."""

    @classmethod
    def fit(cls, evidence: Evidence, rng: np.random.Generator) -> Self:
        return cls.around(evidence.rows, rng)

    def blame(self, evidence: Evidence) -> np.ndarray:
        """For each cell, the root of what its row's squared distance would lose if that cell alone were mended."""
        standard = (evidence.rows.astype(np.float32) - self.mean) / self.size  # enough to rank the cells
        pulls = standard - standard @ self.axes @ (self.axes * self.discounts).T
        blame = np.abs(pulls / np.sqrt(1 - np.square(self.axes) @ self.discounts))
        for span in evidence.categories:
            blame[:, span.start : span.stop - 1] = self._level_blame(standard[:, span], pulls[:, span], span)[:, None]
        return blame

    def _level_blame(self, standard: np.ndarray, pulls: np.ndarray, span: slice) -> np.ndarray:
        """A clash with the other columns counts in full, and a level's rarity at the share of one column."""
        axes = self.axes[span].astype(float)
        identity = np.eye(len(axes))
        precision = identity - (axes * self.discounts) @ axes.T
        covariance = identity + (axes * self.discounts / (1 - self.discounts)) @ axes.T
        if_mended = np.sum(pulls @ np.linalg.inv(precision) * pulls, axis=1)
        rarity = np.sum(standard @ np.linalg.inv(covariance) * standard, axis=1)
        return np.sqrt(np.maximum(if_mended - rarity, 0) + _level_share(span) * rarity)


def _level_share(span: slice) -> float:
    """The levels of a category together count as one column. Its pool counts apart, so that a new level stands out."""
    levels = span.stop - span.start - 1
    return 1 / max(levels - 1, 1)
