"""Activation functions in NumPy."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

ActivationName = Literal["relu", "leaky_relu", "elu", "gelu", "silu", "softplus", "tanh", "sigmoid", "linear"]
LEAK = 0.01
LOWEST = {"relu": 0, "softplus": 0, "sigmoid": 0, "tanh": -1, "elu": -1, "gelu": -0.17, "silu": -0.28}
HIGHEST = {"sigmoid": 1, "tanh": 1}
STEP = 1e-6  # of a slope by differences
# NumPy has no error function. GELU is z sigmoid(z p(z^2)) within 1e-5, for the polynomial with these coefficients.
GELU_POLYNOMIAL = (1.5956582, 0.072931752, -0.00024609348, -6.1879873e-05, 2.2796023e-06)


def sigmoid(z: np.ndarray) -> np.ndarray:
    # Through tanh, which cannot overflow.
    return 0.5 + 0.5 * np.tanh(0.5 * z)


@dataclass(frozen=True)
class Activation:
    name: ActivationName
    leak: float = LEAK  # leaky_relu's slope below zero

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and highest values that it can approach."""
        return LOWEST.get(self.name, -np.inf), HIGHEST.get(self.name, np.inf)

    def with_slope(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values and derivatives: by formula for the usual outputs, where speed matters, else by differences."""
        values = self(z)
        if self.name == "sigmoid":
            return values, values * (1 - values)
        if self.name == "linear":
            return values, np.ones_like(z)
        precise = z.astype(float)
        slopes = (self(precise + STEP) - self(precise - STEP)) / (2 * STEP)
        return values, slopes.astype(z.dtype)

    def __call__(self, z: np.ndarray) -> np.ndarray:
        match self.name:
            case "relu":
                return np.maximum(z, 0)
            case "leaky_relu":
                return np.maximum(z, self.leak * z)
            case "elu":
                return np.maximum(z, 0) + np.expm1(np.minimum(z, 0))
            case "gelu":
                a, b, c, d, e = GELU_POLYNOMIAL
                square = np.minimum(z * z, 100)
                return z * sigmoid(z * (a + square * (b + square * (c + square * (d + square * e)))))
            case "silu":
                return z * sigmoid(z)
            case "softplus":
                return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))
            case "tanh":
                return np.tanh(z)
            case "sigmoid":
                return sigmoid(z)
            case "linear":
                return z
