"""`straddled.evaluate`: a model against labelled rows."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.spelling import spelled
from ..detection.evaluation import Evaluation, labelled_scores
from ..detection.model import Model
from ..detection.overview import Overview, is_far_above, percent
from ..detection.scoring import Scoring
from ..detection.series.evaluation import EventTally
from ..detection.series.scoring import LogScoring
from ..io.results import Outputs, results_folder
from ..reports.console import Console
from .scoring import inputs_of, opened, scoring_of

OUTPUTS = Outputs("evaluation", ("summary.csv", "scores.png"))


def evaluate(
    model: Model | str | PathLike,
    data: Any,
    label: Any = "",
    *,
    normal: Any = None,
    quantile: float | None = None,
    out: str | PathLike | None = None,
    track: bool = False,
    verbose: bool = False,
    **read_options: Any,
) -> Evaluation:
    """Judge a model's scores and its threshold on rows whose anomalies are marked.

    Args:
        model: A model, its folder, or a URI such as models:/NAME@champion.
        data: A path, a DataFrame or an array, with the model's columns.
        label: The column that marks the anomalies, or an array with a label for each row. Rows whose label is
            blank are left out. An .npz file's `y` needs no naming.
        normal: The label of the normal rows; any other is an anomaly. By default 0, false, normal, ok or the like,
            or else a label that three quarters of the rows have.
        quantile: The share of normal rows that the threshold is to leave unflagged. By default, as trained.
        out: A folder for `summary.csv` and `scores.png`.
        track: Whether to log the measures and those files to MLflow.
        verbose: Whether to print what the command prints.
        **read_options: How to read the table, such as `missing=-200`.

    Returns:
        The evaluation. Its `measures`, and the one row of its `table`, have `auroc`, `average_precision`, `f1`,
        `false_alarm_rate` and `missed_alarm_rate`, among others. For a model trained with `time` they also have
        `events`, `events_found`, `false_alarms_per_day`, `delay_rows` and `delay_seconds`.

    Example:
        ::

            straddled.evaluate("models:/pump@champion", "march.csv", label="fault").measures["auroc"]
    """
    console = Console(verbose)
    loaded = opened(model)
    overview = Overview(loaded, quantile)
    scoring = scoring_of(loaded, data, read_options)
    with results_folder(out, OUTPUTS, inputs_of(model, scoring), console.warn) as folder:
        evaluation = _evaluation(scoring, overview, label, normal)
        console.echo(*scoring.notes, *overview.about_blanks(), str(evaluation), *_cautions(evaluation, overview))
        if out or track:
            _write(evaluation, folder)
        if track:
            from ..tracking.runs import tracked

            with tracked("evaluate", f"evaluate {scoring.table.name}") as tracker:
                tracker.measures(tracker.parent, evaluation.measures)
                tracker.say(tracker.parent, str(evaluation))
                tracker.files(tracker.parent, folder)
            console.echo(tracker.directions)
            evaluation = replace(evaluation, run_id=tracker.parent)
    return evaluation


def _evaluation(scoring: Scoring, overview: Overview, label: Any, normal: Any) -> Evaluation:
    if not isinstance(scoring, LogScoring):
        return Evaluation(labelled_scores(scoring, overview, label, normal), overview.threshold)
    tally = EventTally(scoring.alarms(overview.threshold))
    labelled = labelled_scores(scoring, overview, label, normal, [tally])
    measures = tally.measures(labelled.scores > overview.threshold, labelled.is_anomaly)
    return Evaluation(labelled, overview.threshold, event_measures=measures)


def _cautions(evaluation: Evaluation, overview: Overview) -> list[str]:
    lines = []
    scores, is_normal, _, _ = evaluation.labelled
    false_alarms = int((scores[is_normal] > evaluation.threshold).sum())
    if is_far_above(false_alarms, int(is_normal.sum()), overview.promise):
        lines.append(f"The false alarms are far above the {percent(overview.promise)} promised.")
        lines += overview.about_drift()
    if evaluation.measures["auroc"] < 0.5:
        lines.append(
            f"The anomalies score lower than the normal rows. If the labels are reversed, give {spelled('normal')}."
        )
    return lines


def _write(evaluation: Evaluation, folder: Path) -> None:
    from ..reports.scores import labelled_histogram  # matplotlib takes half a second to import

    evaluation.table.to_csv(folder / "summary.csv", index=False)
    labelled_histogram(evaluation, folder / "scores.png")
