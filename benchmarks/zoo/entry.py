"""What the zoo knows of a model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import keras
import tensorflow as tf
import torch
from torch.utils.data import DataLoader, TensorDataset


def plain_call(model, batch, **mode):
    return model(batch, **mode)


def mean_squared_error(output, batch):
    return keras.ops.mean(keras.ops.square(output - batch))


def cross_entropy(output, batch):
    return keras.ops.mean(keras.losses.binary_crossentropy(batch, output))


def labelled_loader(rows):
    """Batches of (examples, labels), as torchvision's data sets give them."""
    examples = TensorDataset(torch.from_numpy(rows), torch.zeros(len(rows), dtype=torch.long))
    return DataLoader(examples, batch_size=128, shuffle=True)


def paired_dataset(rows):
    """Batches of (examples, examples), as Keras's `fit` takes them."""
    return tf.data.Dataset.from_tensor_slices((rows, rows)).batch(128)


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A model, its data, and how its user trains it.

    Attributes:
        name: Its name in the table and in `--models`.
        factory: Gives a new model, as its framework initialises it.
        data: Gives its `Split`.
        epochs: Its full length.
        batch_size: Examples in a step.
        loss: The training loss, from (output, batch).
        call: The output, from (model, batch). A Keras model's also takes `training`.
        reconstruction: From (output, batch). Its mean squared error is the reported loss.
        posterior: A VAE's (mean, log variance), from the output.
        reported: "loss" where the training loss is reported in place of the error, as a VAE's negative ELBO is.
        examples: What its user passes to `straddled.initialize` as `data`, from the training rows.
        keywords: What else its user passes.
        optimizer: Its own, where that is not Adam at 0.001. PyTorch's takes the parameters, and Keras's nothing.
    """

    name: str
    factory: Callable
    data: Callable
    epochs: int
    batch_size: int
    loss: Callable
    call: Callable = plain_call
    reconstruction: Callable = lambda output, batch: output
    posterior: Callable | None = None
    reported: Literal["error", "loss"] = "error"
    examples: Callable = lambda rows: rows
    keywords: dict = field(default_factory=dict)
    optimizer: Callable | None = None
