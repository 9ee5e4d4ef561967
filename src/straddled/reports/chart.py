"""The geometry of the page's charts. Places are per cent of a chart's width from the left, and height from the top."""

from typing import NamedTuple

import numpy as np

from ..detection.overview import percent
from .trace import Trace

MOST_TICKS = 6


class Mark(NamedTuple):
    place: float
    text: str


class ScoreChart:
    """The scores in order, and the share flagged. Each path is the `d` of an SVG path in a box of 100 by 100."""

    def __init__(self, trace: Trace, threshold: float, promise: float) -> None:
        self.count = trace.count
        self.step = trace.step
        self.threshold = threshold
        self.promise = promise
        stretches = trace.stretches
        has_scores = stretches.scored > 0
        lowest, highest, total, scored, flagged = (values[has_scores] for values in stretches)
        self.lowest = lowest
        self.highest = highest
        self.means = total / scored
        self.shares = flagged / scored
        starts = np.flatnonzero(has_scores) * self.step
        self.lefts = self.across(starts)
        self.rights = self.across(np.minimum(starts + self.step, self.count))

        bottom = lowest.min(initial=min(threshold - 1, 0))
        top = highest.max(initial=threshold)
        margin = 0.06 * (top - bottom)
        self.bottom = bottom - margin
        self.top = top + margin
        self.top_share = min(max(self.shares.max(initial=0), 3 * promise, 1e-6), 1)

    def across(self, positions: np.ndarray) -> np.ndarray:
        """Where rows begin."""
        return 100 * positions / self.count

    def down(self, scores: np.ndarray | float) -> np.ndarray:
        return 100 * (self.top - np.asarray(scores)) / (self.top - self.bottom)

    @property
    def score_ticks(self) -> list[Mark]:
        return [Mark(float(self.down(score)), f"{score:g}") for score in round_numbers(self.bottom, self.top)]

    @property
    def row_ticks(self) -> list[Mark]:
        numbers = round_numbers(1, self.count, least_step=1)
        return [Mark(100 * (number - 0.5) / self.count, f"{number:,.0f}") for number in numbers]

    @property
    def share_ticks(self) -> list[Mark]:
        return [Mark(0, percent(self.top_share)), Mark(100, "0%")]

    @property
    def promise_place(self) -> float:
        return 100 * (1 - self.promise / self.top_share)

    @property
    def ordinary_ranges(self) -> str:
        """From each stretch's lowest score to its highest, as far as the threshold."""
        return self._bars(self.down(self.lowest), self.down(np.minimum(self.highest, self.threshold)))

    @property
    def flagged_ranges(self) -> str:
        return self._bars(self.down(np.maximum(self.lowest, self.threshold)), self.down(self.highest))

    @property
    def ordinary_means(self) -> str:
        return self._dots(self.means <= self.threshold)

    @property
    def flagged_means(self) -> str:
        return self._dots(self.means > self.threshold)

    @property
    def share_bars(self) -> str:
        return self._bars(np.full(len(self.shares), 100), 100 * (1 - self.shares / self.top_share))

    def _bars(self, bottoms: np.ndarray, tops: np.ndarray) -> str:
        bars = zip(self.lefts, self.rights, bottoms, tops, strict=True)
        return "".join(
            f"M{left:.2f} {low:.1f}V{high:.1f}H{right:.2f}V{low:.1f}z" for left, right, low, high in bars if high < low
        )

    def _dots(self, chosen: np.ndarray) -> str:
        """Lines of no length, which round ends make dots in a box of any shape."""
        middles = (self.lefts + self.rights)[chosen] / 2
        return "".join(f"M{x:.2f} {y:.1f}h0" for x, y in zip(middles, self.down(self.means[chosen]), strict=True))


def round_numbers(low: float, high: float, least_step: float = 0) -> list[float]:
    """A few, evenly spaced, between the two.

    >>> round_numbers(1, 4702), round_numbers(-1.2, 3.4)
    ([1000.0, 2000.0, 3000.0, 4000.0], [-1.0, 0.0, 1.0, 2.0, 3.0])
    """
    least = max((high - low) / MOST_TICKS, least_step)
    power = 10.0 ** np.floor(np.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
    return (step * np.arange(np.ceil(low / step), np.floor(high / step) + 1) + 0).tolist()
