import re
import sqlite3
from contextlib import closing

import mlflow
import numpy as np
import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

import straddled
from straddled import StraddledError
from straddled.api.registering import register_model
from straddled.tracking.metrics import insert_curves
from straddled.tracking.runs import tracked
from straddled.tracking.store import store_errors


def test_a_long_curve_reads_back_whole_through_mlflow(store):
    values = np.random.default_rng(0).random(300)
    values[7] = np.nan
    with tracked("train", "curves") as runs:
        runs.curves(runs.parent, [(key, value, at) for at, value in enumerate(values) for key in "ab"])
        left = insert_curves(store.tracking_uri, runs.parent, [("c", 1.0, 0, at) for at in range(200)])
    assert left == [("c", 1.0, 0, 199)]  # so this MLflow's table is the one that we know
    history = sorted(store.get_metric_history(runs.parent, "b"), key=lambda point: point.step)
    np.testing.assert_array_equal([point.value for point in history], values)
    assert store.get_run(runs.parent).data.metrics == dict.fromkeys(["a", "b", "curves/a", "curves/b"], values[-1])
    charted = sorted(point.step for point in store.get_metric_history(runs.parent, "curves/b"))
    assert charted == [*range(100), *range(100, 300, 10), 299]


def test_a_store_that_another_holds_is_not_taken_for_a_full_one(store):
    with closing(sqlite3.connect("mlflow.db")) as holder, closing(sqlite3.connect("mlflow.db", timeout=0)) as other:
        holder.execute("BEGIN EXCLUSIVE")
        with pytest.raises(StraddledError, match=r"is locked\. End the paused command"), store_errors():
            other.execute("SELECT * FROM runs")


def test_another_major_version_of_mlflow_logs_its_own_curves(store, monkeypatch):
    monkeypatch.setattr(mlflow, "__version__", "4.0.0")
    rows = [("loss", 1.0, 0, step) for step in range(200)]
    assert insert_curves(store.tracking_uri, store.create_run("0").info.run_id, rows) == rows


def test_the_file_store_takes_a_total_beside_its_parts(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "mlruns").as_uri())
    with tracked("train", "files") as tracker:
        tracker.measures(tracker.parent, {"dead_units": 3, "dead_units/layer_1": 2})
    assert tracker.client.get_run(tracker.parent).data.metrics == {"dead_units": 3, "dead_units.layer_1": 2}


def test_a_store_with_no_experiment_0_and_strict_quotes(store, sensors, monkeypatch):
    """As Databricks is."""
    get_experiment = MlflowClient.get_experiment
    conditions = []

    def without_default(client, experiment_id):
        if experiment_id == "0":
            raise MlflowException("No Experiment with id=0 exists", mlflow.exceptions.RESOURCE_DOES_NOT_EXIST)
        return get_experiment(client, experiment_id)

    def watch(method, place):
        real = getattr(MlflowClient, method)

        def watched(client, *arguments, **options):
            conditions.extend(arguments[place].split(" and "))
            return real(client, *arguments, **options)

        monkeypatch.setattr(MlflowClient, method, watched)

    monkeypatch.setattr(MlflowClient, "get_experiment", without_default)
    watch("search_runs", 1)
    watch("search_model_versions", 0)
    options = {"initializers": "pca", "runs": 1, "epochs": 1, "jobs": 1, "resume": True}
    with pytest.raises(StraddledError, match="Name one in MLFLOW_EXPERIMENT_NAME"):
        straddled.compare(sensors(60), **options)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "/Shared/straddled")
    for _ in range(2):
        straddled.compare(sensors(60), **options)
        register_model(None, "pump")
    assert {condition.partition(" ")[0] for condition in conditions} >= {"name", "tags.`mlflow.parentRunId`"}
    assert all(re.fullmatch(r"(name|attributes\.\w+|tags\.`[\w.]+`) = '[^']+'", each) for each in conditions)
