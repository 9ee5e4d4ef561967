"""The geometry of a log's alarms on the page: all on one time line, and the worst with their columns' courses."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ..detection.series.events import MOST_EXCERPTS, Alarms, Event, Moments
from .chart import Mark, round_numbers

MOST_LANES = 12
MOST_COLUMNS = 3  # drawn for one alarm
LEAST_BLAME = 0.1  # that a further column must have, against the worst
TIME_TICKS = 5


class Bar(NamedTuple):
    left: float
    width: float
    number: int  # of the alarm, counted from 1 in time order


class Course(NamedTuple):
    """One feature around an alarm. The paths are in a box of 100 by 100."""

    caption: str
    measured: str
    expected: str
    ticks: list[Mark]


class Closeup(NamedTuple):
    bar: Bar  # the alarm's place in its own charts
    start: str
    end: str
    event: Event
    cause: str
    courses: list[Course]
    time_ticks: list[Mark]


class Timeline:
    def __init__(self, alarms: Alarms) -> None:
        self.alarms = alarms
        self.model = alarms.model
        self.events = alarms.events

    @property
    def lanes(self) -> dict[str, list[Bar]]:
        """One for each column that is blamed, or for each group. Alarms that would be drawn as one are given once."""
        lanes: dict[str, dict[tuple[float, float], Bar]] = defaultdict(dict)
        for number, event in enumerate(self.events, 1):
            name = self.model.columns[event.worst_first[0]]
            if self.model.clock.group:
                name = self.alarms.group_names[event.group]
            if name not in lanes and len(lanes) >= MOST_LANES:
                name = "the others"
            bar = _bar(event.start, event.end, self.alarms.first_time, self.alarms.last_time, number)
            lanes[name].setdefault((round(bar.left, 1), round(bar.width, 1)), bar)
        return {name: list(bars.values()) for name, bars in lanes.items()}

    @property
    def time_ticks(self) -> list[Mark]:
        return self._time_ticks(self.alarms.first_time, self.alarms.last_time)

    @property
    def closeups(self) -> list[Closeup]:
        """Of the worst alarms, in time order."""
        kept = [(number, event, event.excerpt) for number, event in enumerate(self.events, 1) if event.excerpt]
        worst = sorted(kept, key=lambda each: -each[1].peak_score)[:MOST_EXCERPTS]
        return [self._closeup(*each) for each in sorted(worst, key=lambda each: each[0])]

    def _closeup(self, number: int, event: Event, excerpt: Moments) -> Closeup:
        first, last = excerpt.times.min(), excerpt.times.max()
        across = _places(excerpt.times, first, last)
        blame = event.blame.sum(axis=1)
        columns = [each for each in event.worst_first[:MOST_COLUMNS] if blame[each] >= LEAST_BLAME * blame.max()]
        start, end = map(str, self.model.clock.shown(np.array([event.start, event.end])))
        return Closeup(
            _bar(event.start, event.end, first, last, number),
            start,
            end,
            event,
            self.alarms.cause(event, columns[0]),
            [self._course(excerpt, across, column) for column in columns],
            self._time_ticks(first, last),
        )

    def _course(self, excerpt: Moments, across: np.ndarray, column: int) -> Course:
        """Of a category, the level that was least as expected."""
        span = self.model.schema.spans[column]
        surprises = np.nansum(np.square(excerpt.values[:, span] - excerpt.expected[:, span]), axis=0)
        feature = span.start + int(surprises.argmax())
        measured = excerpt.values[:, feature].astype(float)
        expected = excerpt.expected[:, feature]
        both = np.concatenate([measured, expected])
        low, high = np.min(both[np.isfinite(both)]), np.max(both[np.isfinite(both)])
        margin = 0.08 * (high - low) or 0.08 * abs(high) or 1
        low, high = low - margin, high + margin
        ticks = [Mark(float(_places(value, high, low)), f"{value:.10g}") for value in round_numbers(low, high)[::2]]
        paths = (_line(across, _places(values, high, low)) for values in (measured, expected))
        return Course(self.model.schema.features[feature], next(paths), next(paths), ticks)

    def _time_ticks(self, first: float, last: float) -> list[Mark]:
        clock = self.model.clock
        if clock.kind != "dates":
            numbers = round_numbers(first, last, least_step=clock.step)
            return [Mark(float(_places(number, first, last)), f"{number:,.12g}") for number in numbers]
        seconds = (last - first) / clock.second
        steps = [1, 2, 5, 10, 15, 30, *(60 * n for n in (1, 2, 5, 10, 15, 30)), *(3600 * n for n in (1, 2, 3, 6, 12))]
        days = np.ceil(seconds / TIME_TICKS / 86_400)
        step = next((step for step in steps if step * TIME_TICKS >= seconds), 86_400 * days)
        form = "%H:%M:%S" if step < 60 else "%d %b %H:%M" if step < 86_400 else "%d %b %Y"
        length = step * clock.second
        times = length * np.arange(np.ceil(first / length), last // length + 1)
        texts = [time.strftime(form) for time in clock.shown(times)]
        return [Mark(float(place), text) for place, text in zip(_places(times, first, last), texts, strict=True)]


def _places(values: np.ndarray | float, start: float, end: float) -> np.ndarray:
    """From 0 at the start to 100 at the end."""
    return 100 * (np.asarray(values) - start) / (end - start or 1)


def _bar(start: float, end: float, first: float, last: float, number: int) -> Bar:
    left, right = _places(np.array([start, end]), first, last).round(2).tolist()
    return Bar(left, round(max(right - left, 0), 2), number)


def _line(across: np.ndarray, down: np.ndarray) -> str:
    """Broken where a value is blank."""
    is_known = np.isfinite(down)
    follows = np.append(False, is_known[:-1])
    points = zip(follows[is_known], across[is_known], down[is_known], strict=True)
    return "".join(f"L{x:.2f} {y:.1f}" if joins else f"M{x:.2f} {y:.1f}h0" for joins, x, y in points)
