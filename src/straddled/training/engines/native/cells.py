"""The passes over single values: activations, losses and optimiser steps, a vector at a time."""

from typing import get_args

import numpy as np

from ....nn.activations import GELU_POLYNOMIAL, LEAK, ActivationName
from ....nn.losses import RMSE_FLOOR, LossName
from ...config import ADAM_BETAS, ADAM_EPSILON, MOMENTUM
from .jit import compiled, inlined
from .vectors import LANES, Vector, filled, if_above, load, load_blanks, prefetch, root, rounded, store, total, two_to

ACTIVATIONS, LOSSES, OPTIMIZERS = get_args(ActivationName), get_args(LossName), ("sgd", "momentum", "adam")
RELU, LEAKY_RELU, ELU, GELU, SILU, SOFTPLUS, TANH, SIGMOID, LINEAR = range(len(ACTIVATIONS))
RMSE, MSE, BCE = range(len(LOSSES))
SGD, WITH_MOMENTUM, ADAM = range(len(OPTIMIZERS))
GRADIENTS = 3  # the first such row of the state
TINY = 1e-30  # smaller optimiser state is flushed to zero, as denormal numbers are very slow


@inlined
def decay(x: Vector) -> Vector:
    """e^-x to float32 precision for |x| <= 30, and constant beyond."""
    x = if_above(x, 30, 30, x)
    x = if_above(-30, x, -30, x)
    whole = rounded(x * -1.44269504)
    r = whole * -0.69314718 - x
    q = r * r  # in pairs of terms, which do not wait on each other
    tail = (0.0416695 + r * 0.00836915) + q * 0.00137514
    return ((1 + r) + q * (0.49999990 + r * 0.166665) + q * q * tail) * two_to(whole)


@inlined
def sigmoid(z: Vector) -> Vector:
    return 1 / (1 + decay(z))


@inlined
def softplus(z: Vector) -> Vector:
    """log(1 + e^z), by the series of log(1 + u) = 2 atanh(u / (2 + u))."""
    u = decay(if_above(z, 0, z, 0 - z))
    s = u / (2 + u)
    q = s * s
    series = 2 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * (2 / 9 + q * (2 / 11 + q * (2 / 13))))))
    return if_above(z, 0, z, 0) + s * series


@inlined
def _curved(kind: int, z: Vector) -> tuple[Vector, Vector]:
    """An activation's values and slopes."""
    if kind == ELU:
        curve = decay(0 - z)
        return if_above(z, 0, z, curve - 1), if_above(z, 0, 1, curve)
    if kind == GELU:
        (a, b, c, d, e), square = GELU_POLYNOMIAL, if_above(z * z, 100, 100, z * z)
        gate = sigmoid(z * (a + square * (b + square * (c + square * (d + square * e)))))
        return z * gate, gate + z * decay(square / 2) * (2 * np.pi) ** -0.5
    if kind == SOFTPLUS:
        return softplus(z), sigmoid(z)
    if kind == TANH:
        gate = sigmoid(2 * z)
        return 2 * gate - 1, 4 * gate * (1 - gate)
    gate = sigmoid(z)
    return (z * gate, gate + z * gate * (1 - gate)) if kind == SILU else (gate, gate * (1 - gate))


@compiled
def activate(kind: int, values: np.ndarray, slopes: np.ndarray) -> None:
    """Replace flat sums by their activations, and note each one's slope."""
    straight = kind in (RELU, LEAKY_RELU, LINEAR)
    below = filled(0.0 if kind == RELU else 1.0 if kind == LINEAR else LEAK)
    for i in range(0, len(values), LANES):
        z = load(values, i)
        slope = if_above(z, 0, 1, below)
        value, slope = (z * slope, slope) if straight else _curved(kind, z)
        store(values, i, value)
        store(slopes, i, slope)


@inlined
def row_loss(
    loss: int, output: int, sums: np.ndarray, target: np.ndarray, ahead: np.ndarray, weight: np.float32
) -> np.float32:
    """One row's loss. Its output sums are replaced by the gradient of `weight` times that loss.

    As this waits on arithmetic and not on memory, it also sends for the row `ahead`, which comes in the next block.
    """
    cells, present = filled(0), filled(0)
    for j in range(0, len(target) if loss == BCE else 0, LANES):
        z, t = load(sums, j), load_blanks(target, j)
        cells += if_above(t, -np.inf, softplus(z) - z * t, 0)
    # The sigmoid is split over two short loops, whose steps the processor overlaps far better than those of one.
    for j in range(0, len(target), LANES):
        prefetch(ahead, j)
        if output == SIGMOID:
            store(sums, j, decay(load(sums, j)))
    for j in range(0, len(target), LANES):
        y, t = 1 / (1 + load(sums, j)) if output == SIGMOID else load(sums, j), load_blanks(target, j)
        error = if_above(t, -np.inf, y - t, 0)
        present += if_above(t, -np.inf, 1, 0)
        cells = cells if loss == BCE else cells + error * error
        store(sums, j, error * (y - y * y) if output == SIGMOID and loss != BCE else error)
    share = np.float32(1) / total(present)
    mean = total(cells) * share
    value = np.sqrt(mean + np.float32(RMSE_FLOOR)) if loss == RMSE else mean
    factor = weight * share / (value if loss == RMSE else np.float32(0.5 if loss == MSE else 1))
    for j in range(0, len(target) if weight else 0, LANES):
        store(sums, j, factor * load(sums, j))
    return value


@inlined
def _flushed(value: Vector) -> Vector:
    return if_above(TINY, if_above(value, 0, value, 0 - value), 0, value)


@compiled
def update(optimizer: int, rate: float, step: int, state: np.ndarray, start: int, end: int) -> None:
    """One step by Keras's formulas, for some columns of `state`: weights, two moments, and gradients to clear."""
    weights, first, second, gradients, (b1, b2) = state[0], state[1], state[2], state[GRADIENTS], ADAM_BETAS
    size = filled(rate * np.sqrt(1 - b2**step) / (1 - b1**step) if optimizer == ADAM else rate)
    for row in range(GRADIENTS + 1, len(state)):
        shard = state[row]
        for i in range(start, end, LANES):
            store(gradients, i, load(gradients, i) + load(shard, i))
            store(shard, i, 0)
    for i in range(start, end, LANES):
        direction = load(gradients, i)
        store(gradients, i, 0)
        if optimizer == WITH_MOMENTUM:
            direction += MOMENTUM * load(first, i)
            store(first, i, _flushed(direction))
        elif optimizer == ADAM:
            m = b1 * load(first, i) + (1 - b1) * direction
            v = ((1 - b2) * direction) * direction + (b2 * load(second, i) + TINY)  # a floor is cheaper than a flush
            store(first, i, _flushed(m))
            store(second, i, v)
            direction = m / (root(v) + ADAM_EPSILON)
        store(weights, i, load(weights, i) - size * direction)
