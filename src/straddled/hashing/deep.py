"""Semantic hashing as Salakhutdinov and Hinton (2009) describe it."""

from dataclasses import replace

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
CODE_NOISE, THRESHOLD = 4.0, 0.1
DENSE_ROWS = 2000  # filled out at a time


def by_autoencoder(counts: csr_array, bits: int, epochs: int, rng: np.random.Generator) -> Network:
    """Pre-train on counts through a constrained Poisson layer, then fine-tune with noise before the code."""
    start, layers = Rbm(epochs=epochs), (*HIDDEN, bits, *HIDDEN[::-1])
    config = TrainingConfig(start, layers, "sigmoid", "linear", optimizer="adam", learning_rate=0.001, batch_size=100)
    config = replace(config, code_noise=CODE_NOISE, seed=int(rng.integers(2**31)))
    count, words = counts.shape
    stack = Stack([start.unrolled(config.dense(words), counts, rng, counts=True)], config, _cross_entropy)
    for _ in range(epochs):
        for chosen in np.array_split(rng.permutation(count), -(-count // DENSE_ROWS)):
            rows = Resident([counts[chosen].toarray()], [np.zeros(words)], [0], "cpu")
            order, size = batches(config, len(chosen), rng)
            stack.epoch(rows, order[None], size, [config.learning_rate])
    *hidden, code = stack.network(0).layers[: len(HIDDEN) + 1]
    return Network(
        (*hidden, Layer.of(code.kernel, code.bias - np.log(THRESHOLD / (1 - THRESHOLD)), Activation("linear")))
    )


def _cross_entropy(logits: torch.Tensor, counts: torch.Tensor, present: None) -> torch.Tensor:
    return -(counts * logits.log_softmax(-1)).sum(-1) / counts.sum(-1)
