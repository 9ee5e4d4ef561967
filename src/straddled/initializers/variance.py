"""Independent random weights of a chosen variance, as Keras defines them."""

import numpy as np

from ..core.options import option
from ..nn.shapes import KernelShape
from .registry import register

TRUNCATED_STD = 0.87962566103423978  # of a standard normal cut at plus and minus 2


def _uniform(shape: KernelShape, variance: float, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(-1, 1, shape.axes) * (3 * variance) ** 0.5


def _truncated_normal(shape: KernelShape, variance: float, rng: np.random.Generator) -> np.ndarray:
    values = rng.standard_normal(shape.axes)
    outside = np.abs(values) > 2
    while outside.any():
        values[outside] = rng.standard_normal(np.count_nonzero(outside))
        outside = np.abs(values) > 2
    return values * variance**0.5 / TRUNCATED_STD


@register("glorot_uniform")
class GlorotUniform:
    """Uniform, with variance 2 / (fan in + fan out) (Glorot and Bengio 2010)."""

    def draw(self, shape: KernelShape, rng: np.random.Generator) -> np.ndarray:
        return _uniform(shape, 2 / (shape.fan_in + shape.fan_out), rng)


@register("glorot_normal")
class GlorotNormal:
    """Truncated normal, with variance 2 / (fan in + fan out) (Glorot and Bengio 2010)."""

    def draw(self, shape: KernelShape, rng: np.random.Generator) -> np.ndarray:
        return _truncated_normal(shape, 2 / (shape.fan_in + shape.fan_out), rng)


@register("he_uniform")
class HeUniform:
    """Uniform, with variance 2 / fan in (He et al. 2015)."""

    def draw(self, shape: KernelShape, rng: np.random.Generator) -> np.ndarray:
        return _uniform(shape, 2 / shape.fan_in, rng)


@register("he_normal")
class HeNormal:
    """Truncated normal, with variance 2 / fan in (He et al. 2015)."""

    def draw(self, shape: KernelShape, rng: np.random.Generator) -> np.ndarray:
        return _truncated_normal(shape, 2 / shape.fan_in, rng)


@register("random_normal")
class RandomNormal:
    """Normal, with a fixed standard deviation."""

    std: float = option(0.05, "The standard deviation.", above=0, search=(0.005, 0.5), log=True)

    def draw(self, shape: KernelShape, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(0, self.std, shape.axes)
