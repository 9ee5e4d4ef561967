"""Autoencoders whose call is not simply examples in, reconstruction out."""

from functools import partial

import keras
import tensorflow as tf
import torch
from keras import layers, ops
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader

from . import data
from .entry import Entry, labelled_loader, mean_squared_error


def two_layers(inputs, hidden, outputs):
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class SparseAutoencoder(nn.Module):
    """It gives its sigmoid code first, for the penalty."""

    def __init__(self):
        super().__init__()
        self.encode = nn.Linear(64, 25)
        self.decode = nn.Linear(25, 64)

    def forward(self, x):
        code = torch.sigmoid(self.encode(x))
        return code, self.decode(code)


class DictAutoencoder(nn.Module):
    """As in pythae: a dict goes in, and a dict with the loss comes out."""

    def __init__(self):
        super().__init__()
        self.encoder = two_layers(784, 512, 16)
        self.decoder = nn.Sequential(two_layers(16, 512, 784), nn.Sigmoid())

    def forward(self, inputs):
        x = inputs["data"]
        code = self.encoder(x.reshape(-1, 784))
        reconstruction = self.decoder(code).reshape(-1, 1, 28, 28)
        loss = ((reconstruction - x) ** 2).flatten(1).sum(dim=1).mean()
        return {"loss": loss, "recon_x": reconstruction, "z": code}


def dict_loader(rows):
    return DataLoader([{"data": row} for row in torch.from_numpy(rows)], batch_size=64, shuffle=True)


class TwoHalves(nn.Module):
    """From "Lightning in 15 minutes", where only the training step joins the halves."""

    def __init__(self, features):
        super().__init__()
        self.encoder = two_layers(features, 64, 3)
        self.decoder = two_layers(3, 64, features)


class Embedder(TwoHalves):
    """From Lightning's README, where `forward` gives the code."""

    def forward(self, x):
        return self.encoder(x)


def training_step(model, batch):
    return model.decoder(model.encoder(batch))


class UnbuiltAutoencoder(keras.Model):
    """The first model of TensorFlow's "Intro to Autoencoders". It has no weights until it is called."""

    def __init__(self):
        super().__init__()
        self.encoder = keras.Sequential([layers.Flatten(), layers.Dense(64, activation="relu")])
        self.decoder = keras.Sequential([layers.Dense(784, activation="sigmoid"), layers.Reshape((28, 28))])

    def call(self, images):
        return self.decoder(self.encoder(images))


def count_autoencoder():
    """DCA's three heads, for a zero-inflated negative binomial. Here the model takes the counts' logarithm itself."""
    counts = keras.Input((64,))
    hidden = ops.log1p(counts)
    for width in (64, 32, 64):
        hidden = layers.BatchNormalization(scale=False)(layers.Dense(width)(hidden))
        hidden = layers.Activation("relu")(hidden)
    zero_share = layers.Dense(64, activation="sigmoid", name="pi")(hidden)
    dispersion = layers.Dense(64, activation=lambda x: ops.clip(ops.softplus(x), 1e-4, 1e4), name="dispersion")(hidden)
    mean = layers.Dense(64, activation=lambda x: ops.clip(ops.exp(x), 1e-5, 1e6), name="mean")(hidden)
    return keras.Model(counts, [mean, dispersion, zero_share])


def count_loss(output, counts):
    """The negative log likelihood."""
    mean, dispersion, zero_share = output
    log_total = ops.log(dispersion + mean)
    log_ways = tf.math.lgamma(counts + dispersion) - tf.math.lgamma(dispersion) - tf.math.lgamma(counts + 1)
    log_zero = dispersion * (ops.log(dispersion) - log_total)
    of_count = ops.log(1 - zero_share + 1e-10) + log_ways + log_zero + counts * (ops.log(mean) - log_total)
    of_zero = ops.log(zero_share + (1 - zero_share) * ops.exp(log_zero) + 1e-10)
    return -ops.mean(ops.where(counts < 1e-8, of_zero, of_count))


def lazy_logits():
    """Lazy layers, which learn their inputs' widths from the first batch. The loss applies the sigmoid."""
    stack = []
    for width in (128, 32, 128):
        stack += [nn.LazyLinear(width), nn.ELU()]
    return nn.Sequential(*stack, nn.LazyLinear(784))


ENTRIES = [
    Entry(
        name="code_and_reconstruction",
        factory=SparseAutoencoder,
        data=partial(data.unit_table, "26_optdigits"),
        epochs=30,
        batch_size=32,
        loss=lambda output, batch: F.mse_loss(output[1], batch) + 1e-3 * output[0].mean(),
        reconstruction=lambda output, batch: output[1],
        keywords={"output": "values"},
    ),
    Entry(
        name="dict_in_and_out",
        factory=DictAutoencoder,
        data=partial(data.mnist, (1, 28, 28)),
        epochs=10,
        batch_size=64,
        call=lambda model, batch: model({"data": batch}),
        loss=lambda output, batch: output["loss"],
        reconstruction=lambda output, batch: output["recon_x"],
        examples=dict_loader,
        optimizer=partial(torch.optim.Adam, lr=1e-4),
    ),
    Entry(
        name="no_forward",
        factory=partial(TwoHalves, 784),
        data=partial(data.mnist, (784,)),
        epochs=20,
        batch_size=32,
        call=training_step,
        loss=F.mse_loss,
        examples=labelled_loader,
        keywords={"output": "values"},
    ),
    Entry(
        name="forward_gives_code",
        factory=partial(Embedder, 36),
        data=partial(data.standard_table, "19_landsat"),
        epochs=20,
        batch_size=32,
        call=training_step,
        loss=F.mse_loss,
        examples=torch.from_numpy,
    ),
    Entry(
        name="unbuilt_subclass",
        factory=UnbuiltAutoencoder,
        data=partial(data.mnist, (28, 28)),
        epochs=10,
        batch_size=32,
        loss=mean_squared_error,
    ),
    Entry(
        name="several_heads",
        factory=count_autoencoder,
        data=partial(data.raw_table, "26_optdigits"),  # counts of inked pixels
        epochs=15,
        batch_size=32,
        loss=count_loss,
        reconstruction=lambda output, batch: output[0] * (1 - output[2]),  # the expected count
        optimizer=partial(keras.optimizers.RMSprop, clipvalue=5.0),
    ),
    Entry(
        name="lazy_logits",
        factory=lazy_logits,
        data=partial(data.mnist, (784,)),
        epochs=20,
        batch_size=128,
        loss=F.binary_cross_entropy_with_logits,
        reconstruction=lambda output, batch: torch.sigmoid(output),
        keywords={"output": "logits"},
    ),
]
