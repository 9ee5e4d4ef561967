"""A log's alarms against its labelled events."""

import numpy as np

from ...features.series.order import is_first
from ..scoring import Scored
from .events import Alarms
from .model import Context


class EventTally:
    """Watches a log's blocks, and keeps when each row was."""

    def __init__(self, alarms: Alarms) -> None:
        self.alarms = alarms
        self.stamps: list[tuple[np.ndarray, ...]] = []

    def add(self, block: Scored) -> None:
        self.alarms.add(block)
        context = Context(*block.context)
        self.stamps.append((context.times, context.groups, context.ticks))

    def measures(self, is_flagged: np.ndarray, is_anomaly: np.ndarray) -> dict[str, float]:
        """An event is a run of anomalous rows, and is found if one is flagged. An alarm with no such row is false.

        Both masks are in the table's order. What takes a clock in seconds is NaN without one.
        """
        times, groups, ticks = (np.concatenate(arrays) for arrays in zip(*self.stamps, strict=True))
        order = np.lexsort([ticks, groups])
        order = order[groups[order] >= 0]
        places = np.zeros(len(times), int)
        places[order] = np.arange(len(order))
        times, is_flagged, is_anomaly = times[order], is_flagged[order], is_anomaly[order]
        follows = ~is_first(groups[order])

        is_start = is_anomaly & ~(np.roll(is_anomaly, 1) & follows)
        hits = np.flatnonzero(is_flagged & is_anomaly)
        found, first_hits = np.unique(np.cumsum(is_start)[hits] - 1, return_index=True)
        starts = np.flatnonzero(is_start)[found]
        alarms = self.alarms.events
        false_alarms = sum(
            not is_anomaly[places[alarm.first_position] : places[alarm.last_position] + 1].any() for alarm in alarms
        )
        second = self.alarms.model.clock.second
        is_watched = follows & (np.diff(ticks[order], prepend=0) == 1)
        days = np.maximum(np.diff(times, prepend=0)[is_watched], 0).sum() / second / 86_400
        return {
            "events": int(np.count_nonzero(is_start)),
            "events_found": len(found),
            "alarms": len(alarms),
            "false_alarms": false_alarms,
            "false_alarms_per_day": false_alarms / days if days else np.nan,
            "delay_rows": _median(hits[first_hits] - starts),
            "delay_seconds": _median(times[hits[first_hits]] - times[starts]) / second,
        }


def events_in_words(measures: dict[str, float]) -> str:
    found = f"Found {measures['events_found']:,} of {measures['events']:,} events"
    if measures["events_found"]:
        seconds = "" if np.isnan(measures["delay_seconds"]) else f" ({measures['delay_seconds']:,.6g} s)"
        found += f", with a median delay of {measures['delay_rows']:,.6g} rows{seconds}"
    rate = "" if np.isnan(measures["false_alarms_per_day"]) else f": {measures['false_alarms_per_day']:.3g} a day"
    return f"{found}. Of {measures['alarms']:,} alarms, {measures['false_alarms']:,} were false{rate}."


def _median(values: np.ndarray) -> float:
    return float(np.median(values)) if len(values) else np.nan
