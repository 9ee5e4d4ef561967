"""A model that judges each row with its past."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ...core.errors import StraddledError, listing
from ...features.columns import with_text_names
from ...features.frames import in_pandas_or_numpy
from ...features.series.clock import Clock, ClockReader, Stamps, with_index_columns
from ...features.series.order import Follower, Track
from ...features.series.windows import SPANS
from ..answers import Request, highest, spliced
from ..description import Description
from ..model import Assessment, Model
from ..reasons import NONE, reasons_table
from ..threshold import NormalScores
from .detector import Judgement, SeriesDetector


class Context(NamedTuple):
    """What is known of each row of a log, beyond its answers."""

    times: np.ndarray
    groups: np.ndarray
    ticks: np.ndarray  # see `Track`
    blame: np.ndarray  # for each column; below 0 for a blank
    symptoms: np.ndarray  # for each column, by their places in `SYMPTOMS`
    expected: np.ndarray  # for each feature, unscaled


class Judged(NamedTuple):
    """A block of rows, in the table's order."""

    assessment: Assessment
    reconstructions: np.ndarray  # scaled
    context: Context


@dataclass(frozen=True, eq=False, repr=False)
class SeriesModel(Model):
    """What `straddled.train` gives with `time`. Its network takes windows, and each call takes a stretch of a log.

    A row's score depends on the `history` rows that end with it, within its group and since the last gap.
    """

    detector: SeriesDetector  # type: ignore[assignment]

    @property
    def clock(self) -> Clock:
        """The columns of the time and the group, and how they are read."""
        assert self.schema.clock
        return self.schema.clock

    @property
    def window(self) -> int:
        """The length of a window, in rows."""
        return int(self.detector.framing.window)

    @property
    def history(self) -> int:
        return self.detector.framing.history

    @property
    def example(self) -> pd.DataFrame:
        return self.encoder.example.assign(**self.clock.example)

    def describe(self) -> Description:
        plain = super().describe()
        clock = self.clock
        each = f" of each {clock.group}" if clock.group else ""
        how = f"with {listing(clock.columns)}" if clock.columns else "oldest first"
        sentences = [
            f"Each row is judged with its past. Send the latest {self.history} rows{each}, {how}, and read the answer "
            "for the newest.",
            "A row with a shorter past is judged on what it has.",
        ]
        roles = {"time": list(clock.columns), "group": [clock.group] if clock.group else []}
        columns = {role: names for role, names in roles.items() if names} | plain.columns
        outputs = plain.outputs | {"is_anomaly": f"Whether the score is above {self.threshold():.3g}"}
        return Description([*plain.sentences, *sentences], columns, outputs)

    def threshold(self, quantile: float | None = None) -> float:
        return self.detector.normal.threshold(self.quantile if quantile is None else quantile)

    def with_threshold(self, normal: NormalScores, quantile: float) -> Self:
        return replace(self, detector=replace(self.detector, normal=normal), quantile=quantile)

    def assess(self, rows: Any) -> Assessment:
        return self._judged_whole(*self._read(rows)).assessment

    def assess_among(self, rows: np.ndarray, stamps: Stamps | None, index: np.ndarray) -> Assessment:
        assert stamps
        return Assessment._make(each[index] for each in self._judged_whole(self.encoder.scale(rows), stamps).assessment)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """The newest row of each window. A code holds no rhythm and little of a wandering level, so nor does this."""
        framing = self.detector.framing
        values = self.detector.examine.scaler.unscale(self.network.decode(codes))[:, :: len(SPANS)]
        return self._in_own_units(values * framing.unit + framing.centre)

    def estimates(self, scaled: np.ndarray) -> np.ndarray:
        if self.imputer:
            return super().estimates(scaled)
        return self.scaler.unscale(np.broadcast_to(self.scaler.fill, scaled.shape))

    def answers(self, data: Any, request: Request) -> pd.DataFrame:
        judged = self._judged_whole(*self._read(data))
        answers = self.answers_for(judged, request)
        return answers.iloc[highest(answers.score.to_numpy(), request.top)] if request.top else answers

    def answers_for(self, judged: Judged, request: Request) -> pd.DataFrame:
        """For every row, whatever the request's `top`."""
        reconstructions = judged.reconstructions if request.reconstruct else None
        answers = self.as_answers(judged.assessment, request.quantile, reconstructions)
        return self.with_reasons(answers, judged.context, request.reasons)

    def with_reasons(self, answers: pd.DataFrame, context: Context, count: int) -> pd.DataFrame:
        """The answers, with the columns most to blame and the value that each was expected to have."""
        if not count:
            return answers
        worst_first = np.argsort(-context.blame, axis=1, kind="stable")[:, :count]
        is_reason = np.take_along_axis(context.blame, worst_first, axis=1) >= 0
        cells = self.schema.cells(context.expected).to_numpy(object if self.schema.roles else float)
        columns = np.full((len(answers), count), NONE)
        expected = np.full(columns.shape, None if self.schema.roles else np.nan)
        columns[:, : worst_first.shape[1]] = np.where(is_reason, worst_first, NONE)
        expected[columns != NONE] = np.take_along_axis(cells, worst_first, axis=1)[is_reason]
        return spliced(answers, reasons_table(self.columns, columns, expected))

    def clock_reader(self, names: list[str], source: str) -> ClockReader:
        return ClockReader(self.clock, names, source, is_strict=bool(self.detector.framing.rhythms))

    def follower(self) -> Follower:
        return Follower(self.clock, self.history - 1)

    def judged(self, scaled: np.ndarray, track: Track, places: np.ndarray) -> Judged:
        """A block of scaled rows, with what a `Follower` gives for it. A row with no time has no score."""
        is_new = places >= 0
        is_in_order = np.array_equal(places[is_new], np.arange(len(scaled)))
        firsts = self.schema.firsts

        def in_place(values: np.ndarray, blank: float = np.nan) -> np.ndarray:
            if is_in_order:
                return values
            placed = np.full((len(scaled), *values.shape[1:]), blank, values.dtype)
            placed[places[is_new]] = values
            return placed

        found = self.detector.judge(track, is_new, self.network)
        found = Judgement._make(in_place(each, 0 if each is found.symptoms else np.nan) for each in found)
        blanks = np.count_nonzero(np.isnan(scaled[:, firsts]), axis=1)
        present = len(self.columns) - blanks
        is_judged = (present >= self.detector.fewest_values) & ~np.isnan(found.scores)
        blame = np.where(is_judged[:, None], np.maximum.reduceat(found.blame, firsts, axis=1), -1)
        squares = np.nansum(np.square(scaled - found.reconstructions), axis=1)
        assessment = Assessment(
            error=np.sqrt(squares / np.where(is_judged, present, np.nan)),
            score=np.where(is_judged, found.scores, np.nan),
            worst=np.where(is_judged, blame.argmax(axis=1), -1),
            codes=np.where(present[:, None] > 0, found.codes, np.nan),
            blanks=blanks,
        )
        stamps = in_place(track.times[is_new]), in_place(track.groups[is_new], -1), in_place(track.ticks[is_new], -1)
        context = Context(*stamps, blame, found.symptoms[:, firsts], self.scaler.unscale(found.expected))
        return Judged(assessment, found.reconstructions, context)

    def _judged_whole(self, scaled: np.ndarray, stamps: Stamps) -> Judged:
        return self.judged(scaled, *self.follower().extended(scaled, stamps))

    def _read(self, data: Any) -> tuple[np.ndarray, Stamps]:
        """The scaled rows of a DataFrame or an array, and their stamps."""
        data = in_pandas_or_numpy(data)
        if isinstance(data, pd.DataFrame):
            frame = with_text_names(with_index_columns(data, self.clock.names))
        elif self.clock.names and not self.schema.form.width:
            raise StraddledError(f"An array has no {listing(self.clock.names)}. Give a DataFrame with those columns.")
        else:
            frame = with_text_names(pd.DataFrame(data))
        stamps = self.clock_reader(list(frame.columns), "The input").read(frame)
        return self.encoder.encode(data), stamps

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}; judges a row by the latest {self.history}>"
