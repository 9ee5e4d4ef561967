"""What a blank is likely to have held, given the rest of its row."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.seeds import sample
from ..features.privacy import distinct_rows, unlike_any_row
from .mixture import Mixture

MOST_FEATURES = 1024  # a wider table's covariances cost too much, and its network fills the blanks
FIT_ROWS = 4000
MOST_COMPONENTS = 16
ROWS_PER_FEATURE = 7  # for each component, or it learns its rows by heart
MOST_ENTRIES = 40_000  # of all the components' covariance matrices together
FEWEST_MEMBERS = 5  # distinct rows of a component
STEPS = 6
RIDGES = 0.3 * 0.25 ** np.arange(8)
SETTLING_STEPS = 3
TRIAL_ROWS = 200
HIDDEN_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Imputer:
    """A mixture of Gaussians over standardised features, whose answers stay within the range of the training rows."""

    offset: np.ndarray
    spread: np.ndarray
    low: np.ndarray
    high: np.ndarray
    mixture: Mixture

    @classmethod
    def fit(cls, scaled: np.ndarray, fill: np.ndarray) -> Self:
        """`fill` is near each feature's mean."""
        rng = np.random.default_rng(0)
        rows = distinct_rows(sample(scaled, FIT_ROWS, rng)).astype(float) - fill
        rows[:, np.isnan(rows).all(axis=0)] = 0
        spread = np.nanstd(rows, axis=0)
        spread[spread < 1e-9] = 1
        rows = rng.permutation(rows / spread)

        single, ridge = _single_gaussian(rows, rng)
        mixture = _mixture(rows, single, ridge)

        complete = np.nan_to_num(rows)
        span = np.ptp(complete, axis=0)
        means = np.array([unlike_any_row(mean, complete, span) for mean in mixture.means])
        low = unlike_any_row(np.nanmin(rows, axis=0), complete, span, direction=-1)
        high = unlike_any_row(np.nanmax(rows, axis=0), complete, span)
        return cls(fill, spread, low, high, replace(mixture, means=means))

    def filled(self, scaled: np.ndarray) -> np.ndarray:
        """An estimate for each blank. The other cells are not as they were: a glitch is held to the range."""
        rows = np.clip((scaled - self.offset) / self.spread, self.low, self.high)
        rows = np.clip(self.mixture.filled(rows), self.low, self.high)
        return rows * self.spread + self.offset


def _single_gaussian(rows: np.ndarray, rng: np.random.Generator) -> tuple[Mixture, float]:
    """With its ridge, which is lowered step by step for as long as cells hidden on trial are filled better."""
    trial, rest = np.split(rows, [min(TRIAL_ROWS, len(rows) // 5)])
    hidden = np.where(rng.random(trial.shape) < HIDDEN_SHARE, np.nan, trial)
    best = _round_components(np.zeros((1, rows.shape[1])))
    best_ridge = RIDGES[0]
    best_error = np.inf
    for ridge in RIDGES:
        candidate = _settled(best, rest, ridge)
        error = np.nansum(np.abs(candidate.filled(hidden) - trial))
        if error >= best_error:
            break
        best = candidate
        best_ridge = ridge
        best_error = error
    return best, best_ridge


def _mixture(rows: np.ndarray, single: Mixture, ridge: float) -> Mixture:
    width = rows.shape[1]
    count = min(MOST_COMPONENTS, len(rows) // (ROWS_PER_FEATURE * max(width, 3)), MOST_ENTRIES // width**2)
    if count < 2:
        return _settled(single, rows, ridge)
    mixture = _round_components(single.filled(rows[:count]))
    for _ in range(STEPS):
        mixture = mixture.refitted(rows, ridge, FEWEST_MEMBERS)
    return mixture


def _settled(single: Mixture, rows: np.ndarray, ridge: float) -> Mixture:
    """Blanks and covariances depend on each other, and take some steps to settle."""
    if not np.isnan(rows).any():
        mean = rows.mean(axis=0, keepdims=True)
        centred = rows - mean
        covariance = centred.T @ centred / len(rows) + ridge * np.eye(rows.shape[1])
        return Mixture.around(mean, covariance[None], np.ones(1))
    for _ in range(SETTLING_STEPS):
        single = single.refitted(rows, ridge)
    return single


def _round_components(means: np.ndarray) -> Mixture:
    count, width = means.shape
    return Mixture(means, np.tile(2 * np.eye(width), (count, 1, 1)), np.zeros(count))
