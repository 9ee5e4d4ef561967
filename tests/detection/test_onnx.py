"""The ONNX export, against ONNX Runtime."""

import json
from dataclasses import replace
from typing import get_args

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import straddled
from straddled import StraddledError
from straddled.adapters.exports.onnx import BLOCK_ROWS
from straddled.detection.onnx import DISTANCES
from straddled.detection.parts import PARTS
from straddled.detection.parts.first import FIRST_PARTS
from straddled.nn.activations import Activation, ActivationName

onnxruntime.disable_telemetry_events()


def run(model, rows):
    exported = straddled.export(model, "onnx")
    onnx.checker.check_model(exported, full_check=True)
    session = onnxruntime.InferenceSession(exported.SerializeToString())
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, {"rows": np.asarray(rows, float)}), strict=True))


def assert_same_answers(model, table):
    found = run(model, model.features(table))
    expected = model.predict(table, reconstruct=True)
    np.testing.assert_allclose(found["score"], expected.score, rtol=1e-5, atol=1e-4, equal_nan=False)
    np.testing.assert_array_equal(found["is_anomaly"], expected.is_anomaly)
    np.testing.assert_allclose(found["code"], expected.filter(like="code_"), rtol=1e-6, atol=1e-6)
    cells = model.schema.cells(found["reconstruction"]).add_prefix("reconstruction_")
    pd.testing.assert_frame_equal(cells, expected[cells.columns].reset_index(drop=True), rtol=1e-6, atol=1e-6)
    return found


@pytest.fixture(scope="module")
def awkward(sensors):
    """Makes tables with heavy tails, a constant, and small readings on a large offset."""

    def make(count, seed):
        table = sensors(count, seed)
        return table.assign(size=np.exp(3 * table.flow), debt=-np.exp(3 * table.hum), level=5.0, far=1e9 + table.load)

    return make


@pytest.fixture(scope="module")
def model(awkward):
    model = straddled.train(awkward(600, 0), epochs=5, missing=-999.9, jobs=1).model
    assert len(model.scaler.bends.features) >= 2 and len(model.scaler.constants) and "far" in model.columns
    return model


@pytest.fixture(scope="module")
def new(awkward):
    """Every other row has one cell moved, by anything from a hair to far beyond the training range."""
    rng = np.random.default_rng(0)
    table = awkward(2 * BLOCK_ROWS + 7, 1)
    moves = np.zeros(table.shape)
    moved = np.arange(0, len(table), 2)
    sizes = rng.choice([-1, 1], len(moved)) * 10 ** rng.uniform(-3, 16, len(moved))
    moves[moved, rng.integers(table.shape[1], size=len(moved))] = sizes
    return table + moves


def test_every_part_can_be_exported():
    assert set(DISTANCES) == {*PARTS.values(), *FIRST_PARTS.values()}


def test_it_answers_as_the_model_does(model, new):
    assert 0.3 < assert_same_answers(model, new)["is_anomaly"].mean() < 0.7


@pytest.mark.parametrize("count", [0, 1, BLOCK_ROWS - 1, BLOCK_ROWS])
def test_any_number_of_rows_is_taken(model, new, count):
    np.testing.assert_allclose(run(model, new[:count])["score"], model.assess(new).score[:count], atol=1e-4)


@pytest.mark.parametrize("name", get_args(ActivationName))
def test_every_activation(model, new, name):
    layers = [replace(layer, activation=Activation(name, leak=0.2)) for layer in model.network.layers]
    assert_same_answers(replace(model, network=replace(model.network, layers=tuple(layers))), new)


def test_the_largest_values_are_flagged(model, new):
    rows = np.where(np.eye(new.shape[1]), np.array([1e200, -1e200, np.inf])[:, None, None], new.iloc[1].to_numpy())
    rows = rows.reshape(-1, new.shape[1])
    with np.errstate(over="ignore"):
        expected = model.assess(rows).score
    found = run(model, rows)
    np.testing.assert_allclose(found["score"], expected, rtol=1e-5)
    assert found["is_anomaly"].all()


@pytest.mark.parametrize("blank", [np.nan, -999.9])
def test_a_row_with_a_blank_gets_no_answer_and_spoils_no_other(model, new, blank):
    width = new.shape[1]
    found = run(model, np.where(np.eye(30, width), blank, new[:30]))
    assert not found.pop("is_anomaly")[:width].any()
    assert all(np.isnan(values[:width]).all() for values in found.values())
    np.testing.assert_allclose(found["score"][width:], model.assess(new[width:30]).score, atol=1e-4)


@pytest.mark.parametrize("clashing", [True, False])
def test_categories_and_booleans(sensors, clashing):
    rng = np.random.default_rng(0)
    table = sensors(3000).assign(open=lambda table: table.heat > 60, mode=rng.choice(["idle", "run", "boost"], 3000))
    if clashing:
        table["mode"] = np.array(["idle", "run", "boost"])[np.digitize(table.speed, [875, 925])]
    model = straddled.train(table[200:], epochs=2, jobs=1).model
    assert bool(len(model.detector.parts["clashes"].pairs)) == clashing
    assert_same_answers(model, table[:200].assign(mode=rng.choice(["idle", "run", "boost", "unseen"], 200)))


def test_rows_that_tie_with_the_threshold_are_not_flagged():
    rng = np.random.default_rng(0)
    states = rng.integers(4, size=(30, 80)).astype(float)
    model = straddled.train(states[rng.integers(30, size=600)], epochs=1, jobs=1).model
    scores = model.assess(states).score
    most_raised = np.argmax(run(model, states)["score"] - scores)
    calibration = model.detector.calibration.on_scores(scores[[most_raised] * 20])
    assert_same_answers(replace(model, detector=replace(model.detector, calibration=calibration)), states)


def test_a_model_in_format_1(root):
    stored = root / "tests" / "stored"
    model = straddled.load(stored / "model")
    rows = model.features(pd.read_csv(stored / "rows.csv"))
    whole = rows.notna().all(axis=1)
    found = assert_same_answers(model, rows[whole])
    np.testing.assert_allclose(found["score"], pd.read_csv(stored / "scores.csv").score[whole], atol=1e-4)


def test_the_file_names_its_features_and_threshold(model, tmp_path):
    onnx.save(straddled.export(model, "onnx"), tmp_path / "m.onnx")
    facts = onnxruntime.InferenceSession(tmp_path / "m.onnx").get_modelmeta().custom_metadata_map
    assert json.loads(facts["features"]) == list(model.columns) and float(facts["threshold"]) == model.threshold()


def test_what_is_no_dense_model_is_refused(model):
    with pytest.raises(StraddledError, match="got Network"):
        straddled.export(model.network, "onnx")


def test_a_model_of_a_log_is_refused(sensors):
    log = sensors(400).assign(at=pd.date_range("2024-01-01", periods=400, freq="min"))
    model = straddled.train(log, time="at", epochs=1, jobs=1).model
    with pytest.raises(StraddledError, match=r"trained with time=.*mlflow models serve"):
        straddled.export(model, "onnx")
