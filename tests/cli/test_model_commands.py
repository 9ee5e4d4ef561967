"""train, register and predict."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException

import straddled

JSON = "application/json"


@pytest.fixture
def trained(store, cli, sensors):
    table = sensors().assign(speed=lambda table: table.speed.round())
    table.assign(day="2024-05-01").to_csv("t.csv", index=False)
    cli("train --data t.csv --missing -200 --out o --register pump")
    return table


def aliases(store):
    return {alias: int(version) for alias, version in store.get_registered_model("pump").aliases.items()}


def test_predict_keeps_rows_in_order_with_their_other_columns(trained, cli):
    table = trained[:5].assign(code=["007", "NA", "=1+1", "-5", "@x"], score="theirs").iloc[:, ::-1]
    table.loc[1, list(trained)] = -200
    table.rename(columns={"heat": " HEAT"}).to_csv("new.csv", index=False)
    cli("predict models:/pump@champion new.csv --out p.csv")
    found = pd.read_csv("p.csv", dtype={"code": str}, keep_default_na=False, na_values=[""])
    assert list(found) == [
        "score.1",
        "code",
        "error",
        "score",
        "is_anomaly",
        "worst_column",
        "blanks",
        "code_0",
        "code_1",
    ]
    assert list(found.code) == ["007", "NA", "'=1+1", "-5", "'@x"]
    expected = straddled.load("o/model").assess(trained[:5].to_numpy()).score
    np.testing.assert_allclose(found.score, np.where(found.index == 1, np.nan, expected), rtol=1e-6)

    cli("predict o/model new.csv --out p.parquet --quantile 0.0001 --reconstruct")
    found = pd.read_parquet("p.parquet")
    assert found.code[2] == "=1+1" and found.is_anomaly.sum() == 4 and "reconstruction_heat" in found


def test_predict_by_position_and_its_refusals(trained, cli):
    gappy = trained[:3].reindex([0, 99, 1, 2])
    gappy.to_csv("gappy.csv", index=False)
    np.save("gappy.npy", gappy)
    for name in ("gappy.csv", "gappy.npy"):
        cli("predict o/model --out p.csv", name)
        assert list(pd.read_csv("p.csv").score.isna()) == [False, True, False, False]
    before = Path("p.csv").read_text()
    trained.drop(columns="heat").to_csv("short.csv")
    trained.assign(heat="warm").to_csv("words.csv")
    assert "lacks 'heat'" in cli("predict o/model short.csv --out p.csv", fails=True)
    assert "'heat' must hold numbers" in cli("predict o/model words.csv --out p.csv", fails=True)
    assert "overwrite the input" in cli("predict o/model t.csv --out t.csv", fails=True)
    assert "no whole straddled model" in cli("predict o t.csv", fails=True)
    assert "absent" in cli("predict models:/absent@champion t.csv", fails=True)
    assert Path("p.csv").read_text() == before


def test_the_pyfunc_takes_columns_by_name_and_any_numeric_type(trained):
    model = mlflow.pyfunc.load_model("models:/pump@champion")
    rows = trained[:4].assign(speed=[900, np.nan, 850, 950])
    expected = model.predict(rows)
    assert list(expected) == model.metadata.get_output_schema().input_names()
    for variant in (rows.iloc[:, ::-1], rows.assign(extra="x"), rows.astype({"speed": "Int64"})):
        pd.testing.assert_frame_equal(model.predict(variant), expected)
    pd.testing.assert_frame_equal(model.predict(rows.dropna().astype({"speed": int})), expected.drop(1))
    assert model.predict(rows, params={"quantile": 0.0001}).is_anomaly.all()
    with pytest.raises(MlflowException, match="heat"):
        model.predict(rows.drop(columns="heat"))


def test_a_model_holds_no_pickle_and_loads_with_only_its_own_requirements(trained):
    assert {path.suffix for path in Path("o/model").rglob("*.*")} == {".py", ".json", ".npz", ".yaml", ".txt"}
    absent = ["straddled", "torch", "keras", "tensorflow", "numba", "scipy", "sklearn", "pyarrow"]
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({absent})); import mlflow.pyfunc, pandas;"
        "print(mlflow.pyfunc.load_model('o/model').predict(pandas.read_csv('t.csv', dtype=str)).score[0])"
    )
    expected = straddled.load("o/model").assess(trained.to_numpy()).score[0]
    assert float(subprocess.check_output([sys.executable, "-c", code])) == pytest.approx(expected)


def test_a_real_server_scores_json_and_csv(trained, server):
    rows = trained[:3].astype({"speed": "Int64"}).reindex([0, 1, 2, 99])
    rows.loc[1, "flow"] = np.nan
    expected = straddled.load("o/model").assess(rows.to_numpy(float, na_value=np.nan)).score

    with server("mlflow", "models", "serve", "-m", "models:/pump@champion", "--env-manager", "local") as address:

        def answers(body, kind):
            with urlopen(Request(f"{address}/invocations", body.encode(), {"Content-Type": kind})) as reply:
                return json.load(reply, parse_constant=pytest.fail)["predictions"]

        def post(body, kind):
            return np.array([answer["score"] for answer in answers(body, kind)], float)

        def refusal(body, kind):
            with pytest.raises(HTTPError) as refused:
                answers(body, kind)
            assert refused.value.code == 400
            return json.load(refused.value)["message"]

        def records(table, **params):
            return f'{{"dataframe_records": {table.to_json(orient="records")}, "params": {json.dumps(params)}}}'

        for form in ("records", "split"):
            scores = post(f'{{"dataframe_{form}": {rows.to_json(orient=form)}}}', "application/json")
            np.testing.assert_allclose(scores, expected)
        np.testing.assert_allclose(post(rows.to_csv(index=False), "text/csv"), expected)
        assert "heat" in refusal(rows.drop(columns="heat").to_csv(index=False), "text/csv")

        # Words for a blank, strays and spelled numbers are read as `predict` reads them.
        worded = trained[:4].assign(heat=[60.5, "NA", "ERR", " 61,5"])
        worded.to_csv("worded.csv", index=False)
        from_file = straddled.load("o/model").predict("worded.csv").score
        np.testing.assert_allclose(post(records(worded), JSON), from_file)
        np.testing.assert_allclose(post(worded.to_csv(index=False), "text/csv"), from_file)
        assert "'heat' must hold numbers, but has 'warm'" in refusal(records(rows.assign(heat="warm")), JSON)
        assert "must be above 0 and at most 1" in refusal(records(rows, quantile=2.0), JSON)

        for table in (trained[:1], trained[:3], trained[:3].iloc[:, ::-1], trained[:3].assign(fault=0)):
            header, *lines = table.to_csv(index=False).splitlines()
            with_commas = [f"{line}," for line in lines]
            assert "ends with a comma" in refusal("\n".join([header, *with_commas]), "text/csv")
            scores = post("\n".join([f"{header},", *with_commas]), "text/csv")
            np.testing.assert_allclose(scores, straddled.load("o/model").assess(table).score)

        assert "reconstruction_heat" not in answers(records(rows), JSON)[0]
        assert "reconstruction_heat" in answers(records(rows, reconstruct=True), JSON)[0]


def test_the_pyfunc_does_not_take_blanks_or_faults_on_an_index_for_a_shift(trained):
    model = mlflow.pyfunc.load_model("o/model")
    for column in trained:
        for value in (np.nan, 0, 900):
            for faulty in (trained[7:8].assign(**{column: value}), trained[7:12].assign(**{column: value})):
                for rows in (faulty, faulty.assign(volts=np.nan)):
                    assert list(model.predict(rows).index) == list(rows.index)


def test_the_champion_changes_only_on_merit(trained, store, cli, sensors):
    sensors(seed=1).to_csv("fresh.csv")
    version = store.get_model_version("pump", 1)
    assert store.get_run(version.run_id).inputs.dataset_inputs[0].dataset.digest == version.tags["data.digest"]
    assert "already version 1 of pump, the champion" in cli("register --name pump")

    cli("train --data t.csv --initializer identity --epochs 1")
    assert "challenger: its error is" in cli("register --name pump --validation fresh.csv")
    cli("train --data t.csv --layers 64,5,64")
    assert "challenger: its code has 5 values" in cli("register --name pump --validation fresh.csv")

    sensors(5000, seed=2).to_csv("more.csv")
    cli("train --data more.csv --epochs 50 --scale minmax")
    assert "give --validation" in cli("register --name pump")
    assert aliases(store) == {"champion": 1, "challenger": 4}
    assert "champion: its error is" in cli("register --name pump --validation fresh.csv")
    assert aliases(store) == {"champion": 4}
    assert len(store.search_model_versions("name = 'pump'")) == 4


def test_rows_that_either_model_trained_on_do_not_count(trained, cli, sensors):
    sensors(seed=1).to_csv("other.csv")
    cli("train --data other.csv --validation t.csv")
    assert "only 0 rows" in cli("register --name pump --validation other.csv")
    assert "on the 108 rows of t.csv" in cli("register --name pump --validation t.csv")


def test_a_label_gives_auroc_figures_and_decides_the_champion(store, cli, sensors):
    sensors().assign(fault="no").to_csv("t.csv")
    marked = sensors(200, seed=1).assign(fault=["yes"] * 40 + ["no"] * 160)
    marked.loc[:39, "load"] += 0.2
    marked.to_csv("marked.csv")
    common = "train --data t.csv --validation marked.csv --label fault --register pump"
    cli(f"{common} --initializer random_normal --epochs 0")
    assert "champion: its AUROC is" in cli(f"{common} --out o")
    assert pd.read_csv("o/summary.csv").auroc[0] > 0.95
    assert Path("o/scores.png").exists() and Path("o/latent.png").exists()
    # The anomalies among the validation rows have not raised the threshold.
    cli("predict o/model marked.csv --out p.csv")
    assert pd.read_csv("p.csv").is_anomaly[:40].mean() > 0.5


def test_a_diverged_training_leaves_no_model(store, cli, sensors):
    sensors().to_csv("t.csv")
    assert "diverged" in cli("train --data t.csv --optimizer sgd --learning-rate 1e6 --register m --out o", fails=True)
    assert not store.search_registered_models() and not Path("o/model").exists()
    assert "no finished" in cli("register --name m", fails=True)


def test_out_never_replaces_the_users_own_files(store, cli, sensors):
    Path("d/model").mkdir(parents=True)
    sensors().to_csv("curves.csv")
    assert "replace curves.csv" in cli("train --data curves.csv --out .", fails=True)
    assert "replace d/model" in cli("train --data curves.csv --out d", fails=True)
    for _ in range(2):
        cli("train --data curves.csv --epochs 0 --out o")


def test_later_files_are_read_as_the_training_file_was(store, cli, sensors):
    rows = sensors().to_numpy()
    np.savetxt("t.txt", np.column_stack([np.arange(600) % 2, rows]))
    np.save("bare.npy", rows)
    np.save("wide.npy", np.hstack([rows, rows]))
    cli("train --data t.txt --label first --epochs 0 --out o")
    assert cli("predict o/model bare.npy --out p.csv") in cli("predict o/model t.txt --out p.csv")
    assert "has 12 columns and no names" in cli("predict o/model wide.npy", fails=True)

    Path("t.csv").write_text("a;b\n4.400;1\n4.500;5\n4.600;2\n4.450;7\n")
    cli("train --data t.csv --decimal comma --epochs 0 --out o")
    cli("predict o/model t.csv --reconstruct --out p.csv")
    assert pd.read_csv("p.csv").error.max() < 10 and pd.read_csv("p.csv").reconstruction_a.min() > 4000


def test_a_file_of_many_blocks_keeps_its_order(trained, cli, monkeypatch):
    monkeypatch.setattr("straddled.io.text.BLOCK_CHARACTERS", 1)
    pd.concat([trained] * 10, ignore_index=True).to_csv("long.csv", index_label="n")
    assert "Scored 6,000 rows" in cli("predict o/model long.csv --out p.csv")
    found = pd.read_csv("p.csv")
    assert list(found.n) == list(range(6000))
    np.testing.assert_allclose(found.score, np.tile(found.score[:600], 10), atol=1e-9)


def test_binary_ids_reach_a_csv_as_text(trained, cli):
    trained[:2].assign(key=[b"\xff\x00", None]).to_parquet("t.parquet")
    cli("predict o/model t.parquet --out p.csv")
    assert pd.read_csv("p.csv").key[0] == "ff00"
