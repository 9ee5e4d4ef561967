import numpy as np
import pytest

from straddled.nn.principal import principal_axes


@pytest.mark.parametrize("shape", [(200, 20), (20, 200), (600, 500)], ids=["tall", "wide", "randomised"])
def test_axes_are_those_of_a_full_svd(shape):
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=shape) * 0.8 ** np.arange(shape[1])).astype(np.float32)
    rows -= rows.mean(axis=0)
    axes, spread = principal_axes(rows, 5, rng)
    _, singular, directions = np.linalg.svd(rows, full_matrices=False)
    np.testing.assert_allclose(spread, singular[:5] / len(rows) ** 0.5, rtol=1e-4)
    np.testing.assert_allclose(np.abs(directions[:5] @ axes), np.eye(5), atol=1e-3)


def test_directions_with_no_variance_are_left_out():
    column = np.arange(-2, 3, dtype=np.float32)
    assert principal_axes(np.column_stack([column, column, 0 * column]), 3, np.random.default_rng(0))[0].shape == (3, 1)
