"""Reasons, the top rows and drift, in Python and in the command."""

import json
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import straddled
from straddled import StraddledError
from straddled.detection.drift import changes
from straddled.detection.overview import is_far_above
from straddled.detection.scoring import Highest, Scored

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def plant(sensors):
    """Makes sensor tables with a category and a boolean that follow the same causes."""

    def make(count, seed=0):
        table = sensors(count, seed)
        return table.assign(gear=np.where(table.speed > 900, "high", "low"), warm=table.heat > 60)

    return make


@pytest.fixture(scope="module")
def model(plant):
    return straddled.train(plant(1500), epochs=10).model


def drift(model, table):
    return {change.column: change for change in changes(model.encoder, model.baseline, model.encoder.rows(table))}


@pytest.mark.parametrize("column", ["speed", "flow", "heat", "hum"])
def test_a_planted_fault_is_the_first_reason_and_its_true_value_is_expected(model, plant, column):
    clean = plant(200, seed=1)
    answers = model.predict(clean.assign(**{column: clean[column] + 4 * clean[column].std()}), reasons=1)
    assert answers.is_anomaly.mean() > 0.9 and (answers.reason_1 == column).mean() >= 0.95
    assert answers.reason_1.equals(answers.worst_column)
    found = answers.reason_1 == column
    assert (answers.expected_1[found] - clean[column][found]).abs().median() < 0.1 * clean[column].std()


def test_an_ordinary_value_in_the_wrong_row_is_blamed_and_not_the_columns_tied_to_it(model, plant):
    clean = plant(500, seed=1)
    for column in ("speed", "flow", "heat", "hum"):
        answers = model.predict(clean.assign(**{column: np.roll(clean[column], 1)}), reasons=1)
        assert answers.is_anomaly.mean() > 0.5 and (answers.reason_1[answers.is_anomaly] == column).mean() > 0.95
        assert answers.reason_1.equals(answers.worst_column)


def test_two_faults_are_the_first_two_reasons_and_neither_spoils_the_others_expected_value(model, plant):
    clean = plant(100, seed=1)
    faulty = clean.assign(flow=clean.flow + 9, speed=clean.speed - 300)
    answers = model.predict(faulty, reasons=2)
    both = (answers.reason_1 == "flow") & (answers.reason_2 == "speed")
    assert both.mean() > 0.9
    assert (answers.expected_1 - clean.flow)[both].abs().median() < 0.1
    assert (answers.expected_2 - clean.speed)[both].abs().median() < 8
    assert model.predict(faulty, reasons=1).expected_1.equals(answers.expected_1)


def test_a_category_and_a_boolean_expect_a_level(model, plant):
    clean = plant(300, seed=1).query("speed > 930 and heat > 63")
    answers = model.predict(clean.assign(gear="reverse"), reasons=1)
    assert set(answers.reason_1) == {"gear"} and set(answers.expected_1) == {"high"}
    answers = model.predict(clean.assign(warm="broken"), reasons=1)
    assert set(answers.reason_1) == {"warm"} and all(cell is True for cell in answers.expected_1)


def test_a_row_has_one_reason_for_each_of_its_values(model, plant):
    table = plant(3, seed=1).astype(object)
    table.loc[1, "flow"] = None
    table.loc[2] = None
    table.loc[0, "heat"] = 500
    reasons = model.predict(table, reasons=10).filter(like="reason_")
    assert [sorted(row.dropna()) for _, row in reasons.iterrows()] == [sorted(table), sorted({*table} - {"flow"}), []]


def test_the_top_rows_are_the_same_from_a_frame_a_file_and_the_served_model(model, folder, plant, cli, tmp_path):
    table = plant(400, seed=2).set_axis([f"r{at // 2}" for at in range(400)])
    table.iloc[[300, 7], 1] += [9, 5]
    table.iloc[50, 6] = "reverse"
    whole = model.predict(table, reasons=2)
    order = np.argsort(-whole.score.to_numpy())[:5]
    top = model.predict(table, top=5, reasons=2)
    pd.testing.assert_frame_equal(top, whole.iloc[order])
    pd.testing.assert_frame_equal(model.predict(table, top=5, reasons=2, report=tmp_path / "r.html"), top)

    table.to_csv(tmp_path / "t.csv", index_label="id")
    printed = cli("predict --top 5 --reasons 2", folder, tmp_path / "t.csv", "--out", tmp_path / "top.csv")
    written = pd.read_csv(tmp_path / "top.csv")
    assert "Scored 400 rows" in printed and list(written.id) == list(top.index)
    served = mlflow.pyfunc.load_model(str(folder)).predict(table, params={"top": 5, "reasons": 2})
    json.dumps(served.to_dict("records"), allow_nan=False)
    for other in (written, served):
        assert list(other.row_number) == list(order + 1) and list(other.reason_1) == list(top.reason_1)
        assert "gear" in list(other.reason_1)
        for ours, theirs in zip(top.expected_1, other.expected_1, strict=True):
            assert ours == theirs if isinstance(ours, str) else ours == pytest.approx(float(theirs), rel=1e-4)


