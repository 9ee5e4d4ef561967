from typing import get_args

import numpy as np
import pytest
from sklearn.decomposition import PCA

from straddled.data.dataset import Dataset
from straddled.data.named import synthetic
from straddled.data.splits import split
from straddled.initializers.pca.balance import balanced
from straddled.initializers.pca.hinges import _forward_selection
from straddled.initializers.registry import resolve
from straddled.nn.activations import ActivationName
from straddled.nn.losses import row_losses
from straddled.training.config import TrainingConfig
from straddled.training.loop import fit

PCA_START = resolve("pca")


def low_rank(rows, columns, rank, noise=0.05):
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, columns)) + noise * rng.normal(size=(rows, columns))


TABLES = {
    "ordinary": (low_rank(500, 30, 12), (64, 10, 64)),
    "more columns than rows": (low_rank(40, 3000, 30), (64, 13, 64)),
    "layers wider than the data": (low_rank(300, 4, 4), (64, 33, 64)),
    "constant and duplicate columns": (np.column_stack([np.tile(low_rank(300, 5, 5), 3), np.ones(300)]), (16, 3, 16)),
    "deep": (low_rank(500, 40, 12) ** 3, (50, 30, 16, 8, 16, 30, 50)),
    "one hidden layer": (low_rank(300, 9, 5), (2,)),
    "sparse and heavy-tailed": (np.exp(2 * low_rank(800, 40, 1, 1)) * (low_rank(800, 40, 9) > 4), (64, 13, 64)),
    "heavy-tailed, with a wide code": (np.exp(2 * low_rank(800, 40, 1, 1)) * (low_rank(800, 40, 9) > 4), (64, 33, 64)),
    "nearly linear": (low_rank(200, 300, 3, 0.003), (64, 8, 64)),
    "all rows equal": (np.ones((30, 5)), (8, 2, 8)),
}


def ratio_to_pca(rows, layers, **settings):
    rows = split(Dataset.of(rows), "minmax", 0).train
    architecture = TrainingConfig(PCA_START, layers, output="linear", **settings).dense(rows.shape[1])
    ours = PCA_START.build(architecture, rows, np.random.default_rng(0))(rows)
    with np.errstate(invalid="ignore"):
        pca = PCA(min(*layers, *rows.shape), svd_solver="full").fit(rows.astype(float))
    theirs = pca.inverse_transform(pca.transform(rows))
    return row_losses("rmse", ours, rows).mean() / (row_losses("rmse", theirs, rows).mean() + 1e-5)


@pytest.mark.parametrize("table", TABLES)
def test_a_linear_output_starts_no_worse_than_pca(table):
    assert ratio_to_pca(*TABLES[table]) <= 1.01


@pytest.mark.parametrize("activation", get_args(ActivationName))
def test_every_activation_starts_no_worse_than_pca(activation):
    assert ratio_to_pca(*TABLES["ordinary"], activation=activation) <= 1.01


@pytest.mark.parametrize("table", [name for name in TABLES if name != "all rows equal"])
def test_sgd_from_it_is_stable_and_ends_below_glorot(table):
    rows, layers = TABLES[table]
    rows = split(Dataset.of(rows), "minmax", 0)
    ours, glorot = (
        fit(TrainingConfig(resolve(n), layers, batch_size=64, epochs=30), rows) for n in ("pca", "glorot_uniform")
    )
    assert ours.status == "finished"
    assert not any(ours.initial_dead_units)
    assert ours.kept.val_loss < glorot.kept.val_loss


def test_it_beats_the_papers_converged_networks_untrained_and_the_papers_sgd_does_not_undo_it():
    losses = fit(TrainingConfig(PCA_START, epochs=40), split(synthetic(), "minmax", 1)).history.val_loss
    assert losses[0] <= 0.019 and losses.max() < 1.01 * losses[0]


def test_it_sees_training_rows_only():
    rows = low_rank(200, 6, 3)
    tables = [Dataset("a", rows, tuple("abcdef"), validation=Dataset.of(rows * factor)) for factor in (1, 5)]
    first, second = (fit(TrainingConfig(PCA_START, epochs=0), split(data, "minmax", 0)).initial for data in tables)
    assert all(map(np.array_equal, first.arrays.values(), second.arrays.values()))


def test_balancing_keeps_the_function():
    rows = split(Dataset.of(low_rank(200, 6, 3)), "minmax", 0)
    network = fit(TrainingConfig(resolve("he_normal"), epochs=3), rows).network
    rescaled = balanced(network, rows.train, np.random.default_rng(0))
    assert not np.allclose(rescaled.layers[0].kernel, network.layers[0].kernel)
    np.testing.assert_allclose(rescaled(rows.train), network(rows.train), atol=1e-5)


def test_forward_selection_is_greedy_ridge_regression():
    candidates, targets = np.hsplit(low_rank(100, 20, 6, 0.5) / 20, [12])
    gram, covariances, expected = candidates.T @ candidates, candidates.T @ targets, []

    def explained(picks):
        inverse = np.linalg.inv(gram[np.ix_(picks, picks)] + 0.01 * np.eye(len(picks)))
        return np.trace(covariances[picks].T @ inverse @ covariances[picks])

    for _ in range(6):
        expected.append(max(set(range(12)) - set(expected), key=lambda pick: explained([*expected, pick])))
    assert _forward_selection(gram, covariances, 6) == expected
