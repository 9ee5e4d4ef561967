from dataclasses import replace

import numpy as np
import pytest
import torch

import straddled
from straddled.comparison.plan import Comparison
from straddled.data.dataset import Dataset
from straddled.data.splits import split
from straddled.nn.soap import Basis
from straddled.training import rotation
from straddled.training.engines.torch.optimizer import Optimizer
from straddled.training.loop import fit
from straddled.training.presets import config_for


@pytest.fixture(scope="module")
def curved():
    """Three hidden causes, which no linear model can follow."""
    rng = np.random.default_rng(0)
    return np.sin(3 * rng.random((2000, 3)) @ rng.normal(size=(3, 9)))


def test_the_default_ends_below_100_epochs_of_adam(curved):
    ours = straddled.train(curved).run
    adam = straddled.train(curved, optimizer="adam", patience=100).run
    assert (ours.config.optimizer, adam.config.learning_rate, len(adam.history)) == ("soap", 0.001, 101)
    assert len(ours.history) < 20 and ours.kept.val_loss < adam.kept.val_loss


@pytest.mark.parametrize("given", [{"engine": "keras"}, {"dropout": 0.1}, {"tied": True}])
def test_adam_stays_the_default_where_soap_is_not_known_to_serve(curved, given):
    config = config_for(Dataset.of(curved), **given)
    assert (config.optimizer, config.learning_rate, config.schedule) == ("adam", 0.001, "constant")


def test_a_comparison_takes_adam_unless_it_is_given_soap(curved):
    adam, soap = (Comparison.plan(Dataset.of(curved), **given).settings for given in ({}, {"optimizer": "soap"}))
    assert (adam["optimizer"], adam["epochs"], "schedule" in adam) == ("adam", "100", False)
    assert (soap["schedule"], soap["learning_rate"], soap["patience"]) == ("cosine", "0.02", "none")


def test_under_a_schedule_overfitting_stops_a_run_and_noise_does_not():
    rng = np.random.default_rng(0)
    overfitted = straddled.train(rng.normal(size=(150, 12)), epochs=200).run
    assert overfitted.kept_epoch == overfitted.history.tuning_loss.argmin() and len(overfitted.history) < 50

    linear = rng.normal(size=(2000, 3)) @ rng.normal(size=(3, 9)) + rng.normal(0, 0.01, (2000, 9))
    shaken = straddled.train(linear).run
    assert shaken.history.tuning_loss[1:7].min() > shaken.history.tuning_loss[0]
    assert len(shaken.history) == shaken.config.epochs + 1


@pytest.mark.parametrize("engine", ["native", "torch"])
def test_a_wild_rate_is_marked_diverged(curved, engine):
    data = Dataset.of(curved)
    config = replace(config_for(data, "he_normal", engine=engine, patience=None), learning_rate=1e30)
    assert fit(config, split(data, "standard", 0)).status == "diverged"


def test_turning_finds_the_eigenvectors_and_keeps_the_first_moments_meaning():
    rng = np.random.default_rng(0)
    gradient = rng.normal(size=(4, 30)) * [[8], [4], [2], [1]]
    gradient = np.linalg.qr(rng.normal(size=(4, 4))).Q @ gradient
    basis = Basis(0, slice(0, 4), np.zeros((4, 4)), np.eye(4))
    first, second = gradient.copy(), gradient**2
    for _ in range(30):
        basis.observe(gradient)
        rotation.turn(basis, first, second, np.linalg.qr)
    np.testing.assert_allclose(abs(basis.vectors), abs(np.linalg.svd(gradient).U), atol=1e-5)
    np.testing.assert_allclose(second.sum(axis=0), (gradient**2).sum(axis=0))
    basis.rotate_back(first)
    np.testing.assert_allclose(first, gradient)


def test_parameters_of_any_shape_and_layout_descend():
    shapes = [(), (5,), (120, 3), (4, 2, 3, 3)]
    weights = [torch.ones(shape) for shape in shapes]
    weights[-1] = weights[-1].to(memory_format=torch.channels_last)
    optimizer = Optimizer("soap", weights)
    for _ in range(100):
        optimizer.step([each.clone() for each in weights], 0.05)
        optimizer.end_step()
    assert max(each.square().mean() for each in weights) < 0.5
