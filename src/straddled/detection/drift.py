"""How each column was spread in training, and the columns that have moved since."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ..core.seeds import sample
from ..features.encoder import Encoder
from ..features.roles import Category, takes_texts

SAMPLED_CELLS = 1_000_000
SAMPLED_ROWS = 10_000
FEWEST_SAMPLED = 200
REACH = 5  # standard deviations. A few values beyond that are outliers, and count as if they were there.
OUTLYING = 0.025  # the share of values at each end that may be such outliers
FEWEST_FOR_SPREAD = 30  # values

# The least changes that count. Each grows by what chance does to a short table.
SHIFT = 0.5  # standard deviations
WIDENING = 2.0  # times
SHARE = 0.15  # of the rows


def sample_size(width: int) -> int:
    """How many rows of so many features are enough to judge by."""
    return min(SAMPLED_ROWS, max(SAMPLED_CELLS // width, FEWEST_SAMPLED))


@dataclass(frozen=True, eq=False)
class Baseline:
    """For each scaled feature of the training rows. These are sizes, not places, so they give away no row.

    The means are the scaler's `fill`. NaN stands for what a model does not know.
    """

    deviation: np.ndarray
    interquartile: np.ndarray  # the distance between the quartiles
    blank_share: np.ndarray

    @classmethod
    def fit(cls, scaled: np.ndarray, fill: np.ndarray) -> Self:
        rows = sample(scaled, sample_size(scaled.shape[1]), np.random.default_rng(0))
        blank = np.isnan(rows)
        present = np.count_nonzero(~blank, axis=0)
        squares = np.nansum(np.square(rows - fill, dtype=float), axis=0)
        ordered = np.sort(rows, axis=0)  # blanks come last
        low, high = np.take_along_axis(ordered, np.array([present // 4, 3 * present // 4]), axis=0)
        return cls(np.sqrt(squares / np.maximum(present, 1)), high - low, blank.mean(axis=0))

    @classmethod
    def of_padded(cls, sizes: np.ndarray) -> Self:
        """From what format 1 holds: the roots of the variances, each padded by a hundredth of their mean."""
        squares = np.square(sizes, dtype=float)
        variances = np.maximum(squares - squares.mean() / 101, 0)
        unknown = np.full(len(sizes), np.nan)
        return cls(np.sqrt(variances), unknown, unknown)


class Change(NamedTuple):
    """How one column differs from the training rows, in words and in its own units."""

    column: str
    kind: str  # such as "higher"
    before: str
    now: str
    size: float  # 1 is the least that counts

    def __str__(self) -> str:
        return f"{self.column} ({self.kind}: was {self.before}, now {self.now})"


def changes(encoder: Encoder, baseline: Baseline, rows: np.ndarray) -> list[Change]:
    """The columns that have moved in these unscaled rows, the largest change first."""
    scaled = encoder.scale(rows).astype(float)
    schema = encoder.schema
    found = []
    for name, role, span in zip(schema.columns, schema.column_roles, schema.spans, strict=True):
        is_present = ~np.isnan(scaled[:, span.start])
        column = _Column(name, span, rows[is_present, span], scaled[is_present, span], encoder, baseline)
        candidates = [column.blanks(len(rows))]
        if is_present.any():
            candidates += [column.shares(role)] if takes_texts(role) else [column.level(), column.spread()]
        # The first that counts, since a step halfway through a file also widens it.
        change = next((each for each in candidates if each.size >= 1), None)
        if change:
            found.append(change)
    return sorted(found, key=lambda change: -change.size)


@dataclass(frozen=True)
class _Column:
    """One column's new values, blanks aside. Each method weighs one kind of change."""

    name: str
    span: slice
    values: np.ndarray  # rows by features
    scaled: np.ndarray
    encoder: Encoder
    baseline: Baseline

    def blanks(self, count: int) -> Change:
        before = self.baseline.blank_share[self.span.start]
        now = 1 - len(self.values) / count
        size = (now - before) / (SHARE + 1 / np.sqrt(count))
        return Change(self.name, "more often blank", f"{before:.0%} blank", f"{now:.0%}", size)

    def shares(self, role: Any) -> Change:
        """Of the levels of a category or a boolean. The size is the share of rows that would have to change."""
        scaler = self.encoder.scaler
        before = np.clip((scaler.fill * scaler.spread_back + scaler.offset)[self.span], 0, 1)
        if isinstance(role, Category):
            now = self.values.mean(axis=0)
            levels = [*role.feature_names[:-1], "a new or rare value"]
        else:
            before = np.array([1 - before[0], before[0], 0])
            now = np.array([np.mean(self.values == 0), np.mean(self.values == 1), np.mean(self.values > 1)])
            levels = ["false", "true", "neither true nor false"]
        chance = np.sqrt(len(levels) / len(self.values)) / 2
        size = np.abs(now - before).sum() / 2 / (SHARE + chance)
        risen = (now - before).argmax()
        return Change(self.name, f"more often {levels[risen]}", f"{before[risen]:.0%}", f"{now[risen]:.0%}", size)

    def level(self) -> Change:
        mean = self._tamed().mean()
        shift = (mean - self._mean) / self._deviation
        size = abs(shift) / (SHIFT + 3 / np.sqrt(len(self.values)))
        before = self._in_own_units(self._mean)
        # A constant's scaled value tells only that it has changed.
        now = self.values.mean() if self.span.start in self.encoder.scaler.constants else self._in_own_units(mean)
        before_text, now_text = told_apart(before, now)
        return Change(self.name, "higher" if shift > 0 else "lower", f"about {before_text}", now_text, size)

    def spread(self) -> Change:
        tamed = self._tamed()
        is_long = len(tamed) >= FEWEST_FOR_SPREAD
        before = self._range(self._mean, self._deviation)
        if self.values.min() == self.values.max():
            has_varied = self.baseline.interquartile[self.span.start] > 0
            size = WIDENING * (is_long and has_varied)
            return Change(self.name, "stuck", before, f"always {self.values[0, 0]:.6g}", size)
        size = is_long * tamed.std() / self._deviation / (WIDENING + 3 / np.sqrt(len(tamed)))
        return Change(self.name, "more varied", before, self._range(tamed.mean(), tamed.std()), size)

    @property
    def _mean(self) -> float:
        return float(self.encoder.scaler.fill[self.span.start])

    @property
    def _deviation(self) -> float:
        """Never so small that rounding is a change."""
        return max(float(self.baseline.deviation[self.span.start]), 1e-5 * (1 + abs(self._mean)))

    def _tamed(self) -> np.ndarray:
        """The scaled values, with a few wild ones drawn in, since those are anomalies and no drift."""
        ordered = np.sort(self.scaled[:, 0])
        few = min(int(np.ceil(OUTLYING * len(ordered))), (len(ordered) - 1) // 2)
        reach = REACH * self._deviation
        return np.clip(ordered, min(ordered[few], self._mean - reach), max(ordered[-1 - few], self._mean + reach))

    def _range(self, mean: float, deviation: float) -> str:
        return " to ".join(told_apart(self._in_own_units(mean - deviation), self._in_own_units(mean + deviation)))

    def _in_own_units(self, scaled: float) -> float:
        point = self.encoder.scaler.fill.astype(float)
        point[self.span.start] = scaled
        return float(self.encoder.scaler.unscale(point)[self.span.start])


def told_apart(first: float, second: float) -> tuple[str, str]:
    """Two numbers, each with at least three digits, and enough to show two of their difference.

    >>> told_apart(7.2345, 40.0), told_apart(230123.44, 230124.78)
    (('7.23', '40'), ('230,123.4', '230,124.8'))
    """
    gap = abs(first - second)

    def text(number: float) -> str:
        if not number or not np.isfinite(number):
            return f"{number:g}"
        magnitude = int(np.floor(np.log10(abs(number))))
        wanted = magnitude - int(np.floor(np.log10(gap))) + 2 if 0 < gap < np.inf else 0
        whole = magnitude + 1 if magnitude < 12 else 0
        return f"{number:,.{min(max(3, wanted, whole), 12)}g}"

    return text(first), text(second)
