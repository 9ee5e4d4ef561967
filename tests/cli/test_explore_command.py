import shlex
import subprocess
import time
from collections import Counter
from pathlib import Path

import optuna
import pandas as pd
import pytest

QUICK = "explore --data t.csv --preset paper --batch-size 32 --epochs 9 --seeds 2 --runs 2 --out o"


@pytest.fixture(autouse=True)
def table(store, sensors):
    sensors(300).assign(kind=lambda table: (table.flow > 0).map({True: "up", False: "down"})).to_csv("t.csv")


def stored_trials(name):
    return optuna.load_study(study_name=name, storage="sqlite:///optuna.db").trials


def test_four_trials_on_two_workers_and_a_winner_that_other_commands_take(store, cli):
    printed = cli(f"{QUICK} --trials 4 --jobs 2 --space training")
    runs = store.search_runs(["0"])
    [parent] = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    assert Counter(run.data.tags.get("mlflow.parentRunId") for run in runs) == {None: 1, parent.info.run_id: 4}
    assert "RUNNING" not in {run.info.status for run in runs}
    assert {"history.png", "slices.png", "trials.csv"} <= {
        file.path for file in store.list_artifacts(parent.info.run_id)
    }

    trials, summary = pd.read_csv("o/trials.csv"), pd.read_csv("o/summary.csv", index_col=0)
    assert list(trials.loc[0, ["initializer", "state", "training.learning_rate"]]) == ["straddled", "COMPLETE", 0.1]
    assert {"straddled", "glorot_uniform", "baseline:mean", "baseline:pca"} <= set(summary.index)
    assert set(pd.read_csv("o/curves.csv").run) == {2, 3}  # the search used 0 and 1
    winner = shlex.split(printed.partition("The winner: ")[2].splitlines()[0])
    assert winner[1] == trials.initializer[trials.final_loss.idxmin()]
    assert "version 1 of m, and the champion" in cli("register --name m")
    assert store.get_model_version("m", 1).run_id == parent.info.run_id
    assert f"from {winner[1]} for" in cli("train --data t.csv --preset paper --epochs 1", *winner)
    assert winner[1] in cli("compare --data t.csv --preset paper --epochs 1 --runs 1", *winner)


def test_a_study_resumes_with_new_trials_and_only_as_what_it_was(cli, sensors):
    for _ in range(2):
        cli(f"{QUICK} --study s --trials 8 --jobs 1")
    trials = pd.read_csv("o/trials.csv")
    assert len(trials) == trials.initializer.nunique() == 16
    assert set(trials.state) == {"COMPLETE", "PRUNED"} and not Path("o/importance.png").exists()  # too few
    assert "differs: space was" in cli(f"{QUICK} --study s --space scaled", fails=True)
    assert "epochs was 9 and is now 5" in cli(QUICK.replace("epochs 9", "epochs 5 --study s"), fails=True)
    sensors(300, seed=1).to_csv("t.csv")
    assert "differs: data was" in cli(f"{QUICK} --study s", fails=True)


def test_a_killed_study_resumes_with_every_finished_trial(store, cli):
    process = subprocess.Popen(["straddled", *shlex.split(f"{QUICK} --study s --trials 1000 --jobs 1")])
    while process.poll() is None and len(store.search_runs(["0"])) < 4:
        time.sleep(0.2)
    process.kill()
    process.wait()
    before = [trial for trial in stored_trials("s") if trial.state.name != "WAITING"]
    finished = [trial for trial in before if trial.state.is_finished()]
    assert len(finished) > 2
    cli(f"{QUICK} --study s --trials 2 --jobs 1")
    after = stored_trials("s")
    assert [after[trial.number] for trial in finished] == finished
    assert len(after) == len(before) + 2 and all(trial.state.is_finished() for trial in after)
    assert "RUNNING" not in {run.info.status for run in store.search_runs(["0"])}


def test_two_objectives_give_a_front_and_labels_give_separability(cli):
    cli(f"{QUICK} --label kind --objective separability,time --trials 5 --space initializers --storage sqlite:///x.db")
    trials = pd.read_csv("o/trials.csv")
    for row in trials[trials.best].itertuples():
        assert not ((trials.separability > row.separability) & (trials.time < row.time)).any()
    assert trials.best.any() and all(map(Path.exists, map(Path, ("o/pareto.png", "o/latent.png", "x.db"))))
    summary = pd.read_csv("o/summary.csv", index_col=0)
    assert summary.separability["baseline:pca"] > 0.9 and 0.5 < summary.initial_separability["straddled"] <= 1


def test_a_file_gives_a_custom_space_and_a_diverged_trial_never_wins(cli):
    Path("s.toml").write_text("[orthogonal]\ngain = {low = 2, high = 3}\n[training]\nlearning_rate = [1e7]")
    assert "The winner: --initializer straddled\n" in cli(
        f"{QUICK} --space s.toml --objective area --trials 3 --output linear"
    )
    trials = pd.read_csv("o/trials.csv")[1:]
    assert trials["orthogonal.gain"].between(2, 3).all() and not trials.best.any()


@pytest.mark.parametrize(
    ("options", "space", "message"),
    [
        ("--space scaeld", "", "Did you mean scaled"),
        ("--objective separability", "", "needs --label"),
        ("--objective area,time,final_loss", "", "one objective or two"),
        ("--space s.toml", "[straddled]\nshuffle = {low = 0, high = 2}", "at most 1"),
        ("--space s.toml", "[training]\nwidth = [8]", "at least 34"),
        ("--space s.toml", "gain = ", "is no space"),
        ("--space s.toml", "[he_normal]", "nothing to search"),
        ("--space s.toml", "", "nothing to search"),
        ("--trials -1", "", "--trials must be"),
        ("--storage nonsense", "", "Give --storage a URL"),
    ],
)
def test_bad_studies_are_refused_before_any_run(store, cli, options, space, message):
    Path("s.toml").write_text(space)
    assert message in cli(f"{QUICK} {options}", fails=True)
    assert not store.search_runs(["0"])


def test_regularizers_are_searched_and_a_space_that_cannot_train_is_refused_first(store, cli, sensors):
    sensors(100).to_csv("t.csv")
    command = "explore --data t.csv --space regularizers --epochs 2 --trials 4 --seeds 1 --runs 1 --jobs 1"
    assert "--engine torch" in cli(f"{command} --engine native", fails=True) and not store.search_runs(["0"])
    cli(f"{command} --tied --out o")
    trials = pd.read_csv("o/trials.csv")
    assert trials["training.noise"].max() > 0 and trials.final_loss.nunique() > 2
