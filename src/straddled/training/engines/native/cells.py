"""The passes over single values: activations and losses, a vector at a time."""

from typing import get_args

import numpy as np

from ....nn.activations import GELU_POLYNOMIAL, ActivationName
from ....nn.losses import RMSE_FLOOR, LossName
from .jit import compiled, inlined
from .vectors import LANES, Vector, filled, if_above, load, load_blanks, prefetch, rounded, store, total, two_to

ACTIVATIONS = get_args(ActivationName)
LOSSES = get_args(LossName)
RELU, LEAKY_RELU, ELU, GELU, SILU, SOFTPLUS, TANH, SIGMOID, LINEAR = range(len(ACTIVATIONS))
RMSE, MSE, BCE = range(len(LOSSES))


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
        a, b, c, d, e = GELU_POLYNOMIAL
        square = if_above(z * z, 100, 100, z * z)
        gate = sigmoid(z * (a + square * (b + square * (c + square * (d + square * e)))))
        return z * gate, gate + z * decay(square / 2) * (2 * np.pi) ** -0.5
    if kind == SOFTPLUS:
        return softplus(z), sigmoid(z)
    if kind == TANH:
        gate = sigmoid(2 * z)
        return 2 * gate - 1, 4 * gate * (1 - gate)
    gate = sigmoid(z)
    if kind == SILU:
        return z * gate, gate + z * gate * (1 - gate)
    return gate, gate * (1 - gate)


@compiled
def activate(kind: int, leak: float, values: np.ndarray, slopes: np.ndarray) -> None:
    """Replace flat sums by their activations, and note each one's slope. `leak` is a rectifier's slope below 0."""
    is_rectifier = kind in (RELU, LEAKY_RELU, LINEAR)
    below = filled(leak)
    for i in range(0, len(values), LANES):
        z = load(values, i)
        slope = if_above(z, 0, 1, below)
        value, slope = (z * slope, slope) if is_rectifier else _curved(kind, z)
        store(values, i, value)
        store(slopes, i, slope)


@inlined
def apply_slopes(deltas: np.ndarray, slopes: np.ndarray) -> None:
    """Carry flat gradients back through an activation."""
    for i in range(0, len(deltas), LANES):
        store(deltas, i, load(deltas, i) * load(slopes, i))


@inlined
def row_loss(
    loss: int, is_sigmoid: bool, outputs: np.ndarray, target: np.ndarray, ahead: np.ndarray, weight: np.float32
) -> np.float32:
    """One row's loss. Its outputs, or a sigmoid's sums, are replaced by the gradient of `weight` times that loss.

    As this waits on arithmetic and not on memory, it also sends for the row `ahead`, which comes in the next block.
    """
    cells = filled(0)
    present = filled(0)
    if loss == BCE:
        for j in range(0, len(target), LANES):
            z = load(outputs, j)
            wanted = load_blanks(target, j)
            cells += if_above(wanted, -np.inf, softplus(z) - z * wanted, 0)  # a blank is above nothing
    # The sigmoid is split over two short loops, whose steps the processor overlaps far better than those of one.
    for j in range(0, len(target), LANES):
        prefetch(ahead, j)
        if is_sigmoid:
            store(outputs, j, decay(load(outputs, j)))
    for j in range(0, len(target), LANES):
        y = 1 / (1 + load(outputs, j)) if is_sigmoid else load(outputs, j)
        wanted = load_blanks(target, j)
        error = if_above(wanted, -np.inf, y - wanted, 0)
        present += if_above(wanted, -np.inf, 1, 0)
        if loss != BCE:
            cells += error * error
        store(outputs, j, error * (y - y * y) if is_sigmoid and loss != BCE else error)

    share = np.float32(1) / total(present)
    value = total(cells) * share
    factor = weight * share
    if loss == RMSE:
        value = np.sqrt(value + np.float32(RMSE_FLOOR))
        factor /= value
    elif loss == MSE:
        factor *= np.float32(2)
    if weight:
        for j in range(0, len(target), LANES):
            store(outputs, j, factor * load(outputs, j))
    return value
