"""From the parts' distances to one score, and from that to a threshold."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .threshold import NormalScores

SHARPNESS = 1.0


@dataclass(frozen=True, eq=False)
class Calibration:
    typical: np.ndarray  # the median of each distance
    spread: np.ndarray  # the standard deviation of its logarithm
    sharpness: np.ndarray  # 0 takes the mean of the distances, and a high value their maximum
    normal: NormalScores

    @classmethod
    def fit(cls, distances: np.ndarray) -> Self:
        """`distances` has a row for each held-out row, in their order, and a column for each kind of distance."""
        typical = np.median(distances, axis=0) + 1e-3 * distances.mean(axis=0) + 1e-6
        spread = np.maximum(_log_ratio(distances, typical).std(axis=0), 0.05)
        scores = _soft_maximum(_log_ratio(distances, typical) / spread, SHARPNESS)
        return cls(typical, spread, np.array(SHARPNESS), NormalScores.of(scores))

    def on_scores(self, scores: np.ndarray) -> Self:
        """The same scores, with the threshold set on those of other normal rows, which are given in their order."""
        return replace(self, normal=NormalScores.of(scores))

    def scores(self, distances: np.ndarray) -> np.ndarray:
        """Roughly, standard deviations above a typical row."""
        return self.combined(self.deviations(distances))

    def deviations(self, distances: np.ndarray) -> np.ndarray:
        """The same, for each kind of distance."""
        return _log_ratio(distances, self.typical) / self.spread

    def combined(self, deviations: np.ndarray) -> np.ndarray:
        return _soft_maximum(deviations, float(self.sharpness))

    def threshold(self, quantile: float) -> float:
        return self.normal.threshold(quantile)


def _log_ratio(distances: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """0 for a typical distance, and bounded below, since a row is not odd for being exact."""
    return np.log(0.1 + 0.9 * distances / typical)


def _soft_maximum(values: np.ndarray, sharpness: float) -> np.ndarray:
    """Of each row. One part that is alarmed is then not talked down by the others."""
    if not sharpness:
        return values.mean(axis=1)
    highest = values.max(axis=1)
    return highest + np.log(np.exp(sharpness * (values - highest[:, None])).mean(axis=1)) / sharpness
