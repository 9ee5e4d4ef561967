"""How well scores find the rows that a binary label marks."""

import numpy as np
import pandas as pd

NORMAL_WORDS = {"0.0", "false", "no", "n", "normal", "ok", "good", "healthy", "benign", "inlier", "pass"}


def _counts(labels: np.ndarray | None) -> pd.Series:
    return pd.Series(labels).replace("", None).value_counts().sort_index()


def commonest(labels: np.ndarray | None) -> str:
    """The commonest label, as text; empty if none leads."""
    modes = _counts(labels).nlargest(1, keep="all")
    return str(modes.index[0]) if len(modes) == 1 else ""


def anomaly_class(labels: np.ndarray | None, usual: str) -> object:
    """Of two classes the one that is not normal, or None where that cannot be told.

    Normal is a word that says so, or else the `usual` class of the training rows, or else one that far outnumbers
    the other here. A bare majority is no guide, as test rows are often balanced on purpose.
    """
    counts = _counts(labels)
    if len(counts) != 2:
        return None
    by_word = [label for label in counts.index if str(label).lower() in NORMAL_WORDS]
    by_training = [label for label in counts.index if str(label) == usual]
    by_number = list(counts.index[counts > 0.75 * counts.sum()])
    for normal in (by_word, by_training, by_number):
        if len(normal) == 1:
            return counts.index.drop(normal)[0]
    return None


def label_text(label: object) -> str:
    return str(label).removesuffix(".0")


def detection(scores: np.ndarray, labels: np.ndarray | None, anomaly: object) -> dict[str, float]:
    """AUROC and average precision over the labelled rows; nothing unless both classes are among them."""
    if anomaly is None:
        return {}
    table = pd.DataFrame({"score": scores, "label": pd.Series(labels).replace("", None)}).dropna()
    marked = table.label == anomaly
    if marked.nunique() < 2:
        return {}
    return _ranking(table.score.to_numpy(float), marked.to_numpy(bool))


def _ranking(scores: np.ndarray, is_anomaly: np.ndarray) -> dict[str, float]:
    """As scikit-learn's, which take longer to import than the rest of a small `evaluate` takes to run."""
    _, ranks = np.unique(-scores, return_inverse=True)  # tied rows are flagged together
    flagged = np.bincount(ranks).cumsum()
    hits = np.bincount(ranks, is_anomaly).cumsum()
    recall = np.append(0, hits / hits[-1])
    false_alarm_rate = np.append(0, (flagged - hits) / (flagged[-1] - hits[-1]))
    return {
        "auroc": float(np.trapezoid(recall, false_alarm_rate)),
        "average_precision": float(np.diff(recall) @ (hits / flagged)),
    }
