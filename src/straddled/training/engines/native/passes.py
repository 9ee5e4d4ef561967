"""A whole epoch in compiled code: blocks of rows go forward and backward while they are in cache."""

from typing import NamedTuple

import numpy as np

from .blas import PLAIN, TRANSPOSED, product
from .cells import activate, row_loss, update
from .jit import compiled


class Workspace(NamedTuple):
    """A network and the memory for training it."""

    widths: np.ndarray
    activations: np.ndarray  # as codes, like the loss and the optimiser
    loss: int
    optimizer: int
    learning_rate: float
    fill: np.ndarray
    state: np.ndarray  # weights, gradient and two moments; each has every layer's kernel, then its bias
    starts: np.ndarray  # where each layer starts in a row of `state`
    block: int  # rows taken at a time
    signals: np.ndarray  # values and slopes: a block's worth for the inputs and then for each layer
    edges: np.ndarray  # where each of those starts in a row of `signals`


@compiled
def _parameters(work: Workspace, row: int, layer: int) -> tuple[np.ndarray, np.ndarray]:
    flat = work.state[row, work.starts[layer] : work.starts[layer + 1]]
    outputs = work.widths[layer + 1]
    return flat[:-outputs].reshape(-1, outputs), flat[-outputs:]


@compiled
def _signal(work: Workspace, row: int, level: int, count: int) -> np.ndarray:
    start, width = work.edges[level], work.widths[level]
    return work.signals[row, start : start + count * width].reshape(count, width)


@compiled
def _forward(work: Workspace, rows: np.ndarray, chosen: np.ndarray, weight: np.float32) -> float:
    """The summed loss of rows[chosen]. Its weighted gradient is left in place of the output."""
    count, depth, fill = len(chosen), len(work.activations), work.fill
    values = _signal(work, 0, 0, count)
    for i in range(count):
        source, target = rows[chosen[i]], values[i]
        for j in range(len(fill)):
            value, blank = source[j], fill[j]
            target[j] = value if value == value else blank
    for layer in range(depth):
        kernel, bias = _parameters(work, 0, layer)
        inputs, values = values, _signal(work, 0, layer + 1, count)
        for i in range(count):
            for j in range(len(bias)):
                values[i, j] = bias[j]
        product(inputs, PLAIN, kernel, PLAIN, values, 1.0)
        if layer < depth - 1:
            activate(work.activations[layer], values.ravel(), _signal(work, 1, layer + 1, count).ravel())
    total = 0.0
    for i in range(count):
        total += row_loss(work.loss, work.activations[-1], values[i], rows[chosen[i]], weight)
    return total


@compiled
def _backward(work: Workspace, count: int, keep: float) -> None:
    """Add the block's gradient to `keep` times the one held. Each layer's values make way for its deltas."""
    for layer in range(len(work.activations) - 1, -1, -1):
        inputs, deltas = _signal(work, 0, layer, count), _signal(work, 0, layer + 1, count)
        kernel_gradient, bias_gradient = _parameters(work, 1, layer)
        product(inputs, TRANSPOSED, deltas, PLAIN, kernel_gradient, keep)
        if not keep:
            bias_gradient[:] = 0
        for i in range(count):
            for j in range(len(bias_gradient)):
                bias_gradient[j] += deltas[i, j]
        if layer:
            product(deltas, PLAIN, _parameters(work, 0, layer)[0], TRANSPOSED, inputs, 0.0)
            flat, slopes = inputs.ravel(), _signal(work, 1, layer, count).ravel()
            for i in range(len(flat)):
                flat[i] *= slopes[i]


@compiled
def sweep(work: Workspace, rows: np.ndarray, order: np.ndarray, batch_size: int, steps: int, learn: bool) -> float:
    """The mean loss of rows[order]. With `learn` each batch is one more optimiser step, after `steps` so far."""
    total = 0.0
    for first in range(0, len(order), batch_size):
        batch = order[first : first + batch_size]
        for start in range(0, len(batch), work.block):
            chosen = batch[start : start + work.block]
            total += _forward(work, rows, chosen, np.float32(1 / len(batch)))
            if learn:
                _backward(work, len(chosen), 1.0 if start else 0.0)
        if learn:
            steps += 1
            update(work.optimizer, work.learning_rate, steps, work.state)
    return total / len(order)
