import csv
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import straddled
from straddled.detection import storage


@pytest.fixture(scope="module")
def model(plant):
    return straddled.train(plant(1000).assign(gear=[1, 2] * 500), missing="-200", categorical="gear", epochs=2).model


@pytest.fixture
def whole(plant):
    return plant(300, seed=1).assign(gear=[1, 2] * 150)


def with_blanks(table, share=0.1):
    return table.mask(np.random.default_rng(0).random(table.shape) < share)


def test_blanks_are_filled_well_and_nothing_else_changes(model, whole):
    gappy = with_blanks(whole).set_axis([7] * 300)
    before = gappy.copy()
    filled = model.impute(gappy)
    pd.testing.assert_frame_equal(gappy, before)
    pd.testing.assert_frame_equal(filled.mask(gappy.isna()), gappy)
    assert list(filled.columns[filled.isna().any()]) == ["at", "serial", "note"]

    blank = gappy.isna().reset_index(drop=True)
    filled = filled.reset_index(drop=True)
    for name in ("speed", "heat", "load", "volts"):
        assert (filled[name] - whole[name])[blank[name]].abs().mean() < 0.2 * whole[name].std()
    for name in ("mode", "open"):
        assert (filled[name] == whole[name])[blank[name]].mean() > 0.85
    assert set(filled.gear) == {1, 2}


def test_each_column_keeps_its_type(model, whole):
    kinds = {"speed": "Int64", "flow": "float32", "heat": "double[pyarrow]", "open": "boolean", "mode": "category"}
    gappy = with_blanks(whole.round({"speed": 0})).astype(kinds | {"gear": "Int8", "shift": object})
    filled = model.impute(gappy)
    assert list(filled.dtypes) == list(gappy.dtypes) and not filled[list(model.columns)].isna().any(axis=None)


def test_a_lone_row_with_a_column_of_nothing_gets_its_level(model, whole):
    row = whole.nlargest(1, "speed").assign(mode=np.nan, gear=None, heat=-200)
    filled = model.impute(row).iloc[0]
    assert filled["mode"] == "boost" and str(filled.gear) in "12" and 50 < filled.heat < 70


def test_the_command_leaves_every_other_cell_as_it_was_written(model, whole, cli, tmp_path):
    storage.save(model, tmp_path / "m" / storage.WITHIN_MLFLOW_MODEL)
    texts = whole[:4].astype(str).assign(serial=["007", "-x", 'a "b", c', "NA"], flow=["1.50", "", "NA", "1e-1"])
    texts.loc[0, ["mode", "open", "heat"]] = "", "", "-200"
    texts.to_csv(tmp_path / "t.csv", index=False)
    assert "Filled 5 blanks in 4 rows" in cli("impute", tmp_path / "m", tmp_path / "t.csv", "--out", tmp_path / "f.csv")
    with (tmp_path / "f.csv").open() as file:
        filled = pd.DataFrame(csv.DictReader(file))
    assert (filled != texts).sum(axis=None) == 5 and list(filled.flow[[0, 3]]) == ["1.50", "1e-1"]
    expected = model.impute(pd.read_csv(tmp_path / "t.csv"))
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "f.csv"), expected, check_dtype=False)
    assert "overwrite" in cli("impute", tmp_path / "m", tmp_path / "t.csv", "--out", tmp_path / "t.csv", fails=True)


def test_images_are_scored_and_filled_in_their_own_shape():
    images = np.random.default_rng(0).random((80, 3, 3))
    model = straddled.train(images, epochs=0).model
    images[0, 1, 1] = np.nan
    assert len(model.predict(images)) == 80 and 0 < model.impute(images)[0, 1, 1] < 1


def test_an_array_gives_an_array_even_from_a_model_with_no_imputer(sensors):
    rows = sensors(1000).to_numpy()
    model = straddled.train(rows).model
    gappy = with_blanks(pd.DataFrame(rows)).to_numpy()
    for each in (model, replace(model, imputer=None)):
        errors = np.abs(each.impute(gappy) - rows) / rows.std(axis=0)
        assert errors[np.isnan(gappy)].mean() < 0.4 and not errors[~np.isnan(gappy)].any()
