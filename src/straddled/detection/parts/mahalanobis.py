"""Mahalanobis distances, of the residuals and of the rows themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...features.privacy import unlike_any_row
from ...nn.principal import principal_axes
from .contract import Evidence, Finding, Part, squared_lengths

MOST_AXES = 256
SHRINKAGE = 0.1  # added to every eigenvalue of a correlation matrix
MENDING_STEPS = 3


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

    def pulls(self, standard: np.ndarray) -> np.ndarray:
        """The standardised points times the inverse of their covariance matrix, up to a factor."""
        if len(self.mean) <= MOST_AXES:
            return standard @ self._precision  # one product, for two
        return standard - standard @ self.axes @ (self.axes * self.discounts.astype(np.float32)).T

    @cached_property
    def _precision(self) -> np.ndarray:
        axes = self.axes.astype(float)
        return (np.eye(len(axes)) - (axes * self.discounts) @ axes.T).astype(np.float32)


class Residuals(Ellipsoid):
    """How unusual the network's errors on a row are."""

    @classmethod
    def fit(cls, evidence: Evidence, contamination: float, rng: np.random.Generator) -> Self:
        residuals = evidence.rows - evidence.outputs
        sizes = squared_lengths(residuals / (residuals.std(axis=0) + 1e-10))
        return cls.around(residuals[sizes <= np.quantile(sizes, 1 - contamination, method="higher")], rng)

    def inspect(self, evidence: Evidence) -> Finding:
        standard = evidence.rows - evidence.outputs
        standard -= self.mean
        standard /= self.size
        with_blanks = np.flatnonzero(evidence.blank.any(axis=1))
        if len(with_blanks):
            standard[with_blanks] = self._mended(standard[with_blanks], evidence.blank[with_blanks])
        distances = self.lengths(standard, evidence.categories)
        # Many blanks leave several rows possible, and their mean, which fills them, is none that the network knows.
        distances[with_blanks] *= 1 - evidence.blank[with_blanks].mean(axis=1)
        return Finding(distances)

    def lengths(self, standard: np.ndarray, categories: Sequence[slice]) -> np.ndarray:
        along_axes = standard @ self.axes
        squares = squared_lengths(standard) - np.square(along_axes, out=along_axes) @ self.discounts
        if categories:
            squares -= self._surplus(standard, categories)
        return np.sqrt(np.maximum(squares, 0))

    def _mended(self, standard: np.ndarray, blank: np.ndarray) -> np.ndarray:
        """Each blank moves towards where it adds least to the distance, by steepest descent."""
        for _ in range(MENDING_STEPS):
            slopes = self.pulls(standard) * blank
            curvatures = np.einsum("ij,ij->i", slopes, self.pulls(slopes))
            standard = standard - slopes * (squared_lengths(slopes) / (curvatures + 1e-30))[:, None]
        return standard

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
    def fit(cls, evidence: Evidence, contamination: float, rng: np.random.Generator) -> Self:
        return cls.around(evidence.rows, rng)

    def inspect(self, evidence: Evidence) -> Finding:
        """For each cell, the root of what its row's squared distance would lose if that cell alone were mended."""
        standard = evidence.rows.astype(np.float32)  # enough to rank the cells
        standard -= self.mean.astype(np.float32)
        standard /= self.size.astype(np.float32)
        pulls = self.pulls(standard)
        blame = np.abs(pulls)
        blame /= np.sqrt(1 - np.square(self.axes) @ self.discounts, dtype=np.float32)
        for span in evidence.categories:
            blame[:, span.start : span.stop - 1] = self._level_blame(standard[:, span], pulls[:, span], span)[:, None]
        return Finding(blame=blame)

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
