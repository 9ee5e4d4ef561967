"""Other ways to stretch the identity over a kernel that is not square."""

import math

import numpy as np

from ..core.options import option
from ..nn.shapes import KernelShape
from .registry import register


@register("identity")
class Identity:
    """The identity, padded with zeros.

    >>> Identity().draw(KernelShape(3, 2), np.random.default_rng(0)).astype(int).tolist()
    [[1, 0], [0, 1], [0, 0]]
    """

    def draw(self, shape: KernelShape, rng: np.random.Generator) -> np.ndarray:
        return shape.at_centre(np.eye(shape.inputs, shape.outputs))


def _wrapped_diagonal(shape: KernelShape, length: int) -> np.ndarray:
    steps = np.arange(length)
    matrix = np.zeros((shape.inputs, shape.outputs))
    matrix[steps % shape.inputs, steps % shape.outputs] = 1
    return shape.at_centre(matrix)


@register("recurrent_identity")
class RecurrentIdentity:
    """As many whole identities as fit along the longer side, then zeros.

    >>> RecurrentIdentity().draw(KernelShape(5, 2), np.random.default_rng(0)).astype(int).tolist()
    [[1, 0], [0, 1], [1, 0], [0, 1], [0, 0]]
    """

    def draw(self, shape: KernelShape, rng: np.random.Generator) -> np.ndarray:
        short, long = sorted((shape.inputs, shape.outputs))
        return _wrapped_diagonal(shape, long - long % short)


@register("idinit")
class IdInit:
    """W[o mod inputs, o] = 1, plus a little noise: Straddled's mirror image (IDInit, Pan et al. 2025).

    >>> IdInit(noise=0).draw(KernelShape(2, 3), np.random.default_rng(0)).astype(int).tolist()
    [[1, 0, 1], [0, 1, 0]]
    """

    noise: float = option(
        1e-6, "Standard deviation of the noise that tells copies apart.", at_least=0, search=(1e-6, 0.1), log=True
    )

    def draw(self, shape: KernelShape, rng: np.random.Generator) -> np.ndarray:
        return _wrapped_diagonal(shape, shape.outputs) + rng.normal(0, self.noise, shape.axes)


@register("zero_hadamard")
class ZeroHadamard:
    """The padded identity, or when widening a block of a Hadamard matrix (ZerO, Zhao et al. 2022).

    The scale is that of the authors' code, which makes the whole Hadamard matrix orthogonal.

    >>> ZeroHadamard().draw(KernelShape(2, 3), np.random.default_rng(0)).tolist()
    [[0.5, 0.5, 0.5], [0.5, -0.5, 0.5]]
    """

    def draw(self, shape: KernelShape, rng: np.random.Generator) -> np.ndarray:
        if shape.outputs <= shape.inputs:
            return Identity().draw(shape, rng)
        # Sylvester's entry (i, o) is -1 where i and o share an odd number of bits.
        shared_bits = np.bitwise_count(np.arange(shape.inputs)[:, None] & np.arange(shape.outputs))
        signs = np.where(shared_bits % 2 == 1, -1, 1)
        doublings = math.ceil(math.log2(shape.outputs))  # of the smallest Hadamard matrix that is wide enough
        return shape.at_centre(signs * 2 ** (-doublings / 2))
