"""However a model is called and however its data comes, one line starts it, and does no harm."""

import copy
import warnings
from dataclasses import dataclass

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
import torch
from keras import layers, ops
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from straddled import StraddledError, initialize
from straddled.adapters.slots import adapter_for, infer

rng = np.random.default_rng(0)
ROWS = (0.5 + 0.1 * rng.uniform(-1, 1, (400, 3)) @ rng.uniform(-1, 1, (3, 12))).astype(np.float32)
TENSOR = torch.tensor(ROWS)
LABELS = torch.arange(400) % 3


def share_missed(reconstructions):
    return np.square(np.asarray(reconstructions) - ROWS).mean() / ROWS.var(axis=0).mean()


class Halves(nn.Module):
    def __init__(self, linear=nn.Linear):
        super().__init__()
        self.encoder = nn.Sequential(linear(12, 16), nn.BatchNorm1d(16), nn.ReLU(), linear(16, 3))
        self.decoder = nn.Sequential(linear(3, 16), nn.ReLU(), linear(16, 12), nn.Sigmoid())

    def share_missed(self):
        return share_missed(infer(self, ROWS, lambda rows: self.decoder(self.encoder(rows))))


class Giving(Halves):
    def __init__(self, give, take=lambda batch: batch):
        super().__init__()
        self.give, self.take = give, take

    def forward(self, batch):
        rows = self.take(batch)
        code = self.encoder(rows)
        return self.give(rows, code, self.decoder(code))


@dataclass
class Output:
    latent: torch.Tensor
    sample: torch.Tensor


@pytest.mark.parametrize(
    "make",
    [
        Halves,
        lambda: Halves(lambda inputs, outputs: nn.LazyLinear(outputs)),
        lambda: Giving(lambda rows, code, back: code),
        lambda: Giving(lambda rows, code, back: (code, back)),
        lambda: Giving(lambda rows, code, back: [rows, back, code]),
        lambda: Giving(lambda rows, code, back: Output(code, back)),
        lambda: Giving(lambda rows, code, back: {"error": back - rows, "recon_x": back}, lambda batch: batch["data"]),
    ],
    ids=["no forward", "lazy", "the code", "a tuple", "with the inputs", "a dataclass", "dicts"],
)
def test_the_reconstruction_is_found(make):
    initialize(model := make(), data=ROWS, seed=0)
    assert model.share_missed() < 0.02


def test_forward_serves_what_cannot_be_worked_out():
    model = nn.ModuleDict({"down": nn.Linear(12, 3), "up": nn.Linear(3, 12)})
    with pytest.raises(StraddledError, match="forward"):
        initialize(model, data=ROWS)
    initialize(model, data=ROWS, forward=lambda model, rows: model.up(model.down(rows)), output="values")
    assert share_missed(model.up(model.down(TENSOR)).detach()) < 0.001


@pytest.mark.parametrize(
    "make",
    [
        lambda: TENSOR,
        lambda: pd.DataFrame(ROWS),
        lambda: ROWS.tolist(),
        lambda: (ROWS, LABELS.numpy()),
        lambda: DataLoader(TENSOR, 64),
        lambda: DataLoader(TensorDataset(TENSOR, LABELS), 64, shuffle=True),
        lambda: DataLoader([{"label": 1, "row": row} for row in TENSOR], 64),
        lambda: TensorDataset(TENSOR, LABELS),
        lambda: tf.data.Dataset.from_tensor_slices((ROWS, ROWS)).batch(64),
        lambda: tf.data.Dataset.from_tensor_slices((ROWS, LABELS.numpy())).batch(4000).repeat(),
    ],
)
def test_data_comes_in_any_container(make):
    initialize(model := Halves(), data=make(), seed=0)
    assert model.share_missed() < 0.02


def test_a_denoiser_is_fitted_to_its_clean_targets():
    noisy = ROWS + np.random.default_rng(1).normal(0, 0.1, ROWS.shape).astype(np.float32)
    errors = []
    for data in (noisy, (noisy, ROWS)):
        model = nn.Sequential(nn.Linear(12, 24), nn.ReLU(), nn.Linear(24, 12))
        initialize(model, data=data, seed=0, output="values")
        errors.append(share_missed(infer(model, noisy)))
    assert errors[1] < errors[0] / 3


def test_an_unbuilt_keras_subclass_is_built_by_the_data():
    class Unbuilt(keras.Model):
        def __init__(self):
            super().__init__()
            self.encoder, self.decoder = layers.Dense(6, "relu"), layers.Dense(12, "sigmoid")

        def call(self, rows):
            return self.decoder(self.encoder(rows))

    initialize(model := Unbuilt(), data=ROWS, seed=0)
    assert share_missed(model(ROWS)) < 0.02
    model.compile("adam", "mse")
    assert model.fit(ROWS, ROWS, verbose=0).history["loss"][0] < 0.1 * ROWS.var(axis=0).mean()


