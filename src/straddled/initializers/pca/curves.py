"""Whatever lies between one layer and the next, known only by what it makes of a few values."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

LEVELS = np.array([-9, -2.5, -1, -0.25, 0, 0.25, 1, 2.5, 9], np.float32)


@dataclass(frozen=True, eq=False)
class Curve:
    values: np.ndarray  # at LEVELS

    def __call__(self, sums: float | np.ndarray) -> np.ndarray:
        return np.interp(sums, LEVELS, self.values)

    def slope(self, start: float, end: float) -> float:
        return float((self(end) - self(start)) / (end - start))

    @property
    def shape(self) -> Literal["straight", "saturating", "rectifying"]:
        """As for no activation; for a sigmoid or tanh; and for ReLU, GELU, ELU and their kin."""
        left, centre, right = abs(self.slope(-2.5, -1)), abs(self.slope(-0.25, 0.25)), abs(self.slope(1, 2.5))
        if max(left, right) < 0.7 * centre:
            return "saturating"
        return "straight" if left >= 0.85 * right else "rectifying"

    @property
    def limits(self) -> tuple[float, float]:
        """Of a saturating curve, or of a ReLU."""
        high = round(float(self.values[-1]), 3) if self.shape == "saturating" else np.inf
        return round(float(self.values[0]), 3), high

    @property
    def name(self) -> str | None:
        """For the usual outputs that have limits."""
        if np.allclose(self.values, np.maximum(LEVELS, 0), atol=1e-3):
            return "relu"
        return {(0.0, 1.0): "sigmoid", (-1.0, 1.0): "tanh"}.get(self.limits)

    @property
    def steepness(self) -> float:
        """For a saturating curve, the k of the sigmoid(k z) that it resembles: 1 for the sigmoid, and 2 for tanh."""
        low, high = self.limits
        share = np.clip((self(0.25) - low) / (high - low or 1), 0.51, 0.99)
        return float(4 * np.log(share / (1 - share)))

    def inverse(self, values: np.ndarray) -> np.ndarray:
        """For a curve that does not saturate. What lies below a rectifier's reach goes just past its corner."""
        if self.shape == "straight":
            return (values - self(0)) / (self.slope(0, 1) or 1)
        if np.allclose(self.values, np.exp(LEVELS), rtol=0.01):  # as for counts, among which are many zeros
            typical = values.clip(0).sum() / max((values > 0).sum(), 1)
            return np.log(values.clip(0.15 * typical + 1e-6))
        rising = self.values + 1e-6 * LEVELS
        if self.slope(-2.5, -1) <= 1e-3:
            lowest = -0.25
        elif self.slope(-9, -2.5) < 0.5 * self.slope(-2.5, -1):  # it flattens, as softplus does
            lowest = -2.5
        else:
            lowest = -9
        first = list(LEVELS).index(lowest)
        sums = np.interp(values, np.maximum.accumulate(rising[first:]), LEVELS[first:])
        return sums + np.maximum(values - self.values[-1], 0) / max(self.slope(2.5, 9), 1e-3)


STRAIGHT = Curve(LEVELS)
