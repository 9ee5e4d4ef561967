"""Comparisons that are killed, lose their store, or run on a cluster, all give the table of an undisturbed one."""

import os
import shlex
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import optuna
import pandas as pd
import psutil
import pytest
import requests
import torch
from mlflow import MlflowClient
from mlflow.entities import Param
from torch import nn

import straddled

SETTINGS = {"initializers": "straddled,he_normal", "runs": 4, "epochs": 80}
COMPARE = "compare " + " ".join(f"--{key} {value}" for key, value in SETTINGS.items())


@pytest.fixture(scope="module")
def assert_usual_table():
    usual = straddled.compare(jobs=1, **SETTINGS).table

    def check(folder):
        timeless = [name for name in usual if "seconds" not in name]
        found = pd.read_csv(f"{folder}/summary.csv").astype(usual.dtypes)
        pd.testing.assert_frame_equal(found[timeless], usual[timeless], rtol=1e-12)

    return check


def started(command, client, seeds):
    """The command's process, once that many of its runs have finished."""
    process = psutil.Popen(["straddled", *shlex.split(command)], stderr=subprocess.PIPE, text=True)
    wait_for(process, lambda: len(finished_seeds(client)) >= seeds)
    return process


def wait_for(process, condition):
    while not condition():
        assert process.poll() is None, process.communicate()[1]
        time.sleep(0.02)


