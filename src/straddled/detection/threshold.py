"""From the scores of normal rows to a threshold."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.errors import StraddledError
from ..core.spelling import spelled

MOST_SCORES = 50_000  # that a model stores
TAIL_ROWS = 10  # the highest scores, which are too few to place a quantile by their order alone
FEWEST_FLAGGED = 3  # the tail never puts the threshold below more rows than this, or than the quantile asks for
MARGIN = 1e-6  # keeps rounding from flagging a row that ties with the threshold, as in discrete data many do


@dataclass(frozen=True, eq=False)
class NormalScores:
    """Enough of them to place any quantile: by the rows as far as they reach, and beyond by an exponential tail."""

    scores: np.ndarray  # from low to high
    tail: np.ndarray  # the rise in score that makes a row e times as rare; 0 for no tail
    independent: np.ndarray  # how many independent rows they are worth

    @classmethod
    def of(cls, scores: np.ndarray) -> Self:
        """`scores` are in the order of their rows. Neighbours that score alike count as fewer rows."""
        kept = min(len(scores), MOST_SCORES)
        evenly_spaced = ((np.arange(kept) + 0.5) * len(scores) / kept).astype(int)
        ordered = np.sort(scores)[evenly_spaced]
        highest = ordered[-TAIL_ROWS - 1 :]
        tail = np.sum(highest - highest[0]) / max(len(highest) - 1, 1)
        independent = min(len(scores) * (1 - _likeness_of_neighbours(scores)), len(ordered))
        return cls(ordered, np.array(tail), np.array(max(independent, 1.0)))

    @classmethod
    def exactly(cls, scores: np.ndarray) -> Self:
        """With no tail, for a threshold that must flag a given share of these very rows."""
        return cls(np.sort(scores), np.array(0.0), np.array(len(scores)))

    def threshold(self, quantile: float) -> float:
        """The score that this share of normal rows stays below. For 1, the highest of these."""
        check_quantile(quantile)
        if quantile == 1 or not self.tail:
            return self._by_order(quantile) + MARGIN
        count = len(self.scores)
        in_tail = min(TAIL_ROWS, count - 1)
        rarer = in_tail / (count * (1 - quantile))  # than the tail's first row
        if rarer > 1:
            by_tail = self.scores[-in_tail - 1] + self.tail * np.log(rarer)
            threshold = max(by_tail, self._by_order(np.clip(1 - FEWEST_FLAGGED / count, 0, quantile)))
        else:
            threshold = self._by_order(quantile)
        # Rows that follow each other closely have shown less of the tail than their number suggests.
        unexplored = np.clip(1 / (self.independent * (1 - quantile)), 1, count / self.independent)
        return float(threshold + self.tail * np.log(unexplored)) + MARGIN

    def _by_order(self, quantile: float) -> float:
        """By Hazen's rule, because NumPy's default would flag too many rows when there are few."""
        return float(np.quantile(self.scores, quantile, method="hazen"))


def check_quantile(quantile: float) -> float:
    if not 0 < quantile <= 1:
        raise StraddledError(f"{spelled('quantile')} must be above 0 and at most 1, such as 0.99; got {quantile}.")
    return quantile


def _likeness_of_neighbours(scores: np.ndarray) -> float:
    """The autocorrelation at a lag of one row, or 0 if independent rows could well show as much."""
    centred = scores - scores.mean()
    likeness = float(centred[1:] @ centred[:-1] / (centred @ centred + 1e-12))
    standard_error = len(scores) ** -0.5
    return likeness if likeness > 2 * standard_error else 0.0
