"""Tied weights, recurrence, bare parameters and attention."""

from functools import partial

import keras
import torch
from keras import layers
from torch import nn
from torch.nn import functional as F

from . import data
from .entry import Entry, mean_squared_error


class TiedAutoencoder(nn.Module):
    """The decoder is the encoder's weights, transposed, with biases of its own."""

    def __init__(self):
        super().__init__()
        self.outer = nn.Linear(784, 128)
        self.inner = nn.Linear(128, 32)
        self.inner_bias = nn.Parameter(torch.zeros(128))
        self.outer_bias = nn.Parameter(torch.zeros(784))

    def forward(self, x):
        code = self.inner(F.relu(self.outer(x)))
        hidden = F.relu(F.linear(code, self.inner.weight.t(), self.inner_bias))
        return torch.sigmoid(F.linear(hidden, self.outer.weight.t(), self.outer_bias))


def lstm():
    """The sequence-to-sequence model of most tutorials, at the widths of SKAB's."""
    return keras.Sequential(
        [
            keras.Input((10, 8)),
            layers.LSTM(100, activation="relu"),
            layers.RepeatVector(10),
            layers.LSTM(100, activation="relu", return_sequences=True),
            layers.TimeDistributed(layers.Dense(8)),
        ]
    )


class TopKAutoencoder(nn.Module):
    """As used to interpret language models: overcomplete, with the decoder begun as the encoder's transpose."""

    def __init__(self, features=100, latents=400, k=16):
        super().__init__()
        self.k = k
        directions = F.normalize(torch.randn(latents, features), dim=1)
        self.W_enc = nn.Parameter(directions.T.contiguous())
        self.b_enc = nn.Parameter(torch.zeros(latents))
        self.W_dec = nn.Parameter(directions)
        self.b_dec = nn.Parameter(torch.zeros(features))

    def forward(self, x):
        scores = F.relu((x - self.b_dec) @ self.W_enc + self.b_enc)
        values, indices = scores.topk(self.k, dim=-1)
        code = torch.zeros_like(scores).scatter(-1, indices, values)
        return code @ self.W_dec + self.b_dec


def to_patches(images):
    return F.unfold(images, 7, stride=7).transpose(1, 2)


def to_images(patches):
    return F.fold(patches.transpose(1, 2), 28, 7, stride=7)


def transformer(width, depth):
    blocks = [
        nn.TransformerEncoderLayer(width, 4, 2 * width, 0.0, "gelu", batch_first=True, norm_first=True)
        for _ in range(depth)
    ]
    return nn.Sequential(*blocks, nn.LayerNorm(width))


class MaskedAutoencoder(nn.Module):
    """After He et al. (2022), in small. It sees 8 of 16 patches, and gives (loss, predicted patches, mask)."""

    def __init__(self, width=48):
        super().__init__()
        self.embed = nn.Conv2d(1, width, 7, stride=7)
        self.positions = nn.Parameter(0.02 * torch.randn(16, width))
        self.encoder = transformer(width, 2)
        self.bridge = nn.Linear(width, width)
        self.mask_token = nn.Parameter(0.02 * torch.randn(width))
        self.decoder_positions = nn.Parameter(0.02 * torch.randn(16, width))
        self.decoder = transformer(width, 1)
        self.head = nn.Linear(width, 49)

    def forward(self, images):
        tokens = self.embed(images).flatten(2).transpose(1, 2) + self.positions
        seen = torch.rand(images.shape[0], 16).argsort(dim=1)[:, :8, None]
        places = seen.expand(-1, -1, tokens.shape[-1])
        encoded = self.bridge(self.encoder(tokens.gather(1, places)))
        tokens = self.mask_token.expand_as(tokens).scatter(1, places, encoded)
        patches = self.head(self.decoder(tokens + self.decoder_positions))
        mask = torch.ones_like(patches[..., :1]).scatter(1, seen, 0.0)
        errors = ((patches - to_patches(images)) ** 2).mean(dim=-1, keepdim=True)
        return (errors * mask).sum() / mask.sum(), patches, mask


def filled_in(output, batch):
    """The loss leaves the seen patches untrained, so they are taken from the image."""
    _, patches, mask = output
    return to_images(mask * patches + (1 - mask) * to_patches(batch))


ENTRIES = [
    Entry(
        name="tied",
        factory=TiedAutoencoder,
        data=partial(data.mnist, (784,)),
        epochs=20,
        batch_size=128,
        loss=lambda output, batch: F.mse_loss(output, batch, reduction="sum") / len(batch),
        optimizer=partial(torch.optim.SGD, lr=0.01, momentum=0.9),
    ),
    Entry(
        name="lstm",
        factory=lstm,
        data=partial(data.pump_windows, 10, 10),
        epochs=10,
        batch_size=32,
        loss=mean_squared_error,
    ),
    Entry(
        name="top_k",
        factory=TopKAutoencoder,
        data=partial(data.standard_table, "24_mnist"),
        epochs=30,
        batch_size=128,
        loss=F.mse_loss,
        optimizer=partial(torch.optim.Adam, lr=3e-4),
    ),
    Entry(
        name="masked_transformer",
        factory=MaskedAutoencoder,
        data=partial(data.mnist, (1, 28, 28), 3200),
        epochs=12,
        batch_size=64,
        loss=lambda output, batch: output[0],
        reconstruction=filled_in,
        keywords={"forward": lambda model, images: to_images(model(images)[1]), "output": "values"},
        optimizer=partial(torch.optim.AdamW, lr=1.5e-4, betas=(0.9, 0.95), weight_decay=0.05),
    ),
]
