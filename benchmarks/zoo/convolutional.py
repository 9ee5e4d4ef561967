"""Convolutional autoencoders, in one to three dimensions."""

from functools import partial

import keras
import torch
from keras import layers
from torch import nn
from torch.nn import functional as F

from . import data
from .entry import Entry, cross_entropy, labelled_loader, mean_squared_error, paired_dataset

HALVE = {"kernel_size": 3, "stride": 2, "padding": 1}
DOUBLE = HALVE | {"output_padding": 1}
RELU = {"activation": "relu", "padding": "same"}


def keras_example():
    """From the Keras example "Convolutional autoencoder for image denoising"."""
    image = keras.Input((28, 28, 1))
    hidden = image
    for _ in range(2):
        hidden = layers.Conv2D(32, 3, **RELU)(hidden)
        hidden = layers.MaxPooling2D(2, padding="same")(hidden)
    for _ in range(2):
        hidden = layers.Conv2DTranspose(32, 3, strides=2, **RELU)(hidden)
    return keras.Model(image, layers.Conv2D(1, 3, activation="sigmoid", padding="same")(hidden))


class StridedAutoencoder(keras.Model):
    """The convolutional model of TensorFlow's "Intro to Autoencoders"."""

    def __init__(self):
        super().__init__()
        down = [layers.Conv2D(filters, 3, strides=2, **RELU) for filters in (16, 8)]
        up = [layers.Conv2DTranspose(filters, 3, strides=2, **RELU) for filters in (8, 16)]
        self.encoder = keras.Sequential([keras.Input((28, 28, 1)), *down])
        self.decoder = keras.Sequential([*up, layers.Conv2D(1, 3, activation="sigmoid", padding="same")])

    def call(self, images):
        return self.decoder(self.encoder(images))


def pooling_upsampling():
    """From "Building Autoencoders in Keras". One convolution has no padding, which brings 32 pixels back to 28."""
    image = keras.Input((28, 28, 1))
    hidden = image
    for filters in (16, 8, 8):
        hidden = layers.Conv2D(filters, 3, **RELU)(hidden)
        hidden = layers.MaxPooling2D(2, padding="same")(hidden)
    for filters, padding in ((8, "same"), (8, "same"), (16, "valid")):
        hidden = layers.Conv2D(filters, 3, activation="relu", padding=padding)(hidden)
        hidden = layers.UpSampling2D(2)(hidden)
    return keras.Model(image, layers.Conv2D(1, 3, activation="sigmoid", padding="same")(hidden))


def conv1d_dropout():
    """From the Keras example "Timeseries anomaly detection using an Autoencoder", for 8 sensors."""
    return keras.Sequential(
        [
            keras.Input((64, 8)),
            layers.Conv1D(32, 7, strides=2, **RELU),
            layers.Dropout(0.2),
            layers.Conv1D(16, 7, strides=2, **RELU),
            layers.Conv1DTranspose(16, 7, strides=2, **RELU),
            layers.Dropout(0.2),
            layers.Conv1DTranspose(32, 7, strides=2, **RELU),
            layers.Conv1DTranspose(8, 7, padding="same"),
        ]
    )


def each_followed_by(activation, *modules):
    return nn.Sequential(*(step for module in modules for step in (module, activation())))


def down_to_one_pixel():
    """Common in PyTorch courses: a kernel of 7 takes what is left of the image to a code of 64."""
    hidden = each_followed_by(nn.ReLU, nn.Conv2d(1, 16, **HALVE), nn.Conv2d(16, 32, **HALVE))
    widened = each_followed_by(nn.ReLU, nn.ConvTranspose2d(64, 32, 7), nn.ConvTranspose2d(32, 16, **DOUBLE))
    return nn.Sequential(hidden, nn.Conv2d(32, 64, 7), widened, nn.ConvTranspose2d(16, 1, **DOUBLE), nn.Sigmoid())


class UvaAutoencoder(nn.Module):
    """From tutorial 9 of the University of Amsterdam's deep learning course."""

    def __init__(self, base=32, code=128):
        super().__init__()
        wide = 2 * base
        self.down = each_followed_by(
            nn.GELU,
            nn.Conv2d(3, base, **HALVE),
            nn.Conv2d(base, base, 3, padding=1),
            nn.Conv2d(base, wide, **HALVE),
            nn.Conv2d(wide, wide, 3, padding=1),
            nn.Conv2d(wide, wide, **HALVE),
        )
        self.to_code = nn.Sequential(nn.Flatten(), nn.Linear(16 * wide, code))
        self.from_code = nn.Sequential(nn.Linear(code, 16 * wide), nn.GELU())
        self.up = each_followed_by(
            nn.GELU,
            nn.ConvTranspose2d(wide, wide, **DOUBLE),
            nn.Conv2d(wide, wide, 3, padding=1),
            nn.ConvTranspose2d(wide, base, **DOUBLE),
            nn.Conv2d(base, base, 3, padding=1),
        )
        self.to_image = nn.Sequential(nn.ConvTranspose2d(base, 3, **DOUBLE), nn.Tanh())

    def forward(self, x):
        hidden = self.from_code(self.to_code(self.down(x)))
        return self.to_image(self.up(hidden.reshape(len(x), -1, 4, 4)))


