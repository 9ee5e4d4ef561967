import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats

from straddled import draw
from straddled.analysis.dead_units import dead_units
from straddled.initializers.contracts import build_network
from straddled.initializers.registry import resolve
from straddled.nn.activations import Activation
from straddled.nn.network import Architecture

sizes = st.integers(1, 40)


def built(name, widths, rows=None, output="linear", train=None):
    architecture = Architecture(widths, (Activation("relu"),) * (len(widths) - 2) + (Activation(output),))
    return build_network(resolve(name), architecture, rows, np.random.default_rng(0), train)


@given(sizes, sizes)
def test_straddled_is_the_papers_matrix(m, n):
    assert (draw("straddled", (m, n)) == [[j == i % n for j in range(n)] for i in range(m)]).all()


@given(sizes, sizes)
def test_recurrent_identity_is_straddled_only_for_whole_multiples(m, n):
    same = (draw("recurrent_identity", (m, n)) == draw("straddled", (m, n))).all()
    assert same == (m % n == 0 if m >= n else n < 2 * m)


@given(sizes, sizes, st.floats(0, 1))
def test_shuffling_still_uses_each_row_once_and_loads_units_evenly(m, n, share):
    kernel = draw("straddled", (m, n), seed=0, shuffle=share)
    assert (kernel.sum(axis=1) == 1).all()
    assert np.ptp(kernel.sum(axis=0)) <= 1


def test_more_shuffle_moves_more_ones():
    kept = [(draw("straddled", (200, 50), 0, shuffle=s) * draw("straddled", (200, 50))).sum() for s in (0, 0.5, 1)]
    assert kept[0] == 200 and 100 <= kept[1] < 115 and kept[2] < 15


@given(sizes, sizes)
def test_scalings_and_repeat(m, n):
    np.testing.assert_allclose(draw("straddled:scaling=even:repeat=true:gain=2", (m, n)).sum(axis=0), 2, rtol=1e-6)
    np.testing.assert_allclose(linalg.norm(draw("straddled:scaling=fan_in:repeat=true", (m, n)), axis=0), 1, rtol=1e-6)


def test_noise_has_its_size():
    noise = draw("straddled:noise=0.1", (100, 60), seed=0) - draw("straddled", (100, 60))
    assert noise.std() == pytest.approx(0.1, rel=0.05)


@pytest.mark.parametrize("columns", [3, 10, 100, 784])
def test_straddled_full_has_no_dead_units(columns):
    rows = np.random.default_rng(0).random((200, columns), np.float32)
    assert dead_units(built("straddled_full", (columns, 64, 33, 64, columns)), rows) == [0, 0, 0]


def uniform(variance):
    return stats.uniform(-((3 * variance) ** 0.5), 2 * (3 * variance) ** 0.5)


def truncated(variance):
    return stats.truncnorm(-2, 2, scale=variance**0.5 / stats.truncnorm(-2, 2).std())


@pytest.mark.parametrize(
    ("name", "distribution"),
    [
        ("glorot_uniform", uniform(2 / (360 + 900))),
        ("glorot_normal", truncated(2 / (360 + 900))),
        ("he_uniform", uniform(2 / 360)),
        ("he_normal", truncated(2 / 360)),
        ("random_normal", stats.norm(0, 0.05)),
    ],
)
def test_distributions(name, distribution):
    assert stats.kstest(draw(name, (3, 3, 40, 100), seed=0).ravel(), distribution.cdf).pvalue > 0.01


@given(sizes, sizes)
def test_orthogonal(m, n):
    np.testing.assert_allclose(linalg.svdvals(draw("orthogonal", (m, n), seed=0)), 1, rtol=1e-5)


@given(sizes, sizes)
def test_idinit_mirrors_straddled(m, n):
    assert 0 < np.abs(draw("idinit", (m, n), seed=0) - draw("straddled", (n, m)).T).max() < 1e-5


def test_zero_hadamard():
    np.testing.assert_allclose(draw("zero_hadamard", (5, 12)), linalg.hadamard(16)[:5, :12] / 4)
    assert (draw("zero_hadamard", (12, 5)) == np.eye(12, 5)).all()


def test_lsuv_gives_each_layer_unit_variance():
    rows = np.random.default_rng(0).random((300, 20), np.float32) * 50
    for layer in built("lsuv", (20, 30, 5, 30, 20), rows).layers:
        assert (rows @ layer.kernel).std() == pytest.approx(1, abs=0.1)
        assert np.ptp(singular := linalg.svdvals(layer.kernel)) < 1e-4 * singular[0]
        rows = layer(rows)


def test_looks_linear_is_linear_at_half_the_width():
    network = built("looks_linear", (20, 64, 33, 64, 20))
    rows = np.random.default_rng(0).normal(size=(100, 20))
    matrix = network(np.eye(20))
    np.testing.assert_allclose(network(rows), rows @ matrix, atol=1e-5)
    assert np.linalg.matrix_rank(matrix, tol=1e-4) == 16


def test_sample_associated_leans_towards_the_first_epoch():
    seen = []

    def train(network, epochs):
        seen.append((network, epochs))
        return network.with_arrays([array + 1 for array in network.arrays.values()])

    network = built("sample_associated", (4, 2, 4), train=train)
    [(drawn, epochs)] = seen
    assert epochs == 1
    for name, array in network.arrays.items():
        np.testing.assert_allclose(array, 0.9 * drawn.arrays[name] + 0.3, atol=1e-6)
