"""Intervals and tests over runs. Where the runs cannot support one, it is NaN.

SciPy's statistics are slow to import, so each function does that only once it has runs enough. `train` has one.
"""

import warnings

import numpy as np


def _varies(values: np.ndarray) -> np.ndarray:
    """Along the first axis. Rounding can give equal values a variance, and so a test of noise."""
    return (values != values[:1]).any(axis=0)


def half_interval(values: np.ndarray) -> np.ndarray:
    """Half the width of the 95% Student interval of the mean over the first axis."""
    if len(values) < 2:
        return np.full(values.shape[1:], np.nan)
    from scipy import stats

    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return np.where(_varies(values), half, np.nan)


def student_p(a: np.ndarray, b: np.ndarray) -> float:
    """The paper's test: two-sided Student's t for independent samples."""
    if min(len(a), len(b)) < 2 or not (_varies(a) or _varies(b)):
        return np.nan
    from scipy import stats

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # one of the two may be constant
        return float(stats.ttest_ind(a, b).pvalue)


def paired_p(differences: np.ndarray) -> float:
    """Two-sided t-test of differences between runs that shared a split."""
    if not _varies(differences):
        return np.nan
    from scipy import stats

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # they may be nearly constant
        return float(stats.ttest_1samp(differences, 0).pvalue)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's correction for testing several initialisers at once. NaN is no test.

    >>> holm(np.array([0.04, np.nan, 0.01])).tolist()
    [0.04, nan, 0.02]
    """
    tests = np.count_nonzero(np.isfinite(p_values))
    order = np.argsort(p_values)[:tests]  # NaN sorts last
    scaled = p_values[order] * np.arange(tests, 0, -1)
    corrected = np.full(len(p_values), np.nan)
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return corrected
