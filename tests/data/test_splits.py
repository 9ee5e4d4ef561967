import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from straddled.data.dataset import Dataset
from straddled.data.splits import partition, set_aside, split
from straddled.features.scaler import Scaler


def counted(count):
    return Dataset.of(np.arange(count * 2.0).reshape(count, 2))


@given(st.integers(3, 300), st.integers(0, 99))
def test_parts_cover_the_rows_once_and_all_runs_share_tuning_rows(count, seed):
    first, second = (partition(counted(count), seed, run, tuning=True) for run in range(2))
    assert sorted(np.concatenate(first)) == list(range(count))
    assert all(map(len, first))
    assert np.array_equal(first[2], second[2])


def test_each_run_draws_its_own_fifth():
    first, second = (set(partition(counted(100), 0, run, tuning=False)[1]) for run in range(2))
    assert len(first) == 20 and first != second


def test_scaling_and_imputing_are_fitted_on_training_rows_only():
    data = counted(50)
    data.rows[:, 1] *= -1  # so that no row holds both minima, which a model may not store
    data.rows[partition(data, 0, 0, False)[1]] = 1e6
    rows = split(data, "minmax", 0)
    assert (rows.train.min(), rows.train.max()) == (0, 1)
    np.testing.assert_allclose(rows.scaler.fill, rows.train.mean(axis=0), rtol=1e-5)


def test_rows_set_aside_are_in_no_other_part():
    data = set_aside(counted(100), seed=0)
    assert sorted([*data.rows[:, 0], *data.validation.rows[:, 0]]) == list(range(0, 200, 2))


@pytest.mark.parametrize("offset", [0, 1e9])
def test_standardising_in_blocks_is_exact_far_from_zero(offset):
    rng = np.random.default_rng(0)
    rows = offset + rng.normal(size=(10_000, 3))
    rows[rng.random(rows.shape) < 0.1] = np.nan
    scaler = Scaler.fit(rows, np.arange(len(rows)), "standard")
    np.testing.assert_allclose(scaler.spread, np.nanstd(rows, axis=0), rtol=1e-6)
    np.testing.assert_allclose(np.nanmean(scaler.scale(rows), axis=0), 0, atol=1e-4)
