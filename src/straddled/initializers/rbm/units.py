"""The kinds of unit in a restricted Boltzmann machine. Each turns its summed input into a mean and a sample."""

from typing import Literal

import numpy as np

from ...nn.activations import sigmoid

Units = Literal["bernoulli", "spin", "gaussian", "rectified", "poisson"]  # a spin is -1 or 1
BOUNDED = ("bernoulli", "spin")


def mean_of(units: Units, sums: np.ndarray, lengths: np.ndarray | float = 1.0) -> np.ndarray:
    """`lengths` are the documents' word counts, which the constrained Poisson layer's rates add up to."""
    match units:
        case "bernoulli":
            return sigmoid(sums)
        case "spin":
            return np.tanh(sums)
        case "gaussian":
            return sums
        case "rectified":
            return np.maximum(sums, 0)
        case "poisson":
            odds = np.exp(sums - sums.max(axis=1, keepdims=True))
            return odds * (lengths / odds.sum(axis=1, keepdims=True))


def sample_of(
    units: Units, sums: np.ndarray, rng: np.random.Generator, lengths: np.ndarray | float = 1.0
) -> np.ndarray:
    match units:
        case "bernoulli":
            return (rng.random(sums.shape, np.float32) < sigmoid(sums)).astype(np.float32)
        case "spin":
            return 2 * sample_of("bernoulli", 2 * sums, rng) - 1
        case "gaussian":
            return sums + rng.standard_normal(sums.shape, np.float32)
        case "rectified":  # Nair and Hinton 2010
            noise = rng.standard_normal(sums.shape, np.float32) * np.sqrt(sigmoid(sums))
            return np.maximum(sums + noise, 0)
        case "poisson":
            return rng.poisson(mean_of(units, sums, lengths)).astype(np.float32)
