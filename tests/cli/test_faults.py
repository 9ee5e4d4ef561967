"""Faults of the machine and of the input. Those in mid-sweep are in test_long_jobs.py."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from mlflow import MlflowClient

import straddled
from straddled.cli import main
from straddled.comparison.plan import Comparison
from straddled.core import memory
from straddled.data.dataset import Dataset
from straddled.parallel.placement import Placement


def test_a_kill_while_the_store_is_being_made_leaves_none_half_made(tmp_path):
    command = [sys.executable, "-c", "from straddled.tracking.store import open_store; open_store().create_run('0')"]
    process = subprocess.Popen(command, cwd=tmp_path)
    while not any(path.stat().st_size for path in tmp_path.glob(".straddled-scratch-*/*/mlflow.db")):
        assert process.poll() is None
        time.sleep(0.005)
    process.kill()
    process.wait()
    subprocess.run(command, cwd=tmp_path, check=True)
    assert len(MlflowClient(f"sqlite:///{tmp_path}/mlflow.db").search_runs(["0"])) == 1


def test_a_model_outlives_a_store_with_no_room_for_it(store, cli, sensors, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(MlflowClient, "log_artifact", full)
    sensors().to_csv("t.csv")
    assert "free space" in cli("train --data t.csv --epochs 2", fails=True)
    [kept] = Path().glob("straddled-results-*")
    assert len(straddled.load(kept / "model").columns) == 6
    assert [run.info.status for run in store.search_runs(["0"])] == ["FAILED"]


def test_a_model_outlives_an_interrupt_while_it_is_logged(store, sensors, monkeypatch):
    monkeypatch.setattr(MlflowClient, "log_artifact", lambda *_: signal.raise_signal(signal.SIGTERM))
    sensors().to_csv("t.csv")
    assert CliRunner().invoke(main, "train --data t.csv --epochs 2").exit_code == 130
    [kept] = Path().glob("straddled-results-*")
    assert len(straddled.load(kept / "model").columns) == 6


def test_a_half_written_model_replaces_no_whole_one(store, cli, sensors, monkeypatch):
    def cut_short(path, **options):
        Path(path).mkdir()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    sensors().to_csv("t.csv")
    cli("train --data t.csv --epochs 1 --out o")
    monkeypatch.setattr(mlflow.pyfunc, "save_model", cut_short)
    assert "free space" in cli("train --data t.csv --epochs 1 --out o", fails=True)
    assert len(straddled.load("o/model").columns) == 6


def test_column_names_stay_text_everywhere(store, cli, sensors):
    names = ["<script>alert(1)</script>", "=SUM(A1:A9)", "../a/b\\c", "温度", "давление 'x'", "$\\frac{$"]
    table = sensors(200).set_axis(names, axis=1).assign(**{"<i>类别/$^$": ["=好", "<b>"] * 100})
    table.to_csv("t.csv", index=False)
    cli("compare --data t.csv --label last --initializers pca --runs 1 --epochs 1 --out c")
    page = Path("c/report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "温度" in page and not any(tag in page for tag in ("<script>a", "<i>", "<b>"))
    cli("train --data t.csv --label last --epochs 1 --out o")
    cli("predict o/model t.csv --reconstruct --out s.csv")
    scores = pd.read_csv("s.csv")
    assert set(scores.worst_column) <= {name.replace("=", "'=") for name in names}
    assert set(scores.iloc[:, 0]) == {"'=好", "<b>"}
    served = mlflow.pyfunc.load_model("o/model").predict(table[names[::-1]])
    np.testing.assert_allclose(served.score, scores.score, rtol=1e-5)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --data long.npy", "Reading long.npy needs about 8.0 GB"),
        ("train --layers 20000,20000", "narrower --layers"),
        ("compare --layers 2000,2000", "fewer --runs"),
    ],
)
def test_what_cannot_fit_in_memory_is_refused_before_any_run(store, cli, monkeypatch, command, message):
    Path("limit").write_text("2000000000")
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", ["limit"])
    np.lib.format.open_memmap("long.npy", "w+", np.uint8, (10_000_000, 100))  # a sparse file, which takes no room
    assert message in cli(command, fails=True)
    assert not store.search_runs(["0"])


def test_no_more_workers_start_than_memory_holds(tmp_path, monkeypatch):
    (tmp_path / "limit").write_text("1000000000")
    monkeypatch.setattr(memory, "CONTAINER_LIMITS", [tmp_path / "limit"])
    plan = Comparison.plan(Dataset.of(np.eye(9)), "straddled", runs=9, layers=(2500, 2500), device="cpu")
    assert 1 < Placement.of(plan.data, plan.trainings[0], 9, 9, None).workers < 5


@pytest.mark.parametrize(
    ("option", "module", "remedy"),
    [
        ("--engine torch", "torch", "pip install torch"),
        ("--dropout 0.1", "torch", "pip install torch"),
        ("--engine keras", "keras", "pip install keras tensorflow"),
        ("--scheduler tcp://127.0.0.1:8786", "distributed", "pip install distributed"),
    ],
)
def test_a_missing_extra_is_one_line(store, cli, monkeypatch, option, module, remedy):
    monkeypatch.setitem(sys.modules, module, None)
    assert cli(f"compare --runs 1 --epochs 1 {option}", fails=True).endswith(remedy)
