"""From a table's own units to the network's, and back."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from ..core.blocks import blocks
from .privacy import unlike_any_row
from .tails import NO_GLITCHES, Bends, Body, Glitches, no_indices

# The two minmax_ names differ only for images: one range for all pixels, or one for each.
ScaleName = Literal["minmax", "standard", "robust", "none", "minmax_all", "minmax_each"]
FARTHEST = 1e12  # scaled values are held within this, so that their squares fit in float32
ROUNDING = 3e-7  # of a value: the last bits of a float32
TINY = 1e-12  # what rounding leaves of a zero
CHANGED = 2.0  # the scaled size of any change in a constant


@dataclass(frozen=True, eq=False)
class Scaler:
    """scaled = (bent value - offset) / spread. Both are float64, so a large offset costs no precision.

    A feature that was constant in training has no scale of its own, so only whether it has changed can count: it is
    0 within one `spread` of its `offset`, and otherwise plus or minus `CHANGED`.
    """

    offset: np.ndarray
    spread: np.ndarray
    fill: np.ndarray  # what a blank is read as, once scaled: the column's mean
    constants: np.ndarray = field(default_factory=no_indices)
    bends: Bends = field(default_factory=Bends)

    @classmethod
    def fit(cls, rows: np.ndarray, index: np.ndarray, scale: ScaleName, owners: np.ndarray | None = None) -> "Scaler":
        """Fit to rows[index], blanks aside. `owners` gives each feature's column, if some columns have several."""
        return fit_scaler(rows, index, scale, owners)[0]

    def scale(self, rows: np.ndarray, index: np.ndarray | None = None) -> np.ndarray:
        """rows[index], or all the rows, scaled and as float32. Blanks stay NaN."""
        count = len(rows) if index is None else len(index)
        scaled = np.empty((count, rows.shape[1]), np.float32)
        for at in blocks(*scaled.shape):
            chosen = at if index is None else index[at]
            block = self.bends.apply(rows[chosen]) - self.offset
            block /= self.spread
            block[:, self.constants] = CHANGED * np.sign(np.trunc(block[:, self.constants]))
            np.clip(block, -FARTHEST, FARTHEST, out=scaled[at])
        return scaled

    def unscale(self, scaled: np.ndarray) -> np.ndarray:
        return self.bends.undo(scaled * self.spread_back + self.offset)

    def straightened(self, scaled: np.ndarray) -> np.ndarray:
        """Scaled rows with their bends undone, so that each feature is a linear function of its value."""
        bent = self.bends.features
        if not len(bent):
            return scaled
        straight = scaled.copy()
        values = np.sinh(np.clip(scaled[:, bent] * self.spread[bent] + self.offset[bent], -80, 80))
        straight[:, bent] = np.clip(values / np.cosh(self.offset[bent]), -FARTHEST, FARTHEST)
        return straight

    @property
    def spread_back(self) -> np.ndarray:
        """What `unscale` multiplies by. A constant comes back as itself."""
        spread = self.spread.copy()
        spread[self.constants] = 0
        return spread


def fit_scaler(
    rows: np.ndarray, index: np.ndarray, scale: ScaleName, owners: np.ndarray | None
) -> tuple[Scaler, Glitches]:
    """Also returns the glitches, which the scaler was fitted without. Only `robust` finds any."""
    owners = np.arange(rows.shape[1]) if owners is None else owners
    bends = Bends()
    glitches = NO_GLITCHES
    if scale == "robust":
        body = Body.of(rows, index)
        bends = Bends.fit(body)
        glitches = Glitches.find(rows, body, bends)
    low, high, mean, deviation = _statistics(rows, index, bends, glitches)
    span = high - low
    straight_span = span.copy()
    straight_span[bends.features] = 0  # a bent feature's mean is in other units than the rows
    mean = unlike_any_row(mean, rows, straight_span, index)

    is_level = np.bincount(owners)[owners] > 1
    if scale in ("standard", "robust"):
        offset = mean
        # The features of a category share one spread, so that together they vary as much as one number does.
        spread = np.where(is_level, np.sqrt(np.bincount(owners, np.square(deviation)))[owners], deviation)
    elif scale == "none":
        offset = np.zeros_like(mean)
        spread = np.ones_like(mean)
    elif scale == "minmax_all":
        offset = np.full_like(mean, np.nanmin(low))
        spread = np.full_like(mean, np.nanmax(high) - np.nanmin(low))
    else:
        low = unlike_any_row(low, rows, span, index, direction=-1)
        high = unlike_any_row(high, rows, span, index)
        offset = np.nan_to_num(low)
        spread = high - low
    spread = np.where(spread > 0, spread, np.maximum(np.abs(mean), 1))  # a change in a constant counts against its size

    constants = no_indices()
    if scale == "robust":
        constants = _constants(rows, index, mean, span, is_level)
        spread[constants] = 3 * ROUNDING * np.abs(mean[constants]) + TINY
    fill = (mean - offset) / spread
    return Scaler(offset, spread, fill.astype(np.float32), constants, bends), glitches


def needs_robust(rows: np.ndarray, index: np.ndarray, owners: np.ndarray) -> bool:
    """Whether `robust` would scale these rows otherwise than `standard` does."""
    scaler, glitches = fit_scaler(rows, index, "robust", owners)
    return any(len(features) for features in (scaler.constants, scaler.bends.features, glitches.features))


def _constants(
    rows: np.ndarray, index: np.ndarray, mean: np.ndarray, span: np.ndarray, is_level: np.ndarray
) -> np.ndarray:
    """The features that vary by rounding at most. Small readings on a large offset have many values, and are not."""
    is_narrow = span <= ROUNDING * np.abs(mean)
    is_rounded_zero = (span <= TINY / 1000) & (np.abs(mean) <= TINY / 1000)
    suspects = np.flatnonzero((is_narrow | is_rounded_zero) & ~is_level)
    return np.array([each for each in suspects if not span[each] or len(np.unique(rows[index, each])) <= 5], int)


class Statistics(NamedTuple):
    """Of each column. One that is all blank has NaN as its low and high, and 0 as its mean."""

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray


def _statistics(rows: np.ndarray, index: np.ndarray, bends: Bends, glitches: Glitches) -> Statistics:
    """By Welford's update, a block at a time."""
    width = rows.shape[1]
    low = np.full(width, np.nan)
    high = np.full(width, np.nan)
    count = np.zeros(width)
    mean = np.zeros(width)
    squares = np.zeros(width)
    for at in blocks(len(index), width):
        block = glitches.blanked(bends.apply(rows[index[at]]), rows, index[at])
        low = np.fmin(low, np.fmin.reduce(block))
        high = np.fmax(high, np.fmax.reduce(block))
        # The mean starts within the data, so that the squares do not cancel when it is far from zero.
        mean = np.where(count > 0, mean, np.nan_to_num(low))
        blank = np.isnan(block)
        deviations = block - mean
        deviations[blank] = 0
        count += len(block) - blank.sum(axis=0)
        shift = deviations.sum(axis=0) / np.maximum(count, 1)
        squares += np.einsum("ij,ij->j", deviations, deviations) - count * shift**2
        mean += shift
    return Statistics(low, high, mean, np.sqrt(np.abs(squares) / np.maximum(count, 1)))
