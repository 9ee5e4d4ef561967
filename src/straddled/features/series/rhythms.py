"""What each feature usually does over a day and over a week."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from .clock import Clock
from .order import Track

FEWEST_CYCLES = 3
FEWEST_SLOTS = 4
AGREEMENT = 0.5  # the correlation that the odd cycles' profile must have with the even cycles'
AGREEMENT_OF_FEW = 0.75
FEW_CYCLES = 6
REACH = 4  # standard deviations, within which a value counts in full


@dataclass(frozen=True, eq=False)
class Rhythm:
    period: np.ndarray  # in the clock's unit
    phase: np.ndarray  # of the first slot
    profile: np.ndarray  # slots by features; no slot if no feature has this rhythm

    @classmethod
    def fit(cls, track: Track, period: float, step: float, most_slots: int) -> Self:
        """A feature has a rhythm as far as alternate cycles agree on it."""
        slots = int(min(round(period / step), most_slots))
        phase = track.times[0] % (period or 1)
        none = cls(np.array(period), np.array(phase), np.zeros((0, track.rows.shape[1])))
        if slots < FEWEST_SLOTS or np.ptp(track.times) + step < FEWEST_CYCLES * period:
            return none
        swings = _swings(track, np.rint((track.times - phase) / period * slots).astype(np.int64), slots)
        cycle, slot = np.divmod(swings.index.get_level_values(-1), slots)
        odd, even = (swings[cycle % 2 == kind].groupby(slot[cycle % 2 == kind]).mean() for kind in (1, 0))
        with np.errstate(all="ignore"):
            agreement = odd.corrwith(even, min_periods=FEWEST_SLOTS).fillna(0).to_numpy()
        is_kept = agreement > (AGREEMENT if len(swings) >= FEW_CYCLES * slots else AGREEMENT_OF_FEW)
        if not is_kept.any():
            return none
        trust = is_kept * 2 * agreement / (1 + np.abs(agreement))  # of both halves together, by Spearman and Brown
        means = swings.groupby(slot).mean().fillna(0)
        profile = [np.interp(np.arange(slots), means.index, values, period=slots) for values in means.to_numpy().T]
        return cls(none.period, none.phase, np.transpose(profile) * trust)

    def __call__(self, times: np.ndarray) -> np.ndarray | float:
        slots = len(self.profile)
        if not slots:
            return 0.0
        whole, part = np.divmod((times - self.phase) % self.period / self.period * slots, 1)
        before = self.profile.take(whole.astype(int), axis=0, mode="wrap")
        after = self.profile.take(whole.astype(int) + 1, axis=0, mode="wrap")
        return before + part[:, None] * (after - before)

    @property
    def features(self) -> np.ndarray:
        """Those that have it."""
        return np.flatnonzero(self.profile.any(axis=0))


@dataclass(frozen=True, eq=False)
class Rhythms:
    daily: Rhythm
    weekly: Rhythm  # of what the daily one leaves

    @classmethod
    def fit(cls, track: Track, clock: Clock) -> Self:
        daily = Rhythm.fit(track, clock.day, clock.step, most_slots=288)
        rest = track._replace(rows=track.rows - daily(track.times))
        return cls(daily, Rhythm.fit(rest, 7 * clock.day, clock.step, most_slots=336))

    def __call__(self, times: np.ndarray) -> np.ndarray | float:
        return self.daily(times) + self.weekly(times)

    def __bool__(self) -> bool:
        return bool(len(self.daily.profile) or len(self.weekly.profile))


def _swings(track: Track, places: np.ndarray, slots: int) -> pd.DataFrame:
    """The mean in each slot of each cycle, less that of the cycle around it, or a trend would pass for a rhythm."""
    means = pd.DataFrame(track.rows).groupby([track.groups, places]).mean()
    trend = means.groupby(level=0).rolling(slots, center=True, min_periods=1).mean().to_numpy()
    swings = means - trend
    reach = REACH * swings.std().fillna(0)
    return swings.clip(-reach, reach, axis="columns")
