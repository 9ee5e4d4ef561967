import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from straddled.detection.labels import detection


@given(st.lists(st.tuples(st.integers(-3, 3) | st.floats(-1e6, 1e6), st.booleans())))
def test_auroc_and_average_precision_are_scikit_learns(rows):
    scores, marks = map(np.array, zip((0.0, False), (1.0, True), *rows, strict=True))
    found = detection(scores, marks.astype(int), anomaly=1)
    expected = {"auroc": roc_auc_score(marks, scores), "average_precision": average_precision_score(marks, scores)}
    assert found == pytest.approx(expected)
