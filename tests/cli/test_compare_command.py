import os
import shlex
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from mlflow import MlflowClient
from mlflow.projects._project_spec import load_project

from straddled.cli import main


def children(client, run):
    found = client.search_runs([run.info.experiment_id], f"tags.mlflow.parentRunId = '{run.info.run_id}'")
    return {child.info.run_name: child for child in found}


def of_kind(client, kind, experiment="0"):
    return client.search_runs([experiment], f"tags.straddled.kind = '{kind}'")


def artifacts(client, run):
    return {file.path for file in client.list_artifacts(run.info.run_id)}


def test_a_comparison_is_a_tree_of_runs_and_a_folder_of_files(store, cli):
    printed = cli("compare --initializers straddled,he_normal,straddled:gain=2 --runs 2 --epochs 12 --alpha 1 --out o")
    assert "No network beats predicting the column means" in printed

    summary, curves = pd.read_csv("o/summary.csv", index_col=0), pd.read_csv("o/curves.csv")
    assert list(summary.index[-2:]) == ["baseline:mean", "baseline:pca"]
    assert summary.final_loss[-2:].tolist() == pytest.approx([0.091, 0.0175], abs=0.002)
    assert list(curves.columns[:5]) == ["initializer", "run", "epoch", "train_loss", "val_loss"]
    means = curves.query("initializer == 'he_normal'").groupby("epoch").val_loss.mean()
    assert list(summary.loc["he_normal", ["initial_loss", "final_loss"]]) == pytest.approx([means[0], means[12]])
    assert 0 < summary.p_value["he_normal"] < 1 and np.isnan(summary.p_value["straddled"])
    assert Path("o/report.html").read_text().count("data:image/png") == 5
    assert r"he\_normal" in Path("o/summary.tex").read_text()

    [parent] = of_kind(store, "compare")
    assert parent.info.run_id in printed and parent.inputs.dataset_inputs[0].dataset.name == "synthetic"
    assert artifacts(store, parent) == {path.name for path in Path("o").glob("[!.]*")}
    group = children(store, parent)["he_normal"]
    assert [m.value for m in store.get_metric_history(group.info.run_id, "val_loss")] == pytest.approx(list(means))
    seed = children(store, group)["he_normal run 1"]
    assert [m.step for m in store.get_metric_history(seed.info.run_id, "train_loss")] == list(range(13))
    assert {"converged_epoch", "dead_units/layer_3"} <= seed.data.metrics.keys()
    assert artifacts(store, seed) == {"initial_weights.npz", "final_weights.npz", "result.json"}
    assert Counter(run.info.status for run in store.search_runs(["0"])) == {"FINISHED": 10}

    model = mlflow.pyfunc.load_model(f"models:/{group.data.tags['straddled.model']}")
    assert np.isfinite(model.predict(np.zeros((2, 100))).score).all()
    assert f"{summary.index[0].replace(':', '_').replace('=', '_')} from" in cli("register --name best")


def test_a_diverged_initializer_is_marked_and_never_best_or_registered(store, cli, sensors):
    sensors().to_csv("t.csv")
    printed = cli(
        "compare --data t.csv --initializers straddled:gain=1e9,pca --optimizer sgd --runs 1 --epochs 3 --out o"
    )
    assert "Diverged, and so not ranked: straddled:gain" in printed
    assert pd.read_csv("o/summary.csv")[["p_value", "final_low"]].isna().all(axis=None)
    [bad] = [run for run in of_kind(store, "initializer") if run.data.tags["straddled.status"] == "diverged"]
    assert "has no model" in cli("register --name m --run", bad.info.run_id, fails=True)
    assert cli("register --name m").startswith("pca from")


