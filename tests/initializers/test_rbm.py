from itertools import product

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import logsumexp

from straddled.initializers.rbm import Rbm
from straddled.initializers.rbm.machine import Machine
from straddled.initializers.rbm.units import mean_of, sample_of
from straddled.nn.activations import Activation
from straddled.nn.network import Architecture

STATES = {"bernoulli": (0, 1), "spin": (-1, 1)}


def patterns(count, rng):
    """Two prototypes of six bits, with a tenth of the bits flipped."""
    rows = np.array([[1, 1, 1, 0, 0, 0], [0, 0, 1, 1, 1, 0]])[rng.integers(2, size=count)]
    return (rows ^ (rng.random(rows.shape) < 0.1)).astype(np.float32)


def log_likelihood(machine, rows):
    """Exact, by summing over every state of the hidden units, and of the visible ones or their Gaussian integral."""
    kernel, a, b = (array.astype(float) for array in machine.arrays)
    hidden = np.array(list(product(STATES[machine.hidden], repeat=len(b))))

    def unnormalised(visible):
        return logsumexp((visible @ kernel + b) @ hidden.T, axis=1) + visible @ a

    if machine.visible == "gaussian":
        whole = logsumexp(hidden @ b + np.square(hidden @ kernel.T + a).sum(axis=1) / 2)
        return unnormalised(rows).mean() - whole - np.square(rows).sum(axis=1).mean() / 2
    return unnormalised(rows).mean() - logsumexp(
        unnormalised(np.array(list(product(STATES[machine.visible], repeat=len(a)))))
    )


@pytest.mark.parametrize(
    ("visible", "hidden"), [("bernoulli", "bernoulli"), ("gaussian", "bernoulli"), ("spin", "spin")]
)
def test_the_gradient_estimate_agrees_with_enumeration(visible, hidden):
    rng = np.random.default_rng(0)
    rows = patterns(40_000, rng) * (1 + (visible == "spin")) - (visible == "spin")
    machine = Machine(visible, hidden, *(rng.normal(0, 0.4, shape) for shape in [(6, 3), 6, 3]))
    for array, estimate in zip(machine.arrays, machine.gradient(rows, 25, rng), strict=True):
        exact = np.zeros_like(array)
        for index in np.ndindex(array.shape):
            for sign in (1, -1):
                array[index] += sign * 1e-5
                exact[index] += sign * log_likelihood(machine, rows) / 2e-5
                array[index] -= sign * 1e-5
        assert np.abs(exact).max() > 0.06
        np.testing.assert_allclose(estimate, exact, atol=0.02)


@pytest.mark.parametrize("steps", [1, 5])
@pytest.mark.parametrize("visible", ["bernoulli", "gaussian"])
def test_the_exact_likelihood_rises_in_training(visible, steps):
    rng = np.random.default_rng(0)
    rows = patterns(500, rng) * (4 if visible == "gaussian" else 1)
    rows -= rows.mean(axis=0) * (visible == "gaussian")
    machine = Machine.untrained(visible, "bernoulli", rows, 3, rng)
    course = [log_likelihood(machine, rows)]
    for epochs in (1, 4):
        machine.train(rows, epochs, 0.1, steps, rng)
        course.append(log_likelihood(machine, rows))
    assert course == sorted(course) and course[-1] > course[0] + 0.5


@pytest.mark.parametrize("units", ["bernoulli", "spin", "gaussian", "rectified", "poisson"])
def test_samples_scatter_round_their_means(units):
    sums = np.tile(np.float32([-6, 1.5, 4] if units == "rectified" else [-1, 0, 2]), (40_000, 1))
    samples = sample_of(units, sums, np.random.default_rng(0), 10.0)
    np.testing.assert_allclose(samples.mean(axis=0), mean_of(units, sums, 10.0)[0], atol=0.05)
    assert samples[:, 1].std() > 0.4


def test_the_poisson_layer_learns_topics_from_sparse_counts():
    rng = np.random.default_rng(0)
    topics = rng.dirichlet(np.full(30, 0.2), 3)[rng.integers(3, size=600)]
    counts = rng.poisson(topics * rng.integers(20, 80, (600, 1))).astype(np.float32)
    architecture = Architecture((30, 8, 30), (Activation("sigmoid"), Activation("linear")))
    shares = mean_of("poisson", Rbm().unrolled(architecture, csr_array(counts), rng, counts=True)(counts))
    assert np.abs(shares - topics).sum() < 0.3 * np.abs(topics.mean(axis=0) - topics).sum()


def test_tying_keeps_the_start_as_it_is():
    rng = np.random.default_rng(0)
    names = ["relu"] * 3 + ["linear"]
    architecture = Architecture((12, 9, 3, 9, 12), tuple(map(Activation, names)), tied=True)
    network = Rbm().build(architecture, rows := 5 * np.tile(patterns(500, rng), 2), rng)
    assert np.array_equal(network.tied(rows), network(rows))


def test_gibbs_samples_look_like_the_rows():
    rng = np.random.default_rng(0)
    rows = np.tile(patterns(2000, rng), 2)
    network = Rbm().build(Architecture((12, 8, 12), (Activation("sigmoid"),) * 2), rows, rng)
    samples = Rbm().dreams(network, rng.random((200, 12)).round(), rng)["step 100"]
    assert np.corrcoef(samples[:, 0], samples[:, 6])[0, 1] > 0.5 and samples[:, 2].mean() > 0.7 > samples[:, 5].mean()


@pytest.mark.parametrize("hidden", [(12, 4, 12), (12, 4, 9)])
@pytest.mark.parametrize(
    ("activation", "size"), [("sigmoid", 1), ("tanh", 1), ("relu", 1), ("relu", 1e4), ("linear", 1e-3)]
)
def test_the_unrolled_network_already_reconstructs(hidden, activation, size):
    rng = np.random.default_rng(0)
    rows = size * np.tile(patterns(2000, rng), 2)
    names = [activation] * 3 + ["sigmoid" if size == 1 else "linear"]
    network = Rbm().build(Architecture((12, *hidden, 12), tuple(map(Activation, names))), rows, rng)
    assert np.square(network(rows) - rows).mean() < 0.6 * rows.var(axis=0).mean()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["skewed", "one far row"])
def test_far_rows_do_not_throw_it(kind, seed):
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((2000, 12), np.float32)
    rows = np.exp(2 * rows) if kind == "skewed" else np.vstack([rows, np.full((1, 12), 9999, np.float32)])
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    architecture = Architecture((12, 64, 4, 64, 12), tuple(map(Activation, ["relu"] * 3 + ["linear"])))
    assert np.square(Rbm().build(architecture, rows, rng)(rows) - rows).mean() < 1.1
