"""95% intervals for what one model gains over another, where both were tried on the same rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd

CONFIDENCE = 0.95


class Interval(NamedTuple):
    low: float
    high: float


def mean_gain(*samples: np.ndarray) -> Interval:
    """For the mean of row-by-row gains. Each further sample has the same mean, and adds its own noise to it."""
    from scipy import stats  # slow to import, and most registrations have no contest

    fewest = min(map(len, samples))
    if fewest < 2:
        return Interval(-np.inf, np.inf)
    error = np.sqrt(sum(gains.var(ddof=1) / len(gains) for gains in samples))
    reach = stats.t.ppf((1 + CONFIDENCE) / 2, fewest - 1) * error
    return Interval(float(samples[0].mean() - reach), float(samples[0].mean() + reach))


def auroc_gain(ours: np.ndarray, theirs: np.ndarray, is_anomaly: np.ndarray) -> tuple[float, float, Interval]:
    """The AUROC of each set of scores, and the interval of their difference (DeLong et al. 1988)."""
    our_anomalies, our_normals = _shares_in_order(ours, is_anomaly)
    their_anomalies, their_normals = _shares_in_order(theirs, is_anomaly)
    gain = mean_gain(our_anomalies - their_anomalies, our_normals - their_normals)
    return float(our_anomalies.mean()), float(their_anomalies.mean()), gain


def _shares_in_order(scores: np.ndarray, is_anomaly: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each anomaly the share of normal rows below it, and for each normal row the share of anomalies above it."""
    series = pd.Series(scores)
    others_below = (series.rank() - series.groupby(is_anomaly).rank()).to_numpy()
    normals_below = others_below[is_anomaly]
    anomalies_below = others_below[~is_anomaly]
    return normals_below / len(anomalies_below), 1 - anomalies_below / len(normals_below)
