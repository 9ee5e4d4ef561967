"""Variational autoencoders. Each one's loss is the negative ELBO of an example, in nats."""

from functools import partial

import keras
import torch
from keras import layers, ops
from torch import nn
from torch.nn import functional as F

from . import data
from .convolutional import DOUBLE, HALVE, RELU
from .entry import Entry, labelled_loader


class Sampling(layers.Layer):
    def __init__(self):
        super().__init__()
        self.seeds = keras.random.SeedGenerator()

    def call(self, inputs):
        mean, log_variance = inputs
        return mean + ops.exp(log_variance / 2) * keras.random.normal(ops.shape(mean), seed=self.seeds)


class KerasVae(keras.Model):
    """From the Keras example "Variational AutoEncoder", which has a `train_step` and no `call`."""

    def __init__(self, latent=2):
        super().__init__()
        image = keras.Input((28, 28, 1))
        hidden = layers.Conv2D(32, 3, strides=2, **RELU)(image)
        hidden = layers.Conv2D(64, 3, strides=2, **RELU)(hidden)
        hidden = layers.Dense(16, activation="relu")(layers.Flatten()(hidden))
        posterior = [layers.Dense(latent, name=name)(hidden) for name in ("z_mean", "z_log_var")]
        self.encoder = keras.Model(image, [*posterior, Sampling()(posterior)])

        code = keras.Input((latent,))
        hidden = layers.Reshape((7, 7, 64))(layers.Dense(7 * 7 * 64, activation="relu")(code))
        for filters in (64, 32):
            hidden = layers.Conv2DTranspose(filters, 3, strides=2, **RELU)(hidden)
        self.decoder = keras.Model(code, layers.Conv2DTranspose(1, 3, activation="sigmoid", padding="same")(hidden))


def through_both_halves(model, batch, training):
    mean, log_variance, code = model.encoder(batch, training=training)
    return model.decoder(code, training=training), mean, log_variance


def keras_negative_elbo(output, batch):
    reconstruction, mean, log_variance = output
    surprise = ops.sum(keras.losses.binary_crossentropy(batch, reconstruction), axis=(1, 2))
    divergence = ops.sum(ops.square(mean) + ops.exp(log_variance) - 1 - log_variance, axis=1) / 2
    return ops.mean(surprise + divergence)


def sample(mean, log_variance):
    return mean + torch.exp(log_variance / 2) * torch.randn_like(mean)


class TorchVae(nn.Module):
    """From PyTorch's examples. It takes images, and gives them back flat."""

    def __init__(self):
        super().__init__()
        self.fc1 = nn.Linear(784, 400)
        self.fc21 = nn.Linear(400, 20)
        self.fc22 = nn.Linear(400, 20)
        self.fc3 = nn.Linear(20, 400)
        self.fc4 = nn.Linear(400, 784)

    def forward(self, x):
        hidden = F.relu(self.fc1(x.view(-1, 784)))
        mean = self.fc21(hidden)
        log_variance = self.fc22(hidden)
        hidden = F.relu(self.fc3(sample(mean, log_variance)))
        return torch.sigmoid(self.fc4(hidden)), mean, log_variance


class BatchNormVae(nn.Module):
    """After the PyTorch-VAE collection, whose models give back their input too. One layer has both heads."""

    def __init__(self, latent=16):
        super().__init__()

        def block(layer):
            return nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels), nn.LeakyReLU())

        self.encoder = nn.Sequential(block(nn.Conv2d(1, 16, **HALVE)), block(nn.Conv2d(16, 32, **HALVE)))
        self.heads = nn.Linear(32 * 49, 2 * latent)
        self.decoder_input = nn.Linear(latent, 32 * 49)
        self.decoder = nn.Sequential(
            block(nn.ConvTranspose2d(32, 16, **DOUBLE)), nn.ConvTranspose2d(16, 1, **DOUBLE), nn.Sigmoid()
        )

    def forward(self, x):
        mean, log_variance = self.heads(self.encoder(x).flatten(1)).chunk(2, dim=1)
        hidden = self.decoder_input(sample(mean, log_variance))
        return [self.decoder(hidden.view(-1, 32, 7, 7)), x, mean, log_variance]


def torch_negative_elbo(output, batch):
    reconstruction, *_, mean, log_variance = output
    surprise = F.binary_cross_entropy(reconstruction.view_as(batch), batch, reduction="sum")
    divergence = torch.sum(mean**2 + log_variance.exp() - 1 - log_variance) / 2
    return (surprise + divergence) / len(batch)


variational_entry = partial(
    Entry, reconstruction=lambda output, batch: output[0], posterior=lambda output: output[-2:], reported="loss"
)

ENTRIES = [
    variational_entry(
        name="keras_vae",
        factory=KerasVae,
        data=partial(data.mnist, (28, 28, 1), 4000),
        epochs=10,
        batch_size=128,
        call=through_both_halves,
        loss=keras_negative_elbo,
    ),
    variational_entry(
        name="torch_vae",
        factory=TorchVae,
        data=partial(data.mnist, (1, 28, 28)),
        epochs=10,
        batch_size=128,
        loss=torch_negative_elbo,
        examples=labelled_loader,
    ),
    variational_entry(
        name="batch_norm_vae",
        factory=BatchNormVae,
        data=partial(data.mnist, (1, 28, 28), 3200),
        epochs=10,
        batch_size=64,
        loss=torch_negative_elbo,
        optimizer=partial(torch.optim.Adam, lr=0.005),
    ),
]
