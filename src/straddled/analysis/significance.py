"""Intervals and tests over runs. Where the runs cannot support one, it is NaN."""

import numpy as np
from scipy.special import stdtr, stdtrit


def _variance(values: np.ndarray) -> np.ndarray:
    """Along the first axis, and exactly 0 for equal values."""
    return (values - values[0]).var(axis=0, ddof=1)


def half_interval(values: np.ndarray) -> np.ndarray:
    """Half the width of the 95% Student interval of the mean over the first axis."""
    if len(values) < 2:
        return np.full(values.shape[1:], np.nan)
    variance = _variance(values)
    return np.where(variance > 0, stdtrit(len(values) - 1, 0.975) * np.sqrt(variance / len(values)), np.nan)


def _two_sided(difference: float, variance: float, freedom: int) -> float:
    return float(2 * stdtr(freedom, -abs(difference) / variance**0.5)) if variance > 0 else np.nan


def student_p(a: np.ndarray, b: np.ndarray) -> float:
    """The paper's test: two-sided Student's t for independent samples."""
    if min(len(a), len(b)) < 2:
        return np.nan
    freedom = len(a) + len(b) - 2
    pooled = ((len(a) - 1) * _variance(a) + (len(b) - 1) * _variance(b)) / freedom
    return _two_sided(a.mean() - b.mean(), float(pooled) * (1 / len(a) + 1 / len(b)), freedom)


def paired_p(differences: np.ndarray) -> float:
    """Two-sided t-test of differences between runs that shared a split."""
    count = len(differences)
    return _two_sided(differences.mean(), float(_variance(differences)) / count, count - 1) if count > 1 else np.nan


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's correction for testing several initialisers at once. NaN is no test.

    >>> holm(np.array([0.04, np.nan, 0.01])).tolist()
    [0.04, nan, 0.02]
    """
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    corrected = np.full(len(p_values), np.nan)
    corrected[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return corrected
