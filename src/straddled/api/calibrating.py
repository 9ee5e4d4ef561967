"""`straddled.calibrate`: a new threshold for a trained model."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import StraddledError
from ..core.spelling import spelled
from ..detection.answers import Request
from ..detection.evaluation import labelled_scores
from ..detection.model import Model
from ..detection.overview import Overview, percent
from ..detection.prediction import watched
from ..detection.scoring import Scoring
from ..detection.storage import WITHIN_MLFLOW_MODEL
from ..detection.threshold import NormalScores
from ..io.results import MODEL, Outputs, results_folder
from ..reports.console import Console
from .registering import register_model
from .scoring import inputs_of, opened, scoring_of

OUTPUTS = Outputs("calibration", (MODEL,))
FEWEST_ROWS = 10


@dataclass(frozen=True, eq=False, repr=False)
class Recalibration:
    """What `straddled.calibrate` returns. It prints as a few sentences.

    Attributes:
        model: The model with its new threshold. It gives the same scores as before.
        measures: The `threshold` and the `earlier_threshold`; the `flagged_share` and the `earlier_flagged_share`
            of the rows that set it; and how many `rows` those were.
        run_id: The MLflow run, or None if it was not tracked.
    """

    model: Model
    measures: dict[str, float]
    run_id: str | None = None

    def __str__(self) -> str:
        measures = self.measures
        return (
            f"Set the threshold to {measures['threshold']:.3g} on {measures['rows']:,} rows, of which it flags "
            f"{percent(measures['flagged_share'])}. It was {measures['earlier_threshold']:.3g}, and flagged "
            f"{percent(measures['earlier_flagged_share'])}."
        )

    __repr__ = __str__


def calibrate(
    model: Model | str | PathLike,
    data: Any,
    *,
    quantile: float | None = None,
    label: Any = None,
    normal: Any = None,
    out: str | PathLike | None = None,
    track: bool = False,
    register: str | None = None,
    verbose: bool = False,
    **read_options: Any,
) -> Recalibration:
    """Set a model's threshold on new normal rows, without training. The model that is given stays as it is.

    Args:
        model: A model, its folder, or a URI such as models:/NAME@champion.
        data: A path, a DataFrame or an array, with the model's columns. The model should not have trained on it.
        quantile: The share of these rows to leave unflagged. By default, as trained.
        label: A column, or an array, that marks anomalies among the rows. Only the normal ones are then used.
        normal: The label of those, as for `evaluate`.
        out: A folder for `model/`.
        track: Whether to log the new model to MLflow.
        register: A name under which to register it. If the model is that name's champion, the new version takes
            its place. It implies `track`.
        verbose: Whether to print what the command prints.
        **read_options: How to read the table, such as `missing=-200`.

    Returns:
        The result, with the new `model`.

    Example:
        ::

            straddled.calibrate("models:/pump@champion", "after-service.csv", register="pump")
    """
    console = Console(verbose)
    if register is not None:
        from ..tracking.registry import check_name

        check_name(register)
    if out and (Path(out).expanduser() / WITHIN_MLFLOW_MODEL).exists():
        raise StraddledError(f"{spelled('out')} is a folder for the new model/, and {out} is a model. Choose another.")
    earlier = opened(model)
    overview = Overview(earlier, quantile)
    scoring = scoring_of(earlier, data, read_options)
    with results_folder(out, OUTPUTS, inputs_of(model, scoring), console.warn) as folder:
        result = _recalibrated(earlier, _normal_scores(scoring, overview, label, normal), overview.quantile)
        console.echo(*scoring.notes, *overview.about_blanks(), str(result))
        if overview.changes:
            console.echo(
                overview.about_changes(), "A higher threshold also hides small faults. To find those, train again."
            )
        if out or track or register:
            result.model.save(folder / MODEL)
        if track or register:
            from ..tracking.calibration import log_calibration

            origins = [] if isinstance(model, Model) else [model]
            origins += [f"models:/{register}@champion"] if register else []
            tracker, model_id = log_calibration(
                result.model, folder / MODEL, result.measures, scoring.table.name, origins
            )
            result = replace(result, run_id=tracker.parent)
            console.echo(f"The model is models:/{model_id}", tracker.directions)
    if out:
        console.echo(f"The model is in {Path(out, MODEL)}")
    if register:
        register_model(result, register, verbose=verbose)
    return result


def _normal_scores(scoring: Scoring, overview: Overview, label: Any, normal: Any) -> np.ndarray:
    if label is not None:
        labelled = labelled_scores(scoring, overview, label, normal)
        scores = labelled.scores[labelled.is_normal]
    elif normal is not None:
        raise StraddledError(f"{spelled('normal')} is a value of a label. Name that column in {spelled('label')}.")
    else:
        blocks = watched(scoring.blocks(Request()), [overview])
        scores = np.concatenate([block.answers.score.to_numpy() for block in blocks])
    scores = scores[np.isfinite(scores)]
    if len(scores) < FEWEST_ROWS:
        raise StraddledError(
            f"{scoring.table.name} has {len(scores)} normal rows with a score, and a threshold takes at least "
            f"{FEWEST_ROWS}. Give more: some hundreds, if you can."
        )
    return scores


def _recalibrated(earlier: Model, scores: np.ndarray, quantile: float) -> Recalibration:
    model = earlier.with_threshold(NormalScores.of(scores), quantile)
    measures = {
        "threshold": model.threshold(),
        "earlier_threshold": earlier.threshold(),
        "flagged_share": float(np.mean(scores > model.threshold())),
        "earlier_flagged_share": float(np.mean(scores > earlier.threshold())),
        "rows": len(scores),
    }
    return Recalibration(model, measures)
