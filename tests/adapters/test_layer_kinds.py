"""`pca` on each kind of layer: untrained, the model gives back fresh examples far better than their mean does."""

import keras
import numpy as np
import pytest
import torch
from keras import layers, ops
from torch import nn
from torch.nn import functional

from straddled import initialize
from straddled.adapters.slots import infer


def fields(axes, count=500, side=8):
    """Smooth signals from three factors, as (examples, *axes, 2 channels). With no axes, rows of 24."""
    rng = np.random.default_rng(0)
    grid = np.indices((side,) * axes).reshape(axes, -1).T if axes else np.arange(12)[:, None]
    phases = grid @ rng.uniform(-0.5, 0.5, (grid.shape[1], 6)) + rng.uniform(0, 6, 6)
    patterns = np.sin(phases).reshape(len(grid), 2, 3).transpose(2, 0, 1).reshape(3, -1)
    values = 0.5 + 0.15 * rng.uniform(-1, 1, (count, 3)) @ patterns
    return values.reshape(count, *[side] * axes, 2 if axes else -1).astype(np.float32)


def share_missed(model, examples):
    """Of the variance of examples that the start has not seen."""
    seen, fresh = examples[100:], examples[:100]
    assert initialize(model, data=seen, seed=0, output="values").changed
    return np.square(infer(model, fresh) - fresh).mean() / fresh.var(axis=0).mean()


def in_torch(axes, *parts):
    return nn.Sequential(*parts), np.moveaxis(fields(axes), -1, 1)


def in_keras(axes, *parts):
    examples = fields(axes)
    return keras.Sequential([keras.Input(examples.shape[1:]), *parts]), examples


def torch_strided(axes):
    convolution, transposed = getattr(nn, f"Conv{axes}d"), getattr(nn, f"ConvTranspose{axes}d")
    return in_torch(axes, convolution(2, 12, 3, 2, 1), nn.ReLU(), transposed(12, 2, 3, 2, 1, 1), nn.Sigmoid())


def keras_strided(axes):
    convolution, transposed = getattr(layers, f"Conv{axes}D"), getattr(layers, f"Conv{axes}DTranspose")
    return in_keras(axes, convolution(12, 3, 2, "same", activation="relu"), transposed(2, 4, 2, "same"))


def torch_dense(*between):
    return in_torch(0, nn.Linear(24, 32), *between, nn.Linear(32, 4), nn.Linear(4, 16), nn.ReLU(), nn.Linear(16, 24))


def keras_dense(*between):
    return in_keras(0, layers.Dense(32), *between, layers.Dense(4), layers.Dense(16, "relu"), layers.Dense(24))


def torch_convolutions(*between):
    return in_torch(2, nn.Conv2d(2, 12, 3, padding=1), *between, nn.Conv2d(12, 2, 3, padding=1))


def keras_convolutions(*between):
    return in_keras(2, layers.Conv2D(12, 3, padding="same"), *between, layers.Conv2D(2, 3, padding="same"))


class Joined(nn.Module):
    def __init__(self, join, *branch):
        super().__init__()
        self.join, self.branch = join, nn.Sequential(*branch)

    def forward(self, inputs):
        return self.join(inputs, self.branch(inputs))


def torch_unet():
    inner = [nn.MaxPool2d(2), nn.Conv2d(6, 8, 3, padding=1), nn.ReLU(), nn.ConvTranspose2d(8, 6, 2, 2)]
    skip = Joined(lambda near, far: torch.cat([near, far], dim=1), *inner)
    return in_torch(2, nn.Conv2d(2, 6, 3, padding=1), nn.ReLU(), skip, nn.Conv2d(12, 2, 1))


def keras_joined(join):
    inputs = keras.Input((8, 8, 2))
    near = layers.Conv2D(6, 3, padding="same", activation="relu")(inputs)
    far = layers.Conv2DTranspose(6, 2, 2)(layers.Conv2D(8, 2, 2, activation="relu")(near))
    return keras.Model(inputs, layers.Conv2D(2, 1)(join([near, far]))), fields(2)


