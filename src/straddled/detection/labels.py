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
    from sklearn.metrics import average_precision_score, roc_auc_score  # a second to import, so only when needed

    return {
        "auroc": float(roc_auc_score(marked, table.score)),
        "average_precision": float(average_precision_score(marked, table.score)),
    }
