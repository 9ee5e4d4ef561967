"""SOAP: Adam in the eigenbasis of Shampoo's preconditioner (Vyas et al. 2024).

`update` is its rule and `Basis` its change of axes. The engines apply them in training, and `Soap` for the `pca` start.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

Values = Any  # an array or a tensor; for `update`, also a vector register of the native engine

BETA_1, BETA_2, EPSILON = 0.9, 0.95, 1e-7
WIDEST = 600  # `Soap` leaves a longer side in its own basis, as rotating it would cost more than it saves


def update(gradient: Values, first: Values, second: Values) -> tuple[Values, Values, Values]:
    """From a rotated gradient and the moments, to the rotated direction and the new moments."""
    first = first + (1 - BETA_1) * (gradient - first)
    second = second + (1 - BETA_2) * (gradient * gradient - second)
    return first / (second**0.5 + EPSILON), first, second


@dataclass(frozen=True)
class Basis:
    """Axes for a span of a matrix's rows (axis 0) or columns (axis 1). Any further axes in front are a batch.

    Everything changes in place. `vectors` starts as the identity, and `covariance` as zeros.
    """

    axis: int
    span: slice
    covariance: Values  # of the gradients
    vectors: Values  # as columns

    def observe(self, gradient: Values) -> None:
        lines = self._lines(gradient)
        self.covariance[...] += lines @ lines.swapaxes(-1, -2)

    def rotate(self, matrix: Values) -> None:
        self._multiply(self.vectors.swapaxes(-1, -2), matrix)

    def rotate_back(self, matrix: Values) -> None:
        self._multiply(self.vectors, matrix)

    def turn(self, vectors: Values, first: Values, second: Values) -> None:
        """Take new axes, and carry the moments over to them."""
        change = vectors.swapaxes(-1, -2) @ self.vectors
        self._multiply(change, first)
        self._multiply(change * change, second)
        self.vectors[...] = vectors

    def _lines(self, matrix: Values) -> Values:
        return (matrix.swapaxes(-1, -2) if self.axis else matrix)[..., self.span, :]

    def _multiply(self, factor: Values, matrix: Values) -> None:
        lines = self._lines(matrix)
        lines[...] = factor @ lines


class Soap:
    """For one array and a short run. Its bases are exact, and its steps do not depend on the gradients' scale."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.steps = 0
        self.first = np.zeros(shape, np.float32)
        self.second = np.zeros(shape, np.float32)
        self.bases = []
        for axis in _sides(shape):
            identity = np.eye(shape[axis], dtype=np.float32)
            self.bases.append(Basis(axis, slice(None), np.zeros_like(identity), identity))

    @staticmethod
    def work(shape: tuple[int, ...]) -> float:
        """Roughly the time of one step, as a number of multiplications within a matrix product."""
        lengths = [shape[axis] for axis in _sides(shape)]
        return 1e6 + math.prod(shape) * (200 + 4 * sum(lengths)) + sum(length**3 for length in lengths)

    def direction(self, gradient: np.ndarray) -> np.ndarray:
        """Against which to step. Its entries are about 1 in size while the gradients agree."""
        self.steps += 1
        gradient = gradient.astype(np.float32)
        for basis in self.bases:
            basis.covariance[...] *= BETA_2
            basis.observe(gradient)
            if self.steps in (1, 4, 12) or self.steps % 32 == 0:
                _, vectors = np.linalg.eigh(basis.covariance / (np.trace(basis.covariance) + 1e-30))
                basis.turn(vectors, self.first, self.second)
        for basis in self.bases:
            basis.rotate(gradient)
        _, self.first, self.second = update(gradient, self.first, self.second)
        deviation = np.sqrt(self.second / (1 - BETA_2**self.steps))
        step = self.first / (1 - BETA_1**self.steps) / (deviation + 1e-3 * deviation.mean() + 1e-30)
        for basis in self.bases:
            basis.rotate_back(step)
        return step


def _sides(shape: tuple[int, ...]) -> list[int]:
    """The axes that are rotated."""
    return [axis for axis, length in enumerate(shape) if len(shape) == 2 and 1 < length <= WIDEST]