def freeze(process):
    """While the store's lock is ours, or the process might keep it."""
    with closing(sqlite3.connect("mlflow.db", timeout=60)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        process.suspend()
        wait_for(process, lambda: process.status() == psutil.STATUS_STOPPED)


def finished_seeds(client):
    runs = client.search_runs(["0"], "tags.straddled.kind = 'seed' and attributes.status = 'FINISHED'")
    return {run.info.run_id for run in runs}


def assert_one_whole_tree(client):
    runs = client.search_runs(["0"], "tags.straddled.kind != 'train'")
    assert Counter((run.data.tags["straddled.kind"], run.info.status) for run in runs) == {
        ("compare", "FINISHED"): 1,
        ("initializer", "FINISHED"): 2,
        ("seed", "FINISHED"): 8,
    }
    for run in runs:
        assert sorted(point.step for point in client.get_metric_history(run.info.run_id, "val_loss")) == list(range(81))


def test_a_killed_comparison_resumes(store, cli, assert_usual_table):
    process = started(f"{COMPARE} --jobs 1", store, 5)
    try:
        freeze(process)
        assert "still running" in cli(f"{COMPARE} --resume", fails=True)
    finally:
        process.kill()
    process.wait()
    [parent] = store.search_runs(["0"], "tags.straddled.kind = 'compare'")
    store.set_tag(parent.info.run_id, "straddled.owner", '["elsewhere", 1, 0]')
    assert "still running" in cli(f"{COMPARE} --resume", fails=True)  # it was heard from just now
    store.set_tag(parent.info.run_id, "straddled.owner", parent.data.tags["straddled.owner"])
    before = finished_seeds(store)
    store.update_run(min(before), name="renamed in the UI")
    retry = store.create_run("0", tags=parent.data.tags).info.run_id  # one that was ended before any run was done
    store.log_batch(retry, params=[Param(*item) for item in parent.data.params.items()])
    assert "epochs was 80 and is now 9" in cli(COMPARE.replace("epochs 80", "epochs 9 --resume"), fails=True)
    assert f"{len(before)} of 8 runs had finished" in cli(f"{COMPARE} --resume --out o")
    assert before <= finished_seeds(store)
    store.delete_run(retry)
    assert_usual_table("o")
    assert_one_whole_tree(store)
    assert Path("o/matrices_straddled.png").exists() and "champion" in cli("register --name best")


def test_results_for_other_labels_are_not_taken_up(store, cli, sensors):
    table = sensors(60)
    for sign, count in ((1, 0), (1, 1), (-1, 0)):
        table.assign(kind=sign * table.flow > 0.3).to_csv("t.csv")
        options = "--data t.csv --label kind --initializers pca --runs 1 --epochs 1"
        assert f"{count} of 1 runs had finished" in cli(f"compare {options} --resume")


def test_a_users_model_is_resumed_only_if_interrupted_and_unchanged(store, sensors):
    def resumed(width):
        def make():
            return nn.Sequential(nn.Linear(6, width), nn.Linear(width, 6))

        options = {"initializers": "he_normal", "runs": 1, "epochs": 1, "architecture": make}
        return straddled.compare(sensors(60), 1, resume=True, **options).best.results[0]

    first = resumed(2)
    [parent] = store.search_runs(["0"], "tags.straddled.kind = 'compare'")
    store.set_terminated(parent.info.run_id, "KILLED")
    with pytest.raises(straddled.StraddledError, match="model has changed"):
        resumed(3)
    assert resumed(2).kept.seconds == first.kept.seconds  # so it was not trained again
    assert resumed(3).network.kernels[0].shape == (6, 3)


def assert_a_log_is_registered_and_served(cli, server, plant):
    """With categories and a time, through the tracking server that the environment names."""
    plant().to_csv("log.csv", index=False)
    cli("train --data log.csv --time time --epochs 2 --register plant")
    model = straddled.load("models:/plant@champion")
    assert f"latest {model.history} rows" in MlflowClient().get_registered_model("plant").description
    log = plant(200, seed=1, start="2026-02-02").astype({"time": str})
    log.loc[199, "mode"] = "fire"
    whole = model.predict(log)
    with server("mlflow", "models", "serve", "-m", "models:/plant@champion", "--env-manager", "local") as address:
        for end in (1, 30, 170, 200):
            records = log[:end].tail(model.history).to_dict("records")
            reply = requests.post(f"{address}/invocations", json={"dataframe_records": records}, timeout=60)
            newest = reply.json()["predictions"][-1]
            assert newest["score"] == pytest.approx(whole.score[end - 1], abs=1e-9)
        assert (newest["is_anomaly"], newest["worst_column"]) == (True, "mode")
        as_csv = {"headers": {"Content-Type": "text/csv"}, "timeout": 60}
        reply = requests.post(f"{address}/invocations", log[::-1].to_csv(index=False), **as_csv)
        assert [row["score"] for row in reply.json()["predictions"]] == pytest.approx(whole.score[::-1].tolist())
        reply = requests.post(f"{address}/invocations", log.assign(time="soon").to_csv(index=False), **as_csv)
        assert reply.status_code == 400 and "must be a date" in reply.text


def test_a_tracking_server_serves_a_log_and_training_outlives_it(
    store, cli, server, monkeypatch, assert_usual_table, plant
):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    local = store.tracking_uri
    with server("mlflow", "server", "--workers", "1", "--backend-store-uri", local) as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        assert_a_log_is_registered_and_served(cli, server, plant)
        process = started(f"{COMPARE} --jobs 1", store, 1)
    errors = process.communicate()[1]
    assert process.returncode == 1 and "--resume" in errors and "Traceback" not in errors
    assert_usual_table(next(Path().glob("straddled-results-*")))

    monkeypatch.setenv("MLFLOW_TRACKING_URI", local)
    assert "8 of 8 runs had finished" in cli(f"{COMPARE} --resume --out o")
    assert_usual_table("o")
    assert_one_whole_tree(MlflowClient(local))
    assert not list(Path().glob("straddled-unlogged-*"))


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """A scheduler's address, a client, and two workers, which have no way to the store."""
    distributed = pytest.importorskip("distributed")
    (elsewhere := tmp_path / "cluster").mkdir()
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "s.json",
    ]

    def start(*words):
        environment = psutil.Process().environ() | {"MLFLOW_TRACKING_URI": "none://", "OMP_NUM_THREADS": "1"}
        command = [sys.executable, "-m", "dask", *words, *common]
        return psutil.Popen(command, cwd=elsewhere, env=environment, stderr=subprocess.DEVNULL)

    processes = [
        start("scheduler", "--port", "0"),
        *(start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)),
    ]
    try:
        with distributed.Client(scheduler_file=str(elsewhere / "s.json"), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield client.scheduler.address, client, processes[1:]
    finally:
        for process in processes:
            if process.poll() is None:
                process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_table(store, cli, cluster, assert_usual_table):
    address, client, workers = cluster
    doomed = {pid: name for name, pid in client.run(os.getpid).items()}[workers[0].pid]

    def die_in_the_first_training(dask_worker):
        dask_worker.log_event = lambda topic, _: topic.startswith("straddled") and os.kill(os.getpid(), signal.SIGKILL)

    client.run(die_in_the_first_training, workers=[doomed])
    cli(f"{COMPARE} --scheduler {address} --out o")
    assert workers[0].poll() == -signal.SIGKILL
    assert_usual_table("o")
    assert_one_whole_tree(store)
    if not torch.cuda.is_available():
        assert "needs a GPU" in cli(f"{COMPARE} --scheduler {address} --device cuda", fails=True)
    [held] = client.run(lambda dask_worker: list(dask_worker.plugins)).values()
    assert not any("straddled" in name for name in held)

    cli(f"explore --scheduler {address} --trials 8 --seeds 1 --runs 1 --epochs 120 --study s")
    states = {trial.state.name for trial in optuna.load_study(study_name="s", storage="sqlite:///optuna.db").trials}
    assert "COMPLETE" in states and states <= {"COMPLETE", "PRUNED"}
