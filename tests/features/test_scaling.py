"""Glitches, heavy tails and units hide nothing."""

import numpy as np
import pandas as pd
import pytest

import straddled
from straddled.data.loading import load
from straddled.data.splits import split
from straddled.training.presets import config_for


@pytest.mark.parametrize("glitches", [[-9999], [1e30, -9999], [-9999] * 12])
def test_glitches_do_not_blind_their_column(sensors, glitches):
    table = sensors(500)
    table.loc[np.arange(len(glitches)) * 40 + 7, "heat"] = glitches
    result = straddled.train(table)
    assert "Glitches, which were not learned from: heat." in str(result)
    model = result.model
    answers = model.predict(sensors(20, seed=1).assign(heat=100))
    assert answers.is_anomaly.all() and set(answers.worst_column) == {"heat"}
    assert model.predict(table).is_anomaly[7]
    assert model.predict(sensors(500, seed=2)).is_anomaly.mean() < 0.04


def test_a_rare_state_far_from_the_rest_is_learned_as_normal(sensors):
    table = sensors(2000)
    table.loc[::50, "heat"] += 2000
    assert not np.isnan(split(load(table), "robust", seed=0).train).any()


def test_the_reported_auroc_sees_the_glitches(sensors):
    table = sensors(1000).assign(fault=0)
    table.loc[::50, ["heat", "fault"]] = -9999, 1
    assert straddled.train(table, label="fault").measures["auroc"] == 1


def test_a_fault_in_the_body_of_a_log_normal_column_is_found_as_in_a_normal_one():
    def found(shape):
        rng = np.random.default_rng(0)
        cause = rng.normal(size=(2000, 1))
        rows = cause + 0.1 * rng.normal(size=(2000, 5))
        faulty = rows[1500:][np.abs(cause[1500:, 0] - 0.5) < 0.5]
        faulty[:, 0] -= 1.5
        for part in (rows, faulty):
            part[:, 0] = shape(part[:, 0])
        return straddled.train(rows[:1500]).model.predict(faulty).is_anomaly.mean()

    assert found(lambda values: values) > 0.95
    assert found(lambda values: np.exp(2 * values)) > 0.95


def test_no_unit_changes_a_score(sensors):
    def scores(factor, shift):
        table = sensors(400).assign(level=5.0, off=0.0, size=lambda table: np.exp(3 * table.flow))
        new = table[:30].copy()
        new.loc[:9, "level"] = 5.01
        new.loc[10:19, "off"] = 0.001
        model = straddled.train(table * factor + shift, epochs=0).model
        return model.predict(new * factor + shift)

    first = scores(1, 0)
    assert first.is_anomaly[:20].all() and list(first.worst_column[:20]) == ["level"] * 10 + ["off"] * 10
    for factor, shift in [(1e-6, 0), (1000, 0), (1.8, 32)]:
        np.testing.assert_allclose(scores(factor, shift).score, first.score, atol=0.02)


def test_the_last_bit_of_a_constant_raises_no_alarm(sensors):
    table = sensors(300)
    for trained_on in (0.3, [0.3, 0.1 + 0.2] * 150):
        model = straddled.train(table.assign(level=trained_on), epochs=0).model
        exact = model.predict(table.assign(level=0.3)).score
        for level in (0.1 + 0.2, np.nextafter(np.float32(0.3), 1)):
            np.testing.assert_array_equal(model.predict(table.assign(level=level)).score, exact)


def test_pixels_share_one_range_except_under_the_papers_preset(tmp_path):
    images = np.random.default_rng(0).integers(0, 1 + np.arange(16).reshape(4, 4) * 17, (400, 4, 4)).astype(np.uint8)
    np.save(tmp_path / "images.npy", images)
    data = load(tmp_path / "images.npy")

    def spreads(**options):
        return split(data, config_for(data, **options).scale, seed=0).scaler.spread

    assert np.ptp(spreads(scale="minmax")) == 0 and spreads(scale="minmax")[0] > 250
    assert spreads(preset="paper")[1] == spreads(scale="minmax_each")[1] == 17


def test_the_papers_preset_keeps_its_scaling(sensors):
    table = sensors(200)
    table.loc[:, "heat"] = np.where(np.arange(200) % 40, table.heat, -9999)
    assert straddled.train(table, preset="paper", epochs=0).model.scaler.offset[2] == -9999


@pytest.mark.parametrize("framework", ["torch", "keras"])
def test_an_export_reconstructs_as_the_model_does(plant, framework):
    library = pytest.importorskip(framework)
    table = plant(400).assign(level=5.0, size=lambda table: np.exp(3 * table.flow))
    model = straddled.train(table, epochs=1).model
    assert len(model.scaler.bends.features) and len(model.scaler.constants)
    new = table[:20].assign(level=[5.0, 6.0] * 10)
    rows = model.features(new).to_numpy("float32")
    exported = straddled.export(model, framework)
    outputs = exported(library.tensor(rows)).detach() if framework == "torch" else exported.predict(rows, verbose=0)
    found = model.schema.cells(np.asarray(outputs, float)).add_prefix("reconstruction_")
    pd.testing.assert_frame_equal(found, model.predict(new, reconstruct=True)[found.columns], rtol=1e-3, atol=1e-4)