def double_convolution(inputs, outputs):
    stack = []
    for channels in (inputs, outputs):
        stack += [nn.Conv2d(channels, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)]
    return nn.Sequential(*stack)


class UNet(nn.Module):
    """Two levels, whose skip connections are concatenated."""

    def __init__(self, base=8):
        super().__init__()
        self.down1 = double_convolution(3, base)
        self.down2 = double_convolution(base, 2 * base)
        self.bottom = double_convolution(2 * base, 4 * base)
        self.widen2 = nn.ConvTranspose2d(4 * base, 2 * base, 2, stride=2)
        self.up2 = double_convolution(4 * base, 2 * base)
        self.widen1 = nn.ConvTranspose2d(2 * base, base, 2, stride=2)
        self.up1 = double_convolution(2 * base, base)
        self.head = nn.Conv2d(base, 3, 1)

    def forward(self, x):
        skip1 = self.down1(x)
        skip2 = self.down2(F.max_pool2d(skip1, 2))
        x = self.bottom(F.max_pool2d(skip2, 2))
        x = self.up2(torch.cat([skip2, self.widen2(x)], dim=1))
        x = self.up1(torch.cat([skip1, self.widen1(x)], dim=1))
        return torch.sigmoid(self.head(x))


class ResidualBlock(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.norm1 = nn.GroupNorm(4, channels)
        self.conv1 = nn.Conv2d(channels, channels, 3, padding=1)
        self.norm2 = nn.GroupNorm(4, channels)
        self.conv2 = nn.Conv2d(channels, channels, 3, padding=1)

    def forward(self, x):
        hidden = self.conv1(F.silu(self.norm1(x)))
        return x + self.conv2(F.silu(self.norm2(hidden)))


def group_norm_residual():
    """The autoencoder of latent diffusion models, in small: a latent space of 4 x 8 x 8."""

    def projection(channels, outputs):
        return nn.Sequential(nn.GroupNorm(4, channels), nn.SiLU(), nn.Conv2d(channels, outputs, 3, padding=1))

    encoder = [nn.Conv2d(3, 16, **HALVE), ResidualBlock(16), nn.Conv2d(16, 32, **HALVE), ResidualBlock(32)]
    decoder = [nn.Conv2d(4, 32, 3, padding=1), ResidualBlock(32)]
    decoder += [nn.Upsample(scale_factor=2), nn.Conv2d(32, 16, 3, padding=1), ResidualBlock(16)]
    return nn.Sequential(*encoder, projection(32, 4), *decoder, nn.Upsample(scale_factor=2), projection(16, 3))


def conv3d():
    """As used to find anomalies in video."""
    stack = []
    for layer in (nn.Conv3d(1, 16, **HALVE), nn.Conv3d(16, 16, **HALVE), nn.ConvTranspose3d(16, 16, **DOUBLE)):
        stack += [layer, nn.BatchNorm3d(16), nn.LeakyReLU(0.2)]
    return nn.Sequential(*stack, nn.ConvTranspose3d(16, 1, **DOUBLE), nn.Sigmoid())


ENTRIES = [
    Entry(
        name="keras_example",
        factory=keras_example,
        data=partial(data.mnist, (28, 28, 1), 4000),
        epochs=10,
        batch_size=128,
        loss=cross_entropy,
    ),
    Entry(
        name="strided",
        factory=StridedAutoencoder,
        data=partial(data.mnist, (28, 28, 1)),
        epochs=10,
        batch_size=32,
        loss=mean_squared_error,
        examples=paired_dataset,
    ),
    Entry(
        name="pooling_upsampling",
        factory=pooling_upsampling,
        data=partial(data.mnist, (28, 28, 1), 4000),
        epochs=15,
        batch_size=128,
        loss=cross_entropy,
        optimizer=partial(keras.optimizers.Adadelta, 1.0),
    ),
    Entry(
        name="conv1d_dropout",
        factory=conv1d_dropout,
        data=partial(data.pump_windows, 64, 4),
        epochs=20,
        batch_size=128,
        loss=mean_squared_error,
    ),
    Entry(
        name="down_to_one_pixel",
        factory=down_to_one_pixel,
        data=partial(data.mnist, (1, 28, 28), 4000),
        epochs=10,
        batch_size=64,
        loss=F.mse_loss,
        optimizer=partial(torch.optim.Adam, weight_decay=1e-5),
    ),
    Entry(
        name="uva",
        factory=UvaAutoencoder,
        data=data.cifar,
        epochs=20,
        batch_size=256,
        loss=lambda output, batch: F.mse_loss(output, batch, reduction="sum") / len(batch),
        examples=labelled_loader,
    ),
    Entry(name="unet", factory=UNet, data=partial(data.cifar, 800, 0), epochs=10, batch_size=16, loss=F.mse_loss),
    Entry(
        name="group_norm_residual",
        factory=group_norm_residual,
        data=partial(data.cifar, 800),
        epochs=10,
        batch_size=16,
        loss=F.mse_loss,
        examples=torch.from_numpy,
        optimizer=partial(torch.optim.AdamW, lr=1e-4),
    ),
    Entry(
        name="conv3d", factory=conv3d, data=partial(data.moving_digits, 1600), epochs=10, batch_size=16, loss=F.mse_loss
    ),
]
