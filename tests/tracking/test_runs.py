import sqlite3
from contextlib import closing

import numpy as np
import pytest

from straddled import StraddledError
from straddled.tracking.runs import tracked
from straddled.tracking.store import insert_curves, store_errors


def test_a_long_curve_reads_back_whole_through_mlflow(store):
    values = np.random.default_rng(0).random(300)
    values[7] = np.nan
    with tracked("train", "curves") as runs:
        runs.metrics(runs.parent, [(key, value, at) for at, value in enumerate(values) for key in "ab"])
        left = insert_curves(store.tracking_uri, runs.parent, [("c", 1.0, 0, at) for at in range(200)])
    assert left == [("c", 1.0, 0, 199)]  # so this MLflow's table is the one that we know
    history = sorted(store.get_metric_history(runs.parent, "b"), key=lambda point: point.step)
    np.testing.assert_array_equal([point.value for point in history], values)
    assert store.get_run(runs.parent).data.metrics == {"a": values[-1], "b": values[-1]}


def test_a_store_that_another_holds_is_not_taken_for_a_full_one(store):
    with closing(sqlite3.connect("mlflow.db")) as holder, closing(sqlite3.connect("mlflow.db", timeout=0)) as other:
        holder.execute("BEGIN EXCLUSIVE")
        with pytest.raises(StraddledError, match=r"is locked\. End the paused command"), store_errors():
            other.execute("SELECT * FROM runs")
