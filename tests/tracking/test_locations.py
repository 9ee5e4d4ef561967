"""A local store and a study's storage land where they are meant to, whatever the folder is called."""

import shlex
from pathlib import Path, PureWindowsPath

import optuna
import pytest
from mlflow import MlflowClient
from sqlalchemy.engine import make_url

import straddled
from straddled.io.databases import sqlite_path, sqlite_url


def printed_url(printed, before):
    return shlex.split(printed.partition(before)[2].splitlines()[0])[0]


@pytest.mark.parametrize("name", ["josé (2) it's", "a?b#c 100%"])
def test_both_databases_and_the_printed_commands(name, tmp_path, monkeypatch, cli, sensors):
    folder = tmp_path / name
    folder.mkdir()
    monkeypatch.chdir(folder)
    sensors(60).to_csv("t.csv")
    printed = cli("explore --data t.csv --study s --trials 1 --seeds 1 --runs 1 --epochs 120 --jobs 1")
    assert "champion" in cli("register --name m")
    assert len(straddled.load("models:/m@champion").columns) == 6
    assert list(tmp_path.iterdir()) == [folder]
    assert {path.name for path in folder.iterdir()} == {"t.csv", "mlflow.db", "optuna.db", "mlruns"}

    monkeypatch.chdir(tmp_path)
    assert len(MlflowClient(printed_url(printed, "--backend-store-uri")).search_runs(["0"])) == 2
    assert optuna.get_all_study_names(printed_url(printed, "optuna-dashboard")) == ["s"]


def test_a_windows_drive_and_an_escape_survive_and_a_database_in_memory_has_no_path(tmp_path):
    assert sqlite_path(sqlite_url(tmp_path / "a%20b.db")) == tmp_path / "a%20b.db"
    url = sqlite_url(PureWindowsPath(r"C:\Users\josé (2)\mlflow.db"))
    assert make_url(url).database == "C:/Users/josé (2)/mlflow.db"
    assert sqlite_path("sqlite+pysqlite:///x.db?timeout=5") == Path("x.db").absolute()
    assert sqlite_path("sqlite:///:memory:") is sqlite_path("sqlite://") is None
