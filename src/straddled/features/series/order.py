"""Rows in time order, group by group, and the stretches between gaps."""

from typing import NamedTuple

import numpy as np

from ...core.errors import StraddledError
from .clock import Clock, Stamps
from .dates import DAY, HOUR

SMALL_HOURS = (23, 0, 1, 2, 3)  # to which clocks are set back when summer time ends
GAP_TICKS = 1 << 32


class Track(NamedTuple):
    """Scaled rows, one group after the other, and each in time order."""

    rows: np.ndarray
    times: np.ndarray
    groups: np.ndarray
    ticks: np.ndarray  # they count a group's rows, and leap by `GAP_TICKS` at a gap

    @classmethod
    def of(cls, rows: np.ndarray, stamps: Stamps, clock: Clock) -> "Track":
        """For rows that are in that order already."""
        is_gap = np.diff(stamps.times, prepend=stamps.times[:1]) > (clock.gap or np.inf)
        return cls(rows, *stamps, np.cumsum(np.where(is_gap, GAP_TICKS, 1)))

    def take(self, index: np.ndarray | slice) -> "Track":
        return Track._make(array[index] for array in self)

    @property
    def ages(self) -> np.ndarray:
        """For each row, how many come before it with no gap between."""
        follows = (np.diff(self.ticks) == 1) & (np.diff(self.groups) == 0)
        return places_in_runs(np.append(True, ~follows)[: len(self.ticks)])

    @property
    def progress(self) -> np.ndarray:
        """For each row, the share of its group's rows that come before it."""
        return places_in_runs(is_first(self.groups)) / np.bincount(self.groups)[self.groups]


def places_in_runs(is_start: np.ndarray) -> np.ndarray:
    """How far each row is from the latest start.

    >>> places_in_runs(np.array([True, False, False, True, False]))
    array([0, 1, 2, 0, 1])
    """
    places = np.arange(len(is_start)).reshape(-1, *[1] * (is_start.ndim - 1))
    return places - np.maximum.accumulate(np.where(is_start, places, 0), axis=0)


def is_first(groups: np.ndarray) -> np.ndarray:
    return np.diff(groups, prepend=-1) != 0


def time_order(stamps: Stamps, clock: Clock) -> np.ndarray:
    """The places of the rows that have a time, by group and then by time. Rows of one time keep their order."""
    timed = np.flatnonzero(~np.isnan(stamps.times))
    order = timed[np.argsort(stamps.groups[timed], kind="stable")]
    groups = stamps.groups[order]
    back = steps_back(Stamps(stamps.times[order], groups), clock)
    if not back.any():
        return order
    forward = np.diff(stamps.times[order], prepend=np.inf) > 0
    is_newest_first = np.bincount(groups, back) > np.bincount(groups, forward & ~is_first(groups))
    order = order[np.lexsort([np.where(is_newest_first[groups], -order, order), groups])]
    is_unsorted = np.bincount(groups, steps_back(Stamps(stamps.times[order], groups), clock)) > 0
    return order[np.lexsort([np.where(is_unsorted[groups], stamps.times[order], 0), groups])]


def steps_back(stamps: Stamps, clock: Clock) -> np.ndarray:
    """Which rows are earlier than the one before them in their group. The end of summer time does not count."""
    steps = np.diff(stamps.times, prepend=-np.inf)
    is_back = (steps < 0) & ~is_first(stamps.groups)
    if clock.kind == "dates" and not clock.has_zone and is_back.any():
        is_an_hour = np.abs(steps + HOUR - clock.step) <= clock.step / 2
        is_set_back = is_back & is_an_hour & np.isin(stamps.times % DAY // HOUR, SMALL_HOURS)
        # Around it the times run on, as they would not around two rows that are swapped.
        is_usual = np.abs(steps - clock.step) <= clock.step / 2
        is_back &= ~(is_set_back & np.roll(is_usual, 1))
    return is_back


class OutOfOrderError(StraddledError):
    """A row came after a later one had been scored."""


class Follower:
    """Takes a table's blocks in turn, and gives each the past that it needs."""

    def __init__(self, clock: Clock, memory: int) -> None:
        self.clock = clock
        self.memory = memory  # rows of each group
        self.past: Track | None = None

    def extended(self, rows: np.ndarray, stamps: Stamps) -> tuple[Track, np.ndarray]:
        """The block's rows behind their past; and the place of each in the block, or -1 if it is of the past."""
        order = time_order(stamps, self.clock)
        new = Track(rows[order], stamps.times[order], stamps.groups[order], np.zeros(len(order), np.int64))
        past = new.take(slice(0)) if self.past is None else self.past
        is_needed = np.isin(past.groups, new.groups)
        both = _joined(past.take(is_needed), new)
        by_group = np.argsort(both.groups, kind="stable")
        places = np.concatenate([np.full(np.count_nonzero(is_needed), -1), order])[by_group]
        both = both.take(by_group)
        self._check_order(both, places)

        track = Track.of(both.rows, Stamps(both.times, both.groups), self.clock)
        firsts = np.arange(len(places)) - places_in_runs(is_first(track.groups))
        track = track._replace(ticks=track.ticks - track.ticks[firsts] + both.ticks[firsts])
        rows_to_end = places_in_runs(is_first(track.groups[::-1]))[::-1]
        self.past = _joined(past.take(~is_needed), track.take(rows_to_end < self.memory))
        return track, places

    def _check_order(self, track: Track, places: np.ndarray) -> None:
        follows_past = (places >= 0) & (np.roll(places, 1) < 0)
        late = np.flatnonzero(steps_back(Stamps(track.times, track.groups), self.clock) & follows_past)
        if len(late):
            before, after = self.clock.shown(track.times[late[0] - 1 : late[0] + 1])
            raise OutOfOrderError(
                f"A row of {after} came after one of {before}, which has been scored. Rows from a pipe must come in "
                "time order. Sort them, or give them as a file."
            )


def _joined(first: Track, second: Track) -> Track:
    return Track._make(np.concatenate(pair) for pair in zip(first, second, strict=True))
