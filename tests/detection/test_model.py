import json
from dataclasses import replace

import keras
import numpy as np
import pandas as pd
import pytest
import torch

from straddled import Autoencoder, StraddledError, export, load
from straddled.detection import storage


@pytest.fixture(scope="module")
def model(sensors):
    return Autoencoder().fit(sensors(2000).assign(fixed=7)).model_


@pytest.fixture(scope="module")
def fresh(sensors):
    return sensors(5000, seed=1).assign(fixed=7).to_numpy()


def test_a_change_in_a_constant_column_scores_higher(model, fresh):
    found = model.predict(fresh[:100] + np.eye(7)[6])
    assert np.isfinite(found.score).all() and (found.score > model.assess(fresh[:100]).score).all()
    assert found.is_anomaly.all() and set(found.worst_column) == {"fixed"}


@pytest.mark.parametrize("preset", ["practical", "paper"])
def test_scores_rise_beyond_the_training_range_and_do_not_depend_on_the_batch(preset):
    rows = np.random.default_rng(0).uniform(0, 10, (500, 1)).repeat(4, axis=1)
    model = Autoencoder(preset=preset, epochs=20).fit(rows).model_
    served = np.repeat([[10.0], [20], [1000], [1e30]], 4, axis=1)
    scores = model.assess(served).score
    assert (np.diff(scores) > 0).all() and np.isfinite(scores).all()
    np.testing.assert_allclose([model.assess(row[None]).score[0] for row in served], scores, rtol=1e-6)


def test_about_one_clean_row_in_a_hundred_is_flagged_and_the_threshold_moves(model, fresh):
    assert 0.003 < model.predict(fresh).is_anomaly.mean() < 0.025
    assert 0.07 < model.predict(fresh, quantile=0.9).is_anomaly.mean() < 0.14


@pytest.mark.parametrize("column", range(6))
def test_a_spike_names_its_column(model, fresh, column):
    found = model.predict(fresh[:200] + 8 * fresh.std(axis=0) * np.eye(7)[column])
    assert found.is_anomaly.all() and set(found.worst_column) == {model.columns[column]}


def test_a_blank_does_not_count_and_an_empty_row_has_no_score(model, fresh):
    rows = fresh[:300].copy()
    rows[:, 1] = rows[0] = np.nan
    found = model.predict(rows, reconstruct=True)
    assert found.iloc[0].drop(["is_anomaly", "blanks"]).isna().all() and not found.is_anomaly[0]
    errors = (found.filter(like="reconstruction_").to_numpy() - rows)[1:] / model.scaler.spread
    np.testing.assert_allclose(found.error[1:], np.sqrt(np.nanmean(errors**2, axis=1)), atol=1e-5)
    assert "flow" not in set(found.worst_column) and found.is_anomaly.mean() < 0.1


def test_exports_give_equal_outputs(model, fresh, tmp_path):
    rows = fresh[:50].astype(np.float32)
    codes = model.assess(rows).codes
    module = export(model, "torch")
    export(model, "keras").save(tmp_path / "m.keras")
    for output in (module(torch.tensor(rows)).detach(), keras.saving.load_model(tmp_path / "m.keras")(rows)):
        np.testing.assert_allclose(output, model.decode(codes), rtol=1e-5, atol=1e-4)
    np.testing.assert_allclose(module[:2](torch.tensor(rows)).detach(), codes, atol=1e-4)


def test_a_saved_model_reads_back_and_a_newer_or_damaged_one_is_refused(model, fresh, tmp_path):
    storage.save(model, folder := tmp_path / "m")
    pd.testing.assert_frame_equal(storage.load(folder).predict(fresh), model.predict(fresh))
    (folder / "arrays.npz").write_bytes((folder / "arrays.npz").read_bytes()[:500])
    with pytest.raises(StraddledError, match="no whole straddled model"):
        storage.load(folder)
    (folder / "model.json").write_text(json.dumps({"format": storage.FORMAT + 1}))
    with pytest.raises(StraddledError, match="Upgrade"):
        storage.load(folder)


@pytest.mark.parametrize("seed", range(4))
def test_the_threshold_holds_on_discrete_data(seed):
    rows = np.random.default_rng(seed).integers(0, 2, (3000, 4))
    assert (Autoencoder(epochs=2).fit(rows[:1000]).predict(rows[1000:]) == -1).mean() < 0.02


def test_a_frame_an_array_and_a_file_get_the_same_answers(model, sensors, tmp_path):
    table = sensors(20, seed=2).assign(fixed=7).set_axis(list("abcdefghijklmnopqrss"))
    expected = model.predict(table.to_numpy(), reconstruct=True)
    jumbled = table.iloc[:, ::-1].rename(columns={"heat": "HEAT "}).astype({"flow": str}).assign(site="007")
    pd.testing.assert_frame_equal(model.predict(jumbled, reconstruct=True), expected.set_axis(table.index))
    np.testing.assert_array_equal(model.assess(jumbled).score, expected.score)
    jumbled.to_csv(tmp_path / "t.csv", index=False)
    from_file = model.predict(tmp_path / "t.csv", reconstruct=True)
    pd.testing.assert_frame_equal(from_file.drop(columns="site"), expected, check_dtype=False)
    assert set(from_file.site) == {"007"}
    assert list(model.predict(table[:0])) == list(model.predict(table))
    for bad, message in [(table.drop(columns="hum"), "lacks 'hum'"), (np.ones((2, 3)), "takes 7"), ([1, 2], "shape")]:
        with pytest.raises(StraddledError, match=message):
            model.predict(bad)


def test_a_model_shows_its_columns_and_threshold(model):
    assert "speed, flow" in repr(model) and f"{model.threshold():.3g}" in repr(model) and len(repr(model)) < 200


def test_saving_replaces_only_a_model_of_ours(model, tmp_path, monkeypatch):
    folder = tmp_path / "new" / "pump"
    model.save(folder)
    replace(model, quantile=0.5).save(str(folder))
    assert load(folder).quantile == 0.5 and list(folder.parent.iterdir()) == [folder]

    for theirs in (folder / "notes.txt", folder / "data" / "rows.csv"):
        theirs.write_text("mine")
        for target in (folder, theirs, tmp_path):
            with pytest.raises(StraddledError, match="new or empty folder"):
                model.save(target)
        assert theirs.read_text() == "mine"
        theirs.unlink()

    def disk_is_full(*arguments, **options):
        raise OSError("No space left on device")

    monkeypatch.setattr("mlflow.pyfunc.save_model", disk_is_full)
    with pytest.raises(OSError, match="No space"):
        model.save(folder)
    assert load(folder).quantile == 0.5


def test_an_overcomplete_autoencoder_has_its_widest_layer_as_its_latent_space(sensors, tmp_path):
    model = Autoencoder(layers=(8, 20, 8), epochs=0).fit(sensors(100)).model_
    storage.save(model, tmp_path / "m")
    assert storage.load(tmp_path / "m").assess(sensors(3)).codes.shape == (3, 20)

    description = json.loads((tmp_path / "m" / "model.json").read_text())
    del description["latent_layer"]  # as release 0.2.0 wrote it, whose codes were those of the narrowest layer
    (tmp_path / "m" / "model.json").write_text(json.dumps(description))
    assert storage.load(tmp_path / "m").assess(sensors(3)).codes.shape == (3, 8)
