"""The Python calls, of which the commands and the estimator are shells."""

import inspect
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import straddled
from straddled import StraddledError
from straddled.initializers import registry


def test_the_command_the_call_and_the_estimator_give_the_same_model(store, cli, sensors):
    table = sensors(300).assign(row=range(300), note=[f"text number {n}" for n in range(300)])
    table.loc[::9, "flow"] = np.nan
    table.to_csv("t.csv", index=False)
    cli("train --data t.csv --layers 16,2,16 --seed 3 --out o")
    expected = straddled.load("o/model").predict(table)
    for model in (
        straddled.train("t.csv", layers="16,2,16", seed=3).model,
        straddled.train(table, layers=[16, 2, 16], seed=3).model,
        straddled.Autoencoder(layers=(16, 2, 16), random_state=3).fit(table).model_,
    ):
        pd.testing.assert_frame_equal(model.predict(table), expected)


def test_a_call_touches_nothing_and_says_nothing_unless_asked(tmp_path, monkeypatch, capsys, sensors):
    monkeypatch.chdir(tmp_path)
    result = straddled.train(sensors(100), epochs=1)
    assert not list(tmp_path.iterdir()) and capsys.readouterr() == ("", "")
    assert "<table" in result._repr_html_() and "kept epoch" in repr(result)
    with pytest.raises(StraddledError, match="track=True"):
        straddled.register_model(result, "pump")

    summary = straddled.compare(sensors(100), initializers=["pca", "identity"], runs=1, epochs=1, out="c")
    assert [path.name for path in tmp_path.iterdir()] == ["c"] and Path("c/matrices_pca.png").exists()
    assert pd.read_csv("c/summary.csv").initializer.tolist() == summary.table.initializer.tolist()


def test_a_tracked_training_shows_the_shipped_epoch_and_registers(store, sensors):
    table = sensors(200).assign(kind=["secret-usual"] * 190 + ["rare"] * 10)
    result = straddled.train(table, label="kind", learning_rate=0.05, optimizer="adam", track=True)
    run, kept = store.get_run(result.run_id).data, int(result.table.kept_epoch[0])
    assert kept == run.metrics["kept_epoch"] < result.curves.epoch.max()
    assert run.metrics["val_loss"] == result.curves.val_loss[kept] == run.metrics["final_loss"]
    assert f"kept epoch {kept}" in run.tags["mlflow.note.content"]
    assert b"secret-usual" not in Path("mlflow.db").read_bytes()
    assert straddled.register_model(result, "pump").alias == "champion"


@pytest.mark.parametrize(
    ("options", "flags", "in_python", "in_a_terminal"),
    [
        ({"learning_rate": -1}, "--learning-rate -1", "learning_rate= must", "--learning-rate must"),
        ({"loss": "bce", "output": "linear"}, "--loss bce --output linear", "output='sigmoid'", "--output sigmoid"),
    ],
)
def test_an_error_names_an_option_as_its_caller_wrote_it(store, cli, options, flags, in_python, in_a_terminal):
    assert in_a_terminal in cli(f"train {flags}", fails=True)
    with pytest.raises(StraddledError, match=in_python):
        straddled.train(**options)


def test_an_unknown_keyword_gets_the_nearest():
    with pytest.raises(StraddledError, match="Did you mean learning_rate"):
        straddled.train(learning_rat=0.1)


def test_an_option_given_twice_is_refused_unless_it_is_a_list(store, cli, sensors):
    sensors(60).to_csv("t.csv", index=False)
    assert "--layers is given 2 times" in cli("train --layers 8 --layers 4", fails=True)
    assert "--batch-size is given 2 times" in cli("train --batch-size 8 --batch_size=4", fails=True)
    cli("compare --data t.csv --initializers pca --initializers identity --runs 1 --epochs 0 --jobs 1 --out o")
    assert {"pca", "identity"} < set(pd.read_csv("o/summary.csv").initializer)
    cli("train --data t.csv --ignore flow --ignore heat --epochs 0 --out t")
    assert straddled.load("t/model").columns == ("speed", "load", "hum", "volts")


def test_an_option_whose_value_is_a_tuple_can_stand_in_a_list(monkeypatch):
    monkeypatch.setattr(registry, "_classes", dict(registry._classes))

    @straddled.register("banded")
    class Banded:
        offsets: tuple[int, ...] = (0,)
        gains: tuple[float, ...] = (1.0,)

        def draw(self, shape, rng):
            return np.zeros(shape.axes)

    found = registry.resolve_all("banded:offsets=0,-1, 2:gains=0.5,.25,pca, banded")
    assert list(map(registry.describe, found)) == ["banded:offsets=0,-1,2:gains=0.5,0.25", "pca", "banded"]


def test_a_reader_that_leaves_early_costs_no_model(store, sensors):
    sensors(100).to_csv("t.csv")
    subprocess.run(["bash", "-o", "pipefail", "-c", "straddled train --data t.csv --out o 2>&1 | head -1"], check=True)
    assert Path("o/model/MLmodel").exists() and store.search_runs(["0"])[0].info.status == "FINISHED"


@pytest.mark.parametrize("name", straddled.__all__)
def test_every_public_call_documents_its_parameters_and_an_example(name):
    public = getattr(straddled, name)
    assert inspect.getdoc(public)
    if inspect.isfunction(public) or name == "Autoencoder":
        text = inspect.getdoc(public)
        assert [each for each in inspect.signature(public).parameters if not re.search(rf"\b{each}: ", text)] == []
        assert "Example:" in text


def test_no_message_outside_the_command_line_spells_a_flag(root):
    sources = [path for path in (root / "src").rglob("*.py") if "cli" not in path.parts]
    lines = [line for path in sources for line in path.read_text(encoding="utf-8").splitlines()]
    flags = [line for line in lines if re.search(r"^\s*(raise |return |f?\")(?!\"\").*(?<![`\w-])--[a-z]", line)]
    assert [line for line in flags if not re.search("mlflow (ui|gc)|In a terminal", line)] == []
