"""A trained autoencoder with all that it needs to score rows in their own units."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from ..core.blocks import blocks
from ..core.errors import listing
from ..features.columns import FileFormat, with_text_names
from ..features.encoder import Encoder, as_array, flattened
from ..features.frames import are_paths, in_pandas_or_numpy
from ..features.scaler import Scaler
from ..features.schema import Schema
from ..features.series.clock import Stamps
from ..nn.network import Network
from .answers import Request, answers_for
from .blame import column_blame, worst_columns
from .description import Description, describe
from .detector import Detector, Examiner
from .drift import Baseline
from .filling import fill_frame
from .imputer import Imputer
from .parts.contract import Evidence, squared_lengths
from .threshold import NormalScores

DEFAULT_QUANTILE = 0.99


class Assessment(NamedTuple):
    """For each row. One with too few values to judge has no error and no score, and -1 as its worst column."""

    error: np.ndarray  # the RMSE of its scaled values, blanks aside
    score: np.ndarray  # higher is more anomalous
    worst: np.ndarray  # the index of the column most to blame
    codes: np.ndarray  # its place in the latent space; NaN if it has no value at all
    blanks: np.ndarray  # how many of the model's columns it lacks


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A trained autoencoder and anomaly detector, as `straddled.train` and `straddled.load` give it.

    Attributes:
        encoder: Turns a table's cells into the network's features, and back.
        network: The autoencoder's layers, as plain arrays.
        detector: Scores what the network makes of a row.
        baseline: How each column was spread in training, against which drift is judged.
        quantile: The share of new normal rows that are not flagged.
        imputer: Estimates blanks for `impute`. Without one the network does.

    Example:
        ::

            model = straddled.load("models:/pump@champion")
            odd = frame[model.predict(frame).is_anomaly]
    """

    encoder: Encoder
    network: Network
    detector: Detector
    baseline: Baseline
    quantile: float = DEFAULT_QUANTILE
    imputer: Imputer | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the columns that the model uses, in the order in which an array must have them."""
        return self.schema.columns

    @property
    def roles(self) -> dict[str, str]:
        """For each of `columns`, whether it is a `"number"`, a `"category"` or a `"boolean"`."""
        return self.schema.kinds

    @property
    def schema(self) -> Schema:
        """The columns, with the role of each."""
        return self.encoder.schema

    @property
    def form(self) -> FileFormat:
        """How the training table was written."""
        return self.schema.form

    @property
    def scaler(self) -> Scaler:
        """From the table's own units to the network's."""
        return self.encoder.scaler

    @property
    def history(self) -> int:
        """The rows on which a row's score depends, with itself: 1, unless the model was trained with `time`."""
        return 1

    @property
    def example(self) -> pd.DataFrame:
        """One typical row, with every column that a call must give. It is none of the user's."""
        return self.encoder.example

    def predict(
        self,
        data: Any,
        quantile: float | None = None,
        reconstruct: bool = False,
        *,
        reasons: int = 0,
        top: int | None = None,
        report: str | PathLike | None = None,
        events: str | PathLike | None = None,
        verbose: bool = False,
        **read_options: Any,
    ) -> pd.DataFrame:
        """Score each row, as `straddled predict` does.

        Args:
            data: A DataFrame or the path of a file, whose columns are found by name; or an array in the order of
                `columns`. Blanks are allowed.
            quantile: The share of new normal rows to leave unflagged. By default, as trained.
            reconstruct: Whether to add the reconstruction, in the table's own units.
            reasons: How many of the columns most to blame to give, each with the value that was expected.
            top: Give only so many rows: those with the highest scores, highest first.
            report: An .html file in which to write a page about all the rows.
            events: For a model trained with `time`, a file in which to write the table that `events` gives.
            verbose: Whether to print what the command prints: the share flagged, and any drift behind it.
            **read_options: How to read the table, such as `missing=-200` or `sheet="May"`.

        Returns:
            `error`, `score`, `is_anomaly`, `worst_column`, `blanks`, any `reason_1`, `expected_1` and so on, then
            `code_0` and so on, then any `reconstruction_*`. A DataFrame's answers are on its index. A file has no
            index, so its other columns come first. A row with too few values to judge has no score, and is not flagged.

        Example:
            ::

                worst = model.predict(frame, top=10, reasons=2)
                frame.join(worst, how="right")
        """
        request = Request(quantile, reconstruct, reasons, top)
        if are_paths(data) or report or events or verbose or read_options:
            from ..api.predicting import predict_whole  # it needs Arrow, which a served model does without

            answers = predict_whole(self, data, request, report, events, verbose, read_options)
        else:
            answers = self.answers(data, request)
        if not isinstance(data, pd.DataFrame):
            return answers
        return answers.set_axis(data.index[answers.index] if top else data.index)

    def events(self, data: Any, quantile: float | None = None, **read_options: Any) -> pd.DataFrame:
        """Merge a log's flagged rows into alarms, as `straddled predict --events` does.

        Args:
            data: A DataFrame or the path of a file, as for `predict`.
            quantile: The share of new normal rows to leave unflagged. By default, as trained.
            **read_options: How to read the table, such as `missing=-200`.

        Returns:
            A row for each alarm, earliest first: its `start` and `end`, how many `rows` it spans, its `peak_score`,
            its `worst_column`, and its group if the model has groups.

        Raises:
            StraddledError: If the model was trained without `time`.

        Example:
            ::

                straddled.train("may.csv", time="time").model.events("june.csv")
        """
        from ..api.predicting import events_of  # it needs Arrow, which a served model does without

        return events_of(self, data, quantile, read_options)

    def assess(self, rows: Any) -> Assessment:
        """The figures of `predict`, as arrays.

        Args:
            rows: A DataFrame, whose columns are found by name; or an array in the order of `columns`, with NaN for
                blanks. Values are in the table's own units.

        Returns:
            Each row's `error`, `score`, `worst` column (as an index into `columns`), `codes` and number of `blanks`.

        Example:
            ::

                flagged = model.assess(rows).score > model.threshold()
        """
        return self.assess_scaled(self.encoder.encode(rows))

    def impute(self, data: Any) -> Any:
        """Fill the blanks, as `straddled impute` does.

        Args:
            data: A DataFrame or the path of a file, whose columns are found by name; or an array in the order of
                `columns`. The codes given as `missing` in training are blanks too.

        Returns:
            A copy in which the model's columns have no blanks: a number gets its mean given the rest of the row, and
            a category its likeliest level. Every other cell, the index and the types stay as they were. An array
            gives an array, and anything else a DataFrame.

        Example:
            ::

                complete = model.impute(frame)
        """
        if are_paths(data):
            from .imputation import impute_whole_file  # it needs Arrow, which a served model does without

            return impute_whole_file(self, data)
        data = in_pandas_or_numpy(data)
        if not isinstance(data, pd.DataFrame):
            return self.impute(pd.DataFrame(as_array(flattened(data)))).to_numpy().reshape(np.shape(data))
        frame = with_text_names(data)
        used, reader = self.encoder.reader_for(frame, "The input")
        filled, _ = fill_frame(self, frame, used, reader)
        reader.require_numbers()
        return filled.set_axis(data.columns, axis="columns")

    def features(self, rows: Any) -> pd.DataFrame:
        """A table as the numbers that an exported model takes and gives.

        Args:
            rows: A DataFrame or an array, as for `assess`.

        Returns:
            Numbers in their own units, booleans as 0 or 1, and for each category a column such as `site=north` for
            each level. Blanks are NaN.

        Example:
            ::

                module = straddled.export(model, "torch")
                module(torch.tensor(model.features(frame).to_numpy("float32")))
        """
        return pd.DataFrame(self.encoder.rows(rows), columns=self.schema.features)

    def threshold(self, quantile: float | None = None) -> float:
        """The score above which a row is flagged.

        Args:
            quantile: The share of new normal rows to leave unflagged. By default, as trained.

        Returns:
            That quantile of their scores.

        Example:
            ::

                strict = model.threshold(0.999)
        """
        return self.detector.calibration.threshold(self.quantile if quantile is None else quantile)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """Reconstruct rows from their places in the latent space.

        Args:
            codes: One row for each, as `assess` gives them.

        Returns:
            The rows, in the table's own units. With categories or booleans it is an array of objects.

        Example:
            ::

                reconstructions = model.decode(model.assess(rows).codes)
        """
        return self._in_own_units(self.network.decode(codes))

    def _in_own_units(self, outputs: np.ndarray) -> np.ndarray:
        if self.schema.roles:
            return self.encoder.decode(outputs).to_numpy(object)
        return self.scaler.unscale(outputs)

    def describe(self) -> Description:
        """Say what the model is for and how to call it, as its page in the registry does.

        Returns:
            Its `sentences`, its `columns` by role, and what each of its `outputs` means.

        Example:
            ::

                print(*model.describe().sentences)
        """
        return describe(self)

    def save(self, folder: str | PathLike) -> None:
        """Write the model as a folder that `straddled.load` opens and `mlflow models serve` serves.

        Args:
            folder: A new or empty folder, or one that holds just a model saved earlier, which is replaced as a whole.

        Raises:
            StraddledError: If the folder holds anything else. It is then left as it was.

        Example:
            ::

                model.save("pump")
                same = straddled.load("pump")
        """
        from ..tracking.pyfunc import save_model  # it needs MLflow, which takes seconds to import

        save_model(self, Path(folder).expanduser())

    def with_threshold(self, normal: NormalScores, quantile: float) -> Self:
        """The same model, with its threshold at this quantile of these scores."""
        calibration = replace(self.detector.calibration, normal=normal)
        return replace(self, detector=replace(self.detector, calibration=calibration), quantile=quantile)

    def answers(self, data: Any, request: Request) -> pd.DataFrame:
        """`predict`, for a table in memory. The index has each row's position."""
        return answers_for(self, self.encoder.encode(data), request)

    def assess_among(self, rows: np.ndarray, stamps: Stamps | None, index: np.ndarray) -> Assessment:
        """`assess`, for some of a table's unscaled rows. In a log, the others are their past."""
        return self.assess_scaled(self.encoder.scale(rows[index]))

    def assess_scaled(self, scaled: np.ndarray) -> Assessment:
        """`assess`, for features that the encoder has made."""
        count = len(scaled)
        error = np.full(count, np.nan)
        score = np.full(count, np.nan)
        worst = np.full(count, -1)
        codes = np.full((count, self.network.architecture.code_width), np.nan)
        blanks = np.empty(count, int)
        for at in blocks(*scaled.shape):
            blanks[at] = np.count_nonzero(np.isnan(scaled[at])[:, self.schema.firsts], axis=1)
            present = at.start + np.flatnonzero(blanks[at] < len(self.columns))
            evidence = self.examine(scaled[present])
            score[present], blame = self.detector.inspect(evidence)
            worst[present] = worst_columns(self.schema, self.imputer, evidence.rows, score[present], blame)
            error[present] = _errors(evidence, len(self.columns) - blanks[present])
            codes[present] = evidence.codes
        is_unjudged = len(self.columns) - blanks < self.detector.fewest_values
        error[is_unjudged] = score[is_unjudged] = np.nan
        worst[is_unjudged] = -1
        return Assessment(error, score, worst, codes, blanks)

    def blame_scaled(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For a block of scaled rows that each have a value: the scores, and each column's blame, below 0 if blank."""
        evidence = self.examine(rows)
        scores, blame = self.detector.inspect(evidence)
        return scores, column_blame(self.schema, self.imputer, evidence.rows, scores, blame)

    @property
    def examine(self) -> Examiner:
        """Turns scaled rows into what the detector's parts are given."""
        return Examiner(self.network, self.scaler, self.schema.categories, self.imputer)

    def estimates(self, scaled: np.ndarray) -> np.ndarray:
        """What each blank of scaled rows is likely to have held, unscaled. Only the blanks' places mean anything."""
        scaled = scaled.astype(float)
        if self.imputer:
            return self.scaler.unscale(self.imputer.filled(scaled))
        for at in blocks(*scaled.shape):
            scaled[at] = self.examine(scaled[at]).rows
        return self.scaler.unscale(scaled)

    def predict_scaled(self, scaled: np.ndarray, quantile: float | None, reconstruct: bool) -> pd.DataFrame:
        """`predict`, for features that the encoder has made."""
        found = self.assess_scaled(scaled)
        return self.as_answers(found, quantile, self.network.decode(found.codes) if reconstruct else None)

    def as_answers(self, found: Assessment, quantile: float | None, reconstructions: np.ndarray | None) -> pd.DataFrame:
        """The columns of `predict`. Any reconstructions are scaled."""
        threshold = self.threshold(quantile)
        names = np.array([*self.columns, None], object)  # so that -1 finds None
        verdict = {
            "error": found.error,
            "score": found.score,
            "is_anomaly": found.score > threshold,
            "worst_column": names[found.worst],
            "blanks": found.blanks,
        }
        tables = [pd.DataFrame(verdict), pd.DataFrame(found.codes).add_prefix("code_")]
        if reconstructions is not None:
            tables.append(self.encoder.decode(reconstructions).add_prefix("reconstruction_"))
        return pd.concat(tables, axis=1)

    def __repr__(self) -> str:
        layers = "-".join(str(width) for width in self.network.architecture.widths)
        return (
            f"<Model of {listing(self.columns)}; layers {layers}; "
            f"flags scores above {self.threshold():.3g} (quantile {self.quantile:g})>"
        )


def _errors(evidence: Evidence, values: np.ndarray) -> np.ndarray:
    """Each row's RMSE over its `values` columns that are not blank."""
    residuals = evidence.rows - evidence.outputs
    residuals[evidence.blank] = 0
    return np.sqrt(squared_lengths(residuals) / values)
