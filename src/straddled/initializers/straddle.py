"""The Straddled Matrix, with the paper's future work as options."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core.options import option
from ..nn.shapes import KernelShape
from .registry import register

Scaling = Literal["none", "fan_in", "even"]
POWERS = {"none": 0, "fan_in": 0.5, "even": 1}  # of the number of a unit's ones, by which they are divided


@register("straddled")
@dataclass(frozen=True)
class Straddled:
    """W[i, i mod outputs] = 1: every input feeds one unit (Marais, Hartstein and Cevora 2023).

    >>> Straddled().draw(KernelShape(5, 3), np.random.default_rng(0)).astype(int).tolist()
    [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0], [0, 1, 0]]
    >>> Straddled().draw(KernelShape(2, 3), np.random.default_rng(0)).astype(int).tolist()
    [[1, 0, 0], [0, 1, 0]]
    """

    gain: float = option(1.0, "Multiplies the ones.", above=0, search=(0.25, 4.0), log=True)
    scaling: Scaling = option(
        "none",
        "fan_in divides each unit's ones by the root of their number, which keeps the variance of "
        "independent inputs; even divides by their number, so that all units have the same mean.",
    )
    shuffle: float = option(
        0.0, "The share of ones that trade places at random.", at_least=0, at_most=1, search=(0.0, 1.0)
    )
    noise: float = option(0.0, "Standard deviation of normal noise added.", at_least=0, search=(0.0, 0.2))
    repeat: bool = option(False, "When widening, repeat the inputs over the spare units, so that none is dead.")

    def draw(self, shape: KernelShape, rng: np.random.Generator) -> np.ndarray:
        # The ones lie along one diagonal that wraps round the shorter side.
        steps = np.arange(max(shape.inputs, shape.outputs))
        places = steps.copy()
        moved = rng.choice(steps, round(self.shuffle * len(steps)), replace=False)
        places[moved] = rng.permutation(moved)
        count = len(steps) if self.repeat else shape.inputs
        matrix = np.zeros((shape.inputs, shape.outputs))
        matrix[steps[:count] % shape.inputs, places[:count] % shape.outputs] = 1
        ones_per_unit = np.maximum(matrix.sum(axis=0), 1)
        kernel = shape.at_centre(self.gain * matrix / ones_per_unit ** POWERS[self.scaling])
        if self.noise:
            kernel += rng.normal(0, self.noise, shape.axes)
        return kernel


@register("straddled_full")
class StraddledFull:
    """The best data-free straddling that we measured: repeated inputs, scaled by fan-in, with a little noise."""

    def draw(self, shape: KernelShape, rng: np.random.Generator) -> np.ndarray:
        # The noise is shared among a window's taps, so that it weighs the same as in a dense layer.
        noise = 0.03 * (shape.inputs / shape.fan_in) ** 0.5
        return Straddled(scaling="fan_in", noise=noise, repeat=True).draw(shape, rng)
