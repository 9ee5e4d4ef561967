"""The passes over single values: activations, losses and optimiser steps, written so that they vectorise."""

from typing import get_args

import numpy as np

from ....core.activations import GELU_POLYNOMIAL, LEAK, ActivationName
from ....core.losses import RMSE_FLOOR, LossName
from ...recipe import ADAM_BETAS, ADAM_EPSILON, MOMENTUM
from .jit import compiled

ACTIVATIONS, LOSSES, OPTIMIZERS = get_args(ActivationName), get_args(LossName), ("sgd", "momentum", "adam")
RELU, LEAKY_RELU, ELU, GELU, SILU, SOFTPLUS, TANH, SIGMOID, LINEAR = range(len(ACTIVATIONS))
RMSE, MSE, BCE = range(len(LOSSES))
SGD, WITH_MOMENTUM, ADAM = range(len(OPTIMIZERS))

f32 = np.float32  # a bare literal would widen the arithmetic to float64
ZERO, ONE, TWO = f32(0), f32(1), f32(2)
TINY = f32(1e-30)  # smaller optimiser state is flushed to zero, as denormal numbers are very slow


@compiled
def exp(x: np.float32) -> np.float32:
    """e^x to float32 precision for |x| <= 30, and constant beyond. The library's exp does not vectorise."""
    x = f32(30) if x > f32(30) else x
    x = f32(-30) if x < f32(-30) else x
    whole = np.floor(x * f32(1.44269504) + f32(0.5))
    r = x - whole * f32(0.69314718)
    tail = f32(0.166665) + r * (f32(0.0416695) + r * (f32(0.00836915) + r * f32(0.00137514)))
    power_of_two = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
    return (ONE + r * (ONE + r * (f32(0.49999990) + r * tail))) * power_of_two


@compiled
def sigmoid(z: np.float32) -> np.float32:
    return ONE / (ONE + exp(-z))


@compiled
def activate(kind: int, values: np.ndarray, slopes: np.ndarray) -> None:
    """Replace flat sums by their activations, and note each one's slope."""
    cells = range(len(values))
    if kind in (RELU, LEAKY_RELU, LINEAR):
        below = ZERO if kind == RELU else ONE if kind == LINEAR else f32(LEAK)
        for i in cells:
            slopes[i] = ONE if values[i] > 0 else below
            values[i] *= slopes[i]
    elif kind == ELU:
        for i in cells:
            z, curve = values[i], exp(values[i])
            values[i], slopes[i] = (z, ONE) if z > 0 else (curve - ONE, curve)
    elif kind == GELU:
        a, b, c, d, e = GELU_POLYNOMIAL
        for i in cells:
            z, square = values[i], min(values[i] * values[i], f32(100))
            gate = sigmoid(z * f32(a + square * (b + square * (c + square * (d + square * e)))))
            values[i], slopes[i] = z * gate, gate + z * exp(-square / TWO) * f32((2 * np.pi) ** -0.5)
    elif kind == SILU:
        for i in cells:
            z, gate = values[i], sigmoid(values[i])
            values[i], slopes[i] = z * gate, gate + z * gate * (ONE - gate)
    elif kind == SOFTPLUS:
        for i in cells:
            z = values[i]
            values[i], slopes[i] = max(z, ZERO) + np.log1p(exp(-abs(z))), sigmoid(z)
    else:  # tanh(z) = 2 sigmoid(2 z) - 1
        stretch = TWO if kind == TANH else ONE
        for i in cells:
            gate = sigmoid(stretch * values[i])
            values[i], slopes[i] = stretch * gate - (stretch - ONE), stretch * stretch * gate * (ONE - gate)


@compiled
def _error(value: np.float32, target: np.float32) -> np.float32:
    return value - (target if target == target else value)


@compiled
def row_loss(loss: int, output: int, sums: np.ndarray, target: np.ndarray, weight: np.float32) -> np.float32:
    """One row's loss. Its output sums are replaced by the gradient of `weight` times that loss."""
    cells = range(len(sums))
    # Each loop does one thing: LLVM does not vectorise them once merged.
    total, present = ZERO, ZERO
    for j in cells:
        present += f32(target[j] == target[j])
    if loss == BCE:
        for j in cells:
            z, t = sums[j], target[j]
            total += max(z, ZERO) - z * t + np.log1p(exp(-abs(z))) if t == t else ZERO
    if output == SIGMOID:
        for j in cells:
            sums[j] = sigmoid(sums[j])
    if loss != BCE:
        for j in cells:
            error = _error(sums[j], target[j])
            total += error * error
    mean = total / present
    value = np.sqrt(mean + f32(RMSE_FLOOR)) if loss == RMSE else mean
    factor = weight / present * (ONE / value if loss == RMSE else TWO if loss == MSE else ONE)
    squashed = output == SIGMOID and loss != BCE
    for j in cells:
        y = sums[j]
        sums[j] = factor * _error(y, target[j]) * (y * (ONE - y) if squashed else ONE)
    return value


@compiled
def update(optimizer: int, rate: float, step: int, state: np.ndarray) -> None:
    """One step, by Keras's formulas. The rows of `state` are weights, gradient and the two moments."""
    weights, gradient, first, second = state[0], state[1], state[2], state[3]
    cells = range(len(weights))
    if optimizer == SGD:
        for i in cells:
            weights[i] -= f32(rate) * gradient[i]
    elif optimizer == WITH_MOMENTUM:
        for i in cells:
            velocity = f32(MOMENTUM) * first[i] + gradient[i]
            first[i] = ZERO if abs(velocity) < TINY else velocity
            weights[i] -= f32(rate) * velocity
    else:
        b1, b2 = ADAM_BETAS
        size = f32(rate * np.sqrt(1 - b2**step) / (1 - b1**step))
        for i in cells:
            g = ZERO if abs(gradient[i]) < f32(1e-15) else gradient[i]
            m, v = first[i] + f32(1 - b1) * (g - first[i]), second[i] + f32(1 - b2) * (g * g - second[i])
            first[i], second[i] = ZERO if abs(m) < TINY else m, ZERO if v < TINY else v
            weights[i] -= size * m / (np.sqrt(v) + f32(ADAM_EPSILON))
