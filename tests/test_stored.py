"""What users have stored must keep opening. The files in stored/, format 1 unless named, are never made again."""

import shutil
import socket
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient

import straddled
from straddled.tracking.runs import user

STORED = Path(__file__).with_name("stored")


def test_a_model_gives_the_scores_that_it_gave(cli, tmp_path):
    cli("predict", STORED / "model", STORED / "rows.csv", "--out", tmp_path / "now.csv")
    now = pd.read_csv(tmp_path / "now.csv").drop(columns="blanks")
    pd.testing.assert_frame_equal(now, pd.read_csv(STORED / "scores.csv"), rtol=1e-5)


@pytest.mark.parametrize("name", ["table", "log"])
def test_a_model_in_format_2_gives_the_scores_that_it_gave(cli, tmp_path, name):
    stored = STORED / "format2"
    cli("predict", stored / name, stored / "rows.csv", "--reasons", 1, "--out", tmp_path / "now.csv")
    columns = ["score", "is_anomaly", "reason_1", "code_0"]
    now, then = (pd.read_csv(path)[columns] for path in (tmp_path / "now.csv", stored / f"{name}.csv"))
    pd.testing.assert_frame_equal(now, then, atol=1e-3)


def test_an_index_is_searched_and_added_to():
    index = straddled.load_index(STORED / "index").add(["egg oven"])
    assert set(index.search("flour", top=3).id) == {"3", "4", "5"}
    assert index.search("keel", rerank=True).preview[0] == "sail hull keel"


@pytest.mark.parametrize("space", ["straddling", "initializers"])
def test_a_study_resumes_under_the_same_command(store, cli, space):
    with closing(sqlite3.connect("optuna.db")) as database:
        database.executescript((STORED / "studies.sql").read_text())
    shutil.copy(STORED / "rows.csv", ".")
    printed = cli(f"explore --data rows.csv --epochs 2 --trials 1 --seeds 1 --runs 1 --jobs 1 --space {space} --out o")
    assert "has 2 trials" in printed and len(pd.read_csv("o/trials.csv")) == 3


@pytest.fixture
def stored_store(tmp_path, monkeypatch):
    """A store with a registered model, and a comparison that was killed while it logged the last of its four runs.

    Beside it are that model's scores.csv, and the summary.csv of the same comparison undisturbed.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    shutil.copy(STORED / "rows.csv", ".")
    with zipfile.ZipFile(STORED / "store.zip") as archive:
        archive.extractall()
    script = Path("mlflow.sql").read_text()
    for placeholder, text in {
        "@FOLDER@": tmp_path.as_posix(),
        "@HOST@": socket.gethostname(),
        "@USER@": user(),
    }.items():
        script = script.replace(placeholder, text)
    with closing(sqlite3.connect("mlflow.db")) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {script}")
    return MlflowClient()


def test_a_store_opens_predicts_resumes_and_registers(stored_store, cli):
    cli("predict models:/pump@champion rows.csv --out now.csv")
    before = pd.read_csv("scores.csv")
    pd.testing.assert_frame_equal(pd.read_csv("now.csv")[before.columns], before, rtol=1e-5)
    assert "already version 1 of pump, the champion" in cli("register --name pump")

    options = "--data rows.csv --initializers straddled,he_normal --runs 2 --epochs 3 --layers 8,2,8 --jobs 1"
    assert "3 of 4 runs had finished" in cli(f"compare {options} --resume --out o")
    losses = ["initializer", "initial_loss", "final_loss"]
    pd.testing.assert_frame_equal(pd.read_csv("o/summary.csv")[losses], pd.read_csv("summary.csv")[losses], rtol=1e-5)
    assert [run.info.status for run in stored_store.search_runs(["0"])] == ["FINISHED"] * 8
    for run in stored_store.search_runs(["0"], "tags.straddled.kind = 'initializer'"):
        assert len(stored_store.get_metric_history(run.info.run_id, "val_loss")) == 4

    (pd.read_csv("rows.csv") * 1.01).to_csv("fresh.csv", index=False)
    printed = cli("register --name pump --validation fresh.csv")
    assert "version 2 of pump" in printed and "on the 40 rows of fresh.csv that neither trained on" in printed


def test_a_stored_model_gets_a_card_under_a_new_name(stored_store, cli):
    cli("register --name again")
    description = stored_store.get_registered_model("again").description
    assert "Made from rows.csv (40 rows" in description and "straddled predict models:/again@champion" in description


def test_a_migrated_model_is_saved_again_with_the_same_scores_and_fills_blanks(tmp_path):
    model = straddled.load(STORED / "model")
    model.save(tmp_path / "again")
    rows = pd.read_csv(STORED / "rows.csv")
    pd.testing.assert_frame_equal(
        straddled.load(tmp_path / "again").predict(rows), model.predict(rows), check_exact=True
    )
    assert not model.impute(rows.mask(rows > rows.quantile(0.9))).isna().any(axis=None)


def with_a_category():
    """The same table to the release that made these files, which used only its numbers."""
    table = pd.read_csv(STORED / "rows.csv", dtype=str)
    table.assign(site=["north", "south"] * 20, on=True).to_csv("rows.csv", index=False)


def test_a_study_of_a_table_with_text_is_refused_with_the_option_that_resumes_it(store, cli):
    with closing(sqlite3.connect("optuna.db")) as database:
        database.executescript((STORED / "studies.sql").read_text())
    with_a_category()
    command = "explore --data rows.csv --epochs 2 --trials 1 --seeds 1 --runs 1 --jobs 1"
    assert "add --ignore site,on and --scale standard;" in cli(command, fails=True)
    assert "has 2 trials" in cli(f"{command} --ignore site,on --scale standard")


def test_so_is_a_comparison(stored_store, cli):
    with_a_category()
    command = "compare --data rows.csv --initializers straddled,he_normal --runs 2 --epochs 3 --layers 8,2,8 --jobs 1"
    assert "Add --ignore site,on and --scale standard to" in cli(f"{command} --resume", fails=True)
    assert "3 of 4 runs had finished" in cli(f"{command} --resume --ignore site,on --scale standard")
