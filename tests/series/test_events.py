"""Faults in a log, as alarms."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import straddled
from straddled import StraddledError
from straddled.data.splits import partition
from straddled.detection import storage
from straddled.features.series.windows import Windows

FAULTS = {
    "stuck": ("heat", lambda values: np.full(96, values[300])),
    "shifted phase": ("load", lambda values: values[276:372]),
    "slow drift": ("heat", lambda values: values[300:396] + np.linspace(0, 10, 96)),
    "spike": ("flow", lambda values: values[300:301] + 25),
}


def planted(log, fault):
    column, change = FAULTS[fault]
    values = change(log[column].to_numpy())
    log = log.assign(fault=0)
    log.loc[300 : 299 + len(values), [column, "fault"]] = np.column_stack([values, np.ones(len(values))])
    return log


def test_normal_rows_raise_few_alarms(model, later, plant):
    assert model.predict(plant(10_000, seed=2)).is_anomaly.mean() < 0.005
    assert model.events(later).columns.tolist() == ["start", "end", "rows", "peak_score", "worst_column"]
    assert not model.predict(later).is_anomaly.any()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_one_event_that_names_its_column(model, later, fault):
    [event] = model.events(planted(later, fault)).itertuples()
    assert event.worst_column == FAULTS[fault][0]
    assert later.time[300] <= event.start <= later.time[360]
    assert event.rows == (event.end - event.start) / pd.Timedelta("15min") + 1


def test_a_blank_column_neither_alarms_nor_hides_a_clash_between_the_others(model, later):
    later.loc[300, ["load", "flow"]] += [-2.5, 5]  # each no further from its forecast than noise takes it
    later.loc[100:, "heat"] = np.nan
    later.loc[np.random.default_rng(0).choice(280, 60), "load"] = np.nan
    assert model.events(later).start.tolist() == [later.time[300]]


def test_a_reason_gives_what_was_expected(model, later):
    [worst] = model.predict(planted(later, "spike"), top=1, reasons=5).itertuples()
    assert (worst.Index, worst.reason_1) == (300, "flow")
    assert worst.expected_1 == pytest.approx(later.flow[300], abs=4)
    assert pd.isna(worst.reason_5)


def test_evaluate_counts_events_false_alarms_and_delay(model, later):
    log = planted(later, "stuck")
    log.loc[100, "flow"] += 30  # not labelled
    log.loc[500:505, "fault"] = 1  # nothing to find
    delay = model.predict(log).is_anomaly[300:].argmax()
    evaluation = straddled.evaluate(model, log.sample(frac=1, random_state=0), label="fault")
    expected = {"events": 2, "events_found": 1, "alarms": 2, "false_alarms": 1, "delay_rows": delay}
    expected |= {"delay_seconds": 900 * delay, "false_alarms_per_day": 96 / 599}
    assert evaluation.event_measures == pytest.approx(expected)
    assert "Found 1 of 2 events" in str(evaluation)


def test_calibrate_keeps_the_scores_and_moves_the_threshold(model, later):
    new = straddled.calibrate(model, later, quantile=0.9).model.predict(later)
    np.testing.assert_array_equal(new.score, model.predict(later).score)
    assert new.is_anomaly.mean() == pytest.approx(0.1, abs=0.02)


def test_the_pump_example_shows_its_fault(root, store, cli):
    runpy.run_path(root / "examples" / "pump_log.py")
    assert "Pass --time time to judge" in cli("train --data pump.csv --epochs 0")
    cli("train --data pump.csv --time time --out pump")
    assert "heat is stuck" in cli("predict pump/model pump.csv --out s.csv --events events.csv --report page.html")
    [event] = pd.read_csv("events.csv").itertuples()
    assert (event.worst_column, event.start[:10]) == ("heat", "2026-01-18")
    assert "Alarm 1: heat is stuck at one value" in Path("page.html").read_text()
    assert "would overwrite the input" in cli("predict pump/model pump.csv --events pump.csv", fails=True)


def test_the_report_keeps_names_as_text(plant, later, tmp_path):
    names = {"heat": "<b>heat"}
    model = straddled.train(plant().rename(columns=names).assign(at="<i>"), time="time", group="at", epochs=1).model
    model.predict(planted(later, "stuck").rename(columns=names).assign(at="<i>"), report=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "&lt;b&gt;heat of &lt;i&gt; is stuck" in page and "<b>heat" not in page and "<i>" not in page


def test_one_column_in_order_is_enough_and_its_period_sets_the_window():
    rng = np.random.default_rng(0)
    wave = np.sin(2 * np.pi * np.arange(3000) / 100)[:, None] + 0.05 * rng.normal(size=(3000, 1))
    estimator = clone(straddled.Autoencoder(time="rows", epochs=2)).fit(wave[:2000])
    assert estimator.model_.window == 100
    faster = np.concatenate([wave[2000:2500], wave[2500::2]])
    flags = estimator.predict(faster) == -1
    assert not flags[:500].any() and flags[600:].all()
    assert estimator.inverse_transform(estimator.transform(faster)).shape == faster.shape


def test_the_split_goes_forward_and_other_jobs_take_a_log(plant):
    log = plant(400).assign(order=np.arange(400))[::-1]
    data = straddled.train(log, time="time", label="order", epochs=0).data
    train, validation, tuning = (data.labels[part] for part in partition(data, seed=0, run=0, tuning=True))
    assert train.max() < tuning.min() and tuning.max() < validation.min() and validation.max() == 399
    summary = straddled.compare(log, runs=1, initializers=["default", "pca"], time="time", epochs=1, jobs=1)
    assert summary.table.initializer[:2].tolist() == ["pca", "default"]


def test_a_model_holds_no_training_window(tmp_path):
    """Not even where every window of a phase is the same, so that their mean is too."""
    result = straddled.train(np.tile([1.0, 5, 2, 8, 3], 60)[:, None], time="rows", window=5, epochs=1)
    storage.save(result.model, tmp_path / "model")
    log = result.data.log
    values = Windows(log.framing, log.track).values[:, 0]
    windows = np.lib.stride_tricks.sliding_window_view(values, 5)[:5, ::-1]
    with np.load(tmp_path / "model" / "arrays.npz") as arrays:
        centres = arrays["series.examine.shapes.centres"][0, :, :5]
    gaps = np.abs(centres[:, None] - windows).max(axis=2).min(axis=1)
    assert gaps.min() > 1e-3 and gaps.max() < 0.1


def test_what_takes_rows_one_by_one_says_so(model, plant):
    with pytest.raises(StraddledError, match="Train it with time"):
        straddled.train(plant(100), epochs=0).model.events(plant(100))
    with pytest.raises(StraddledError, match="cannot be exported"):
        straddled.export(model, "torch")
    with pytest.raises(StraddledError, match="lacks 'time'"):
        model.predict(plant(100).drop(columns="time"))
