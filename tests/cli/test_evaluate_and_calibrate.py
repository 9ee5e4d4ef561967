from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import straddled
from straddled import StraddledError

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def model(sensors):
    return straddled.train(sensors(1000), epochs=5).model


@pytest.fixture
def labelled(sensors):
    """Two rows in five have a fault, some too small to find."""
    table = sensors(500, seed=1).assign(fault=np.tile([0, 1, 0, 0, 1], 100))
    return table.assign(flow=table.flow + table.fault * np.linspace(0, 2, 500))


def test_evaluate_writes_what_scikit_learn_computes(model, folder, labelled, cli, tmp_path):
    labelled.to_csv(tmp_path / "t.csv", index=False)
    printed = cli("evaluate --label fault", folder, tmp_path / "t.csv", "--out", tmp_path / "o")
    answers = model.predict(labelled)
    truth = labelled.fault == 1
    expected = {
        "auroc": metrics.roc_auc_score(truth, answers.score),
        "average_precision": metrics.average_precision_score(truth, answers.score),
        "f1": metrics.f1_score(truth, answers.is_anomaly),
        "false_alarm_rate": answers.is_anomaly[~truth].mean(),
        "missed_alarm_rate": 1 - metrics.recall_score(truth, answers.is_anomaly),
    }
    [written] = pd.read_csv(tmp_path / "o/summary.csv").iloc[:, :5].to_dict("records")
    assert written == pytest.approx(expected) and list(written) == list(expected)
    assert 0 < written["missed_alarm_rate"] < 1 and "300 normal rows (fault = 0)" in printed
    assert (tmp_path / "o/scores.png").exists()


@pytest.mark.parametrize(
    ("names", "normal"),
    [([False, True], None), (["OK", "leak"], None), (["idle", "anomaly"], None), ([1, -1], 1), (["b", "a"], "b")],
)
def test_any_way_to_write_the_labels_gives_the_same(model, labelled, names, normal):
    expected = straddled.evaluate(model, labelled, "fault").measures
    labels = np.array(names)[labelled.fault]
    assert straddled.evaluate(model, labelled.assign(fault=labels), "fault", normal=normal).measures == expected
    rows = labelled[list(model.columns)].to_numpy()
    assert straddled.evaluate(model, rows, labels, normal=normal).measures == expected


def test_blank_labels_are_left_out_and_every_other_class_is_an_anomaly(model, labelled):
    kinds = np.tile(["normal", "leak", "", "Normal", "wear"], 100)
    measures = straddled.evaluate(model, labelled.assign(fault=kinds), "fault").measures
    assert (measures["rows"], measures["anomalies"]) == (400, 200)


def test_rows_of_one_kind_give_the_rate_that_they_can(model, labelled):
    normal, faulty = (straddled.evaluate(model, rows, "fault").measures for _, rows in labelled.groupby("fault"))
    assert np.isnan([normal["auroc"], normal["missed_alarm_rate"], faulty["false_alarm_rate"]]).all()
    assert normal["false_alarm_rate"] < 0.05 and 0 < faulty["missed_alarm_rate"] < 0.5


def test_a_good_auroc_does_not_hide_that_every_row_is_flagged(model, labelled, capsys):
    straddled.evaluate(model, labelled.assign(volts=labelled.volts + 3), "fault", verbose=True)
    printed = capsys.readouterr().out
    assert "100% of the rows are flagged" in printed and "volts (higher" in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Name the one column"),
        ({"label": "falt"}, "Did you mean fault"),
        ({"label": "shift"}, "Say in normal="),
        ({"label": "fault", "normal": 7}, "Unknown label"),
        ({"label": [0, 1]}, "2 values for 500 rows"),
    ],
)
def test_labels_that_cannot_be_used_are_refused(model, labelled, options, message):
    with pytest.raises(StraddledError, match=message):
        straddled.evaluate(model, labelled.assign(shift=np.tile(["a", "b"], 250)), **options)


def test_calibrate_restores_the_promise_and_keeps_the_scores(model, folder, sensors, cli, tmp_path):
    moved, fresh = (table.assign(heat=table.heat + 4) for table in (sensors(2000, 2), sensors(2000, 3)))
    moved.to_csv(tmp_path / "t.csv", index=False)
    assert "Set the threshold" in cli("calibrate", folder, tmp_path / "t.csv", "--out", tmp_path / "o")
    before = model.predict(fresh)
    calibrated = straddled.load(tmp_path / "o/model")
    after = calibrated.predict(fresh)
    assert before.is_anomaly.mean() > 0.3 and 0.002 < after.is_anomaly.mean() < 0.02
    assert after.score.equals(before.score) and 0.07 < calibrated.predict(fresh, 0.9).is_anomaly.mean() < 0.13
    assert "would replace" in cli(
        "calibrate", tmp_path / "o/model", tmp_path / "t.csv", "--out", tmp_path / "o", fails=True
    )
    assert "is a model" in cli("calibrate", folder, tmp_path / "t.csv", "--out", folder, fails=True)
    assert "--out" in cli("calibrate", folder, tmp_path / "t.csv", fails=True)


def test_calibrate_leaves_out_labelled_anomalies_and_refuses_a_handful_of_rows(model, labelled):
    by_label = straddled.calibrate(model, labelled, label="fault", quantile=0.9).model
    by_hand = straddled.calibrate(model, labelled[labelled.fault == 0], quantile=0.9).model
    assert by_label.threshold() == pytest.approx(by_hand.threshold()) and by_label.quantile == 0.9
    with pytest.raises(StraddledError, match="has 3 normal rows"):
        straddled.calibrate(model, labelled[:3])


def test_a_model_of_format_1_is_calibrated_and_evaluated(tmp_path):
    table = pd.read_csv(STORED / "rows.csv")
    straddled.calibrate(STORED / "model", table, quantile=0.8, out=tmp_path)
    answers = straddled.load(tmp_path / "model").predict(table)
    np.testing.assert_allclose(answers.score, pd.read_csv(STORED / "scores.csv").score, rtol=1e-5)
    assert answers.is_anomaly.mean() == pytest.approx(0.2, abs=0.03)
    labels = answers.score > answers.score.median()
    assert straddled.evaluate(STORED / "model", table, labels).measures["auroc"] == 1


def test_a_recalibrated_champion_takes_its_place_and_can_be_contested(store, sensors, model, labelled, cli):
    straddled.train(sensors(300), epochs=2, register="pump")
    sensors(400, 2).to_csv("new.csv", index=False)
    assert "the champion: it is version 1 with" in cli("calibrate models:/pump@champion new.csv --register pump")
    assert straddled.load("models:/pump@champion").threshold() != straddled.load("models:/pump/1").threshold()

    other = straddled.calibrate(model, "new.csv", register="pump")
    assert store.get_registered_model("pump").aliases == {"champion": 2, "challenger": 3}
    assert store.get_run(other.run_id).data.metrics["threshold"] == other.model.threshold()
    rival = straddled.train(sensors(300), epochs=1, seed=1, track=True)
    assert "neither trained on" in straddled.register_model(rival, "pump", validation=labelled, label="fault").reason

    evaluation = straddled.evaluate("models:/pump/2", labelled, "fault", track=True)
    assert store.get_run(evaluation.run_id).data.metrics == evaluation.measures
