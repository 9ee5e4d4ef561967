"""SOAP: Adam in the eigenbasis of Shampoo's preconditioner (Vyas et al. 2024), for one array."""

import math

import numpy as np

BETA_1, BETA_2 = 0.9, 0.95
WIDEST = 600  # a longer side is left in its own basis, as rotating it would cost more than it saves


class Soap:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.steps = 0
        self.first = np.zeros(shape, np.float32)  # in the array's own basis
        self.second = np.zeros(shape, np.float32)  # in the rotated one
        self.covariances = {axis: np.zeros((shape[axis], shape[axis]), np.float32) for axis in _sides(shape)}
        self.bases: dict[int, np.ndarray] = {}

    @staticmethod
    def work(shape: tuple[int, ...]) -> float:
        """Roughly the time of one step, as a number of multiplications within a matrix product."""
        lengths = [shape[axis] for axis in _sides(shape)]
        return 1e6 + math.prod(shape) * (200 + 4 * sum(lengths)) + sum(length**3 for length in lengths)

    def direction(self, gradient: np.ndarray) -> np.ndarray:
        """Against which to step. Its entries are about 1 in size while the gradients agree."""
        self.steps += 1
        gradient = gradient.astype(np.float32)
        for axis, covariance in self.covariances.items():
            lines = gradient if axis == 0 else gradient.T
            covariance *= BETA_2
            covariance += lines @ lines.T
        if self.steps in (1, 4, 12) or self.steps % 32 == 0:
            self._turn()
        self.first += (1 - BETA_1) * (gradient - self.first)
        self.second += (1 - BETA_2) * (np.square(self._rotated(gradient)) - self.second)
        deviation = np.sqrt(self.second / (1 - BETA_2**self.steps))
        step = self._rotated(self.first) / (1 - BETA_1**self.steps) / (deviation + 1e-3 * deviation.mean() + 1e-30)
        return self._rotated(step, back=True)

    def _turn(self) -> None:
        """Take the covariances' eigenvectors as the new bases, and carry the second moment over to them."""
        for axis, covariance in self.covariances.items():
            basis = np.linalg.eigh(covariance / (np.trace(covariance) + 1e-30))[1]
            if axis in self.bases:
                shares = np.square(basis.T @ self.bases[axis])
                self.second = shares @ self.second if axis == 0 else self.second @ shares.T
            self.bases[axis] = basis

    def _rotated(self, matrix: np.ndarray, back: bool = False) -> np.ndarray:
        for axis, basis in self.bases.items():
            basis = basis.T if back else basis
            matrix = basis.T @ matrix if axis == 0 else matrix @ basis
        return matrix


def _sides(shape: tuple[int, ...]) -> list[int]:
    """The axes that are rotated."""
    return [axis for axis, length in enumerate(shape) if len(shape) == 2 and 1 < length <= WIDEST]
