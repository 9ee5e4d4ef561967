"""A model's scores against the labels of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.errors import StraddledError, listing, unknown
from ..core.spelling import spelled
from ..data.labels import read_labels
from ..features.levels import BLANKS, level_key
from ..io.options import columns_named
from .answers import Request
from .labels import NORMAL_WORDS, detection, label_text
from .overview import Overview, percent
from .prediction import Watcher, watched
from .scoring import Scoring
from .series.evaluation import events_in_words

ANOMALY_WORDS = {"1", "true", "yes", "y", "anomaly", "anomalous", "abnormal", "outlier", "fault", "fail", "bad"}
MOST_ARE_NORMAL = 0.75


class Labelled(NamedTuple):
    """For each row of a table, in order."""

    scores: np.ndarray  # NaN where it has none
    is_normal: np.ndarray
    is_anomaly: np.ndarray  # a row whose label is blank is neither
    normal: str  # which rows are normal, in words


def labelled_scores(
    scoring: Scoring, overview: Overview, label: Any, normal: Any, watchers: Sequence[Watcher] = ()
) -> Labelled:
    """`label` is a column's name, or has a label for each row. `normal` is the label of normal rows, or None."""
    name = _label_column(scoring, label) if isinstance(label, str) else None
    if name and name not in scoring.kept:
        scoring.kept.append(name)
    scores = []
    cells = []
    for block in watched(scoring.blocks(Request(overview.quantile)), [overview, *watchers]):
        scores.append(block.answers.score.to_numpy())
        if name:
            cells.append(block.cells[name])
    labels = pd.concat(cells, ignore_index=True) if name else pd.Series(np.ravel(label))
    if len(labels) != overview.count:
        raise StraddledError(
            f"{spelled('label')} has {len(labels):,} values for {overview.count:,} rows. Give one each."
        )

    classes = _classes(labels)
    normals = _normal_classes(classes.value_counts(), normal)
    is_normal = classes.isin(normals).to_numpy()
    in_words = f"{name or 'label'} = {listing(normals)}" if normals else "none"
    return Labelled(np.concatenate(scores), is_normal, classes.notna().to_numpy() & ~is_normal, in_words)


def _label_column(scoring: Scoring, label: str) -> str:
    names = list(scoring.table.head.columns)
    found = columns_named(label or scoring.table.label, names)
    if len(found) != 1:
        raise StraddledError(f"Name the one column that marks anomalies in {spelled('label')}, from {listing(names)}.")
    return found[0]


def _classes(labels: pd.Series) -> pd.Series:
    """As categories, under one spelling for each."""
    places, values = pd.factorize(read_labels(labels, "auto").values)
    texts = [label_text(value) if isinstance(value, float) else value for value in values.tolist()]
    keys = [None if text in BLANKS else _key(text) for text in texts]
    return pd.Series(pd.Categorical([*keys, None])[places])


def _key(label: object) -> str:
    return level_key(str(label).strip()).lower()


def _normal_classes(counts: pd.Series, given: Any) -> list[str]:
    """Those given; or words that say so; or else one that far outnumbers the rest. `counts` has the commonest first."""
    classes = list(counts.index)
    if not classes:
        raise StraddledError(f"Every label is blank. Give {spelled('label')} a column that marks the anomalies.")
    if given is not None:
        if _key(given) not in classes:
            raise unknown("label", str(given), classes)
        return [_key(given)]
    words = set(map(_key, NORMAL_WORDS))
    by_word = [each for each in classes if each.rstrip(".") in words]
    if by_word or ANOMALY_WORDS.issuperset(classes):
        return by_word
    by_elimination = [each for each in classes if each not in ANOMALY_WORDS - {"1"}]  # 1 is normal to scikit-learn
    if len(by_elimination) == 1 or counts.iloc[0] > MOST_ARE_NORMAL * counts.sum():
        return by_elimination[:1]
    raise StraddledError(f"The labels are {listing(classes)}. Say in {spelled('normal')} which of them is normal.")


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `straddled.evaluate` returns. It prints as a few sentences.

    Attributes:
        labelled: Each row's score, and whether its label is normal or an anomaly.
        threshold: The score above which a row was flagged.
        run_id: The MLflow run, or None if it was not tracked.
        event_measures: For a log, those of `measures` that count events and alarms.
    """

    labelled: Labelled
    threshold: float
    run_id: str | None = None
    event_measures: dict[str, float] = field(default_factory=dict)

    @property
    def table(self) -> pd.DataFrame:
        """What `summary.csv` holds: `measures`, as one row."""
        return pd.DataFrame([self.measures])

    @cached_property
    def measures(self) -> dict[str, float]:
        """Over the rows that have a label. Rates are shares, and NaN where the table has no row to tell by."""
        scores, is_normal, is_anomaly, _ = self.labelled
        has_label = is_normal | is_anomaly
        is_flagged = scores > self.threshold
        normals = int(np.count_nonzero(is_normal))
        anomalies = int(np.count_nonzero(is_anomaly))
        found = int(np.count_nonzero(is_flagged & is_anomaly))
        false_alarms = int(np.count_nonzero(is_flagged & is_normal))
        flagged = found + false_alarms
        ranking = detection(scores[has_label], is_anomaly[has_label], anomaly=True)
        return {
            "auroc": ranking.get("auroc", np.nan),
            "average_precision": ranking.get("average_precision", np.nan),
            "f1": _share(2 * found, anomalies + flagged) if anomalies else np.nan,
            "false_alarm_rate": _share(false_alarms, normals),
            "missed_alarm_rate": _share(anomalies - found, anomalies),
            "precision": _share(found, flagged),
            "flagged_share": _share(flagged, normals + anomalies),
            "threshold": self.threshold,
            "rows": normals + anomalies,
            "anomalies": anomalies,
            **self.event_measures,
        }

    def __str__(self) -> str:
        measures = self.measures
        normals = measures["rows"] - measures["anomalies"]
        lines = [f"Judged {normals:,} normal rows ({self.labelled.normal}) and {measures['anomalies']:,} anomalies."]
        flagged = f"{percent(measures['flagged_share'])} of the rows are flagged"
        if np.isnan(measures["auroc"]):
            lines.append(f"No AUROC, which takes rows of both kinds; {flagged}.")
        else:
            lines.append(
                f"AUROC {measures['auroc']:.4f}, average precision {measures['average_precision']:.4f} and "
                f"F1 {measures['f1']:.4f}; {flagged}."
            )
        if normals:
            lines.append(f"False alarms: {percent(measures['false_alarm_rate'])} of the normal rows.")
        if measures["anomalies"]:
            lines.append(f"Missed: {percent(measures['missed_alarm_rate'])} of the anomalies.")
        if self.event_measures:
            lines.append(events_in_words(self.event_measures))
        return "\n".join(lines)

    __repr__ = __str__


def _share(part: float, whole: float) -> float:
    return part / whole if whole else np.nan
