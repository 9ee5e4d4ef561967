"""Whole-network starts on users' own models."""

import keras
import numpy as np
import pytest
import torch
from keras import layers
from torch import nn

from straddled import StraddledError, initialize
from straddled.adapters.slots import adapter_for

rng = np.random.default_rng(0)
ROWS = (0.5 + 0.1 * rng.uniform(-1, 1, (400, 3)) @ rng.uniform(-1, 1, (3, 12))).astype(np.float32)
MEANS_ERROR = np.abs(ROWS - ROWS.mean(axis=0)).mean()


class Handwritten(nn.Module):
    """Its layers are made out of order, and its activations live in `forward`."""

    def __init__(self, activation, skip=0):
        super().__init__()
        self.out, self.first, self.code = nn.Linear(16, 12), nn.Linear(12, 16), nn.Linear(16, 3)
        self.back, self.drop = nn.Linear(3, 16), nn.Dropout(0.0)
        self.activation, self.skip = activation, skip

    def forward(self, rows):
        rows = rows.flatten(1)
        code = self.code(self.drop(self.activation(self.first(rows))))
        return torch.sigmoid(self.out(self.activation(self.back(code)))) + self.skip * rows, code


@pytest.mark.parametrize("activation", [torch.relu, torch.tanh, nn.LeakyReLU(0.2), nn.GELU(), nn.SiLU(), nn.ELU()])
def test_pca_finds_activations_inside_forward(activation):
    model = Handwritten(activation)
    report = initialize(model, "pca", seed=0, data=torch.tensor(ROWS).reshape(-1, 3, 4))
    assert len(report.set) == 8 and model.training
    assert (model.eval()(torch.tensor(ROWS))[0].detach() - torch.tensor(ROWS)).abs().mean() < 0.05 * MEANS_ERROR


@pytest.mark.parametrize("name", ["pca", "lsuv", "looks_linear", "sample_associated"])
def test_both_frameworks_get_the_same_network(name):
    ours = nn.Sequential(nn.Linear(12, 16), nn.ReLU(), nn.Linear(16, 4), nn.LeakyReLU(0.3), nn.Linear(4, 12))
    encoder = keras.Sequential([layers.Dense(16, "relu"), layers.Dense(4), layers.LeakyReLU(0.3)])
    theirs = keras.Model(rows := keras.Input((12,)), layers.Dense(12)(encoder(rows)))
    for model in (ours, theirs):
        initialize(model, name, seed=0, data=ROWS, output="values")
    np.testing.assert_allclose(ours(torch.tensor(ROWS)).detach(), theirs(ROWS), atol=1e-4)


def keras_skip():
    rows = keras.Input((12,))
    return keras.Model(rows, layers.Dense(12)(layers.Dense(3, "relu")(rows)) + rows)


@pytest.mark.parametrize(
    ("make", "data", "message"),
    [
        (lambda: Handwritten(torch.relu), 255 * ROWS, "sigmoid output cannot reach.*linear"),
        (lambda: Handwritten(torch.relu), ROWS[:, :5], "could not run"),
        (lambda: Handwritten(torch.relu), ROWS * np.nan, "finite"),
        (lambda: Handwritten(torch.relu), None, "data=rows"),
        (lambda: nn.Sequential(nn.Linear(12, 3), nn.ReLU(), nn.Linear(3, 2)), ROWS, "starts an autoencoder"),
    ],
)
def test_what_pca_cannot_serve_is_refused_and_left_as_it_was(make, data, message):
    assert_refused(make(), "pca", data, message)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Handwritten(torch.relu, skip=1), "skip connection.*use pca"),
        (keras_skip, "skip connection.*use pca"),
        (lambda: Handwritten(torch.sin), "first.weight.*none of the activations"),
        (lambda: Handwritten(nn.BatchNorm1d(16)), "activation.weight"),
        (lambda: nn.Sequential(nn.Tanh(), nn.Linear(12, 3), nn.Linear(3, 12)), "before the first layer"),
    ],
)
def test_a_start_for_chains_refuses_other_models_and_leaves_them(make, message):
    assert_refused(make(), "sample_associated", ROWS, message)


def test_a_start_that_sets_biases_refuses_a_layer_without_one():
    model = nn.Sequential(nn.Linear(12, 3, bias=False), nn.Sigmoid(), nn.Linear(3, 12), nn.Sigmoid())
    assert_refused(model, "rbm", ROWS, "bias.*0.weight")


def assert_refused(model, name, data, message):
    before = adapter_for(model).state(model)
    with pytest.raises(StraddledError, match=message):
        initialize(model, name, data=data)
    np.testing.assert_equal(adapter_for(model).state(model), before)
