"""Any number of scores, in order, as a few hundred stretches of rows."""

from typing import NamedTuple

import numpy as np

MOST_STRETCHES = 600  # an even number


class Stretches(NamedTuple):
    """A value for each."""

    lowest: np.ndarray
    highest: np.ndarray
    total: np.ndarray  # of the scores
    scored: np.ndarray  # rows
    flagged: np.ndarray


JOINS = (np.fmin, np.fmax, np.add, np.add, np.add)  # how each of those is made one for two stretches
EMPTY = (np.nan, np.nan, 0.0, 0.0, 0.0)


class Trace:
    """Each stretch has `step` rows. When they run out, every two become one."""

    def __init__(self) -> None:
        self.count = 0
        self.step = 1
        self._stretches = Stretches(*(np.full(MOST_STRETCHES, value) for value in EMPTY))

    def add(self, scores: np.ndarray, is_flagged: np.ndarray) -> None:
        while self.count + len(scores) > self.step * MOST_STRETCHES:
            self._fold()
        owners = (self.count + np.arange(len(scores))) // self.step
        of_rows = Stretches(scores, scores, np.nan_to_num(scores), ~np.isnan(scores), is_flagged)
        for join, held, values in zip(JOINS, self._stretches, of_rows, strict=True):
            join.at(held, owners, values.astype(float))
        self.count += len(scores)

    @property
    def stretches(self) -> Stretches:
        """Those that have rows."""
        used = -(-self.count // self.step)
        return Stretches(*(values[:used] for values in self._stretches))

    def _fold(self) -> None:
        half = MOST_STRETCHES // 2
        for join, held, empty in zip(JOINS, self._stretches, EMPTY, strict=True):
            held[:half] = join(held[::2], held[1::2])
            held[half:] = empty
        self.step *= 2
