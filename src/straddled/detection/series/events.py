"""Flagged rows, merged into alarms that do not flicker."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...features.series.order import is_first
from ..scoring import Scored
from .model import Context, SeriesModel
from .symptoms import SYMPTOMS

HOLDING = 0.8  # of the threshold: a score that starts no alarm, but keeps one going
LONG_AGO = -(1 << 62)
MOST_EXCERPTED = 600  # rows of one event
MOST_EXCERPTS = 20


class Moments(NamedTuple):
    """Rows of one group, in time order."""

    positions: np.ndarray  # in the table
    ticks: np.ndarray
    times: np.ndarray
    scores: np.ndarray
    blame: np.ndarray
    symptoms: np.ndarray
    values: np.ndarray
    expected: np.ndarray

    def take(self, index: np.ndarray | slice) -> "Moments":
        return Moments._make(array[index] for array in self)

    def then(self, later: "Moments") -> "Moments":
        return Moments._make(np.concatenate(pair) for pair in zip(self, later, strict=True))


@dataclass(eq=False)
class Event:
    """From a flagged row to the last that follows it before the scores have been quiet for a window."""

    group: int
    start: float
    first_tick: int
    first_position: int
    blame: np.ndarray  # columns by symptoms, summed over its flagged rows
    excerpt: Moments | None  # some of its rows and of those around it, for a report
    end: float = np.nan
    last_tick: int = 0
    last_position: int = 0
    peak_score: float = -np.inf

    @property
    def rows(self) -> int:
        return self.last_tick - self.first_tick + 1

    @property
    def worst_first(self) -> np.ndarray:
        """The columns, by their blame."""
        return np.argsort(-self.blame.sum(axis=1), kind="stable")

    def add(self, moments: Moments, threshold: float) -> None:
        if self.excerpt:
            self.excerpt = _thinned(self.excerpt.then(moments))
        flagged = moments.take(moments.scores > threshold)
        if not len(flagged.ticks):
            return
        self.end = flagged.times[-1]
        self.last_tick = int(flagged.ticks[-1])
        self.last_position = int(flagged.positions[-1])
        self.peak_score = max(self.peak_score, float(flagged.scores.max()))
        # Squared, so that a little blame on many rows does not outweigh the column that raised the alarm.
        squares = np.square(np.maximum(flagged.blame, 0))
        np.add.at(self.blame, (np.arange(len(self.blame)), flagged.symptoms), squares)


@dataclass(eq=False)
class _Group:
    lead_in: Moments  # its latest rows
    last_held: int = LONG_AGO  # the tick of the latest score that would keep an alarm going
    event: Event | None = None  # the one that is going on


class Alarms:
    """Watches a log's blocks. With `with_excerpts`, the worst events keep some of their rows."""

    def __init__(
        self, model: SeriesModel, threshold: float, group_names: list[str], with_excerpts: bool = False
    ) -> None:
        self.model = model
        self.threshold = threshold
        self.group_names = group_names  # which grows as the blocks are read
        self.with_excerpts = with_excerpts
        self.first_time = np.inf
        self.last_time = -np.inf
        self._events: list[Event] = []
        self._excerpted: list[Event] = []  # among those that have ended
        self._groups: dict[int, _Group] = {}

    @property
    def events(self) -> list[Event]:
        """By their starts. The last of a group may still be going on."""
        return sorted(self._events, key=lambda event: (event.start, event.group, event.first_tick))

    @property
    def table(self) -> pd.DataFrame:
        """What an events file holds."""
        events = self.events
        clock = self.model.clock
        table = pd.DataFrame(
            {
                "start": clock.shown(np.array([event.start for event in events])),
                "end": clock.shown(np.array([event.end for event in events])),
                "rows": np.array([event.rows for event in events], int),
                "peak_score": np.array([event.peak_score for event in events]),
                "worst_column": pd.array([self.model.columns[event.worst_first[0]] for event in events], "str"),
            }
        )
        if clock.group:
            heading = "group" if clock.group in table else clock.group
            table[heading] = pd.array([self.group_names[event.group] for event in events], "str")
        return table

    def in_words(self) -> str:
        if not self._events:
            return "No alarm."
        worst = max(self._events, key=lambda event: event.peak_score)
        start, end = self.model.clock.shown(np.array([worst.start, worst.end]))
        count = "1 alarm," if len(self._events) == 1 else f"{len(self._events):,} alarms. The worst is"
        when = f"at {start}" if worst.rows == 1 else f"from {start} to {end}"
        return f"{count} {when}: {self.cause(worst, worst.worst_first[0])}."

    def cause(self, event: Event, column: int) -> str:
        symptom = list(SYMPTOMS.values())[event.blame[column].argmax()]
        where = f" of {self.group_names[event.group]}" if self.model.clock.group else ""
        return f"{self.model.columns[column]}{where} {symptom.words}"

    def add(self, block: Scored) -> None:
        context = Context(*block.context)
        answers = block.answers
        moments = Moments(
            answers.index.to_numpy(),
            context.ticks,
            context.times,
            answers.score.to_numpy(),
            context.blame,
            context.symptoms,
            block.rows,
            context.expected,
        )
        order = np.lexsort([context.ticks, context.groups])
        order = order[context.groups[order] >= 0]
        self.first_time = context.times[order].min(initial=self.first_time)
        self.last_time = context.times[order].max(initial=self.last_time)
        for index in np.split(order, np.flatnonzero(is_first(context.groups[order])))[1:]:
            self._follow(int(context.groups[index[0]]), moments.take(index))

    def _follow(self, number: int, moments: Moments) -> None:
        group = self._groups.setdefault(number, _Group(moments.take(slice(0))))
        window = self.model.window
        is_held = moments.scores > min(HOLDING * self.threshold, self.threshold)
        last_held = np.maximum.accumulate(np.append(group.last_held, np.where(is_held, moments.ticks, LONG_AGO)))
        ends = np.append(np.flatnonzero(moments.ticks - last_held[:-1] > window), len(is_held))
        flagged = np.flatnonzero(moments.scores > self.threshold)

        end = 0
        if group.event:
            end = ends[0]
            group.event.add(moments.take(slice(end)), self.threshold)
        while end < len(is_held):
            self._close(group)
            start = flagged[np.searchsorted(flagged, end) :][:1]
            if not len(start):
                break
            before = group.lead_in.then(moments.take(slice(max(start[0] - window, 0), start[0])))
            end = ends[np.searchsorted(ends, start[0], "right")]
            group.event = self._opened(number, moments.take(slice(start[0], end)), before)
        group.last_held = int(last_held[-1])
        if self.with_excerpts:
            group.lead_in = group.lead_in.then(moments.take(slice(-window, None))).take(slice(-window, None))

    def _opened(self, group: int, moments: Moments, before: Moments) -> Event:
        tick = int(moments.ticks[0])
        lead_in = before.take(before.ticks >= tick - self.model.window) if self.with_excerpts else None
        blame = np.zeros((len(self.model.columns), len(SYMPTOMS)), np.float32)
        event = Event(group, moments.times[0], tick, int(moments.positions[0]), blame, lead_in)
        event.add(moments, self.threshold)
        self._events.append(event)
        return event

    def _close(self, group: _Group) -> None:
        if group.event and self.with_excerpts:
            self._excerpted = sorted([*self._excerpted, group.event], key=lambda event: -event.peak_score)
            if len(self._excerpted) > MOST_EXCERPTS:
                self._excerpted.pop().excerpt = None
        group.event = None


def _thinned(moments: Moments) -> Moments:
    """No more than `MOST_EXCERPTED` rows: the one with the highest score of each equal span."""
    if len(moments.ticks) <= MOST_EXCERPTED:
        return moments
    ticks = moments.ticks - moments.ticks[0]
    spans = ticks * (MOST_EXCERPTED // 2) // (ticks[-1] + 1)
    order = np.lexsort([-np.nan_to_num(moments.scores), spans])
    return moments.take(order[is_first(spans[order])])
