"""From distances to one score, and from the scores of held-out rows to a threshold."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.errors import StraddledError
from ..core.spelling import spelled


@dataclass(frozen=True, eq=False)
class Calibration:
    typical: np.ndarray  # the median of each distance
    spread: np.ndarray  # the standard deviation of its logarithm
    held_out: np.ndarray  # the scores of the held-out rows, in order

    @classmethod
    def fit(cls, distances: np.ndarray) -> "Calibration":
        """`distances` has a row for each held-out row, and a column for each kind of distance."""
        typical = np.median(distances, axis=0) + 1e-3 * distances.mean(axis=0) + 1e-6
        spread = np.maximum(_log_ratio(distances, typical).std(axis=0), 0.05)
        calibration = cls(typical, spread, held_out=np.empty(0))
        return replace(calibration, held_out=np.sort(calibration.scores(distances)))

    def scores(self, distances: np.ndarray) -> np.ndarray:
        """Roughly, standard deviations above a typical row."""
        return (_log_ratio(distances, self.typical) / self.spread).mean(axis=1)

    def threshold(self, quantile: float) -> float:
        # Hazen's rule, because NumPy's default would flag too many rows when few were held out.
        # The margin keeps rounding from flagging a row that ties with the threshold, as in discrete data many do.
        return float(np.quantile(self.held_out, check_quantile(quantile), method="hazen")) + 1e-6


def check_quantile(quantile: float) -> float:
    if not 0 < quantile <= 1:
        raise StraddledError(f"{spelled('quantile')} must be above 0 and at most 1, such as 0.99; got {quantile}.")
    return quantile


def _log_ratio(distances: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """0 for a typical distance, and bounded below, since a row is not odd for being exact."""
    return np.log(0.1 + 0.9 * distances / typical)
