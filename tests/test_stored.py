"""What users have stored must keep opening. The files in stored/ are in format 1, and are never made again."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import straddled

STORED = Path(__file__).with_name("stored")


def test_a_model_gives_the_scores_that_it_gave(cli, tmp_path):
    cli("predict", STORED / "model", STORED / "rows.csv", "--out", tmp_path / "now.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "now.csv"), pd.read_csv(STORED / "scores.csv"), rtol=1e-5)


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
