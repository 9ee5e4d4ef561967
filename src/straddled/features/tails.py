"""What would blind a standard deviation: heavy tails and glitches.

Both are judged by quantiles, which neither a few wild values nor the choice of unit can move.
"""

from dataclasses import dataclass, field
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from ..core.blocks import blocks

SHARES = np.linspace(0.03, 0.97, 25)  # the quantiles that describe a column's body
NORMAL = np.array([NormalDist().inv_cdf(share) for share in SHARES])
SAMPLED_ROWS = 2000
FEWEST_TO_BEND = 100  # values; fewer do not show a distribution's shape
HEAVY = 0.12  # a misfit to the normal distribution, about that of a log-normal with a sigma of 0.75
KNEES = 2.0 ** np.arange(-12, 2, 0.5)  # as shares of the distance between the quartiles
FENCE = 5  # widths of the body. For a normal column a glitch lies 20 standard deviations out.


def no_indices() -> np.ndarray:
    return np.zeros(0, int)


@dataclass(frozen=True, eq=False)
class Bends:
    """arcsinh((value - origin) / knee), for some features: straight near the origin, and a logarithm far from it."""

    features: np.ndarray = field(default_factory=no_indices)
    origin: np.ndarray = field(default_factory=no_indices)
    knee: np.ndarray = field(default_factory=no_indices)

    @classmethod
    def fit(cls, body: "Body") -> Self:
        """A feature is bent if it is far from normal, and a bend brings it close."""
        is_heavy = body.is_varied & (body.present >= FEWEST_TO_BEND) & (_misfit(body.quantiles) > HEAVY)
        features = []
        origins = []
        knees = []
        for feature in np.flatnonzero(is_heavy):
            bend = _best_bend(body.quantiles[:, feature])
            if bend:
                features.append(feature)
                origins.append(bend[0])
                knees.append(bend[1])
        return cls(np.array(features, int), np.array(origins), np.array(knees))

    def apply(self, rows: np.ndarray) -> np.ndarray:
        if not len(self.features):
            return rows
        bent = rows.astype(float)
        bent[:, self.features] = np.arcsinh((bent[:, self.features] - self.origin) / self.knee)
        return bent

    def for_all(self, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each of so many features: whether it is bent, its origin and its knee."""
        origin = np.zeros(width)
        origin[self.features] = self.origin
        knee = np.ones(width)
        knee[self.features] = self.knee
        return np.isin(np.arange(width), self.features), origin, knee

    def undo(self, bent: np.ndarray) -> np.ndarray:
        """In place."""
        within_floats = np.clip(bent[..., self.features], -80, 80)
        bent[..., self.features] = np.sinh(within_floats) * self.knee + self.origin
        return bent


class Body(NamedTuple):
    """Where most of each feature's values lie, from a sample."""

    quantiles: np.ndarray  # SHARES by features
    present: np.ndarray  # how many values each has in the sample

    @classmethod
    def of(cls, rows: np.ndarray, index: np.ndarray) -> "Body":
        if len(index) > SAMPLED_ROWS:
            index = np.random.default_rng(0).choice(index, SAMPLED_ROWS, replace=False)
        ordered = np.sort(rows[index].astype(np.result_type(np.float32, rows.dtype)), axis=0)  # blanks come last
        count = np.count_nonzero(~np.isnan(ordered), axis=0)
        places = np.round(SHARES[:, None] * (count - 1)).astype(int)
        places = np.clip(places, 1, np.maximum(count - 2, 0))  # never the extremes, however few the values
        return cls(np.take_along_axis(ordered, places, axis=0).astype(float), count)

    @property
    def is_varied(self) -> np.ndarray:
        """Not so for flags and sparse counts, whose rare values are their whole point."""
        return (self.present >= 10) & (_between_quartiles(self.quantiles) > 0)


class Glitches(NamedTuple):
    """Values so far from a feature's body that they are no readings, such as -9999."""

    features: np.ndarray
    low: np.ndarray  # the fences, in the table's own units
    high: np.ndarray

    @classmethod
    def find(cls, rows: np.ndarray, body: Body, bends: Bends) -> "Glitches":
        """Among all the rows, since one that is held out would raise the threshold."""
        ends = bends.apply(body.quantiles[[0, -1]])
        reach = FENCE * (ends[1] - ends[0])
        low, high = bends.undo(np.array([ends[0] - reach, ends[1] + reach]))
        low = np.where(body.is_varied, low, -np.inf)
        high = np.where(body.is_varied, high, np.inf)

        beyond: dict[int, set[float]] = {}
        for at in blocks(*rows.shape):
            block = rows[at]
            is_beyond = (block < low) | (block > high)
            for feature in np.flatnonzero(is_beyond.any(axis=0)).tolist():
                beyond.setdefault(feature, set()).update(block[is_beyond[:, feature], feature])
        # Many different values out there are a state of their own, which the model should learn.
        features = np.array(sorted(each for each in beyond if len(beyond[each]) <= 3 + 0.002 * len(rows)), int)
        return cls(features, low[features], high[features])

    def blanked(self, derived: np.ndarray, rows: np.ndarray, index: np.ndarray) -> np.ndarray:
        """`derived`, a bent or scaled copy of rows[index], with a blank for each glitch. It may be changed in place."""
        if not len(self.features):
            return derived
        values = rows[np.ix_(index, self.features)]
        is_glitch = (values < self.low) | (values > self.high)
        derived = derived.astype(np.result_type(np.float32, derived.dtype), copy=False)
        derived[:, self.features] = np.where(is_glitch, np.nan, derived[:, self.features])
        return derived


NO_GLITCHES = Glitches(no_indices(), no_indices(), no_indices())


def _between_quartiles(quantiles: np.ndarray) -> np.ndarray:
    return quantiles[18] - quantiles[6]


def _misfit(quantiles: np.ndarray) -> np.ndarray:
    """For each column of quantiles, the share of their variance that a normal distribution's do not explain."""
    centred = quantiles - quantiles.mean(axis=0)
    total = np.square(centred).sum(axis=0) * (NORMAL @ NORMAL)
    return 1 - np.square(NORMAL @ centred) / np.where(total > 0, total, 1)


def _best_bend(quantiles: np.ndarray) -> tuple[float, float] | None:
    """An origin and a knee: below the body for a tail on the right, above it for the left, or within it for both."""
    knees = KNEES * _between_quartiles(quantiles)
    middle = np.full_like(knees, quantiles[10:15].mean())
    origins = np.concatenate([quantiles[0] - knees, quantiles[-1] + knees, middle])
    knees = np.concatenate([knees / 4, knees / 4, knees])
    misfits = _misfit(np.arcsinh((quantiles[:, None] - origins) / knees))
    best = misfits.argmin()
    return (origins[best], knees[best]) if misfits[best] < HEAVY / 4 else None
