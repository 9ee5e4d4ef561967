"""How well scores find the rows that a binary label marks."""

import numpy as np
import pandas as pd


def anomaly_class(labels: np.ndarray | None) -> object:
    """Of two classes, 1 or true or yes beside its opposite, and otherwise the rarer. None unless there are two."""
    counts = pd.Series(labels).replace("", None).value_counts().sort_index()
    if len(counts) != 2:
        return None
    words = [str(name).lower() for name in counts.index]
    return counts.index[1] if words in (["0.0", "1.0"], ["false", "true"], ["no", "yes"]) else counts.idxmin()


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