def test_the_top_rows_may_come_from_files_of_different_kinds(model, plant, tmp_path):
    table = plant(20, seed=2).assign(batch=range(20))
    table.loc[7, "flow"] = 9
    table.to_csv(tmp_path / "a.csv", index=False)
    table.to_parquet(tmp_path / "b.parquet")
    top = model.predict([tmp_path / "a.csv", tmp_path / "b.parquet"], top=2)
    assert list(top.batch) == ["7", "7"] and set(top.row_number) == {8, 28}


@given(st.lists(st.lists(st.sampled_from([np.nan, 0, 1, 2, 3.5]), min_size=1), min_size=1), st.integers(1, 9))
def test_the_highest_of_many_blocks_are_those_of_the_whole(blocks, count):
    whole = pd.DataFrame({"score": np.concatenate(blocks)}, dtype=float)
    top = Highest(count)
    for part in np.split(np.arange(len(whole)), np.cumsum(list(map(len, blocks)))[:-1]):
        top.add(Scored(whole.iloc[part], part[:, None], whole.iloc[part]))
    expected = whole.dropna().sort_values("score", ascending=False, kind="stable")[:count]
    assert list(top.rows().answers.index) == list(top.rows().rows[:, 0]) == list(expected.index)


@pytest.mark.parametrize("option", [{"top": 0}, {"top": 1.5}, {"reasons": -1}, {"label": "gear"}])
def test_a_bad_option_is_named(model, plant, option):
    with pytest.raises(StraddledError, match=next(iter(option))):
        model.predict(plant(5), **option)


def test_each_kind_of_drift_is_named_in_the_users_units(model, plant):
    table = plant(1000, seed=3)
    moved = table.assign(heat=table.heat + 20, flow=table.flow * 4, load=0.0, gear="low", warm=True)
    moved.loc[:599, "hum"] = np.nan
    found = drift(model, moved)
    assert {name: change.kind for name, change in found.items()} == {
        "heat": "higher",
        "flow": "more varied",
        "load": "stuck",
        "hum": "more often blank",
        "gear": "more often low",
        "warm": "more often true",
    }
    assert float(found["heat"].now) == pytest.approx(80, abs=1)
    assert float(found["heat"].before.split()[-1]) == pytest.approx(60, abs=1)


@pytest.mark.parametrize("count", [1, 5, 30, 200, 3000])
def test_neither_chance_nor_a_glitch_is_drift(model, plant, count):
    for seed in range(5):
        table = plant(count, seed + 10)
        if count >= 30:
            table.loc[3, "heat"] = -9999
        assert not drift(model, table)


def test_chance_is_not_far_above_the_promise():
    assert not any(is_far_above(*each, 0.01) for each in [(1, 1), (4, 50), (5, 200), (2900, 100_000)])
    assert all(is_far_above(*each, 0.01) for each in [(5, 5), (20, 200), (4000, 100_000)])


def test_predict_ends_with_the_share_and_explains_one_that_is_far_too_high(folder, plant, cli, tmp_path):
    table = plant(500, seed=4)
    table.to_csv(tmp_path / "same.csv", index=False)
    table.assign(heat=table.heat + 40).to_csv(tmp_path / "hot.csv", index=False)
    same, hot = (
        cli("predict", folder, tmp_path / name, "--out", tmp_path / "o.csv") for name in ("same.csv", "hot.csv")
    )
    assert "%" in same.splitlines()[-1] and "far above" not in same
    assert "flagged 500 (100%)" in hot and "far above the 1%" in hot
    assert "heat (higher: was about" in hot and "straddled calibrate" in hot


def test_drift_that_begins_late_in_a_long_table_is_found(model, plant, capsys):
    table = plant(12_000, seed=5)
    table.loc[11_000:, "heat"] += 12
    model.predict(table, verbose=True)
    assert "Drift since training: heat (higher, in the last tenth" in capsys.readouterr().err


def test_a_model_of_format_1_gives_reasons_and_drift():
    model = straddled.load(STORED / "model")
    table = pd.read_csv(STORED / "rows.csv")
    assert not drift(model, table)
    column = model.columns[1]
    moved = table.assign(**{column: table[column] + 8 * table[column].std()})
    assert list(drift(model, moved)) == [column]
    answers = model.predict(moved, reasons=2)
    assert (answers.reason_1 == column).mean() > 0.9
    assert (answers.expected_1 - table[column]).abs().median() < 1.5 * table[column].std()


def test_a_real_log_that_drifts_keeps_the_promise_or_is_told_so(shared, capsys):
    log = pd.read_csv(shared / "data/tables/skab_anomaly-free.csv", sep=";")
    half = len(log) // 2
    answers = straddled.train(log[:half]).model.predict(log[half:], verbose=True)
    printed = capsys.readouterr().err
    assert answers.is_anomaly.mean() <= 0.03 or ("Thermocouple (higher" in printed and "calibrate" in printed)
