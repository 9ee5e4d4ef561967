"""Semantic hashing as Salakhutdinov and Hinton (2009) describe it."""

import math

import numpy as np
import torch
from scipy.sparse import csr_array

from ..initializers.rbm import Rbm
from ..nn.activations import Activation
from ..nn.network import Layer, Network
from ..training.config import TrainingConfig
from ..training.engines import batches
from ..training.engines.torch.stack import Resident, Stack

HIDDEN = (500, 500)
CODE_NOISE = 4.0  # its standard deviation
THRESHOLD = 0.1  # above which a unit of the code sets its bit
DENSE_ROWS = 2000  # filled out at a time


def by_autoencoder(counts: csr_array, bits: int, epochs: int, rng: np.random.Generator) -> Network:
    """Pre-train on counts through a constrained Poisson layer, then fine-tune with noise before the code."""
    initializer = Rbm(epochs=epochs)
    config = TrainingConfig(
        initializer=initializer,
        layers=(*HIDDEN, bits, *reversed(HIDDEN)),
        activation="sigmoid",
        output="linear",
        optimizer="adam",
        learning_rate=0.001,
        batch_size=100,
        code_noise=CODE_NOISE,
        seed=int(rng.integers(2**31)),
    )
    documents, words = counts.shape
    pretrained = initializer.unrolled(config.dense(words), counts, rng, counts=True)
    stack = Stack([pretrained], config, _cross_entropy)
    for _ in range(epochs):
        for chosen in np.array_split(rng.permutation(documents), math.ceil(documents / DENSE_ROWS)):
            rows = Resident([counts[chosen].toarray()], [np.zeros(words)], [0], "cpu")
            order, size = batches(config, len(chosen), rng)
            stack.epoch(rows, order[None], size, [config.learning_rate])
    return _encoder(stack.network(0))


def _encoder(autoencoder: Network) -> Network:
    """Up to the code, with outputs that are positive where the code's sigmoid is above the threshold."""
    *hidden, code = autoencoder.layers[: len(HIDDEN) + 1]
    logit = np.log(THRESHOLD / (1 - THRESHOLD))
    return Network((*hidden, Layer.of(code.kernel, code.bias - logit, Activation("linear"))))


def _cross_entropy(logits: torch.Tensor, counts: torch.Tensor, present: None) -> torch.Tensor:
    return -(counts * logits.log_softmax(-1)).sum(-1) / counts.sum(-1)