def test_images_get_reconstructions_and_users_text_stays_text(store, cli):
    np.save(name := "<b>$x^$.npy", np.random.default_rng(0).random((40, 4, 5)))
    cli("compare --initializers pca,rbm --runs 1 --epochs 1 --learning-rate 0.01,0.001 --out o --data", name)
    assert Path("o/images.png").exists() and Path("o/samples_rbm.png").exists()
    assert "<b>" not in Path("o/report.html").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--initializers glorot_unifrom", "Did you mean glorot_uniform"),
        ("--initializers straddled:gian=2", "Did you mean gain"),
        ("--initializers straddled:shuffle=2", "at most 1"),
        ("--data mnsit", "Did you mean mnist"),
        ("--data one.npy", "at least 2 rows"),
        ("--data nan.npy", "no numeric column"),
        ("--data big.npy --preset paper --scale none", "--scale minmax or --output linear"),
        ("--scale standard", "--output linear"),
        ("--layers 8,0,8", "at least 1"),
        ("--layers 100000,100000", "narrower"),
        ("--learning-rate nan", "above 0"),
        ("--batch-size half", "or full"),
        ("--runs 0", "at least 1"),
        ("--tied --layers 8,8 --initializers paper,rbm", "one code in the middle"),
        ("--runs many", "not a valid integer"),
        ("--loss bce --output linear", "--output sigmoid"),
        ("--label y", "your own tables"),
    ],
)
def test_bad_input_gets_one_line_before_any_run(store, cli, options, message):
    for name, rows in {"one": np.ones((1, 3)), "nan": np.full((5, 3), np.nan), "big": 9 * np.eye(6)}.items():
        np.save(name, rows)
    assert message in cli(f"compare {options}", fails=True)
    assert not store.search_runs(["0"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_finished_runs_and_leaves_none_running(store, number):
    command = shlex.split("straddled compare --initializers straddled,identity --runs 40 --epochs 40 --jobs 1")
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
    while process.poll() is None and not any(run.info.status == "FINISHED" for run in of_kind(store, "seed")):
        time.sleep(0.2)
    os.killpg(process.pid, number)
    errors = process.communicate()[1]
    assert process.returncode == 130 and "Traceback" not in errors
    assert {run.info.status for run in store.search_runs(["0"])} == {"FINISHED", "KILLED"}
    for run in of_kind(store, "seed"):
        assert run.info.status == "KILLED" or len(store.get_metric_history(run.info.run_id, "val_loss")) == 41


def test_a_curve_appears_while_it_trains(store):
    process = subprocess.Popen(shlex.split("straddled compare --initializers straddled --runs 1 --epochs 1000000"))
    try:
        while process.poll() is None and not (live := [r for r in of_kind(store, "seed") if r.data.metrics]):
            time.sleep(0.2)
    finally:
        process.terminate()
        process.wait()
    assert live[0].info.status == "RUNNING" and live[0].data.metrics["val_loss"] > 0


def key_of(parameter):
    """An entry point takes one `file`, which may be a glob, where the command takes `files`."""
    key = parameter.opts[0].lstrip("-").replace("-", "_")
    return key.removesuffix("s") if parameter.nargs == -1 else key


def test_mlproject_and_the_command_line_are_in_step(root):
    project = load_project(root)
    commands = main.commands | {f"hash-{name}": command for name, command in main.commands["hash"].commands.items()}
    assert set(project._entry_points) == set(commands) - {"list", "hash", "ui"}
    for name, entry in project._entry_points.items():
        command = commands[name]
        required = {key: "x" for key, parameter in entry.parameters.items() if parameter.default is None}
        assert set(required) == {key_of(parameter) for parameter in command.params if parameter.required}
        # Every option, passed as MLflow passes it, parses; and with none, the defaults are the command's own.
        everything = {key_of(p): getattr(p.type, "choices", "1")[0] for p in command.params}

        def parsed(parameters, name=name, entry=entry):
            words = shlex.split(entry.compute_command(parameters, None))
            start = ["python", "src", "-C", ".", *name.split("-")]
            assert words[: len(start)] == start
            return commands[name].make_context(name, words[len(start) :], main.make_context("straddled", [name])).params

        assert None not in parsed(everything).values()
        defaults = {key: value for key, value in parsed(required).items() if key not in required}
        assert defaults.pop("track", True) is True  # but for this: an entry point has a run, and logs to it
        declared = [p for p in command.params if defaults.get(p.name) and p.expose_value and not p.required]
        assert all(p.default == ([defaults[p.name]] if p.multiple else defaults[p.name]) for p in declared)


@pytest.mark.parametrize("experiment", [[], ["--experiment-name", "pumps"]])
def test_mlflow_run_works_from_another_folder(root, tmp_path, sensors, empty_store, experiment):
    (tmp_path / "mlflow.db").write_bytes(empty_store)
    sensors().to_csv(tmp_path / "my rows.csv")
    options = ["data=my rows.csv", "initializers=pca,identity", "runs=1", "epochs=2", "learning_rate=0.01", "out=o"]
    command = ["mlflow", "run", root, "-e", "compare", "--env-manager", "local", *experiment]
    printed = subprocess.check_output([*command, *(f"-P{option}" for option in options)], cwd=tmp_path, text=True)
    assert pd.read_csv(tmp_path / "o" / "summary.csv").learning_rate[0] == 0.01
    client = MlflowClient(shlex.split(printed.partition("--backend-store-uri")[2])[0])
    runs = client.search_runs([client.get_experiment_by_name([*experiment[1:], "Default"][0]).experiment_id])
    [parent] = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    assert len(runs) == 5 and children(client, parent).keys() == {"pca", "identity"}


def test_the_checkouts_default_store_is_under_tracking(root):
    assert all((root / name).resolve().parent == root / "tracking" for name in ("mlflow.db", "mlruns"))


def test_two_first_runs_can_race_to_create_the_store(tmp_path):
    code = "from straddled.tracking.store import open_store; open_store().create_run('0')"
    racers = [subprocess.Popen(["python", "-c", code], cwd=tmp_path) for _ in range(2)]
    assert [racer.wait() for racer in racers] == [0, 0]
    assert len(MlflowClient(f"sqlite:///{tmp_path}/mlflow.db").search_runs(["0"])) == 2