class TorchTied(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.bias = nn.Linear(24, 8), nn.Parameter(torch.zeros(24))

    def forward(self, rows):
        return functional.linear(self.encoder(rows).relu(), self.encoder.weight.t(), self.bias)


class KerasTied(layers.Layer):
    def __init__(self, dense):
        super().__init__()
        self.dense, self.activation = dense, keras.activations.linear

    def build(self, shape):
        self.bias = self.add_weight((self.dense.kernel.shape[0],), "zeros")

    def call(self, codes):
        return self.activation(ops.matmul(codes, ops.transpose(self.dense.kernel)) + self.bias)


class TopK(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Parameter(torch.randn(24, 48) / 5), nn.Parameter(torch.randn(48, 24) / 7)
        self.centre = nn.Parameter(torch.zeros(24))

    def forward(self, rows):
        sums = (rows - self.centre) @ self.up
        values, places = sums.topk(12)
        return torch.zeros_like(sums).scatter(1, places, values.relu()) @ self.down + self.centre


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = nn.LSTM(2, 16, batch_first=True), nn.GRU(16, 16, batch_first=True)
        self.head = nn.Linear(16, 2)

    def forward(self, steps):
        _, (state, _) = self.encoder(steps)
        return self.head(self.decoder(state[-1, :, None].repeat(1, steps.shape[1], 1))[0])


def keras_attention():
    inputs = keras.Input((8, 2))
    tokens = layers.Dense(16)(inputs)
    tokens = layers.LayerNormalization()(tokens + layers.MultiHeadAttention(2, 8)(tokens, tokens))
    return keras.Model(inputs, layers.Dense(2)(tokens)), fields(1)


def torch_attention():
    block = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.0, batch_first=True)
    return nn.Sequential(nn.Linear(2, 16), block, nn.Linear(16, 2)), fields(1)


# For each kind, a maker of (model, examples) in PyTorch and in Keras.
KINDS = {
    **{f"strided {n}D": (lambda n=n: torch_strided(n), lambda n=n: keras_strided(n)) for n in (1, 2, 3)},
    "pooling and upsampling": (
        lambda: torch_convolutions(nn.ReLU(), nn.MaxPool2d(2), nn.Upsample(scale_factor=2)),
        lambda: keras_convolutions(layers.ReLU(), layers.AveragePooling2D(2), layers.UpSampling2D(2)),
    ),
    "dense bottleneck": (
        lambda: torch_convolutions(
            nn.GELU(), nn.Flatten(), nn.Linear(768, 4), nn.Linear(4, 768), nn.GELU(), nn.Unflatten(1, (12, 8, 8))
        ),
        lambda: keras_convolutions(
            layers.ReLU(), layers.Flatten(), layers.Dense(4), layers.Dense(768, "relu"), layers.Reshape((8, 8, 12))
        ),
    ),
    "depthwise": (
        lambda: torch_convolutions(nn.ReLU(), nn.Conv2d(12, 12, 3, padding=1, groups=12)),
        lambda: keras_convolutions(layers.ReLU(), layers.DepthwiseConv2D(3, padding="same")),
    ),
    "dilated": (
        lambda: torch_convolutions(nn.ReLU(), nn.Conv2d(12, 12, 3, padding="same", dilation=2), nn.ReLU()),
        lambda: keras_convolutions(layers.Conv2D(12, 3, padding="same", dilation_rate=2, activation="relu")),
    ),
    "batch norm": (
        lambda: torch_dense(nn.BatchNorm1d(32), nn.ReLU()),
        lambda: keras_dense(layers.BatchNormalization(), layers.ReLU()),
    ),
    "batch norm after the activation": (
        lambda: torch_convolutions(nn.ReLU(), nn.BatchNorm2d(12)),
        lambda: keras_convolutions(layers.ReLU(), layers.BatchNormalization()),
    ),
    "layer norm": (
        lambda: torch_dense(nn.LayerNorm(32), nn.GELU()),
        lambda: keras_dense(layers.LayerNormalization(), layers.Activation("gelu")),
    ),
    "group norm": (
        lambda: torch_convolutions(nn.GroupNorm(3, 12), nn.SiLU()),
        lambda: keras_convolutions(layers.GroupNormalization(3), layers.Activation("silu")),
    ),
    "dropout": (
        lambda: torch_dense(nn.ReLU(), nn.Dropout(0.2)),
        lambda: keras_dense(layers.ReLU(), layers.Dropout(0.2)),
    ),
    "prelu": (lambda: torch_dense(nn.PReLU()), lambda: keras_dense(layers.PReLU())),
    "selu": (lambda: torch_dense(nn.SELU()), lambda: keras_dense(layers.Activation("selu"))),
    "mish": (lambda: torch_dense(nn.Mish()), lambda: keras_dense(layers.Activation("mish"))),
    "softsign": (lambda: torch_dense(nn.Softsign()), lambda: keras_dense(layers.Activation("softsign"))),
    "residual": (
        lambda: torch_convolutions(Joined(torch.add, nn.Conv2d(12, 12, 1), nn.ReLU(), nn.Conv2d(12, 12, 1))),
        lambda: keras_joined(layers.Add()),
    ),
    "concatenated skip": (torch_unet, lambda: keras_joined(layers.Concatenate())),
    "tied": (
        lambda: (TorchTied(), fields(0)),
        lambda: in_keras(0, dense := layers.Dense(8, "relu"), KerasTied(dense)),
    ),
    "attention": (torch_attention, keras_attention),
}


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(0)


@pytest.mark.parametrize("framework", [0, 1], ids=["torch", "keras"])
@pytest.mark.parametrize("kind", KINDS)
def test_an_untrained_model_reconstructs(kind, framework):
    assert share_missed(*KINDS[kind][framework]()) < 0.12


def test_bare_parameters_are_fitted():
    assert share_missed(TopK(), fields(0)) < 0.12


def keras_recurrent():
    parts = [layers.LSTM(16), layers.RepeatVector(8), layers.LSTM(16, return_sequences=True)]
    return in_keras(1, *parts, layers.TimeDistributed(layers.Dense(2)))


@pytest.mark.parametrize("make", [lambda: (Recurrent(), fields(1)), keras_recurrent], ids=["torch", "keras"])
def test_a_recurrent_model_starts_ahead_of_the_mean(make):
    assert share_missed(*make()) < 0.5


class Exponential(nn.Module):
    def forward(self, sums):
        return sums.exp()


def test_an_exponential_output_is_fitted_to_counts_with_many_zeros():
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.exp(rng.uniform(-1, 1, (150, 2)) @ rng.uniform(-2, 2, (2, 24)))).astype(np.float32)
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(24, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 24), Exponential())
    report = initialize(model, data=counts, seed=0)
    assert report.loss_after < 0.7 * report.loss_before


