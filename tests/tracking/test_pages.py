"""What MLflow's UI is given to show."""

import html
import os
import re
from pathlib import Path
from urllib.parse import parse_qs

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import straddled
from straddled.tracking import markdown

NOTE = "mlflow.note.content"
QUICK = {"epochs": 3, "jobs": 1, "track": True}


def linked(description, words):
    """The path and the query of a link."""
    path, _, query = re.search(rf"\[{words}\]\((.*?)\)", description)[1].partition("?")
    return path, {key: value for key, [value] in parse_qs(query).items()}


def test_a_comparison_explains_itself(store, sensors, cli):
    sensors(120).to_csv("pump.csv", index=False)
    summary = straddled.compare("pump.csv", initializers="he_normal,pca", runs=2, out="o", **QUICK)
    parent = store.get_run(summary.run_id)
    note = parent.data.tags[NOTE]
    losses = summary.table.final_loss
    assert note.startswith(f"**Lowest final loss: pca, {losses[0]:.4g}, which is {1 - losses[0] / losses[1]:.0%} below")
    assert "| no network: plain PCA" in note and parent.data.metrics["final_loss"] == losses[0]
    assert not {"straddled.owner", "straddled.pulse"} & parent.data.tags.keys() and all(parent.data.tags.values())

    # The list's first page has the initializers before any seed, and the charts open on the curves.
    runs = store.search_runs(["0"])
    assert [run.data.tags["straddled.kind"] for run in runs] == ["initializer"] * 2 + ["compare"] + ["seed"] * 4
    for run in runs:
        assert min(key for key in run.data.metrics if "/" in key) == "curves/train_loss"
        assert run.data.metrics["val_loss"] == run.data.metrics["curves/val_loss"]
    query = linked(note, "Initializers")[1]
    ranked = store.search_runs(["0"], query["searchFilter"], order_by=[query["orderByKey"]])
    assert [run.info.run_name for run in ranked] == ["pca", "he_normal"]

    best = store.get_logged_model(linked(note, "Best model")[0].rpartition("/")[2])
    assert best.name == "best - pca on pump_csv (compare)"
    assert [output.model_id for output in parent.outputs.model_outputs] == [best.model_id]
    metrics = {metric.key: metric.value for metric in best.metrics}
    assert metrics["model_loss"] == summary.best.finals[0] and metrics["model_rank"] == 1
    assert {metric.dataset_name for metric in best.metrics} == {"pump.csv"}
    cli("register --name pump")
    assert "already version 1" in cli("register --name pump --run", ranked[0].info.run_id)

    page = Path("o/report.html").read_text()
    assert page.count("<figure") == page.count("<figcaption>") == 3
    assert b"/MediaBox [ 0 0 244.8 " in Path("o/curves.pdf").read_bytes()  # 3.4 inches
    assert Path("o/matrices_pca.svg").exists()


def test_the_commands_on_a_registered_model_work(store, sensors, cli):
    sensors(120).rename(columns={"hum": "<img src=x>"}).to_csv("rows.csv", index=False)
    result = straddled.train("rows.csv", register="pump", **QUICK)
    description = store.get_registered_model("pump").description
    assert f"{result.table.final_loss[0]:.4g}" in description and "plain PCA" in description
    assert "<img" not in description and "&#60;img src=x&#62;" in description
    cli(re.search(r"    straddled (predict .*)", description)[1])
    for output in pd.read_csv("scores.csv").columns:
        assert f"| {output}" in description or re.fullmatch(r"code_[1-9]", output)
    assert "models:/pump/1 " in store.get_model_version("pump", 1).description


def test_a_model_with_a_time_says_how_many_past_rows_it_needs(store, sensors):
    log = sensors(400).assign(at=pd.date_range("2024-01-01", periods=400, freq="min"))
    model = straddled.train(log, time="at", register="pump", **QUICK).model
    description = store.get_registered_model("pump").description
    assert f"Send the latest {model.history} rows" in description and "- time: at" in description


def test_descriptions_follow_the_latest_until_a_user_edits_them(store, sensors):
    def train():
        return straddled.train(sensors(60), register="pump", **QUICK).run_id

    train()
    assert train() in store.get_experiment("0").tags[NOTE]
    ours = store.get_experiment("0").tags[NOTE]
    store.set_experiment_tag("0", NOTE, f"Ask Ann. {ours}")
    store.update_registered_model("pump", "Ours.")
    store.delete_registered_model_alias("pump", "champion")
    train()
    assert store.get_experiment("0").tags[NOTE] == f"Ask Ann. {ours}"
    assert store.get_registered_model("pump").description == "Ours."


def test_a_study_marks_its_winner_and_its_pruned_trials(store, sensors):
    result = straddled.explore(sensors(150), trials=7, seeds=1, runs=2, **QUICK)
    trials = store.search_runs(["0"], "tags.straddled.kind = 'trial'")
    statuses = {run.info.run_name: run.info.status for run in trials}
    pruned = result.trials.number[result.trials.state == "PRUNED"]
    assert len(pruned) and all(statuses[f"trial {number} (pruned)"] == "KILLED" for number in pruned)
    assert result.trials.best[result.winning_trial]
    assert statuses[f"trial {result.winning_trial} (winner)"] == "FINISHED"
    note = store.get_run(result.run_id).data.tags[NOTE]
    assert note.startswith(f"**Trial {result.winning_trial} won") and f"{len(pruned)} pruned" in note
    is_significant = result.summary.row(result.summary.entries[0].name).paired_p_value < 0.05
    assert f"The win is {'' if is_significant else 'not '}significant" in note
    assert re.search(r"straddled\.\w+ mattered most", note)


def test_ui_says_where_the_latest_result_is_and_serves_that_store(store, sensors, cli, monkeypatch):
    started = []
    monkeypatch.setattr(os, "execve", lambda program, words, environment: started.append((words, environment)))
    assert "no results yet" in cli("ui")
    run_id = straddled.train(sensors(60), **QUICK).run_id
    assert f"http://127.0.0.1:5123/#/experiments/0/runs/{run_id}?" in cli("ui --port 5123")
    words, environment = started[-1]
    assert "5123" in words and environment["MLFLOW_BACKEND_STORE_URI"] == store.tracking_uri


@given(st.text("ab_*`[]()<>&|#:/!\\ \n"))
def test_any_text_stays_text(words):
    written = markdown.text(words)
    assert html.unescape(written) == " ".join(words.split())
    assert not re.search(r"[*`\[\]<>|\\\n]|://", written)


@pytest.mark.parametrize("length", [1, 9000])
def test_a_description_fits_and_is_known_again(length):
    description = markdown.signed("first", "x" * length)
    assert len(description) < 5000 and markdown.is_ours(description) and not markdown.is_ours(description + " more")
