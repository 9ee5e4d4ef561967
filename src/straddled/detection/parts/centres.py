"""The distance to the nearest centre: that of nearest neighbours, with no row kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...core.blocks import blocks
from ...features.privacy import SAME_WITHIN, coarse, distinct_rows, unlike_any_row
from .contract import Evidence, Finding, Part, squared_lengths
from .histograms import Histograms, middle_ranks

MOST_CENTRES = 1024
FEWEST_CENTRES = 256  # where there are rows enough
MOST_ENTRIES = 1 << 15  # of all the centres together, which decides the time to score a row
MOST_ROWS = 4096
MEMBERS = 3  # distinct rows of a centre
LEVELS_APART = 0.5  # of a range: about as far as two values of an evenly spread number are
LEVEL_RANKS = 0.5  # the weight of a level's rank, as two levels differ in two features
CROWD = 200  # rows, by which a centre's remoteness is judged
CROWD_SHARE = 0.3
TOLL = 0.2


@dataclass(frozen=True, eq=False)
class Centres:
    """Means of a few neighbouring rows.

    Anomalies among the training rows make centres too. So a centre that is remote from the bulk of the rows has a
    toll, which adds to the squared distance of any row that comes by way of it (after Brécheteau and Levrard 2020).
    """

    points: np.ndarray
    tolls: np.ndarray

    @classmethod
    def fit(cls, points: np.ndarray, contamination: float, rng: np.random.Generator) -> Self:
        points = points[rng.permutation(len(points))[:MOST_ROWS]].astype(np.float32)
        centres = _local_means(distinct_rows(points), rng)
        if not contamination:
            return cls(centres, np.zeros(len(centres), np.float32))
        crowd = points[:CROWD]
        usual = np.quantile(_remoteness(points[: 2 * CROWD], crowd), 1 - min(2 * contamination, 0.5))
        tolls = TOLL * np.maximum(_remoteness(centres, crowd) - usual, 0)
        return cls(centres, tolls.astype(np.float32))

    def distances(self, points: np.ndarray, blank: np.ndarray) -> np.ndarray:
        chosen = np.empty(len(points), int)
        for at in blocks(len(points), len(self.points)):  # single precision can only confuse centres that all but tie
            chosen[at] = _excess(points[at], self._kernel).argmin(axis=1)
        gaps = self.points.take(chosen, axis=0)
        gaps -= points
        gaps[blank] = 0
        return np.sqrt(squared_lengths(gaps) + self.tolls[chosen], dtype=float)

    @cached_property
    def _kernel(self) -> np.ndarray:
        return _kernel_for(self.points, self.tolls)


@dataclass(frozen=True, eq=False)
class RangeCentres(Part):
    """Each column is measured against its range, so that its extremes count most."""

    offset: np.ndarray
    span: np.ndarray
    centres: Centres

    @classmethod
    def fit(cls, evidence: Evidence, contamination: float, rng: np.random.Generator) -> Self:
        offset, span = _ranges(evidence.straight, evidence.categories)
        return cls(offset, span, Centres.fit(in_ranges(evidence.straight, offset, span), contamination, rng))

    def inspect(self, evidence: Evidence) -> Finding:
        points = in_ranges(evidence.straight, self.offset, self.span)
        return Finding(self.centres.distances(points, evidence.blank))


@dataclass(frozen=True, eq=False)
class RankCentres(Part):
    """Each column is measured by its ranks, as normal scores, so that a step counts most where values crowd.

    Its place in its range is added, which tells apart the values within a bin, and those beyond the last.
    """

    ranks: Histograms
    offset: np.ndarray
    span: np.ndarray
    centres: Centres

    @classmethod
    def fit(cls, evidence: Evidence, contamination: float, rng: np.random.Generator) -> Self:
        histograms = Histograms.of_counts(evidence)
        scores = _normal_scores(histograms.table)
        for category in evidence.categories:
            scores[category] *= LEVEL_RANKS
        ranks = histograms.with_table(scores)
        offset, span = _ranges(evidence.rows, evidence.categories)
        points = ranks(evidence.rows) + in_ranges(evidence.rows, offset, span)
        return cls(ranks, offset, span, Centres.fit(points, contamination, rng))

    def inspect(self, evidence: Evidence) -> Finding:
        points = self.ranks(evidence.rows) + in_ranges(evidence.rows, self.offset, self.span)
        return Finding(self.centres.distances(points, evidence.blank))


def _ranges(rows: np.ndarray, categories: Sequence[slice]) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's offset and span."""
    span = np.ptp(rows, axis=0)
    offset = unlike_any_row(rows.mean(axis=0), rows, span)
    span = np.where(span > 1e-6, span, 1)
    for category in categories:
        span[category.start : category.stop - 1] *= 2**0.5 / LEVELS_APART
    return offset.astype(np.float32), span.astype(np.float32)


def in_ranges(rows: np.ndarray, offset: np.ndarray, span: np.ndarray) -> np.ndarray:
    points = rows.astype(np.float32)
    points -= offset
    points /= span
    return points


def _normal_scores(counts: np.ndarray) -> np.ndarray:
    """Of each bin's middle rank, by Tukey's approximation to the normal quantiles."""
    shares = middle_ranks(counts)
    return 4.91 * (shares**0.14 - (1 - shares) ** 0.14)


def _local_means(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For at most half of the points, a mean of the nearest others. The points are distinct and in random order."""
    affordable = np.clip(MOST_ENTRIES // points.shape[1], FEWEST_CENTRES, MOST_CENTRES)
    seeds = points[: np.clip(len(points) // 2, 1, affordable)]
    excess = _excess(seeds, _kernel_for(points))
    if len(points) > MEMBERS:
        np.fill_diagonal(excess, np.inf)  # or an anomaly would pull a centre towards itself
    members = np.empty((len(seeds), min(MEMBERS, len(points))), int)
    for place in range(members.shape[1]):
        members[:, place] = excess.argmin(axis=1)
        np.put_along_axis(excess, members[:, [place]], np.inf, axis=1)
    members = distinct_rows(np.sort(members, axis=1))
    groups = points[members]

    # Plain means that share members could be solved for them. So each row has a weight, which is not kept.
    weights = rng.uniform(0.8, 1.2, len(points))[members]
    centres = np.einsum("cm,cmf->cf", weights / weights.sum(axis=1, keepdims=True), groups)
    is_a_member = (np.abs(groups - centres[:, None]).max(axis=2) <= SAME_WITHIN).any(axis=1)
    centres[is_a_member] = coarse(centres[is_a_member], np.ptp(points, axis=0))
    return centres.astype(np.float32)


def _remoteness(points: np.ndarray, crowd: np.ndarray) -> np.ndarray:
    """The squared distance within which each point has `CROWD_SHARE` of the crowd."""
    place = int(CROWD_SHARE * len(crowd))
    return np.partition(_excess(points, _kernel_for(crowd)), place, axis=1)[:, place] + squared_lengths(points)


def _kernel_for(centres: np.ndarray, tolls: np.ndarray | float = 0) -> np.ndarray:
    return np.vstack([-2 * centres.T, squared_lengths(centres) + tolls])


def _excess(points: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """Points by centres: the squared distances, less each point's own square. One product gives all of it."""
    return np.column_stack([points, np.ones(len(points), np.float32)]) @ kernel
