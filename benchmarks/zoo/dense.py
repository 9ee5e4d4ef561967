"""Dense autoencoders."""

from functools import partial
from itertools import pairwise

import keras
import torch
from keras import layers
from torch import nn
from torch.nn import functional as F

from . import data
from .entry import Entry, cross_entropy, labelled_loader, mean_squared_error


def keras_blog(*widths):
    """From "Building Autoencoders in Keras"."""
    image = keras.Input((784,))
    hidden = image
    for width in widths:
        hidden = layers.Dense(width, activation="relu")(hidden)
    return keras.Model(image, layers.Dense(784, activation="sigmoid")(hidden))


def tanh_stack(*widths):
    stack = []
    for inputs, outputs in pairwise(widths):
        stack += [nn.Linear(inputs, outputs), nn.Tanh()]
    return stack[:-1]


class TanhAutoencoder(nn.Module):
    """From Morvan Zhou's PyTorch tutorials: a code of 3, to be plotted."""

    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(*tanh_stack(784, 128, 64, 12, 3))
        self.decoder = nn.Sequential(*tanh_stack(3, 12, 64, 128, 784), nn.Sigmoid())

    def forward(self, x):
        code = self.encoder(x)
        return code, self.decoder(code)


def with_dropout():
    stack = []
    for inputs, outputs in pairwise((784, 256, 64, 256)):
        stack += [nn.Linear(inputs, outputs), nn.ReLU(inplace=True), nn.Dropout(0.2)]
    return nn.Sequential(*stack, nn.Linear(256, 784), nn.Sigmoid())


def pyod():
    """The blocks and widths of PyOD's detector."""
    blocks = [
        nn.Sequential(nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU(), nn.Dropout(0.2))
        for inputs, outputs in pairwise((166, 64, 32, 64))
    ]
    return nn.Sequential(*blocks, nn.Linear(64, 166))


def dcase():
    """The baseline of DCASE's challenge on machine sounds."""
    window = keras.Input((640,))
    hidden = window
    for width in (128, 128, 128, 128, 8, 128, 128, 128, 128):
        hidden = layers.Dense(width)(hidden)
        hidden = layers.BatchNormalization()(hidden)
        hidden = layers.Activation("relu")(hidden)
    return keras.Model(window, layers.Dense(640)(hidden))


class BeatAutoencoder(keras.Model):
    """The anomaly detector of TensorFlow's "Intro to Autoencoders". It is unbuilt until it is called."""

    def __init__(self):
        super().__init__()
        self.encoder = keras.Sequential([layers.Dense(width, activation="relu") for width in (32, 16, 8)])
        self.decoder = keras.Sequential([layers.Dense(width, activation="relu") for width in (16, 32)])
        self.decoder.add(layers.Dense(140, activation="sigmoid"))

    def call(self, beats):
        return self.decoder(self.encoder(beats))


def layer_norm_residual():
    """A residual network for tables, normalised before each block."""

    def block(inputs):
        hidden = layers.Dense(128, activation="gelu")(layers.LayerNormalization()(inputs))
        return inputs + layers.Dense(64)(hidden)

    row = keras.Input((57,))
    code = layers.Dense(12)(block(layers.Dense(64)(row)))
    hidden = layers.LayerNormalization()(block(layers.Dense(64)(code)))
    return keras.Model(row, layers.Dense(57)(hidden))


ENTRIES = [
    Entry(
        name="shallow_relu",
        factory=partial(keras_blog, 32),
        data=partial(data.mnist, (784,)),
        epochs=30,
        batch_size=256,
        loss=cross_entropy,
        optimizer=partial(keras.optimizers.Adadelta, 1.0),  # as the post first had it
    ),
    Entry(
        name="deep_relu",
        factory=partial(keras_blog, 128, 64, 32, 64, 128),
        data=partial(data.mnist, (784,)),
        epochs=30,
        batch_size=256,
        loss=cross_entropy,
    ),
    Entry(
        name="tanh_code_of_3",
        factory=TanhAutoencoder,
        data=partial(data.mnist, (784,)),
        epochs=10,
        batch_size=64,
        loss=lambda output, batch: F.mse_loss(output[1], batch),
        reconstruction=lambda output, batch: output[1],
        optimizer=partial(torch.optim.Adam, lr=0.005),
    ),
    Entry(
        name="dropout",
        factory=with_dropout,
        data=partial(data.mnist, (784,)),
        epochs=20,
        batch_size=128,
        loss=F.mse_loss,
        examples=labelled_loader,
    ),
    Entry(
        name="pyod",
        factory=pyod,
        data=partial(data.standard_table, "25_musk"),
        epochs=10,
        batch_size=32,
        loss=F.mse_loss,
        optimizer=partial(torch.optim.Adam, weight_decay=1e-5),
    ),
    Entry(
        name="dcase",
        factory=dcase,
        data=partial(data.pump_windows, 80, 1, flat=True),
        epochs=20,
        batch_size=512,
        loss=mean_squared_error,
    ),
    Entry(
        name="heartbeats",
        factory=BeatAutoencoder,
        data=data.heartbeats,
        epochs=20,
        batch_size=32,  # the tutorial's 512 is more than these 400 beats
        loss=lambda output, batch: keras.ops.mean(keras.ops.abs(output - batch)),
    ),
    Entry(
        name="layer_norm_residual",
        factory=layer_norm_residual,
        data=partial(data.standard_table, "35_SpamBase"),
        epochs=30,
        batch_size=64,
        loss=mean_squared_error,
        optimizer=keras.optimizers.AdamW,
    ),
]
