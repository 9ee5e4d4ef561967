"""Activation functions in NumPy."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

ActivationName = Literal["relu", "leaky_relu", "elu", "gelu", "silu", "softplus", "tanh", "sigmoid", "linear"]
LEAK = 0.01


def sigmoid(z: np.ndarray) -> np.ndarray:
    # Through tanh, which cannot overflow.
    return 0.5 + 0.5 * np.tanh(0.5 * z)


@dataclass(frozen=True)
class Activation:
    name: ActivationName
    leak: float = LEAK  # leaky_relu's slope below zero

    def __call__(self, z: np.ndarray) -> np.ndarray:
        match self.name:
            case "relu":
                return np.maximum(z, 0)
            case "leaky_relu":
                return np.maximum(z, self.leak * z)
            case "elu":
                return np.maximum(z, 0) + np.expm1(np.minimum(z, 0))
            case "gelu":  # the tanh form, which needs no error function
                return z * sigmoid(1.5957691216 * (z + 0.044715 * z * z * z))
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
