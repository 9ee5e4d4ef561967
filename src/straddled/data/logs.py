"""A table with a clock, as the windows on which a network is trained."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.errors import StraddledError, listing
from ..core.spelling import spelled
from ..features.scaler import Scaler, fit_scaler
from ..features.schema import Schema
from ..features.series.clock import Clock, Stamps
from ..features.series.order import Track, time_order
from ..features.series.windows import SPANS, Framing, Windows
from .dataset import Dataset
from .splits import EARLY_SHARE

FEWEST_ROWS = 30
FEWEST_WINDOWS = 20  # whole ones
MOST_ROWS = 50_000  # that are learned from
MOST_CELLS = 500_000
PIECES = 25  # in which they are taken from a longer log
WINDOWS_IN_A_PIECE = 4  # at least


@dataclass(frozen=True, eq=False)
class Log:
    """What the model of a log needs, beside the network."""

    table: Dataset  # as it was read
    clock: Clock
    scaler: Scaler
    track: Track
    places: np.ndarray  # in the table, of the track's rows
    framing: Framing

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @cached_property
    def sampled(self) -> np.ndarray:
        """The track's rows that are learned from: all, or pieces spread evenly along it."""
        count, width = self.track.rows.shape
        most = min(MOST_ROWS, max(MOST_CELLS // width, 2000))
        length = max(most // PIECES, WINDOWS_IN_A_PIECE * int(self.framing.window))
        pieces = max(most // length, 4)
        if count <= pieces * length:
            return np.arange(count)
        return (np.linspace(0, count - length, pieces).astype(int)[:, None] + np.arange(length)).ravel()

    @cached_property
    def sample(self) -> Track:
        return self.track.take(self.sampled)

    @cached_property
    def progress(self) -> np.ndarray:
        """Of the sample's rows, from 0 to 1 in each group."""
        return self.track.progress[self.sampled]

    @property
    def early(self) -> Track:
        return self.track.take(self.track.progress < EARLY_SHARE)

    @cached_property
    def is_switch(self) -> np.ndarray:
        """For each feature, whether it was only ever 0 or 1."""
        rows = self.table.rows[self.places[self.sampled]]
        return ((rows == 0) | (rows == 1) | np.isnan(rows)).all(axis=0)

    @cached_property
    def taught(self) -> np.ndarray:
        """The sample's rows whose windows the network is given, in time order. Each has a value and a whole window."""
        is_usable = (self.sample.ages >= self.framing.window - 1) & ~np.isnan(self.sample.rows).all(axis=1)
        return np.flatnonzero(is_usable)[np.argsort(self.progress[is_usable], kind="stable")]


def as_windows(table: Dataset, clock: Clock, window: int | None) -> Dataset:
    """A data set with a row for each window, earliest first, which knows its `log`."""
    places = _in_order(table, clock)
    if len(places) < FEWEST_ROWS:
        raise StraddledError(
            f"{spelled('time')} takes at least {FEWEST_ROWS} rows with a time, and {table.name} has {len(places)}. "
            "Give more: some hundreds, if you can."
        )
    if window and window > len(places) // WINDOWS_IN_A_PIECE:
        raise StraddledError(
            f"{spelled('window', window)} is too long for the {len(places):,} rows of {table.name}. "
            f"Give at most {len(places) // WINDOWS_IN_A_PIECE:,}, or leave it out."
        )
    scaler, glitches = fit_scaler(table.rows, places, "robust", table.schema.owners)
    track = _track(table, places, glitches.blanked(scaler.scale(table.rows, places), table.rows, places), clock)
    log = Log(table, clock, scaler, track, places, Framing.fit(track, clock, window))
    windows = _windows_of(log)
    if table.validation:
        places = _in_order(table.validation, clock)
        track = _track(table.validation, places, scaler.scale(table.validation.rows, places), clock)
        windows = replace(
            windows, validation=_windows_of(replace(log, table=table.validation, track=track, places=places))
        )
    return replace(windows, notes=(*table.notes, *_notes(log)))


def _in_order(table: Dataset, clock: Clock) -> np.ndarray:
    assert table.stamps
    return time_order(table.stamps, clock)


def _track(table: Dataset, places: np.ndarray, scaled: np.ndarray, clock: Clock) -> Track:
    assert table.stamps
    return Track.of(scaled, Stamps._make(each[places] for each in table.stamps), clock)


def _windows_of(log: Log) -> Dataset:
    table = log.table
    if len(log.taught) < FEWEST_WINDOWS:
        raise StraddledError(
            f"{table.name} has only {len(log.taught)} whole windows of {log.framing.window} rows, and it takes "
            f"{FEWEST_WINDOWS}: no window spans a gap or a group, and the longest stretch has "
            f"{log.track.ages.max(initial=-1) + 1:,} rows. Give longer stretches, or a shorter {spelled('window')}."
        )
    return Dataset(
        table.name,
        Windows(log.framing, log.sample).inputs[log.taught].astype(np.float32),
        tuple(feature + span for feature in table.schema.features for span in SPANS),
        source=table.source,
        labels=None if table.labels is None else table.labels[log.places[log.sampled[log.taught]]],
        label_name=table.label_name,
        label_width=table.label_width,
        unused=table.unused,
        notes=table.notes,
        log=log,
    )


def _notes(log: Log) -> list[str]:
    framing = log.framing
    findings = {
        "With a daily rhythm": framing.rhythms.daily.features,
        "With a weekly rhythm": framing.rhythms.weekly.features,
        "Wandering, so that their level counts for less": np.flatnonzero(framing.tolerance > 2),
    }
    names = np.array(log.schema.features)
    notes = [f"Window: {framing.window} rows. A row's score depends on the latest {framing.history}."]
    return notes + [
        f"{finding}: {listing(names[features])}." for finding, features in findings.items() if len(features)
    ]
