"""Reduced-rank ridge regression: the directions of a layer's inputs that say most about the data."""

from dataclasses import dataclass

import numpy as np

WIDEST = 640  # wider inputs are first reduced to a subspace of about `rank` leading directions
FAINTEST = 3e-3  # a component that explains less than this of the first one's deviation is noise


@dataclass(frozen=True, eq=False)
class Features:
    """A linear map of a layer's inputs, `inputs @ reader + shift`, with its values on the rows it was fitted to."""

    reader: np.ndarray
    shift: np.ndarray
    values: np.ndarray

    def mixed(self, mix: np.ndarray, offsets: np.ndarray | float = 0.0) -> "Features":
        mix = mix.astype(np.float32)
        return Features(self.reader @ mix, self.shift @ mix + offsets, self.values @ mix + np.float32(offsets))

    def scaled(self, gain: float) -> "Features":
        return Features(gain * self.reader, gain * self.shift, gain * self.values)


def whitened(inputs: np.ndarray, rank: int, centred: bool, ridge: float, rng: np.random.Generator) -> Features:
    """The inputs' principal components, scaled so that regression on them is ridge regression on the inputs."""
    count, width = inputs.shape
    mean = inputs.mean(axis=0, dtype=float).astype(np.float32) if centred else np.zeros(width, np.float32)
    inputs = inputs - mean
    basis = None
    if width > max(WIDEST, 1.5 * rank):
        sketch = rng.standard_normal((count, min(rank, count)), np.float32)
        basis = _orthonormal(inputs.T @ sketch)
        basis = _orthonormal(inputs.T @ (inputs @ basis))
        inputs = inputs @ basis
    variances, axes = np.linalg.eigh((inputs.T @ inputs).astype(float) / count)
    variances = np.maximum(variances, 0)
    # Few rows cannot support many directions.
    penalty = variances.mean() * (ridge + 0.3 * (len(variances) / count) ** 2) + 1e-20
    real = variances > min(0.01 * penalty, variances[-1] - 1e-30)
    reader = (axes[:, real] / np.sqrt(variances[real] + penalty)).astype(np.float32)
    values = inputs @ reader
    if basis is not None:
        reader = basis @ reader
    return Features(reader, -mean @ reader, values)


def predictive(features: Features, targets: np.ndarray, most: int) -> tuple[Features, np.ndarray]:
    """The components of what the whitened features predict of the targets, with unit variance, and their importance.

    That is the deviation of the targets that each explains. The most important come first. Where the features are not
    centred, as for a layer with no bias, the targets' mean is among the components.
    """
    mean = targets.mean(axis=0)
    coefficients = features.values.T @ (targets - mean) / len(targets)
    if not features.shift.any():
        coefficients += np.outer(features.values.mean(axis=0), mean)
    axes, importance = leading(coefficients @ coefficients.T, most)
    deviations = np.sqrt(np.square(features.values @ axes).mean(axis=0)) + 1e-12
    return features.mixed(axes / deviations), importance


def leading(gram: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """A Gram matrix's first eigenvectors, as columns, and the roots of their eigenvalues."""
    squares, axes = np.linalg.eigh(gram.astype(float))
    sizes = np.sqrt(np.maximum(squares[::-1], 1e-24))
    count = min(most, int((sizes >= FAINTEST * sizes[0]).sum()))
    return axes[:, ::-1][:, :count].astype(np.float32), sizes[:count]


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis of the columns, by their Gram matrix, which is several times faster than a QR factorisation."""
    precise = columns.astype(float)
    squares, axes = np.linalg.eigh(precise.T @ precise)
    real = squares >= 1e-13 * squares[-1]
    return (precise @ (axes[:, real] / np.sqrt(squares[real] + 1e-30))).astype(np.float32)