def test_a_deep_model_of_a_table_starts_below_pca():
    rng = np.random.default_rng(0)
    rows = np.sin(rng.uniform(-3, 3, (1500, 2)) @ rng.normal(size=(2, 16))).astype(np.float32)
    rows = np.hstack([rows, rng.random((1500, 8)) < 0.1], dtype=np.float32)
    torch.manual_seed(0)
    halves = [
        (nn.Linear(a, 32), Joined(torch.add, nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 32)), nn.Linear(32, b))
        for a, b in [(24, 4), (4, 24)]
    ]
    report = initialize(nn.Sequential(*halves[0], *halves[1]), data=rows, seed=0)
    assert report.loss_after < 0.6 * report.pca_loss


class SmallVae(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = nn.Linear(24, 8)
        self.mean = nn.Linear(8, 2)
        self.log_variance = nn.Linear(8, 2)
        self.decoder = nn.Linear(2, 24)

    def forward(self, rows):
        hidden = self.hidden(rows).relu()
        mean = self.mean(hidden)
        return self.decoder(mean + torch.randn_like(mean) * (self.log_variance(hidden) / 2).exp())


def test_sampling_noise_is_not_taken_for_a_skip_connection():
    for seed in range(30):
        torch.manual_seed(seed)
        report = initialize(SmallVae(), data=fields(0, 40), seed=seed, output="values")
        assert "latent means" in report.set["mean.weight"]