def test_logits_are_never_mistaken_silently():
    model = nn.Sequential(nn.Linear(12, 6), nn.ReLU(), nn.Linear(6, 12))
    with pytest.warns(UserWarning, match='output="logits"'):
        report = initialize(model, data=ROWS)
    assert "logits" in str(report)
    with warnings.catch_warnings(action="error", category=UserWarning):
        initialize(model, data=ROWS, output="logits")
    assert share_missed(model(TENSOR).sigmoid().detach()) < 0.02


def test_a_compiled_keras_loss_says_that_they_are_logits():
    model = keras.Sequential([layers.Dense(6, "relu"), layers.Dense(12)])
    model.compile("adam", keras.losses.BinaryCrossentropy(from_logits=True))
    initialize(model, data=ROWS)
    assert share_missed(ops.sigmoid(model(ROWS))) < 0.02


def test_an_output_that_reaches_only_some_of_the_data_is_started_with_a_warning():
    standard = (ROWS - ROWS.mean(axis=0)) / ROWS.std(axis=0)
    with pytest.warns(UserWarning, match="sigmoid output cannot reach"):
        report = initialize(Halves(), data=standard, seed=0)
    assert report.loss_after < 1.1 * np.square(standard - standard.clip(0, 1)).mean()


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_dtype_modes_frozen_weights_and_generators_are_kept(dtype):
    model = Halves().to(dtype)
    model.decoder.eval()
    frozen = model.encoder[0].requires_grad_(False).weight.clone()
    generator = torch.get_rng_state()
    report = initialize(model, data=ROWS, seed=0)
    assert report.changed and report.left["encoder.0.weight"] == "frozen"
    assert torch.equal(model.encoder[0].weight, frozen) and torch.equal(torch.get_rng_state(), generator)
    assert model.encoder.training and not model.decoder.training and not model.encoder[1].num_batches_tracked
    assert all(weight.dtype == dtype and weight.grad is None for weight in model.parameters())


def test_a_model_that_is_already_better_keeps_its_weights():
    angles = torch.linspace(-3, 3, 600)[:, None]
    curve = torch.hstack([angles.sin(), angles.cos(), (2 * angles).sin()])
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(3, 24), nn.Tanh(), nn.Linear(24, 1), nn.Linear(1, 24), nn.Tanh(), nn.Linear(24, 3))
    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(500):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(curve), curve).backward()
        optimizer.step()
    before = adapter_for(model).state(model)
    report = initialize(model, data=curve, seed=0)
    assert not report.changed and report.loss_after == report.loss_before and "keeps its own" in str(report)
    np.testing.assert_equal(adapter_for(model).state(model), before)


def test_the_report_has_the_losses_and_every_weight():
    model = Halves()
    twin = copy.deepcopy(model)
    noisy = ROWS + np.random.default_rng(1).normal(0, 0.02, ROWS.shape)
    report = initialize(model, data=noisy, seed=0)
    assert report.latent_size == 3 and set(report.set) == set(dict(model.named_parameters()))
    assert report.pca_loss == pytest.approx(0.02**2 * 9 / 12, rel=0.3)
    assert report.loss_after < 1.2 * report.pca_loss < report.loss_before
    assert initialize(twin, data=noisy, seed=0) == report


def test_with_no_name_and_no_data_the_error_offers_both():
    with pytest.raises(StraddledError, match=r"data=examples.*name an initializer"):
        initialize(Halves())


def test_default_leaves_the_model_alone():
    before = adapter_for(model := Halves()).state(model)
    assert not initialize(model, "default").changed
    np.testing.assert_equal(adapter_for(model).state(model), before)


class TorchVae(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.mean, self.log_variance = nn.Linear(12, 16), nn.Linear(16, 3), nn.Linear(16, 3)
        self.decoder = nn.Sequential(nn.Linear(3, 16), nn.ReLU(), nn.Linear(16, 12), nn.Sigmoid())

    def forward(self, rows):
        hidden = self.body(rows).relu()
        mean, log_variance = self.mean(hidden), self.log_variance(hidden)
        return self.decoder(mean + torch.randn_like(mean) * (log_variance / 2).exp()), mean, log_variance


class Sampling(layers.Layer):
    def call(self, mean, log_variance):
        return mean + keras.random.normal(ops.shape(mean)) * ops.exp(log_variance / 2)


def keras_vae():
    hidden = layers.Dense(16, "relu")(rows := keras.Input((12,)))
    mean, log_variance = layers.Dense(3)(hidden), layers.Dense(3)(hidden)
    back = layers.Dense(12, "sigmoid")(layers.Dense(16, "relu")(Sampling()(mean, log_variance)))
    return keras.Model(rows, [back, mean, log_variance])


@pytest.mark.parametrize("make", [TorchVae, keras_vae])
def test_a_vae_starts_with_standard_means_and_a_small_variance(make):
    initialize(model := make(), data=ROWS, seed=0)
    back, mean, log_variance = (infer(model, ROWS, lambda rows, part=part: model(rows)[part]) for part in range(3))
    assert share_missed(back) < 0.1
    np.testing.assert_allclose(mean.std(axis=0), 1, atol=0.15)
    assert log_variance.min() > -6 and log_variance.max() < -1
