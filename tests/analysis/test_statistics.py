import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from straddled.analysis.convergence import Convergence
from straddled.analysis.significance import half_interval, paired_p, student_p
from straddled.detection.labels import anomaly_class, detection


def test_tests_and_intervals_agree_with_scipy():
    a, b = np.random.default_rng(0).normal(size=(2, 8))
    assert student_p(a, b[:5]) == pytest.approx(stats.ttest_ind(a, b[:5]).pvalue)
    assert paired_p(a - b) == pytest.approx(stats.ttest_rel(a, b).pvalue)
    assert a.mean() + half_interval(a) == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval().high)


@pytest.mark.parametrize("runs", [np.array([0.1]), np.full(7, 0.1)])
def test_one_run_or_identical_runs_invent_nothing(runs):
    assert np.isnan([half_interval(runs), student_p(runs, runs + 1), paired_p(runs)]).all()


@given(st.lists(st.integers(0, 5), min_size=1, max_size=20), st.integers(1, 6))
def test_convergence_is_the_papers_rule(curve, alpha):
    starts = range(1, len(curve) - alpha + 1)
    expected = next((t for t in starts if all(abs(loss - curve[t]) <= 1 for loss in curve[t : t + alpha])), None)
    assert Convergence(1, alpha).epoch(np.array(curve)) == expected


@pytest.mark.parametrize(
    ("labels", "usual", "anomaly"),
    [
        ([0.0, 1, 1], "", 1),
        (["normal", "outlier", "outlier", ""], "", "outlier"),
        (["a", "b", "b", "b", "b"], "a", "b"),
        ([1.0, 1, 1, 1, -1, np.nan], "", -1),
        (["a", "b", "b"], "", None),
        ([0.0, 1, 2], "0.0", None),
    ],
)
def test_which_class_is_the_anomaly(labels, usual, anomaly):
    assert anomaly_class(np.array(labels), usual) == anomaly


def test_detection_leaves_out_rows_with_no_label():
    found = detection(np.array([1.0, 2, 3, 9]), np.array([0, 1, 0, np.nan]), 1)
    assert found == {"auroc": 0.5, "average_precision": 0.5}
