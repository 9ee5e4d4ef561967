"""Fit the output layer to the last hidden layer."""

import numpy as np

from ...nn.activations import Activation
from ...nn.network import Layer


def out_of_reach(name: str, low: float, high: float, targets: np.ndarray) -> str | None:
    """What to tell the user, if the data lies beyond an output's limits."""
    if targets.min() >= low - 0.05 and targets.max() <= high + 0.05:
        return None
    return (
        f"A {name} output cannot reach data that runs from {targets.min():.4g} to {targets.max():.4g}. "
        f"Scale the data to between {low:.2g} and {min(high, 1):.2g}, or use a linear output."
    )


def row_weights(errors: np.ndarray) -> np.ndarray:
    """Weights under which least squares lowers the mean of the rows' RMSE, so that outliers do not rule."""
    sizes = np.sqrt(np.einsum("ij,ij->i", errors, errors))
    weights = 1 / (sizes + 0.1 * sizes.mean() + 1e-12)
    return weights / weights.mean()


def sigmoid_ridge(inputs: int, rows: int, unexplained: float) -> float:
    """A sigmoid output overfits as there are more inputs for each row, and more variance that they leave unexplained.

    The large weights that come of that are also slow to train.
    """
    return 4 * unexplained * inputs / rows


def fit_readout(
    signal: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    activation: Activation,
    ridges: np.ndarray,
    steps: int,
) -> Layer:
    """Conjugate gradients for all output columns at once, each with a Gauss-Newton step length of its own.

    The units' Gram matrix is the preconditioner, which makes the first step exact for a linear output.
    Each unit has a ridge of its own, and each row a first weight.
    """
    count = len(signal)
    mean = signal.mean(axis=0)
    size = signal.std(axis=0)
    size[size <= 1e-6 * np.abs(mean)] = np.inf  # a constant unit gets no weight
    units = np.hstack([(signal - mean) / size, np.ones((count, 1), np.float32)])
    penalty = np.append(ridges, 0).astype(np.float32)[:, None]
    inverse = np.linalg.inv((units.T * weights) @ units / count + np.diag(penalty[:, 0].astype(float))).astype("f")

    bounded = np.isfinite(activation.limits).all()
    solution = np.zeros((units.shape[1], targets.shape[1]), np.float32)
    solution[-1] = targets.mean(axis=0)
    if bounded:
        grid = np.linspace(-7, 7, 281)
        solution[-1] = np.interp(solution[-1], activation(grid), grid)
    sums = units @ solution
    direction = last_gradient = np.zeros_like(solution)
    last_size = np.full(targets.shape[1], np.inf, np.float32)
    for step in range(min(steps, 2) if activation.name == "linear" else steps):
        outputs, slopes = activation.with_slope(sums)
        errors = outputs - targets
        weights = row_weights(errors) if step else weights
        # The ridge follows each column's curvature, or it would swamp those that sit in a sigmoid's flat tails.
        shrinkage = penalty * (weights @ np.square(slopes) / count)
        gradient = (units.T * (weights / count)) @ (errors * slopes) + shrinkage * solution
        scaled = inverse @ gradient
        carry = np.maximum(_dot(scaled, gradient - last_gradient), 0) / last_size  # Polak and Ribiere's
        direction = carry * direction - scaled
        last_gradient = gradient
        last_size = _dot(scaled, gradient) + 1e-30
        change = units @ direction
        curvature = weights @ np.square(slopes * change) / count + _dot(shrinkage * direction, direction)
        length = -_dot(gradient, direction) / (curvature + 1e-30)
        if bounded:  # the quadratic model holds only while the sums move by about 1
            reach = 1 / (np.sqrt(_dot(change, change) / count) + 1e-20)
            length = np.clip(length, -reach, reach)
        solution += length * direction
        sums += length * change
    kernel = solution[:-1] / size[:, None]
    return Layer.of(kernel, solution[-1] - mean @ kernel, activation)


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Column by column."""
    return np.einsum("ij,ij->j", a, b)
