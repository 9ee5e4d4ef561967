"""Which columns are features, and as what."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import straddled
from straddled import StraddledError
from straddled.data.loading import load
from straddled.detection import storage
from straddled.io.options import ReadOptions


@pytest.fixture(scope="module")
def model(plant):
    return straddled.train(plant()).model


def test_each_role_is_printed_and_logged(plant, store, cli):
    plant(100).to_csv("t.csv", index=False)
    printed = cli("train --data t.csv --epochs 1")
    for line in [
        "100 rows, 9 features",
        "Used as a category: mode (3 levels), shift (3 levels).",
        "Used as a boolean: open.",
        "Not used (a time): at.",
        "Not used (an identifier): serial.",
        "Not used (free text): note.",
    ]:
        assert line in printed
    [run] = store.search_runs(["0"])
    assert run.data.tags["straddled.columns.category"] == "mode, shift"
    assert run.data.tags["straddled.columns.free_text"] == "note"


def test_booleans_and_dummies_are_features(plant, tmp_path):
    table = pd.get_dummies(plant(60)[["flow", "open", "mode"]])
    table.to_csv(tmp_path / "t.csv", index=False)
    for source in (table, tmp_path / "t.csv"):
        data = load(source)
        assert data.columns == tuple(table)
        np.testing.assert_array_equal(data.rows[:, 1:], table.iloc[:, 1:])


@pytest.mark.parametrize("column", ["mode", "shift", "open"])
def test_a_level_never_seen_is_flagged_and_named(model, plant, column):
    answers = model.predict(plant(100, seed=1).assign(**{column: "unheard of"}))
    assert answers.is_anomaly.mean() > 0.95 and (answers.worst_column == column).mean() > 0.95


def test_a_level_that_clashes_with_its_row_is_named_and_reconstructed(model, plant):
    fresh = plant(300, seed=1)
    answers = model.predict(fresh, reconstruct=True)
    assert answers.is_anomaly.mean() < 0.05
    assert (answers.reconstruction_mode == fresh["mode"]).mean() > 0.85
    assert (answers.reconstruction_open == fresh.open).mean() > 0.85
    wrong = model.predict(fresh[fresh.speed < 850].assign(mode="boost"))
    assert wrong.is_anomaly.mean() > 0.9 and (wrong.worst_column == "mode").mean() > 0.9


def test_many_levels_count_as_one_column_and_hide_no_fault(sensors):
    def table(count, seed):
        return sensors(count, seed).assign(shop=np.random.default_rng(seed).integers(50, size=count).astype(str) + "x")

    result = straddled.train(table(2000, 0))
    assert result.split.train[:, 6:].var(axis=0).sum() == pytest.approx(1, rel=1e-3)
    faulty = table(200, 1)
    answers = result.model.predict(faulty.assign(heat=faulty.heat + 25))
    assert answers.is_anomaly.mean() > 0.9 and (answers.worst_column == "heat").mean() > 0.9


def test_codes_are_categories_by_their_type_or_on_request(sensors, tmp_path):
    table = sensors(90).assign(postcode=[2000, 10115, 80331] * 30)
    table.to_csv(tmp_path / "t.csv", index=False)
    assert load(table).schema.kinds["postcode"] == "number"
    by_type = load(table.astype({"postcode": "category"}))
    on_request = load(tmp_path / "t.csv", read_options=ReadOptions(categorical="postcode"))
    assert by_type.schema.kinds["postcode"] == "category" and by_type.digest == on_request.digest


def test_rare_levels_are_pooled_and_not_stored(plant, tmp_path):
    table = plant(200)
    table.loc[[3, 50, 51], "shift"] = "Jo Bloggs", "twice", "twice"
    model = straddled.train(table, epochs=1).model
    storage.save(model, tmp_path / "m")
    stored = (tmp_path / "m" / "model.json").read_text()
    assert "night" in stored and "Bloggs" not in stored and "twice" not in stored
    assert json.loads(stored)["format"] == 2
    pd.testing.assert_frame_equal(storage.load(tmp_path / "m").predict(table), model.predict(table))


def test_ten_thousand_levels_take_bounded_memory_and_a_new_one_is_still_odd(sensors):
    table = sensors(40_000).assign(product=[f"P{row % 10_000}" for row in range(40_000)])
    tracemalloc.start()
    data = load(table)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert data.shape[1] <= 72 and peak < 80e6  # one-hot they take 1,600 MB
    model = straddled.train(data, epochs=1).model
    assert model.predict(table[5000:5100]).is_anomaly.mean() < 0.1
    assert set(model.predict(table[:50].assign(product="new")).query("is_anomaly").worst_column) == {"product"}


def test_values_decide_and_a_name_only_tips(sensors):
    rng = np.random.default_rng(0)
    measured = {
        "ID_FAN_RPM": rng.choice(range(900, 3000), 80, replace=False),
        "lipid": rng.choice(range(100, 400), 80, replace=False),
        "cpu_time_ns": rng.integers(1e9, 2e9, 80),
    }
    markers = {
        "userid": rng.choice(range(10**6, 10**7), 80, replace=False),
        "login_time": rng.integers(1.6e9, 1.7e9, 80),
        "day": [f"{day % 4 + 1} Jan 2024" for day in range(80)],
    }
    data = load(sensors(80).assign(**measured, **markers, host=["10.0.0.1", "10.0.0.2"] * 40))
    assert data.columns[6:] == (*measured, "host")
    assert data.unused == {"userid": "an identifier", "login_time": "a time", "day": "a time"}


@pytest.mark.parametrize("name", ["Elapsed (s)", "x"])
def test_a_running_clock_is_no_feature(sensors, name):
    log = sensors(1000).assign(**{name: np.arange(1000) / 2})
    model = straddled.train(log[:500]).model
    assert name not in model.columns and model.predict(log[500:]).is_anomaly.mean() <= 0.03


def test_the_user_overrules_a_role(plant):
    table = plant(60).assign(day=["2024-01-01", "2024-01-02"] * 30)
    data = load(table, read_options=ReadOptions(keep="day", ignore="mode"))
    assert data.schema.kinds["day"] == "category" and data.unused["mode"] == "ignored"
    with pytest.raises(StraddledError, match="'serial' cannot be a feature"):
        load(table, read_options=ReadOptions(categorical="serial"))


def test_a_number_that_arrives_as_text_is_refused(model, plant):
    worded = plant(20, seed=1).assign(heat="warm")
    with pytest.raises(StraddledError, match="'heat' must hold numbers"):
        model.predict(worded)
    with pytest.raises(StraddledError, match="'heat' must hold numbers"):
        load(plant(60), validation=worded)


def test_a_code_for_blanks_does_not_blank_a_categorys_zeros(plant):
    table = plant(100)
    model = straddled.train(table, missing="0, unknown", epochs=0).model
    assert not model.features(table)[["open", "mode=run"]].isna().any(axis=None)
    assert model.features(table.assign(mode="Unknown"))["mode=run"].isna().all()


def test_compare_and_explore_use_categories(plant):
    table = plant(80)[["mode", "shift", "open"]]
    summary = straddled.compare(table, initializers="straddled", runs=1, epochs=1, jobs=1)
    assert np.isfinite(summary.table.final_loss).all()
    assert len(straddled.explore(table, trials=1, seeds=1, runs=1, epochs=1, jobs=1).trials) == 1
