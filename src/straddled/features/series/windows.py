"""Each row with its past, as a few numbers for each feature, however long the window is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from .clock import Clock
from .order import Track
from .rhythms import Rhythms
from .trail import FARTHEST, Trail

USUAL_WINDOW = 64
SHORTEST_WINDOW = 4
LONGEST_WINDOW = 256  # that is chosen unasked
WINDOWS_IN_TRAINING = 10  # at least
SAMPLED_ROWS = 20_000  # from which a period is judged
SAMPLED_FEATURES = 50
PERIOD_RISE = 0.3  # of the autocorrelation, from its dip to its peak
PERIOD_PEAK = 0.2
WANDER_PARTS = 4
WANDER_TOLERANCE = 30
SPANS = ("", " (row before)", " (recent mean)", " (window's mean)")  # the network's inputs for each feature


@dataclass(frozen=True, eq=False)
class Framing:
    """How scaled rows become windows."""

    window: np.ndarray  # its length in rows
    rhythms: Rhythms
    centre: np.ndarray  # of each feature, once its rhythms are taken out
    unit: np.ndarray  # its standard deviation within a group, as a share of that over all groups
    wander: np.ndarray  # the share of its variance that lies between the parts of the training period

    @classmethod
    def fit(cls, track: Track, clock: Clock, window: int | None = None) -> Self:
        rhythms = Rhythms.fit(track, clock)
        values = pd.DataFrame(track.rows - rhythms(track.times), dtype=float)
        centre = values.mean().fillna(0).round(2).to_numpy()
        overall = values.var(ddof=0)
        values -= values.groupby(track.groups).transform("mean")
        within = values.var(ddof=0)
        part = WANDER_PARTS * track.groups + (WANDER_PARTS * track.progress).astype(int)
        between = values.groupby(part).transform("mean").var(ddof=0)
        unit = np.sqrt(within / overall).where(within > 1e-12, 1).clip(lower=1e-3).to_numpy()
        wander = (between / (within + 1e-9)).fillna(0).to_numpy()
        window = window or _window_for(values.fillna(0).to_numpy(), track.ages)
        return cls(np.array(window), rhythms, centre, unit, wander)

    @property
    def history(self) -> int:
        """The most rows on which a row's score depends, with itself."""
        return 2 * int(self.window)

    @property
    def tolerance(self) -> np.ndarray:
        """A feature that wandered in training has not shown its range, so its level counts so many times less."""
        return 1 + WANDER_TOLERANCE * self.wander**2


class Windows:
    """The window that ends with each row of a track. Arrays are rows by features, with NaN for what is not known."""

    def __init__(self, framing: Framing, track: Track) -> None:
        self.framing = framing
        self.length = int(framing.window)
        self.ages = track.ages
        self.scaled = track.rows.astype(float)
        self.rhythm = framing.rhythms(track.times)
        self.usual = framing.centre + self.rhythm
        self.values = np.clip((self.scaled - self.usual) / framing.unit, -FARTHEST, FARTHEST)
        self.blank = np.isnan(self.values)
        self.trail = Trail(self.values, self.ages)
        self.mean, self.share = self.trail.mean_and_share(0, self.length)
        self.excused = self.mean * (1 - 1 / framing.tolerance)  # the part of the level that is put down to wandering

    def as_scaled(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `values`."""
        return values * self.framing.unit + self.usual

    @cached_property
    def steps(self) -> np.ndarray:
        """The size of each change from the row before, as it was measured."""
        steps = np.abs(np.diff(self.scaled, axis=0, prepend=np.nan)) / self.framing.unit
        steps[self.ages == 0] = np.nan
        return np.minimum(steps, FARTHEST)

    @cached_property
    def roughness(self) -> np.ndarray:
        """The mean of those in the window, if it has half of them."""
        return Trail(self.steps, self.ages).mean(0, self.length, least_share=0.5)

    @cached_property
    def inputs(self) -> np.ndarray:
        """For the network: each feature's `SPANS`, side by side."""
        recent = self.trail.mean(0, self.length // 4 + 1)
        spans = np.stack([self.values, self.trail.mean(1, 2), recent, self.mean], axis=2)
        spans -= self.excused[:, :, None]
        return spans.reshape(len(spans), self.values.shape[1] * len(SPANS))


def _window_for(values: np.ndarray, ages: np.ndarray) -> int:
    """`USUAL_WINDOW`, or any longer period of a feature, as far as the log and its stretches have room for it."""
    stretch = 2 * np.median(ages) + 1  # as long as the one that a typical row is in
    longest = int(max(min(len(values) / WINDOWS_IN_TRAINING, stretch / 3, LONGEST_WINDOW), SHORTEST_WINDOW))
    sample = values[:SAMPLED_ROWS, :SAMPLED_FEATURES]
    power = np.abs(np.fft.rfft(sample - sample.mean(axis=0), 2 * len(sample), axis=0)) ** 2
    covariances = np.fft.irfft(power, axis=0)[: longest + 2]
    correlations = covariances / (covariances[0] + 1e-9)
    rise = correlations - np.minimum.accumulate(correlations, axis=0)
    periods = rise.argmax(axis=0)
    peaks = correlations[periods, np.arange(len(periods))]
    is_periodic = (rise.max(axis=0) > PERIOD_RISE) & (peaks > PERIOD_PEAK) & (periods <= longest)
    return min(int(periods[is_periodic].max(initial=USUAL_WINDOW)), longest)
