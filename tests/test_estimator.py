import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from straddled import Autoencoder, StraddledError


@parametrize_with_checks([Autoencoder()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_works_in_a_pipeline_and_leaves_no_store(sensors, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = sensors()
    pipeline = make_pipeline(StandardScaler(), Autoencoder(), LinearRegression()).set_output(transform="pandas")
    assert pipeline.fit(table, table.speed).score(table, table.speed) > 0.9
    assert not list(tmp_path.iterdir())


def test_a_dataframes_columns_go_by_name(sensors):
    table = sensors().assign(site="north", at=pd.Timestamp(0), n=range(600)).astype({"flow": object})
    table.loc[3, "flow"] = "ERR"
    with pytest.warns(UserWarning, match=r"not features: at \(a time\), n \(a row counter\)"):
        model = Autoencoder().fit(table)
    assert model.left_out_ == {"at": "a time", "n": "a row counter"}
    assert list(model.feature_names_in_) == [*sensors(2).columns, "site"]
    np.testing.assert_array_equal(model.score_samples(table.iloc[:, ::-1].assign(extra=1)), model.score_samples(table))
    assert list(model.explain(table[10:12]).index) == [10, 11]
    with pytest.raises(StraddledError, match="'heat'"):
        model.transform(table.drop(columns="heat"))


def test_codes_compress_and_odd_rows_score_lower(sensors):
    rows = sensors(1500).to_numpy()
    model = Autoencoder().fit(rows)
    assert (codes := model.transform(rows)).shape == (1500, 2)
    assert (np.abs(model.inverse_transform(codes) - rows).mean(axis=0) < 0.15 * rows.std(axis=0)).all()
    jumbled = np.random.default_rng(0).permuted(rows, axis=0)
    assert (model.predict(jumbled) == -1).mean() > 0.9
    assert model.score_samples(jumbled).mean() < model.score_samples(rows).mean()


def test_a_sparse_matrix_gives_what_its_array_gives(sensors):
    rows = sensors(200).clip(lower=0).to_numpy()
    sparse = Autoencoder(epochs=1).fit(csr_matrix(rows)).score_samples(csr_matrix(rows))
    np.testing.assert_array_equal(sparse, Autoencoder(epochs=1).fit(rows).score_samples(rows))


def test_categorical_names_a_frames_columns_or_an_arrays_positions(sensors):
    table = sensors(300).assign(gear=lambda table: np.digitize(table.speed, [870, 930]) * 10)
    by_name = Autoencoder(categorical=["gear"], epochs=2).fit(table)
    by_position = Autoencoder(categorical=[6], epochs=2).fit(table.to_numpy())
    assert by_name.model_.roles["gear"] == by_position.model_.roles["6"] == "category"
    np.testing.assert_allclose(by_name.score_samples(table), by_position.score_samples(table.to_numpy()))
    assert set(by_name.inverse_transform(by_name.transform(table))[:, 6]) == {"0", "10", "20"}
