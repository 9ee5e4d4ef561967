"""Orthogonal matrices, and the two schemes that are built from them."""

import math
from itertools import pairwise

import numpy as np

from ..core.options import option
from ..core.seeds import sample
from ..nn.network import Architecture, Network
from ..nn.shapes import KernelShape
from .contracts import draw_kernels
from .registry import register


@register("orthogonal")
class Orthogonal:
    """A uniformly random (fan in, outputs) matrix with orthonormal rows or columns (Saxe et al. 2014)."""

    gain: float = option(1.0, "Multiplies the matrix.", above=0, search=(0.5, 2.0), log=True)

    def draw(self, shape: KernelShape, rng: np.random.Generator) -> np.ndarray:
        rows = math.prod(shape.axes[:-1])
        short, long = sorted((rows, shape.outputs))
        q, r = np.linalg.qr(rng.standard_normal((long, short)))
        q *= np.sign(np.diag(r))  # without this, QR's sign convention biases the draw
        matrix = q if rows == long else q.T
        return self.gain * matrix.reshape(shape.axes)


@register("lsuv")
class Lsuv:
    """Orthogonal, then each layer rescaled to unit variance on a batch (Mishkin and Matas 2016).

    A dense layer with no bias is linear in its kernel, so one rescaling is exact and needs no loop.
    """

    batch: int = option(1024, "The number of rows measured.", at_least=2)

    def build(self, architecture: Architecture, rows: np.ndarray, rng: np.random.Generator) -> Network:
        kernels = draw_kernels(Orthogonal(), architecture.shapes, rng)
        signal = sample(rows, self.batch, rng)
        for kernel, activation in zip(kernels, architecture.activations, strict=True):
            deviation = (signal @ kernel).std()
            if deviation > 0:
                kernel /= deviation
            signal = activation(signal @ kernel)
        return architecture.with_kernels(kernels)


@register("looks_linear")
class LooksLinear:
    """Mirrored orthogonal blocks, linear at half the width as relu(z) - relu(-z) = z (Balduzzi et al. 2017).

    The middle unit of an odd layer has no mirror. It listens and is not yet heard, so it can still learn.
    """

    needs_data = False

    def build(self, architecture: Architecture, rows: np.ndarray, rng: np.random.Generator) -> Network:
        pairs = [0, *(width // 2 for width in architecture.widths[1:-1]), 0]  # mirrored units in each layer
        kernels = []
        for shape, (pairs_in, pairs_out) in zip(architecture.shapes, pairwise(pairs), strict=True):
            signals = pairs_in or shape.inputs  # a pair carries one; with no pairs, each input does
            block = Orthogonal().draw(KernelShape(signals, shape.outputs - pairs_out), rng)
            block = np.hstack([block, -block[:, :pairs_out]])
            unheard = np.zeros((shape.inputs - signals - pairs_in, shape.outputs))
            kernels.append(np.vstack([block, unheard, -block[:pairs_in]]))
        return architecture.with_kernels(kernels)
