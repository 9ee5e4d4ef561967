"""How rare each value is in its own column."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .contract import Evidence, Finding, Part, squared_lengths
from .histograms import Histograms

COARSER = 4  # bins that merge into one of the next resolution
USUAL = 3.0  # up to this a rarity bears no blame, as most rows have some such value
FLOOR = 1.5  # the distance of a row with no rare value


@dataclass(frozen=True, eq=False)
class Rarity(Part):
    """A value's rarity is the logarithm of how much emptier its bin is than that of a typical value.

    It is averaged over resolutions, so that it finds both a far tail and a gap between two settings of a dial.
    """

    rarities: Histograms

    @classmethod
    def fit(cls, evidence: Evidence, contamination: float, rng: np.random.Generator) -> Self:
        histograms = Histograms.of_counts(evidence)
        counts = histograms.table
        rarities = _rarities(counts, _mean_log_counts(counts))
        for span in evidence.categories:
            rarities[span] = _level_rarities(counts[span], histograms.is_upper)
        return cls(histograms.with_table(rarities))

    def inspect(self, evidence: Evidence) -> Finding:
        rarities = self.rarities(evidence.rows)
        rarities[evidence.blank] = 0
        distances = FLOOR + np.sqrt(squared_lengths(rarities), dtype=float)
        return Finding(distances, np.sqrt(2 * np.maximum(rarities - USUAL, 0)))  # as for a normal distribution


def _log_counts(counts: np.ndarray) -> np.ndarray:
    """A bin with one row counts as an empty one, or an anomaly among the training rows would vouch for itself."""
    return np.log(np.maximum(2 * counts - 1, 1))


def _mean_log_counts(counts: np.ndarray) -> np.ndarray:
    """For each bin, the mean over the resolutions of the logarithm of the count around it."""
    inner = counts[:, 1:-1]
    logs = []
    while inner.shape[1] >= COARSER:
        logs.append(_log_counts(inner))
        inner = np.sum([inner[:, start::COARSER] for start in range(COARSER)], axis=0)
    total = logs[-1]
    for finer in logs[-2::-1]:
        total = finer + total.repeat(COARSER, axis=1)
    return np.pad(total / len(logs), [(0, 0), (1, 1)])


def _rarities(counts: np.ndarray, logs: np.ndarray) -> np.ndarray:
    typical = np.sum(counts * logs, axis=1) / np.maximum(counts.sum(axis=1), 1)
    return np.maximum(typical[:, None] - logs, 0)


def _level_rarities(counts: np.ndarray, is_on: np.ndarray) -> np.ndarray:
    """For the features of one category, which are rare only in the bins where they are on."""
    sizes = counts[:, is_on].sum(axis=1)[None]
    return _rarities(sizes, _log_counts(sizes)).T * is_on
